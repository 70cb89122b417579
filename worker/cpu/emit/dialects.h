#pragma once

#include <cstdint>
#include <string>

#include "ir/stage.h"
#include "worker/emit/emitter.h"

// How a stage's functions are written in a CPU kernel.
namespace pararuby::cpu {

// Whether its results go into a tree or a fold, which hold words.
bool gives_words(const v1::Stage& stage, Role role);
std::int64_t scratch_entries(const v1::Function& function);
// A pointer to the NEIGHBOUR at that offset from the call's first element.
std::string neighbours_of_first(std::int64_t window, const std::string& offset);

// A function inside a loop over groups.
class GroupDialect : public emit::Dialect {
 public:
  // A function's scratch memory comes after that of the ones before it.
  GroupDialect(const v1::Stage& stage, Role role, int group_size);

  // Leaves the results in their own types, even if they are for a tree.
  void keep_types() { gives_words_ = false; }

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override;
  [[nodiscard]] emit::Lowered interior_neighbour(int window, const std::string& offset,
                                                 bool is_proven) const override;
  [[nodiscard]] std::string scratch_array(int number) const override;
  [[nodiscard]] std::string result(int column, const std::string& value) const override;
  [[nodiscard]] std::string fault(int position, const std::string& detail) const override;
  [[nodiscard]] std::string poll(std::int64_t cost) const override;
  [[nodiscard]] std::string poll_ahead(std::int64_t cost, const std::string& turns) const override;
  [[nodiscard]] bool predicts_branches() const override { return true; }

 protected:
  const v1::Function& function_;

 private:
  [[nodiscard]] virtual std::string input_entry(int number) const;
  [[nodiscard]] virtual std::string argument_word(int number) const;
  [[nodiscard]] virtual std::string result_variable(int column, bool is_word) const;

  const v1::Stage& stage_;
  bool gives_words_;
  int group_size_;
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

}  // namespace pararuby::cpu
