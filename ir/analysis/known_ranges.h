#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "ir/builder.h"
#include "ir/interval.h"

namespace pararuby::ir {

// The range of each value at one place in a function, for whatever walks it in order. The
// conditions that lead there narrow the ranges, until they are forgotten again.
class KnownRanges {
 public:
  explicit KnownRanges(const v1::Function& function);

  Interval& operator[](Value value) { return ranges_[value]; }
  Interval operator[](Value value) const { return ranges_[value]; }
  [[nodiscard]] Interval anything(Value value) const;

  void define(const v1::Instruction& instruction, Interval range);
  // Of an instruction that computes from its operands, for the elements that it does not fault.
  Interval result_of(const v1::Instruction& instruction);

  void assume(Value condition, bool holds, int depth = 0);
  void learn(Value value, Interval range);
  [[nodiscard]] std::size_t mark() const { return learnt_.size(); }
  void forget(std::size_t mark);

  // Does `work` in the knowledge that the condition is as `holds` says, unless it cannot be.
  template <class Work>
  void supposing(Value condition, bool holds, const Work& work) {
    if (!ranges_[condition].contains(holds ? 1 : 0)) return;
    const std::size_t before = mark();
    assume(condition, holds);
    work();
    forget(before);
  }

  // Whether some IN_BAND is known to be true.
  [[nodiscard]] bool is_in_band() const { return true_bands_ > 0; }

 private:
  Interval choice(const v1::Instruction& select, bool looks_inside);
  [[nodiscard]] bool counts_no_wrap(const v1::Instruction& difference) const;
  [[nodiscard]] const v1::Instruction* comparison_behind(Value value) const;
  [[nodiscard]] const v1::Instruction* made_by(v1::Opcode opcode, Value value) const;
  void assume_order(Value a, Value b, int gap);
  void assume_equality(Value a, Value b, bool equal);
  void change(Value value, Interval range);

  const v1::Function& function_;
  std::vector<Interval> ranges_;
  std::vector<const v1::Instruction*> definitions_;
  std::vector<std::pair<Value, Interval>> learnt_;  // what to restore
  std::vector<Interval> operands_;
  std::int64_t true_bands_ = 0;
};

}  // namespace pararuby::ir
