#include "ext/pararuby/frontend/folds/prover.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "ir/opcodes.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

// A count and not a time, so that a block is regrouped on every machine or on none.
constexpr int kMostCases = 6000;
constexpr std::size_t kMostDecisions = 64;
// A larger Float, or one with a fraction, is an unknown. Then `x * 0.1 * 10` is not `x`.
constexpr double kLargestCoefficient = 1024;

const Polynomial& word_modulus() {
  static const auto* const modulus =
      new Polynomial(Polynomial::constant(Polynomial::Coefficient{1} << 64));
  return *modulus;
}

bool divides(const Polynomial& divisor, const Polynomial& number) {
  const auto small = divisor.as_constant();
  const auto large = number.as_constant();
  return divisor == number || (small > 0 && large && *large % *small == 0);
}

// As in `(sum + x) - sum`, which is written for the sake of its rounding.
bool cancels(const Polynomial& a, const Polynomial& b) {
  return std::ranges::any_of(a.coefficients, [&](const auto& entry) {
    const auto found = b.coefficients.find(entry.first);
    return found != b.coefficients.end() && (found->second < 0) != (entry.second < 0);
  });
}

}  // namespace

// A case is evaluated afresh from the start, with the earlier one's answers up to the last that
// can be turned round.
bool Prover::proves(Term goal, Bindings bindings) {
  bindings_ = std::move(bindings);
  decisions_.clear();
  try {
    for (;;) {
      case_ = {};
      if (++cases_ > kMostCases || !holds(goal)) return false;
      while (!decisions_.empty() && !decisions_.back().is_open) decisions_.pop_back();
      if (decisions_.empty()) return true;
      decisions_.back() = {!decisions_.back().answer};
    }
  } catch (const Unproved&) {
    return false;
  }
}

const Polynomial& Prover::value_of(Term term) {
  if (const auto found = case_.values.find(term); found != case_.values.end()) return found->second;
  Polynomial value = evaluate(term);
  return case_.values[term] = std::move(value);
}

Polynomial Prover::evaluate(Term term) {
  if (const auto bound = bindings_.find(term); bound != bindings_.end()) term = bound->second;
  const Terms::Node& node = terms_[term];
  const std::vector<Term>& operands = node.operands;
  if (node.type == v1::TYPE_BOOL) return Polynomial::constant(evaluate_bool(term) ? 1 : 0);
  if (node.opcode == v1::OPCODE_CONSTANT) {
    if (node.type == v1::TYPE_INTEGER) return Polynomial::constant(node.immediate);
    const auto real = std::bit_cast<double>(node.immediate);
    if (std::fabs(real) <= kLargestCoefficient && real == std::trunc(real)) {
      return Polynomial::constant(static_cast<int>(real));
    }
  }
  if (!terms_.has_state(term)) return Polynomial::of(unknown(term));
  if (is_ring_operation(node.opcode)) return arithmetic(node.opcode, node);

  switch (node.opcode) {
    case v1::OPCODE_SELECT:
      return value_of(operands[holds(operands[0]) ? 1 : 2]);
    case v1::OPCODE_NEGATE:
      return -value_of(operands[0]);
    case v1::OPCODE_WRAPPING_ADD:
    case v1::OPCODE_WRAPPING_SUBTRACT:
    case v1::OPCODE_WRAPPING_MULTIPLY:
      return remainder(v1::OPCODE_NARROW, arithmetic(node.opcode, node), word_modulus());
    case v1::OPCODE_MULTIPLY_MODULO:
      return remainder(v1::OPCODE_MODULO,
                       arithmetic(v1::OPCODE_MULTIPLY, node).add(value_of(operands[2])),
                       value_of(operands[3]));
    case v1::OPCODE_AND:
    case v1::OPCODE_OR:
    case v1::OPCODE_XOR:
      return bitwise(node);
    default:
      break;
  }
  if (node.type == v1::TYPE_INTEGER && node.opcode == v1::OPCODE_MODULO) {
    const Polynomial& number = value_of(operands[0]);
    return remainder(v1::OPCODE_MODULO, number, value_of(operands[1]));
  }
  if (node.opcode == v1::OPCODE_ABSOLUTE) {
    const std::optional<Atom> atom = value_of(operands[0]).as_atom();
    if (atom && meanings_[*atom]->function.opcode == node.opcode) return Polynomial::of(*atom);
  }
  if (node.name == "gcd" || node.name == "lcm") {
    return gathered(node, {value_of(operands[0]), value_of(operands[1])});
  }
  return Polynomial::of(unknown(term));
}

