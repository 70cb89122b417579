// Polynomials with whole coefficients, and linear inequalities between them.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace pararuby::frontend {

// An unknown number.
using Atom = std::uint32_t;

// Its arithmetic throws Unproved if a coefficient or the number of monomials grows too large.
struct Polynomial {
  __extension__ using Coefficient = __int128;
  using Monomial = std::vector<Atom>;  // its factors in ascending order

  std::map<Monomial, Coefficient> coefficients;  // none is zero

  static Polynomial constant(Coefficient value);
  static Polynomial of(Atom atom) { return {{{{atom}, 1}}}; }

  [[nodiscard]] std::optional<Coefficient> as_constant() const;
  [[nodiscard]] std::optional<Atom> as_atom() const;
  // Adds `other` times `factor`.
  Polynomial& add(const Polynomial& other, Coefficient factor = 1);
  Polynomial operator*(const Polynomial& other) const;
  Polynomial operator-() const { return Polynomial().add(*this, -1); }

  auto operator<=>(const Polynomial&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The polynomial is below zero, or if not strict at most zero.
struct Inequality {
  Polynomial polynomial;
  bool is_strict = false;
};

// False only if no real numbers satisfy them all. Each monomial counts as an unknown of its own.
bool may_hold(std::vector<Inequality> inequalities);

}  // namespace pararuby::frontend
