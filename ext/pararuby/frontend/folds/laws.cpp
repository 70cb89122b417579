#include "ext/pararuby/frontend/folds/laws.h"

#include <algorithm>
#include <span>
#include <utility>

#include "ext/pararuby/frontend/folds/symbolic_execution.h"
#include "ext/pararuby/frontend/values/value.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

using TermList = std::vector<Term>;

TermList variables(Terms& terms, const v1::Function& function, int begin, int end, bool is_state) {
  TermList list;
  for (int i = begin; i < end; ++i) list.push_back(terms.variable(function.arguments(i), is_state));
  return list;
}

SymbolicCall call_with(Terms& terms, const Kernel& kernel, TermList left, const TermList& right) {
  left.insert(left.end(), right.begin(), right.end());
  return execute(terms, kernel, left);
}

// For each term up to `last`, whether Float arithmetic has a part in its value.
std::vector<bool> find_rounded(const Terms& terms, Term last) {
  std::vector<bool> is_rounded(last + 1);
  for (Term term = 0; term <= last; ++term) {
    const Terms::Node& node = terms[term];
    is_rounded[term] = is_float(node.type) &&
                       (is_ring_operation(node.opcode) ||
                        std::ranges::any_of(node.operands, [&](Term a) { return is_rounded[a]; }));
  }
  return is_rounded;
}

// The results of a call of the block on `a` and `b`, if each comparison that depends on a rounded
// column takes a tie the other way.
TermList with_ties_turned(Terms& terms, const TermList& results, const TermList& a,
                          const TermList& b) {
  const Term last = std::max(std::ranges::max(results), b.back());
  const std::vector<bool> is_rounded = find_rounded(terms, last);
  std::vector<bool> may_drift(last + 1);
  for (std::size_t i = 0; i < results.size(); ++i) {
    may_drift[a[i]] = may_drift[b[i]] = is_rounded[results[i]];
  }
  TermList turned;
  for (Term term = 0; term <= last; ++term) {
    Terms::Node node = terms[term];
    for (Term& operand : node.operands) {
      may_drift[term] = may_drift[term] || may_drift[operand];
      operand = turned[operand];
    }
    const bool may_turn = may_drift[term] && node.operands.size() == 2 &&
                          node.operands[0] != node.operands[1] &&
                          is_float(terms[node.operands[0]].type);
    if (may_turn && (node.opcode == v1::OPCODE_LESS || node.opcode == v1::OPCODE_LESS_EQUAL)) {
      node.opcode = node.opcode == v1::OPCODE_LESS ? v1::OPCODE_LESS_EQUAL : v1::OPCODE_LESS;
    }
    turned.push_back(may_turn && node.opcode == v1::OPCODE_EQUAL ? Terms::kFalse
                                                                 : terms.make(std::move(node)));
  }
  TermList others;
  for (const Term result : results) others.push_back(turned[result]);
  return others;
}

// The last digit of a sum can decide a comparison. That does no harm to `[a, b].max`, but it would
// move an index that is chosen with it.
bool is_continuous(Terms& terms, const SymbolicCall& call, const TermList& a, const TermList& b,
                   const ReadParameter& read_parameter) {
  const TermList others = with_ties_turned(terms, call.results, a, b);
  Prover prover(terms, read_parameter);
  return std::ranges::equal(call.results, others, [&](Term result, Term other) {
    if (result == other) return true;
    const Term agree = is_float(terms[result].type) ? terms.apply(v1::OPCODE_EQUAL, {result, other})
                                                    : terms.same(result, other);
    return prover.proves(terms.any(agree, call.fails));
  });
}

class MapReduceSearch {
 public:
  MapReduceSearch(const Kernel& step, bool is_guarded, const ReadParameter& read_parameter)
      : terms_(is_guarded),
        prover_(terms_, read_parameter),
        dtypes_(step.result.columns()),
        columns_(step.function.results_size()),
        state_(variables(terms_, step.function, 0, columns_, true)),
        identities_(variables(terms_, step.function, 0, columns_, true)),
        element_(variables(terms_, step.function, columns_, step.function.arguments_size(), false)),
        next_(call_with(terms_, step, state_, element_)),
        leaf_(call_with(terms_, step, identities_, element_)) {}

  std::optional<MapReduce> run() {
    if (!prover_.proves(terms_.any(leaf_.fails, terms_.invert(next_.fails)))) return std::nullopt;
    MapReduce found{{}, std::ssize(element_) != columns_ || !fails_only_for_nan()};
    for (int column = 0; column < columns_; ++column) {
      const Term state = state_[column];
      const auto fits = [&](const Monoid& monoid) {
        // Nothing would check such a state for NaN.
        const bool is_unchecked = terms_.is_without_nan() && monoid.opcode == v1::OPCODE_SELECT &&
                                  dtypes_[column] == v1::DTYPE_FLOAT64;
        return !is_unchecked && monoid.identity(dtypes_[column]) &&
               proves_same(monoid, column, state, next_.results[column],
                           monoid.apply(terms_, state, leaf_.results[column]));
      };
      const auto monoid = std::ranges::find_if(monoids(), fits);
      if (monoid == monoids().end()) return std::nullopt;
      found.operations.push_back(&*monoid);
      found.maps = found.maps || !keeps_element(*monoid, column);
    }
    return found;
  }

