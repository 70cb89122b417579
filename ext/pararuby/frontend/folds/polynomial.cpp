#include "ext/pararuby/frontend/folds/polynomial.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ext/pararuby/frontend/folds/terms.h"

namespace pararuby::frontend {
namespace {

using Coefficient = Polynomial::Coefficient;
using Monomial = Polynomial::Monomial;

constexpr std::size_t kMostMonomials = 512;
constexpr std::size_t kHighestDegree = 32;
constexpr std::size_t kMostInequalities = 256;

void add_product(Polynomial& sum, const Monomial& monomial, Coefficient a, Coefficient b) {
  const auto entry = sum.coefficients.try_emplace(monomial, 0).first;
  Coefficient product = 0;
  if (__builtin_mul_overflow(a, b, &product) ||
      __builtin_add_overflow(entry->second, product, &entry->second) ||
      sum.coefficients.size() > kMostMonomials || monomial.size() > kHighestDegree) {
    throw Unproved{};
  }
  if (entry->second == 0) sum.coefficients.erase(entry);
}

Coefficient coefficient_of(const Inequality& inequality, const Monomial& monomial) {
  const auto found = inequality.polynomial.coefficients.find(monomial);
  return found == inequality.polynomial.coefficients.end() ? 0 : found->second;
}

// The unknown whose elimination makes the fewest new inequalities.
Monomial cheapest_unknown(const std::vector<Inequality>& inequalities) {
  std::map<Monomial, std::pair<int, int>> signs;
  for (const Inequality& inequality : inequalities) {
    for (const auto& [monomial, coefficient] : inequality.polynomial.coefficients) {
      if (!monomial.empty()) ++(coefficient > 0 ? signs[monomial].first : signs[monomial].second);
    }
  }
  const auto pairs = [](const auto& entry) { return entry.second.first * entry.second.second; };
  return std::ranges::min_element(signs, {}, pairs)->first;
}

}  // namespace

Polynomial Polynomial::constant(Coefficient value) {
  Polynomial polynomial;
  add_product(polynomial, {}, value, 1);
  return polynomial;
}

std::optional<Coefficient> Polynomial::as_constant() const {
  if (coefficients.empty()) return 0;
  const auto& [monomial, coefficient] = *coefficients.rbegin();
  return monomial.empty() ? std::optional(coefficient) : std::nullopt;
}

std::optional<Atom> Polynomial::as_atom() const {
  if (coefficients.size() != 1) return std::nullopt;
  const auto& [monomial, coefficient] = *coefficients.begin();
  return monomial.size() == 1 && coefficient == 1 ? std::optional(monomial[0]) : std::nullopt;
}

Polynomial& Polynomial::add(const Polynomial& other, Coefficient factor) {
  for (const auto& [monomial, coefficient] : other.coefficients) {
    add_product(*this, monomial, coefficient, factor);
  }
  return *this;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  for (const auto& [left, a] : coefficients) {
    for (const auto& [right, b] : other.coefficients) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial));
      add_product(product, monomial, a, b);
    }
  }
  return product;
}

// Fourier-Motzkin elimination.
bool may_hold(std::vector<Inequality> inequalities) {
  while (inequalities.size() <= kMostInequalities) {
    bool is_absurd = false;
    std::erase_if(inequalities, [&](const Inequality& inequality) {
      const std::optional<Coefficient> value = inequality.polynomial.as_constant();
      is_absurd = is_absurd || (value && *value >= (inequality.is_strict ? 0 : 1));
      return value.has_value();
    });
    if (is_absurd || inequalities.empty()) return !is_absurd;

    const Monomial unknown = cheapest_unknown(inequalities);
    std::vector<Inequality> rest;
    for (Inequality& upper : inequalities) {
      const Coefficient above = coefficient_of(upper, unknown);
      if (above == 0) rest.push_back(std::exchange(upper, {}));
      for (auto lower = inequalities.begin(); above > 0 && lower != inequalities.end(); ++lower) {
        const Coefficient below = coefficient_of(*lower, unknown);
        if (below >= 0) continue;
        rest.push_back({Polynomial().add(upper.polynomial, -below).add(lower->polynomial, above),
                        upper.is_strict || lower->is_strict});
      }
    }
    inequalities = std::move(rest);
  }
  return true;
}

}  // namespace pararuby::frontend
