#include "ir/analysis/known_ranges.h"

#include <optional>

#include "ir/opcodes.h"
#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

constexpr int kDeepestCondition = 5;

}  // namespace

KnownRanges::KnownRanges(const v1::Function& function)
    : function_(function), ranges_(function.values_size()), definitions_(ranges_.size()) {}

Interval KnownRanges::anything(Value value) const {
  return range_of_type(function_.values(static_cast<int>(value)));
}

void KnownRanges::define(const v1::Instruction& instruction, Interval range) {
  definitions_[instruction.results(0)] = &instruction;
  ranges_[instruction.results(0)] = range;
}

Interval KnownRanges::result_of(const v1::Instruction& instruction) {
  const Value result = instruction.results(0);
  const v1::Type type = function_.values(static_cast<int>(result));
  if (is_float(type) || takes_floats(instruction, function_)) return anything(result);
  if (instruction.opcode() == v1::OPCODE_SELECT) return choice(instruction, true);
  if (counts_no_wrap(instruction)) return {0, 0};
  operands_.clear();
  for (const Value value : instruction.operands()) operands_.push_back(ranges_[value]);
  return range_of_result(instruction.opcode(), type, operands_);
}

// A choice within a choice is looked at again, since `clamp` tests its receiver in both.
Interval KnownRanges::choice(const v1::Instruction& select, bool looks_inside) {
  std::optional<Interval> both;
  for (const bool holds : {true, false}) {
    supposing(select.operands(0), holds, [&] {
      const Value value = select.operands(holds ? 1 : 2);
      Interval range = ranges_[value];
      const v1::Instruction* inner = made_by(v1::OPCODE_SELECT, value);
      if (looks_inside && inner != nullptr) range = range.limited_to(choice(*inner, false));
      both = range.joined(both.value_or(range));
    });
  }
  return both.value_or(anything(select.results(0)));
}

// A sum counts how often its total wraps, by adding (total + term < total) - (term < 0). Bounds
// on the two comparisons do not show that they agree where the addition cannot wrap.
bool KnownRanges::counts_no_wrap(const v1::Instruction& difference) const {
  if (difference.opcode() != v1::OPCODE_WRAPPING_SUBTRACT) return false;
  const v1::Instruction* fell = comparison_behind(difference.operands(0));
  const v1::Instruction* sum =
      fell == nullptr ? nullptr : made_by(v1::OPCODE_WRAPPING_ADD, fell->operands(0));
  if (sum == nullptr || sum->operands(0) != fell->operands(1)) return false;
  const Value term = sum->operands(1);
  if (may_overflow(v1::OPCODE_ADD, ranges_[sum->operands(0)], ranges_[term])) return false;
  if (ranges_[term].low >= 0) return ranges_[difference.operands(1)] == Interval{0, 0};
  const v1::Instruction* sign = comparison_behind(difference.operands(1));
  return sign != nullptr && sign->operands(0) == term &&
         ranges_[sign->operands(1)] == Interval{0, 0};
}

// The LESS that makes the value 1 and not 0, or null.
const v1::Instruction* KnownRanges::comparison_behind(Value value) const {
  const v1::Instruction* choice = made_by(v1::OPCODE_SELECT, value);
  const bool is_bit = choice != nullptr && ranges_[choice->operands(1)] == Interval{1, 1} &&
                      ranges_[choice->operands(2)] == Interval{0, 0};
  return is_bit ? made_by(v1::OPCODE_LESS, choice->operands(0)) : nullptr;
}

const v1::Instruction* KnownRanges::made_by(v1::Opcode opcode, Value value) const {
  const v1::Instruction* definition = definitions_[value];
  return definition != nullptr && definition->opcode() == opcode ? definition : nullptr;
}

void KnownRanges::assume(Value condition, bool holds, int depth) {
  learn(condition, holds ? Interval{1, 1} : Interval{0, 0});
  const v1::Instruction* definition = definitions_[condition];
  if (definition == nullptr || definition->operands().empty() ||
      takes_floats(*definition, function_) || depth == kDeepestCondition) {
    return;
  }
  const Value a = definition->operands(0);
  const Value b = *definition->operands().rbegin();
  switch (definition->opcode()) {
    case v1::OPCODE_NOT:
      return assume(a, !holds, depth + 1);
    case v1::OPCODE_AND:
    case v1::OPCODE_OR:
      if (holds != (definition->opcode() == v1::OPCODE_AND)) return;
      assume(a, holds, depth + 1);
      return assume(b, holds, depth + 1);
    case v1::OPCODE_EQUAL:
      assume_equality(a, b, holds);
      return assume_equality(b, a, holds);
    case v1::OPCODE_LESS:
      return holds ? assume_order(a, b, 1) : assume_order(b, a, 0);
    case v1::OPCODE_LESS_EQUAL:
      return holds ? assume_order(a, b, 0) : assume_order(b, a, 1);
    case v1::OPCODE_LESS_UNSIGNED:
      if (holds && ranges_[b].low >= 0) learn(a, {0, ranges_[b].high - 1});
      return;
    default:
      return;
  }
}

// a + gap <= b
void KnownRanges::assume_order(Value a, Value b, int gap) {
  if (ranges_[b].high > kLowest) learn(a, {kLowest, ranges_[b].high - gap});
  if (ranges_[a].low < kHighest) learn(b, {ranges_[a].low + gap, kHighest});
}

void KnownRanges::assume_equality(Value a, Value b, bool equal) {
  const Interval range = ranges_[a];
  const Interval other = ranges_[b];
  if (equal) return learn(a, other);
  if (!other.is_constant() || range.is_constant()) return;
  if (other.low == range.low) learn(a, {range.low + 1, range.high});
  if (other.low == range.high) learn(a, {range.low, range.high - 1});
}

void KnownRanges::learn(Value value, Interval range) {
  learnt_.emplace_back(value, ranges_[value]);
  change(value, ranges_[value].limited_to(range));
}

void KnownRanges::forget(std::size_t mark) {
  for (; learnt_.size() > mark; learnt_.pop_back()) {
    change(learnt_.back().first, learnt_.back().second);
  }
}

void KnownRanges::change(Value value, Interval range) {
  if (made_by(v1::OPCODE_IN_BAND, value) != nullptr) true_bands_ += range.low - ranges_[value].low;
  ranges_[value] = range;
}

}  // namespace pararuby::ir
