#include "ext/pararuby/frontend/folds/terms.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ext/pararuby/frontend/values/builder.h"
#include "ir/opcodes.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

// The prover recurses through a term, so this also bounds its stack.
constexpr std::size_t kMostTerms = 20'000;

template <class Number>
std::optional<Term> compare_constants(v1::Opcode opcode, Number a, Number b) {
  if (!ir::is_in(opcode, ir::Family::kComparison) || opcode == v1::OPCODE_LESS_UNSIGNED)
    return std::nullopt;
  const bool holds = (a < b && opcode != v1::OPCODE_EQUAL) || (a == b && opcode != v1::OPCODE_LESS);
  return holds ? Terms::kTrue : Terms::kFalse;
}

}  // namespace

Terms::Terms(bool without_nan) : without_nan_(without_nan) {
  constant(v1::TYPE_BOOL, 0);  // kFalse
  constant(v1::TYPE_BOOL, 1);  // kTrue
}

std::optional<std::int64_t> Terms::bits_of(Term term) const {
  const Node& node = (*this)[term];
  return node.opcode == v1::OPCODE_CONSTANT ? std::optional(node.immediate) : std::nullopt;
}

Term Terms::variable(v1::Type type, bool is_state) {
  const Term term = make({v1::OPCODE_ARGUMENT, type, {}, std::ssize(entries_)});
  entries_[term].has_state = entries_[term].is_number = is_state;
  return term;
}

Term Terms::make(Node node) {
  if (const std::optional<Term> simpler = simplify(node)) return *simpler;
  const auto [entry, added] =
      names_.try_emplace(std::move(node), static_cast<Term>(entries_.size()));
  if (added) {
    if (entries_.size() == kMostTerms) throw Unproved{};
    const Node& own = entry->first;
    entries_.push_back({&own,
                        std::ranges::any_of(own.operands, [&](Term a) { return has_state(a); }),
                        is_number(own)});
  }
  return entry->second;
}

Term Terms::apply(v1::Opcode opcode, std::vector<Term> operands) {
  const bool compares = ir::is_in(opcode, ir::Family::kComparison);
  const v1::Type type = compares ? v1::TYPE_BOOL : (*this)[operands.back()].type;
  return make({opcode, type, std::move(operands)});
}

bool Terms::is_number(const Node& node) const {
  if (node.opcode == v1::OPCODE_CONSTANT) return !std::isnan(std::bit_cast<double>(node.immediate));
  return keeps_numbers(node.opcode) && std::ranges::all_of(node.operands, [&](Term a) {
           return !is_float((*this)[a].type) || entries_[a].is_number;
         });
}

std::optional<Term> Terms::simplify(const Node& node) {
  const std::vector<Term>& operands = node.operands;
  if (operands.empty() || !node.name.empty()) return std::nullopt;
  const Term a = operands.front();
  const Term b = operands.back();
  if (node.opcode == v1::OPCODE_SELECT) {
    if (a == kTrue || operands[1] == b) return operands[1];
    return a == kFalse ? std::optional(b) : std::nullopt;
  }
  if (operands.size() > 2) return std::nullopt;
  const v1::Type type = (*this)[a].type;
  static_assert(kFalse == kNo && kTrue == kYes);
  if (type == v1::TYPE_BOOL) return fold_logic(node.opcode, a, b);
  if (node.opcode == v1::OPCODE_EQUAL && a == b && without_nan_ && entries_[a].is_number) {
    return kTrue;
  }
  const std::optional<std::int64_t> left = bits_of(a);
  const std::optional<std::int64_t> right = bits_of(b);
  if (!left || !right || node.type == v1::TYPE_FLOAT32) return std::nullopt;
  if (type == v1::TYPE_INTEGER) return fold_integers(node, *left, *right);
  return fold_floats(node, std::bit_cast<double>(*left), std::bit_cast<double>(*right));
}

std::optional<Term> Terms::fold_integers(const Node& node, std::int64_t a, std::int64_t b) {
  __int128 exact = a;
  switch (ir::wrapping_form(node.opcode)) {
    case v1::OPCODE_WRAPPING_ADD:
      exact += b;
      break;
    case v1::OPCODE_WRAPPING_SUBTRACT:
      exact -= b;
      break;
    case v1::OPCODE_WRAPPING_MULTIPLY:
      exact *= b;
      break;
    case v1::OPCODE_WRAP_INDEX:
      if (a < 0 || a >= b) return std::nullopt;
      break;
    case v1::OPCODE_CONVERT:
      return constant(node.type, std::bit_cast<std::int64_t>(static_cast<double>(a)));
    default:
      return compare_constants(node.opcode, a, b);
  }
  const auto bits = static_cast<std::int64_t>(exact);
  return bits == exact ? std::optional(constant(node.type, bits)) : std::nullopt;
}

std::optional<Term> Terms::fold_floats(const Node& node, double a, double b) {
  const auto real = [&](double value) {
    return constant(node.type, std::bit_cast<std::int64_t>(value));
  };
  if (node.opcode == v1::OPCODE_ADD) return real(a + b);
  if (node.opcode == v1::OPCODE_SUBTRACT) return real(a - b);
  if (node.opcode == v1::OPCODE_MULTIPLY) return real(a * b);
  if (node.opcode == v1::OPCODE_DIVIDE && b != 0) return real(a / b);
  if (node.opcode == v1::OPCODE_ABSOLUTE) return real(std::fabs(a));
  return compare_constants(node.opcode, a, b);
}

}  // namespace pararuby::frontend
