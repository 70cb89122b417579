// The parts that several kinds of stage have.
#pragma once

#include <algorithm>
#include <array>
#include <set>

#include "pararuby/v1/task.pb.h"

namespace pararuby {

using Dtypes = google::protobuf::RepeatedField<int>;

template <v1::Dtype kDtype>
const Dtypes& only() {
  static constexpr std::array<int, 1> kDtypes{kDtype};
  static const auto* const dtypes = new Dtypes(kDtypes.begin(), kDtypes.end());
  return *dtypes;
}

inline bool has_matrices(const v1::Stage& stage) { return stage.has_gemm() || stage.has_solve(); }

// The dtype of each chunk that a task gives.
inline const Dtypes& outputs_of(const v1::Stage& stage) {
  if (stage.has_count()) return only<v1::DTYPE_INT64>();
  if (stage.gemm().dtype() == v1::DTYPE_FLOAT32) return only<v1::DTYPE_FLOAT32>();
  if (has_matrices(stage)) return only<v1::DTYPE_FLOAT64>();
  if (stage.has_select()) return stage.select().outputs();
  if (stage.has_fold()) return stage.fold().outputs();
  return stage.has_scan() ? stage.scan().outputs() : stage.store().outputs();
}

inline bool folds_by_key(const v1::Stage& stage) {
  return stage.fold().keeps() == v1::Stage::Fold::KEEPS_BY_KEY;
}

// How many entries each of those chunks has. A select's are not known until it has run.
inline std::int64_t entries_of(const v1::Stage& stage, const v1::Task& task) {
  if (stage.has_count()) return task.bins();
  const std::int64_t elements = task.end() - task.begin();
  if (elements == 0 || stage.fold().keeps() == v1::Stage::Fold::KEEPS_EACH) return elements;
  return folds_by_key(stage) ? task.bins() : task.restarts_size() + 1;
}

inline bool has_tree(const v1::Stage& stage) { return stage.has_reduce() || stage.has_scan(); }

// A fold's `step` stands in this place. Empty for other stages without a tree.
inline const v1::Function& combine_of(const v1::Stage& stage) {
  if (stage.has_fold()) return stage.fold().step();
  return stage.has_scan() ? stage.scan().combine() : stage.reduce().combine();
}

inline bool is_any_order(const v1::Stage& stage) {
  return stage.scan().any_order() || stage.reduce().any_order();
}

// A fault's position counts the instructions of these in turn. Those that a stage lacks are empty.
inline std::array<const v1::Function*, 3> functions_of(const v1::Stage& stage) {
  return {&stage.element(), &combine_of(stage), &stage.scan().finish()};
}

// In the order of functions_of.
enum class Role { kElement, kCombine, kFinish };
inline constexpr std::array kRoles{Role::kElement, Role::kCombine, Role::kFinish};

inline const v1::Function& function_of(const v1::Stage& stage, Role role) {
  return *functions_of(stage).at(static_cast<std::size_t>(role));
}

inline const char* name_of(const v1::Stage& stage, Role role) {
  if (role == Role::kCombine) return stage.has_fold() ? "step" : "combine";
  return role == Role::kElement ? "element" : "finish";
}

// Which of a stage's bands, rows or windows a function names with that opcode.
inline std::set<std::int64_t> immediates_of(const v1::Function& function, v1::Opcode opcode) {
  std::set<std::int64_t> immediates;
  for (const v1::Instruction& instruction : function.body()) {
    if (instruction.opcode() == opcode) immediates.insert(instruction.immediate());
  }
  return immediates;
}

inline bool has_opcode(const v1::Function& function, v1::Opcode opcode) {
  return std::ranges::count(function.body(), opcode, &v1::Instruction::opcode) > 0;
}

// Of a Gemm or a Solve: whether A is a table, and not a window.
inline bool has_a_as_table(const v1::Stage& stage) {
  return stage.has_solve() || stage.gemm().transpose_a();
}

}  // namespace pararuby