 private:
  // With guards, `combine` itself faults for an element that has a NaN.
  bool fails_only_for_nan() {
    Term goal = terms_.invert(leaf_.fails);
    for (const Term column : element_) {
      if (!terms_.is_without_nan() || terms_[column].type != v1::TYPE_FLOAT64) continue;
      goal = terms_.any(terms_.invert(terms_.apply(v1::OPCODE_EQUAL, {column, column})), goal);
    }
    return prover_.proves(goal);
  }

  bool keeps_element(const Monoid& monoid, int column) {
    const Term element = element_[column];
    return terms_[element].type == terms_[state_[column]].type &&
           proves_same(monoid, column, element, leaf_.results[column], element);
  }

  // The identity of min or max is only known to lie beyond `other`. Where it is `other` itself, the
  // law holds for any block.
  bool proves_same(const Monoid& monoid, int column, Term other, Term left, Term right) {
    const Term identity = identities_[column];
    Term goal = terms_.any(leaf_.fails, terms_.same(left, right));
    Prover::Bindings bindings;
    if (monoid.opcode == v1::OPCODE_LESS) {
      const TermList ascending =
          monoid.is_least ? TermList{other, identity} : TermList{identity, other};
      goal = terms_.any(terms_.invert(terms_.apply(v1::OPCODE_LESS, ascending)), goal);
    } else {
      bindings[identity] =
          terms_.constant(terms_[identity].type, monoid.identity(dtypes_[column]).value_or(0));
    }
    return prover_.proves(goal, std::move(bindings));
  }

  Terms terms_;
  Prover prover_;
  std::vector<v1::Dtype> dtypes_;
  int columns_;
  TermList state_;
  TermList identities_;
  TermList element_;
  SymbolicCall next_;
  SymbolicCall leaf_;
};

}  // namespace

// Turning groups to the left, one at a time, makes a left fold of any tree. So if a tree has no
// fault, neither has the left fold.
bool is_associative(const Kernel& step, const ReadParameter& read_parameter) try {
  Terms terms(true);
  const int columns = step.function.results_size();
  const TermList a = variables(terms, step.function, 0, columns, true);
  const TermList b = variables(terms, step.function, 0, columns, true);
  const TermList c = variables(terms, step.function, 0, columns, true);
  const SymbolicCall ab = call_with(terms, step, a, b);
  if (!is_continuous(terms, ab, a, b, read_parameter)) return false;
  const SymbolicCall bc = call_with(terms, step, b, c);
  const SymbolicCall left = call_with(terms, step, ab.results, c);
  const SymbolicCall right = call_with(terms, step, a, bc.results);
  const Term excused = terms.any(bc.fails, right.fails);

  Prover prover(terms, read_parameter);
  for (int i = 0; i < columns; ++i) {
    const Term same = terms.same(left.results[i], right.results[i]);
    if (!prover.proves(terms.any(same, excused))) return false;
  }
  return prover.proves(terms.any(terms.invert(terms.any(ab.fails, left.fails)), excused));
} catch (const Unproved&) {
  return false;
}

std::optional<MapReduce> as_map_reduce(const Kernel& step, bool is_guarded,
                                       const ReadParameter& read_parameter) try {
  return MapReduceSearch(step, is_guarded, read_parameter).run();
} catch (const Unproved&) {
  return std::nullopt;
}

bool ignores_mixing(const Kernel& step, const std::vector<MixedPart>& parts,
                    const ReadParameter& read_parameter) try {
  Terms terms(false);
  Prover prover(terms, read_parameter);
  // With no state, each comparison is only some bool, and no arithmetic is rearranged.
  const TermList any = variables(terms, step.function, 0, step.function.arguments_size(), false);
  const auto tag = [&](Kind kind) {
    return terms.constant(v1::TYPE_INTEGER, static_cast<std::int64_t>(kind));
  };
  for (const MixedPart& part : parts) {
    TermList arguments = any;
    Term& integer = arguments[part.tag_column + 1];
    if (part.integer) integer = terms.constant(v1::TYPE_INTEGER, *part.integer);
    arguments[part.tag_column + 2] = terms.make({v1::OPCODE_CONVERT, v1::TYPE_FLOAT64, {integer}});
    arguments[part.tag_column] = tag(kInteger);
    SymbolicCall as_integer = execute(terms, step, arguments);
    arguments[part.tag_column] = tag(kFloat);
    SymbolicCall as_float = execute(terms, step, arguments);
    as_integer.results.resize(as_integer.results.size() - parts.size());
    as_float.results.resize(as_integer.results.size());
    if (as_integer != as_float) return false;
  }
  const TermList results = execute(terms, step, any).results;
  return std::ranges::all_of(std::span(results).last(parts.size()),
                             [&](Term strays) { return prover.proves(terms.invert(strays)); });
} catch (const Unproved&) {
  return false;
}

}  // namespace pararuby::frontend
