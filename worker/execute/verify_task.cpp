#include "worker/execute/verify_task.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "ir/limits.h"
#include "ir/stage.h"
#include "proto/dtypes.h"
#include "support/error.h"
#include "worker/execute/verify_matrices.h"

namespace pararuby::execute {
namespace {

constexpr std::int64_t kShortLimit = std::int64_t{1} << 31;

[[noreturn]] void refuse_task(const std::string& reason) {
  throw Error(ErrorKind::kInvalidRequest, "invalid task: " + reason);
}

void check_count(int found, int expected, const char* what) {
  if (found == expected) return;
  refuse_task("it has " + std::to_string(found) + " " + what + ", and its stage needs " +
              std::to_string(expected));
}

std::int64_t entries_in(const store::Chunk& chunk, v1::Dtype dtype) {
  const DtypeTraits& traits = traits_of(dtype);
  if (chunk.size() % traits.bytes != 0) {
    refuse_task("a chunk of " + std::to_string(chunk.size()) + " bytes is no column of " +
                std::string(traits.name));
  }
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
    if (offset < 0 || offset > entries - count) {
      refuse_task("input " + std::to_string(i) + " has " + std::to_string(entries) +
                  " entries, not " + std::to_string(count) + " from " + std::to_string(offset));
    }
  }
  for (int i = 0; i < stage.tables_size(); ++i) {
    if (entries_in(*tables[i], stage.tables(i)) >= kShortLimit && stage.short_indices()) {
      refuse_task("table " + std::to_string(i) + " is too long for a stage with short indices");
    }
  }
}

void check_parameters(const v1::Stage& stage, const v1::Task& task) {
  check_count(task.parameters_size(), stage.parameters_size(), "parameters");
  for (const std::uint32_t number : stage.short_parameters()) {
    const std::int64_t value = task.parameters(static_cast<int>(number));
    if (value < 0 || value >= kShortLimit) {
      refuse_task("parameter " + std::to_string(number) + " is not as short as its stage says");
    }
  }
}

bool is_near(__int128 entry) { return entry >= -ir::kFarthestEntry && entry <= ir::kFarthestEntry; }

void check_window(const v1::Task& task, int number, v1::Dtype dtype, const store::Chunks& parts) {
  const v1::Task::Window& window = task.windows(number);
  const auto refuse = [&](const std::string& reason) {
    refuse_task("window " + std::to_string(number) + " " + reason);
  };
  check_count(static_cast<int>(parts.size()), window.parts_size(), "chunks for a window");
  __int128 end = window.first();
  for (int i = 0; i < window.parts_size(); ++i) {
    const v1::Task::Window::Part& part = window.parts(i);
    const std::int64_t entries = entries_in(*parts[i], dtype);
    if (part.count() < 0 || part.offset() < 0 || part.offset() > entries - part.count()) {
      refuse("has a chunk of " + std::to_string(entries) + " entries, not " +
             std::to_string(part.count()) + " from " + std::to_string(part.offset()));
    }
    end += part.count();
  }
  if (!is_near(window.first()) || !is_near(end)) refuse("holds entries that are too far from 0");

  if (window.period() <= 0) refuse("has a period of " + std::to_string(window.period()));
  if (window.low() > window.high()) refuse("has a reach that ends before it begins");
  // Elements move steadily, so none reaches further than the first or the last possible one.
  for (const std::int64_t index : {std::int64_t{0}, std::max<std::int64_t>(task.end() - 1, 0)}) {
    const __int128 moved = static_cast<__int128>(index / window.period()) * window.step();
    if (!is_near(window.step()) || !is_near(window.low() + moved) ||
        !is_near(window.high() + moved)) {
      refuse("reaches entries that are too far from 0");
    }
  }
}

void check_sort(const v1::Stage& stage, const v1::Task& task) {
  if (!stage.has_store()) refuse_task("only a store can sort");
  if (task.defer_faults()) refuse_task("it cannot both sort and defer faults");
  const Dtypes& outputs = outputs_of(stage);
  const bool is_numbers = outputs.size() == 1 && outputs[0] != v1::DTYPE_BOOL;
  const bool is_pairs =
      outputs.size() == 2 && outputs[0] == v1::DTYPE_UINT64 && outputs[1] == v1::DTYPE_UINT64;
  if (!is_numbers && !is_pairs) refuse_task("a sort takes one column of numbers or two of uint64");
}

void check_options(const v1::Stage& stage, const v1::Task& task) {
  if (task.defer_faults() && !stage.has_store()) refuse_task("only a store can defer faults");
  if (task.only_nodes() && !stage.has_scan()) refuse_task("only a scan can give only nodes");
  if (task.bins() != 0 && !stage.has_count() && !folds_by_key(stage)) {
    refuse_task("only a count has bins, or a fold by key");
  }
  if (task.bins() < 0) refuse_task("it has " + std::to_string(task.bins()) + " bins");
  if (task.sort()) check_sort(stage, task);
  if (!v1::Split_IsValid(task.split())) {
    refuse_task("there is no split " + std::to_string(task.split()));
  }
  if (std::isnan(task.gpu_share()) || task.gpu_share() < 0 || task.gpu_share() > 1) {
    refuse_task("the GPUs' share is not from 0 to 1");
  }
}

void check_fold(const v1::Stage& stage, const v1::Task& task, const store::Chunks& tables) {
  std::int64_t before = task.begin();
  for (const std::int64_t restart : task.restarts()) {
    if (!stage.has_fold() || folds_by_key(stage)) refuse_task("only a fold without keys restarts");
    if (restart <= before || restart >= task.end()) refuse_task("its restarts do not ascend in it");
    before = restart;
  }
  const std::int64_t states = folds_by_key(stage) ? task.bins() : 1;
  for (int i = stage.tables_size() - stage.fold().outputs_size(); i < stage.tables_size(); ++i) {
    if (entries_in(*tables[i], stage.tables(i)) != states) {
      refuse_task("table " + std::to_string(i) + " is not " + std::to_string(states) + " states");
    }
  }
}

void check_earlier_nodes(const v1::Stage& stage, const v1::Task& task) {
  if (stage.has_scan() && !task.only_nodes() && task.begin() < task.end()) {
    const bool has_nodes = !task.earlier_nodes().empty();
    if ((has_nodes ? task.earlier_nodes(0).begin() : task.begin()) != 0) {
      refuse_task("a scan's outputs need the nodes of all earlier elements");
    }
  }
  if (task.earlier_nodes().empty()) return;
  if (!has_tree(stage)) refuse_task("only a reduction or a scan takes earlier nodes");

  std::int64_t next = task.earlier_nodes(0).begin();
  for (const v1::TreeNode& node : task.earlier_nodes()) {
    check_count(node.value_size(), stage.element().results_size(), "columns in a node");
    if (node.begin() != next) refuse_task("its earlier nodes leave a gap or overlap");
    if (node.level() > 63 || next < 0 || next >= task.array_size() ||
        next % (std::uint64_t{1} << node.level()) != 0 ||
        (stage.has_scan() && (task.array_size() - next) >> node.level() == 0)) {
      refuse_task("the tree has no node of level " + std::to_string(node.level()) + " at " +
                  std::to_string(next));
    }
    next += static_cast<std::int64_t>(
        std::min<std::uint64_t>(std::uint64_t{1} << node.level(), task.array_size() - next));
  }
  if (next != task.begin()) refuse_task("its earlier nodes do not end where it begins");
}

}  // namespace

void verify_task(const v1::Stage& stage, const v1::Task& task, const store::Chunks& inputs,
                 const store::Chunks& tables, const std::vector<store::Chunks>& window_parts) {
  if (task.begin() < 0 || task.begin() > task.end() || task.end() > task.array_size()) {
    refuse_task(std::to_string(task.begin()) + "..." + std::to_string(task.end()) +
                " is no range of an array of " + std::to_string(task.array_size()));
  }
  if (stage.short_indices() && task.end() > kShortLimit) {
    refuse_task("its indices are too high for a stage with short indices");
  }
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
