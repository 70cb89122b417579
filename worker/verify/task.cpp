#include <algorithm>
#include <string>

#include "proto/dtypes.h"
#include "worker/error.h"
#include "worker/verify/verify.h"

namespace pararuby::verify {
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

void check_earlier_nodes(const v1::Stage& stage, const v1::Task& task) {
  if (task.earlier_nodes().empty()) return;
  if (!stage.has_reduce()) refuse_task("only a reduction takes earlier nodes");

  std::int64_t next = task.earlier_nodes(0).begin();
  for (const v1::TreeNode& node : task.earlier_nodes()) {
    check_count(node.value_size(), stage.element().results_size(), "columns in a node");
    if (node.begin() != next) refuse_task("its earlier nodes leave a gap or overlap");
    if (node.level() > 63 || next < 0 || next >= task.array_size() ||
        next % (std::uint64_t{1} << node.level()) != 0) {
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
                 const store::Chunks& tables) {
  if (task.begin() < 0 || task.begin() > task.end() || task.end() > task.array_size()) {
    refuse_task(std::to_string(task.begin()) + "..." + std::to_string(task.end()) +
                " is no range of an array of " + std::to_string(task.array_size()));
  }
  if (stage.short_indices() && task.end() > kShortLimit) {
    refuse_task("its indices are too high for a stage with short indices");
  }
  if (task.defer_faults() && !stage.has_store()) refuse_task("only a store can defer faults");
  check_count(task.parameters_size(), stage.parameters_size(), "parameters");
  check_chunks(stage, task, inputs, tables);
  check_earlier_nodes(stage, task);
}

}  // namespace pararuby::verify