bool Prover::evaluate_bool(Term term) {
  const Terms::Node& node = terms_[term];
  const std::vector<Term>& operands = node.operands;
  switch (node.opcode) {
    case v1::OPCODE_CONSTANT:
      return node.immediate != 0;
    case v1::OPCODE_NOT:
      return !holds(operands[0]);
    case v1::OPCODE_AND:
      return holds(operands[0]) && holds(operands[1]);
    case v1::OPCODE_OR:
      return holds(operands[0]) || holds(operands[1]);
    case v1::OPCODE_XOR:
      return holds(operands[0]) ? !holds(operands[1]) : holds(operands[1]);
    case v1::OPCODE_SELECT:
      return holds(operands[holds(operands[0]) ? 1 : 2]);
    default:
      break;
  }
  if (node.name == "same") return are_same(operands[0], operands[1]);
  const bool compares = ir::is_in(node.opcode, ir::Family::kComparison);
  // A float that is compared with itself is being tested for NaN.
  if (compares && terms_.has_state(term) && operands[0] != operands[1]) {
    const Term a = operands[0];
    const Term b = operands[1];
    if (is_float(terms_[a].type) && !terms_.is_without_nan()) throw Unproved{};
    if (node.opcode == v1::OPCODE_LESS) return is_less(a, b);
    if (node.opcode == v1::OPCODE_LESS_EQUAL) return !is_less(b, a);
    if (node.opcode == v1::OPCODE_EQUAL) return !is_less(a, b) && !is_less(b, a);
    const bool is_high = is_negative(value_of(a), true);
    return is_high == is_negative(value_of(b), true) ? is_less(a, b) : !is_high;
  }

  const auto [entry, added] = case_.truths.try_emplace(unknown(term));
  if (added) {
    if (case_.decided == kMostDecisions) throw Unproved{};
    if (case_.decided == decisions_.size()) decisions_.push_back({.is_open = true});
    entry->second = decisions_[case_.decided++].answer;
  }
  return entry->second;
}

bool Prover::are_same(Term left, Term right) {
  const Polynomial& a = value_of(left);
  const Polynomial& b = value_of(right);
  if (a == b) return true;
  // Of two equal floats that were chosen and not computed, one may be -0.0.
  const auto is_chosen = [](const Polynomial& of) { return of.as_atom() || of.as_constant(); };
  if (is_float(terms_[left].type) && is_chosen(a) && is_chosen(b)) return false;
  return !is_less(left, right) && !is_less(right, left);
}

bool Prover::is_less(Term left, Term right) {
  Polynomial difference = value_of(left);
  return is_negative(difference.add(value_of(right), -1), !is_float(terms_[left].type));
}

bool Prover::is_negative(const Polynomial& number, bool is_whole) {
  if (const auto known = number.as_constant()) return *known < 0;
  const auto [entry, added] = case_.negatives.try_emplace(number);
  if (!added) return entry->second;

  Inequality below{number, !is_whole};
  if (is_whole) below.polynomial.add(Polynomial::constant(1));
  Inequality above{-number};
  if (case_.decided == kMostDecisions) throw Unproved{};
  if (case_.decided == decisions_.size()) {
    const auto allows = [&](const Inequality& more) {
      std::vector<Inequality> all = case_.inequalities;
      all.push_back(more);
      return may_hold(std::move(all));
    };
    const bool may_be = allows(below);
    const bool is_open = may_be && allows(above);
    decisions_.push_back({may_be, is_open, !is_open});
  }
  const Decision decision = decisions_[case_.decided++];
  if (!decision.is_implied)
    case_.inequalities.push_back(std::move(decision.answer ? below : above));
  return entry->second = decision.answer;
}

