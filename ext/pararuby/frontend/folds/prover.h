// Proves that a bool term is true for all values of its variables.
//
// Numbers are brought to a normal form: a polynomial, whose atoms are variables, remainders, and
// sets of operands of `& | ^`, gcd and lcm. Each comparison splits the proof into cases, and a case
// whose comparisons contradict each other is dropped. That decides selections and max-plus forms.
// Floats count as real numbers, so what is proved of them holds but for rounding.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "ext/pararuby/frontend/folds/polynomial.h"
#include "ext/pararuby/frontend/folds/terms.h"

namespace pararuby::frontend {

class Prover {
 public:
  // Gives a PARAMETER's value, on which the proof may then rest. It is asked only about masks.
  using ReadParameter = std::function<std::int64_t(std::int64_t number)>;
  // Variables that stand for constants.
  using Bindings = std::map<Term, Term>;

  Prover(const Terms& terms, ReadParameter read_parameter)
      : terms_(terms), read_parameter_(std::move(read_parameter)) {}

  // False also if it cannot tell. All the proofs of one prover share a limit on their cases.
  bool proves(Term goal, Bindings bindings = {});

 private:
  // A term that the prover does not look into, or a function of normal forms.
  struct Meaning {
    Terms::Node function;
    std::vector<Polynomial> operands{};

    auto operator<=>(const Meaning&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  // One answer of a case, and whether the opposite one is still to be tried.
  struct Decision {
    bool answer = false;
    bool is_open = false;
    bool is_implied = false;
  };

  // What is known in the case at hand.
  struct Case {
    std::size_t decided = 0;
    std::vector<Inequality> inequalities{};
    std::map<Polynomial, bool> negatives{};
    std::map<Atom, bool> truths{};
    std::map<Term, Polynomial> values{};
  };

  bool holds(Term term) { return !value_of(term).coefficients.empty(); }
  // A bool is 0 or 1.
  const Polynomial& value_of(Term term);
  Polynomial evaluate(Term term);
  bool evaluate_bool(Term term);
  bool are_same(Term left, Term right);
  bool is_less(Term left, Term right);
  bool is_negative(const Polynomial& number, bool is_whole);
  Polynomial arithmetic(v1::Opcode opcode, const Terms::Node& node);
  Polynomial bitwise(const Terms::Node& node);
  [[nodiscard]] Polynomial congruent(const Polynomial& number, const Polynomial& modulus) const;
  Polynomial remainder(v1::Opcode opcode, const Polynomial& number, const Polynomial& modulus);
  Polynomial gathered(const Terms::Node& node, std::vector<Polynomial> operands);
  Atom unknown(Term term);
  Atom atom_of(Meaning meaning);

  const Terms& terms_;
  ReadParameter read_parameter_;
  Bindings bindings_;
  std::map<Meaning, Atom> atoms_;
  std::vector<const Meaning*> meanings_;
  std::vector<Decision> decisions_;
  Case case_;
  int cases_ = 0;
};

}  // namespace pararuby::frontend
