#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "worker/emit/emitter.h"

// How a stage's functions are written in a CPU kernel.
namespace pararuby::cpu {

// In the order of functions_of.
enum class Role { kElement, kCombine, kFinish };

const v1::Function& function_of(const v1::Stage& stage, Role role);
// Whether its results go into a tree or a fold, which hold words.
bool gives_words(const v1::Stage& stage, Role role);
std::int64_t scratch_entries(const v1::Function& function);
// Of a NEIGHBOUR of the group's first element.
std::string place_in_window(int window, const std::string& offset);

// A function inside a loop over groups.
class GroupDialect : public emit::Dialect {
 public:
  // A function's positions and scratch memory come after those of the ones before it.
  GroupDialect(const v1::Stage& stage, Role role, int group_size);

  // Leaves the results in their own types, even if they are for a tree.
  void keep_types() { gives_words_ = false; }

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override;
  [[nodiscard]] std::optional<emit::Lowered> interior_neighbour(
      int window, const std::string& offset) const override;
  [[nodiscard]] std::string scratch_array(int number) const override;
  [[nodiscard]] std::string result(int column, const std::string& value) const override;
  [[nodiscard]] std::string fault(int position, const std::string& detail) const override;
  [[nodiscard]] std::string poll(std::int64_t cost) const override;
  [[nodiscard]] std::string poll_ahead(std::int64_t cost, const std::string& turns) const override;

 private:
  [[nodiscard]] virtual std::string input_entry(int number) const;
  [[nodiscard]] virtual std::string argument_word(int number) const;
  [[nodiscard]] virtual std::string result_variable(int column, bool is_word) const;

  const v1::Stage& stage_;
  const v1::Function& function_;
  bool gives_words_;
  int group_size_;
  int first_position_ = 0;
  std::int64_t first_scratch_entry_ = 0;
};

// The body of a SingleFunction.
class SingleDialect final : public GroupDialect {
 public:
  using GroupDialect::GroupDialect;

 private:
  [[nodiscard]] std::string argument_word(int number) const override;
  [[nodiscard]] std::string result_variable(int column, bool is_word) const override;
};

// `element` in a run of a stencil's interior. It leaves any fault for the loop over groups to find.
class InteriorDialect final : public GroupDialect {
 public:
  InteriorDialect(const v1::Stage& stage, int group_size)
      : GroupDialect(stage, Role::kElement, group_size), group_size_(group_size) {}

  // Until this is called, each NEIGHBOUR is tested for the whole run. From then on those need no
  // test, and others have one for their group.
  void enter_loop() { is_in_loop_ = true; }
  [[nodiscard]] bool has_tested(int window) const { return tested_.contains(window); }

  [[nodiscard]] std::optional<emit::Lowered> interior_neighbour(
      int window, const std::string& offset) const override;
  [[nodiscard]] std::string fault(int position, const std::string& detail) const override;

 private:
  int group_size_;
  bool is_in_loop_ = false;
  mutable std::map<int, std::set<std::string>> tested_;  // offsets, by window
};

}  // namespace pararuby::cpu