Polynomial Prover::arithmetic(v1::Opcode opcode, const Terms::Node& node) {
  Polynomial a = value_of(node.operands[0]);
  const Polynomial& b = value_of(node.operands[1]);
  if (ir::wrapping_form(opcode) == v1::OPCODE_WRAPPING_MULTIPLY) {
    // Zero times an infinity is NaN, so the other factor still matters.
    if (is_float(node.type) && (a.coefficients.empty() || b.coefficients.empty())) throw Unproved{};
    return a * b;
  }
  const Polynomial addend = ir::wrapping_form(opcode) == v1::OPCODE_WRAPPING_ADD ? b : -b;
  if (is_float(node.type) && cancels(a, addend)) throw Unproved{};
  return a.add(addend);
}

// A mask of low bits is a modulus.
Polynomial Prover::bitwise(const Terms::Node& node) {
  std::vector<Polynomial> operands;
  for (const Term operand : node.operands) {
    const Terms::Node& own = terms_[operand];
    const bool is_mask = node.opcode == v1::OPCODE_AND && own.opcode == v1::OPCODE_PARAMETER;
    operands.push_back(is_mask ? Polynomial::constant(read_parameter_(own.immediate))
                               : value_of(operand));
  }
  for (const int side : {0, 1}) {
    const auto bits = operands[side].as_constant();
    if (bits == (node.opcode == v1::OPCODE_AND ? -1 : 0)) return operands[1 - side];
    if (node.opcode == v1::OPCODE_AND && bits > 0 && (*bits & (*bits + 1)) == 0) {
      return remainder(v1::OPCODE_MODULO, operands[1 - side], Polynomial::constant(*bits + 1));
    }
  }
  return gathered(node, std::move(operands));
}

// Modulo `modulus`, a remainder by a multiple of it is as good as its number.
Polynomial Prover::congruent(const Polynomial& number, const Polynomial& modulus) const {
  Polynomial sum;
  for (const auto& [monomial, coefficient] : number.coefficients) {
    Polynomial product = Polynomial::constant(1);
    for (const Atom atom : monomial) {
      const auto& [function, operands] = *meanings_[atom];
      const bool is_needless = function.name == "remainder" && divides(modulus, operands[1]);
      product = product * (is_needless ? congruent(operands[0], modulus) : Polynomial::of(atom));
    }
    sum.add(product, coefficient);
  }
  return sum;
}

// NARROW stands for the remainder that wrapping arithmetic gives.
Polynomial Prover::remainder(v1::Opcode opcode, const Polynomial& number,
                             const Polynomial& modulus) {
  return Polynomial::of(atom_of(
      {{opcode, v1::TYPE_INTEGER, {}, 0, "remainder"}, {congruent(number, modulus), modulus}}));
}

// For an operation that takes its operands in any order and grouping.
Polynomial Prover::gathered(const Terms::Node& node, std::vector<Polynomial> operands) {
  Meaning all{{node.opcode, node.type, {}, 0, node.name}};
  for (Polynomial& operand : operands) {
    const std::optional<Atom> atom = operand.as_atom();
    if (atom && meanings_[*atom]->function == all.function) {
      const std::vector<Polynomial>& inner = meanings_[*atom]->operands;
      all.operands.insert(all.operands.end(), inner.begin(), inner.end());
    } else {
      all.operands.push_back(std::move(operand));
    }
  }
  std::sort(all.operands.begin(), all.operands.end());
  if (node.opcode != v1::OPCODE_XOR) {
    all.operands.erase(std::unique(all.operands.begin(), all.operands.end()), all.operands.end());
  }
  return Polynomial::of(atom_of(std::move(all)));
}

Atom Prover::unknown(Term term) {
  Meaning meaning{terms_[term]};
  if (terms_.has_state(term)) {
    for (const Term operand : std::exchange(meaning.function.operands, {})) {
      meaning.operands.push_back(value_of(operand));
      // Such a function, as `floor`, could make much of an operand's last digit.
      const Polynomial& value = meaning.operands.back();
      if (is_float(terms_[operand].type) && !value.as_atom()) {
        meaning.function.operands.push_back(operand);
      }
    }
  }
  return atom_of(std::move(meaning));
}

Atom Prover::atom_of(Meaning meaning) {
  const auto [entry, added] =
      atoms_.try_emplace(std::move(meaning), static_cast<Atom>(meanings_.size()));
  if (added) meanings_.push_back(&entry->first);
  return entry->second;
}

}  // namespace pararuby::frontend
