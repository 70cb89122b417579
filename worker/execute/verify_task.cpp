#include "worker/execute/verify_task.h"

#include <algorithm>

#include "ir/limits.h"
#include "ir/stage.h"
#include "proto/dtypes.h"

namespace pararuby::execute {
namespace {

constexpr std::int64_t kShortLimit = std::int64_t{1} << 31;

void check_count(int found, int expected, const char* what) {
  insist(found == expected, "it has ", found, " ", what, ", and its stage needs ", expected);
}

std::int64_t entries_in(const store::Chunk& chunk, v1::Dtype dtype) {
  const DtypeTraits& traits = traits_of(dtype);
  insist(chunk.size() % traits.bytes == 0, "a chunk of ", chunk.size(), " bytes is no column of ",
         traits.name);
  return static_cast<std::int64_t>(chunk.size() / traits.bytes);
}

void check_chunks(const v1::Stage& stage, const v1::Task& task, const store::Chunks& inputs,
                  const store::Chunks& tables) {
  check_count(task.inputs_size(), stage.inputs_size(), "inputs");
  check_count(task.tables_size(), stage.tables_size(), "tables");
  const std::int64_t count = task.end() - task.begin();
  for (int i = 0; i < stage.inputs_size(); ++i) {
    const std::int64_t entries = entries_in(*inputs[i], stage.inputs(i));
    const std::int64_t offset = task.inputs(i).offset();
    insist(offset >= 0 && offset <= entries - count, "input ", i, " has ", entries,
           " entries, not ", count, " from ", offset);
  }
  for (int i = 0; i < stage.tables_size(); ++i) {
    insist(entries_in(*tables[i], stage.tables(i)) < kShortLimit || !stage.short_indices(),
           "table ", i, " is too long for a stage with short indices");
  }
}

void check_parameters(const v1::Stage& stage, const v1::Task& task) {
  check_count(task.parameters_size(), stage.parameters_size(), "parameters");
  for (const std::uint32_t number : stage.short_parameters()) {
    const std::int64_t value = task.parameters(static_cast<int>(number));
    insist(value >= 0 && value < kShortLimit, "parameter ", number,
           " is not as short as its stage says");
  }
}

bool is_near(__int128 entry) { return entry >= -ir::kFarthestEntry && entry <= ir::kFarthestEntry; }

void check_window(const v1::Task& task, int number, v1::Dtype dtype, const store::Chunks& parts) {
  const v1::Task::Window& window = task.windows(number);
  const auto check = [&](bool holds, const auto&... reason) {
    insist(holds, "window ", number, " ", reason...);
  };
  check_count(static_cast<int>(parts.size()), window.parts_size(), "chunks for a window");
  __int128 end = window.first();
  for (int i = 0; i < window.parts_size(); ++i) {
    const v1::Task::Window::Part& part = window.parts(i);
    const std::int64_t entries = entries_in(*parts[i], dtype);
    check(part.count() >= 0 && part.offset() >= 0 && part.offset() <= entries - part.count(),
          "has a chunk of ", entries, " entries, not ", part.count(), " from ", part.offset());
    end += part.count();
  }
  check(is_near(window.first()) && is_near(end), "holds entries that are too far from 0");

  check(window.period() > 0, "has a period of ", window.period());
  check(window.low() <= window.high(), "has a reach that ends before it begins");
  // Elements move steadily, so none reaches further than the first or the last possible one.
  for (const std::int64_t index : {std::int64_t{0}, std::max<std::int64_t>(task.end() - 1, 0)}) {
    const __int128 moved = static_cast<__int128>(index / window.period()) * window.step();
    check(is_near(window.step()) && is_near(window.low() + moved) && is_near(window.high() + moved),
          "reaches entries that are too far from 0");
  }
}

void check_sort(const v1::Stage& stage, const v1::Task& task) {
  insist(stage.has_store(), "only a store can sort");
  insist(!task.defer_faults(), "it cannot both sort and defer faults");
  const Dtypes& outputs = outputs_of(stage);
  const bool is_numbers = outputs.size() == 1 && outputs[0] != v1::DTYPE_BOOL;
  const bool is_pairs =
      outputs.size() == 2 && outputs[0] == v1::DTYPE_UINT64 && outputs[1] == v1::DTYPE_UINT64;
  insist(is_numbers || is_pairs, "a sort takes one column of numbers or two of uint64");
}

void check_options(const v1::Stage& stage, const v1::Task& task) {
  insist(!task.defer_faults() || stage.has_store(), "only a store can defer faults");
  insist(!task.only_nodes() || stage.has_scan(), "only a scan can give only nodes");
  insist(task.bins() == 0 || stage.has_count() || folds_by_key(stage),
         "only a count has bins, or a fold by key");
  insist(task.bins() >= 0, "it has ", task.bins(), " bins");
  if (task.sort()) check_sort(stage, task);
  insist(v1::Split_IsValid(task.split()), "there is no split ", int{task.split()});
  insist(task.gpu_share() >= 0 && task.gpu_share() <= 1, "the GPUs' share is not from 0 to 1");
}

void check_fold(const v1::Stage& stage, const v1::Task& task, const store::Chunks& tables) {
  std::int64_t before = task.begin();
  for (const std::int64_t restart : task.restarts()) {
    insist(stage.has_fold() && !folds_by_key(stage), "only a fold without keys restarts");
    insist(restart > before && restart < task.end(), "its restarts do not ascend in it");
    before = restart;
  }
  const std::int64_t states = folds_by_key(stage) ? task.bins() : 1;
  for (int i = stage.tables_size() - stage.fold().outputs_size(); i < stage.tables_size(); ++i) {
    insist(entries_in(*tables[i], stage.tables(i)) == states, "table ", i, " is not ", states,
           " states");
  }
}

void check_earlier_nodes(const v1::Stage& stage, const v1::Task& task) {
  std::int64_t next = task.earlier_nodes().empty() ? task.begin() : task.earlier_nodes(0).begin();
  if (stage.has_scan() && !task.only_nodes() && task.begin() < task.end()) {
    insist(next == 0, "a scan's outputs need the nodes of all earlier elements");
  }
  for (const v1::TreeNode& node : task.earlier_nodes()) {
    insist(has_tree(stage), "only a reduction or a scan takes earlier nodes");
    check_count(node.value_size(), stage.element().results_size(), "columns in a node");
    insist(node.begin() == next, "its earlier nodes leave a gap or overlap");
    insist(node.level() <= 63 && next >= 0 && next < task.array_size() &&
               next % (std::uint64_t{1} << node.level()) == 0 &&
               (!stage.has_scan() || (task.array_size() - next) >> node.level() != 0),
           "the tree has no node of level ", node.level(), " at ", next);
    next += static_cast<std::int64_t>(
        std::min<std::uint64_t>(std::uint64_t{1} << node.level(), task.array_size() - next));
  }
  insist(next == task.begin(), "its earlier nodes do not end where it begins");
}

}  // namespace

void verify_task(const v1::Stage& stage, const v1::Task& task, const store::Chunks& inputs,
                 const store::Chunks& tables, std::span<const store::Chunks> window_parts) {
  insist(task.begin() >= 0 && task.begin() <= task.end() && task.end() <= task.array_size(),
         task.begin(), "...", task.end(), " is no range of an array of ", task.array_size());
  insist(!stage.short_indices() || task.end() <= kShortLimit,
         "its indices are too high for a stage with short indices");
  check_options(stage, task);
  check_parameters(stage, task);
  check_chunks(stage, task, inputs, tables);
  check_count(task.windows_size(), stage.windows_size(), "windows");
  check_count(static_cast<int>(window_parts.size()), stage.windows_size(), "windows with chunks");
  for (int i = 0; i < stage.windows_size(); ++i) {
    check_window(task, i, stage.windows(i), window_parts[i]);
  }
  check_fold(stage, task, tables);
  check_earlier_nodes(stage, task);
  verify_matrices(stage, task, tables);
}

}  // namespace pararuby::execute
