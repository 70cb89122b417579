#include "ext/pararuby/plan/reduction.h"

#include <optional>
#include <utility>

#include "proto/dtypes.h"

namespace pararuby::plan {
namespace {

// The combiner's left and right arguments, each of the same types as the leaves.
std::pair<Values, Values> take_operands(Fusion& fusion, const Values& leaves) {
  std::pair<Values, Values> operands;
  std::int64_t number = 0;
  for (Values* side : {&operands.first, &operands.second}) {
    for (const Value leaf : leaves) {
      side->push_back(fusion.combine().compute(v1::OPCODE_ARGUMENT, fusion.element().types[leaf],
                                               {}, number++));
    }
  }
  return operands;
}

Value widen(FunctionSketch& function, Value value, v1::Dtype dtype, v1::Type type) {
  if (function.types[value] == type) return value;
  const auto opcode = dtype == v1::DTYPE_UINT64 ? v1::OPCODE_CONVERT_UNSIGNED : v1::OPCODE_CONVERT;
  return function.compute(opcode, type, {value});
}

void sum_in_one_word(Fusion& fusion, v1::Dtype dtype, v1::Type type) {
  const Value leaf = widen(fusion.element(), fusion.values().front(), dtype, type);
  const auto [left, right] = take_operands(fusion, {leaf});
  const auto opcode = is_float(type) ? v1::OPCODE_ADD : v1::OPCODE_WRAPPING_ADD;
  const Value total = fusion.combine().compute(opcode, type, {left[0], right[0]});
  fusion.reduce({leaf}, {total}, !is_float(type));
}

void sum_in_two_words(Fusion& fusion, v1::Dtype dtype) {
  FunctionSketch& element = fusion.element();
  const Value low = fusion.values().front();
  const Value high = traits_of(dtype).lowest == 0
                         ? element.constant(0)
                         : element.integer(v1::OPCODE_SHIFT_RIGHT, {low, element.constant(63)});

  FunctionSketch& combine = fusion.combine();
  const auto [left, right] = take_operands(fusion, {low, high});
  const Value lows = combine.integer(v1::OPCODE_WRAPPING_ADD, {left[0], right[0]});
  const Value wrapped = combine.test(v1::OPCODE_LESS_UNSIGNED, {lows, left[0]});
  const Value carry = combine.integer(v1::OPCODE_CONVERT, {wrapped});
  const Value highs = combine.integer(v1::OPCODE_WRAPPING_ADD, {left[1], right[1]});
  fusion.reduce({low, high}, {lows, combine.integer(v1::OPCODE_WRAPPING_ADD, {highs, carry})},
                true);
}

void sum(Fusion& fusion, const Node& root) {
  const v1::Dtype dtype = root.dtypes().front();
  const DtypeTraits& traits = traits_of(dtype);
  if (is_float(traits.type)) {
    sum_in_one_word(fusion, dtype, v1::TYPE_FLOAT64);
  } else if (dtype == v1::DTYPE_BOOL || (traits.bytes <= 4 && root.size() >> 31 == 0)) {
    sum_in_one_word(fusion, dtype, v1::TYPE_INTEGER);
  } else {
    sum_in_two_words(fusion, dtype);
  }
}

// Whether `challenger` is strictly more extreme than `holder`. NaN is the most extreme of all.
Value beats(FunctionSketch& function, Value challenger, Value holder, v1::Dtype dtype, bool least) {
  const Values ascending = least ? Values{challenger, holder} : Values{holder, challenger};
  if (!is_float(traits_of(dtype).type)) {
    const auto less = dtype == v1::DTYPE_UINT64 ? v1::OPCODE_LESS_UNSIGNED : v1::OPCODE_LESS;
    return function.test(less, ascending);
  }
  const Value holds = function.test(v1::OPCODE_LESS_EQUAL, {ascending[1], ascending[0]});
  const Value is_number = function.test(v1::OPCODE_EQUAL, {holder, holder});
  return function.test(v1::OPCODE_AND, {is_number, function.test(v1::OPCODE_NOT, {holds})});
}

void extreme(Fusion& fusion, const Node& root, bool least) {
  FunctionSketch& combine = fusion.combine();
  const auto [left, right] = take_operands(fusion, fusion.values());
  const std::vector<v1::Dtype>& dtypes = root.dtypes();

  std::size_t column = dtypes.size() - 1;
  Value right_wins = beats(combine, right[column], left[column], dtypes[column], least);
  while (column-- > 0) {
    const Value wins = beats(combine, right[column], left[column], dtypes[column], least);
    const Value loses = beats(combine, left[column], right[column], dtypes[column], least);
    const Value wins_later =
        combine.test(v1::OPCODE_AND, {combine.test(v1::OPCODE_NOT, {loses}), right_wins});
    right_wins = combine.test(v1::OPCODE_OR, {wins, wins_later});
  }

  // Tied integers are the same bits, but 0.0 and -0.0 are not.
  bool any_order = true;
  Values winner;
  for (column = 0; column < dtypes.size(); ++column) {
    const v1::Type type = traits_of(dtypes[column]).type;
    any_order = any_order && !is_float(type);
    winner.push_back(
        combine.compute(v1::OPCODE_SELECT, type, {right_wins, right[column], left[column]}));
  }
  fusion.reduce(fusion.values(), std::move(winner), any_order);
}

void fold(Fusion& fusion, const Node& root, const std::shared_ptr<const Recipe>& combiner) {
  const v1::Function& function = std::get<Call>(combiner->operation).kernel->function;
  Values leaves;
  for (int column = 0; column < function.results_size(); ++column) {
    leaves.push_back(widen(fusion.element(), fusion.values().at(column), root.dtypes()[column],
                           function.results(column)));
  }
  auto [arguments, right] = take_operands(fusion, leaves);
  arguments.insert(arguments.end(), right.begin(), right.end());
  Values combined = fusion.call_combiner(combiner, std::move(arguments));
  fusion.reduce(std::move(leaves), std::move(combined), false);
}

}  // namespace

void reduce_with(Fusion& fusion, const Node& root, const Reduction& reduction) {
  if (reduction.kind == Reduction::Kind::kSum) {
    sum(fusion, root);
  } else if (reduction.kind == Reduction::Kind::kBlock) {
    fold(fusion, root, reduction.combiner);
  } else {
    extreme(fusion, root, reduction.kind == Reduction::Kind::kMinimum);
  }
}

}  // namespace pararuby::plan
