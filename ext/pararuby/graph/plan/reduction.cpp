#include "ext/pararuby/graph/plan/reduction.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

using Kind = Reduction::Kind;

Value widen(FunctionKey& function, Value value, v1::Dtype dtype, v1::Type type) {
  if (function.types[value] == type) return value;
  const auto opcode = dtype == v1::DTYPE_UINT64 ? v1::OPCODE_CONVERT_UNSIGNED : v1::OPCODE_CONVERT;
  return function.compute(opcode, type, {value});
}

// Of a number of that dtype, in two words.
Value high_word(FunctionKey& function, Value low, v1::Dtype dtype) {
  if (traits_of(dtype).lowest == 0) return function.constant(0);
  return function.integer(v1::OPCODE_SHIFT_RIGHT, {low, function.constant(63)});
}

Values add_two_words(FunctionKey& function, const Values& left, const Values& right) {
  const Value lows = function.add(left[0], right[0]);
  const Value wrapped = function.test(v1::OPCODE_LESS_UNSIGNED, {lows, left[0]});
  const Value carry = function.integer(v1::OPCODE_CONVERT, {wrapped});
  return {lows, function.add(function.add(left[1], right[1]), carry)};
}

Value real(FunctionKey& function, v1::Opcode opcode, Values operands) {
  return function.compute(opcode, v1::TYPE_FLOAT64, std::move(operands));
}

Value real_constant(FunctionKey& function, double number) {
  return function.constant(std::bit_cast<std::int64_t>(number), v1::TYPE_FLOAT64);
}

// The low bits of a 64-bit integer go in as its error, which makes a sum of integers exact. No
// error is written as -0.0, since a compiler can leave out adding that.
Values compensated_leaves(FunctionKey& function, Value value, v1::Dtype dtype) {
  constexpr std::int64_t kLowBits = (1 << 11) - 1;
  Value error = real_constant(function, -0.0);
  if (dtype == v1::DTYPE_BOOL) value = widen(function, value, dtype, v1::TYPE_INTEGER);
  if (dtype == v1::DTYPE_INT64 || dtype == v1::DTYPE_UINT64) {
    const Value low = function.integer(v1::OPCODE_AND, {value, function.constant(kLowBits)});
    error = real(function, v1::OPCODE_CONVERT, {low});
    value = function.subtract(value, low);
  }
  const Value sum = widen(function, value, dtype, v1::TYPE_FLOAT64);
  const Value size = real(function, v1::OPCODE_ABSOLUTE, {sum});
  return {sum, error,
          real(function, v1::OPCODE_MULTIPLY, {size, real_constant(function, 0x1p-64)})};
}

// Knuth's two-sum, which finds the rounding error of an addition without a branch.
Values add_compensated(FunctionKey& function, const Values& left, const Values& right) {
  const auto add = [&](Value a, Value b) { return real(function, v1::OPCODE_ADD, {a, b}); };
  const auto less = [&](Value a, Value b) { return real(function, v1::OPCODE_SUBTRACT, {a, b}); };
  const Value sum = add(left[0], right[0]);
  const Value from_right = less(sum, left[0]);
  const Value left_error = less(left[0], less(sum, from_right));
  const Value error = add(left_error, less(right[0], from_right));
  return {sum, add(add(left[1], right[1]), error), add(left[2], right[2])};
}

// Whether `challenger` is strictly more extreme than `holder`. NaN is the most extreme of all.
Value beats(FunctionKey& function, Value challenger, Value holder, v1::Dtype dtype, bool least) {
  const Values ascending = least ? Values{challenger, holder} : Values{holder, challenger};
  if (!is_float(traits_of(dtype).type)) {
    const auto less = dtype == v1::DTYPE_UINT64 ? v1::OPCODE_LESS_UNSIGNED : v1::OPCODE_LESS;
    return function.test(less, ascending);
  }
  const Value holds = function.test(v1::OPCODE_LESS_EQUAL, {ascending[1], ascending[0]});
  const Value is_number = function.test(v1::OPCODE_EQUAL, {holder, holder});
  return function.test(v1::OPCODE_AND, {is_number, function.test(v1::OPCODE_NOT, {holds})});
}

Values extreme(FunctionKey& function, const Values& left, const Values& right,
               const std::vector<v1::Dtype>& dtypes, bool least) {
  std::size_t column = dtypes.size() - 1;
  Value right_wins = beats(function, right[column], left[column], dtypes[column], least);
  while (column-- > 0) {
    const Value wins = beats(function, right[column], left[column], dtypes[column], least);
    const Value loses = beats(function, left[column], right[column], dtypes[column], least);
    const Value wins_later =
        function.test(v1::OPCODE_AND, {function.test(v1::OPCODE_NOT, {loses}), right_wins});
    right_wins = function.test(v1::OPCODE_OR, {wins, wins_later});
  }
  Values winner;
  for (column = 0; column < dtypes.size(); ++column) {
    winner.push_back(function.select(right_wins, right[column], left[column]));
  }
  return winner;
}

}  // namespace

bool holds_floats(v1::Dtype dtype) { return is_float(traits_of(dtype).type); }

bool sum_fits_one_word(v1::Dtype dtype, std::int64_t operands) {
  return holds_floats(dtype) || dtype == v1::DTYPE_BOOL ||
         (traits_of(dtype).bytes <= 4 && operands >> 31 == 0);
}

frontend::ElementType type_of_compensated_sum() {
  return {.members = {{v1::DTYPE_FLOAT64}, {v1::DTYPE_FLOAT64}, {v1::DTYPE_FLOAT64}}};
}

Combination::Combination(const Reduction& reduction, std::vector<v1::Dtype> dtypes,
                         std::int64_t most_operands)
    : reduction_(reduction),
      dtypes_(std::move(dtypes)),
      in_two_words_(reduction.kind == Kind::kSum && !sum_fits_one_word(dtypes_[0], most_operands)) {
}

Values Combination::leaves(FunctionKey& function, const Values& columns) const {
  const v1::Dtype dtype = dtypes_.front();
  if (in_two_words_) return {columns.front(), high_word(function, columns.front(), dtype)};
  if (reduction_.kind == Kind::kSum) {
    return {widen(function, columns.front(), dtype,
                  holds_floats(dtype) ? v1::TYPE_FLOAT64 : v1::TYPE_INTEGER)};
  }
  if (reduction_.kind == Kind::kCompensatedSum) {
    return compensated_leaves(function, columns.front(), dtype);
  }
  if (reduction_.kind != Kind::kBlock) return columns;

  const v1::Function& block = reduction_.combiner->block()->kernel->function;
  Values widened;
  for (std::size_t column = 0; column < dtypes_.size(); ++column) {
    const v1::Type type = block.arguments(block.results_size() + static_cast<int>(column));
    widened.push_back(widen(function, columns.at(column), dtypes_[column], type));
  }
  return widened;
}

Values Combination::combine(Fusion& fusion, FunctionKey& function, const Values& left,
                            const Values& right) const {
  if (in_two_words_) return add_two_words(function, left, right);
  if (reduction_.kind == Kind::kSum) {
    const v1::Type type = function.types[left[0]];
    return {function.compute(is_float(type) ? v1::OPCODE_ADD : v1::OPCODE_WRAPPING_ADD, type,
                             {left[0], right[0]})};
  }
  if (reduction_.kind == Kind::kCompensatedSum) return add_compensated(function, left, right);
  if (reduction_.kind != Kind::kBlock) {
    return extreme(function, left, right, dtypes_, reduction_.kind == Kind::kMinimum);
  }
  Values arguments = left;
  arguments.insert(arguments.end(), right.begin(), right.end());
  return fusion.call_combiner(function, reduction_.combiner, std::move(arguments));
}

// Tied integers are the same bits, but 0.0 and -0.0 are not.
bool Combination::is_any_order() const {
  return reduction_.kind != Kind::kBlock && reduction_.kind != Kind::kCompensatedSum &&
         std::none_of(dtypes_.begin(), dtypes_.end(), holds_floats);
}

Value overflows(FunctionKey& function, const Values& words, v1::Dtype dtype) {
  const Value sign = high_word(function, words[0], dtype);
  return function.test(v1::OPCODE_NOT, {function.test(v1::OPCODE_EQUAL, {words[1], sign})});
}

Values take_arguments(Fusion& fusion, FunctionKey& function, const Values& models,
                      std::size_t first) {
  Values arguments;
  for (const Value model : models) {
    const auto number = static_cast<std::int64_t>(first + arguments.size());
    arguments.push_back(
        function.compute(v1::OPCODE_ARGUMENT, fusion.element().types[model], {}, number));
  }
  return arguments;
}

void reduce_with(Fusion& fusion, const Node& root, const Reduction& reduction) {
  const Combination combination(reduction, root.dtypes(), root.size());
  Values leaves = combination.leaves(fusion.element(), fusion.values());
  const Values left = take_arguments(fusion, fusion.combine(), leaves, 0);
  const Values right = take_arguments(fusion, fusion.combine(), leaves, leaves.size());
  Values combined = combination.combine(fusion, fusion.combine(), left, right);
  fusion.reduce(std::move(leaves), std::move(combined), combination.is_any_order());
}

}  // namespace pararuby::graph
