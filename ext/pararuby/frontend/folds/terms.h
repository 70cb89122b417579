// What a kernel computes, as expressions over its arguments. The prover reasons about these.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::frontend {

// Names an expression. Equal expressions have one name.
using Term = std::uint32_t;

// Thrown when a proof would take too long, or meets something that it cannot reason about.
struct Unproved {};

inline bool is_ring_operation(v1::Opcode opcode) {
  return opcode == v1::OPCODE_ADD || opcode == v1::OPCODE_SUBTRACT || opcode == v1::OPCODE_MULTIPLY;
}

// Whether finite operands never give NaN.
inline bool keeps_numbers(v1::Opcode opcode) {
  return is_ring_operation(opcode) || opcode == v1::OPCODE_NEGATE ||
         opcode == v1::OPCODE_ABSOLUTE || opcode == v1::OPCODE_SELECT;
}

class Terms {
 public:
  // An instruction of kernel.proto. Whatever the prover has no rule for is only known to be a
  // function of its operands, and `name` tells several such functions of one opcode apart.
  struct Node {
    v1::Opcode opcode = v1::OPCODE_UNSPECIFIED;
    v1::Type type = v1::TYPE_UNSPECIFIED;
    std::vector<Term> operands{};
    std::int64_t immediate = 0;
    std::string name{};

    auto operator<=>(const Node&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  static constexpr Term kFalse = 0;
  static constexpr Term kTrue = 1;

  // `without_nan` says that no state is NaN, and that a comparison with any other NaN faults.
  explicit Terms(bool without_nan);

  [[nodiscard]] bool is_without_nan() const { return without_nan_; }
  const Node& operator[](Term term) const { return *entries_[term].node; }
  // Whether it depends on a state. One that does not is the same wherever an element is folded in,
  // so the prover need not look inside it.
  [[nodiscard]] bool has_state(Term term) const { return entries_[term].has_state; }
  // A constant's `immediate`.
  [[nodiscard]] std::optional<std::int64_t> bits_of(Term term) const;

  Term variable(v1::Type type, bool is_state);
  Term constant(v1::Type type, std::int64_t bits) {
    return make({v1::OPCODE_CONSTANT, type, {}, bits});
  }
  // Folds constants, which is what lets a loop over a short Array be unrolled.
  Term make(Node node);
  // An instruction whose result has the type that its opcode and operands imply.
  Term apply(v1::Opcode opcode, std::vector<Term> operands);
  // Whether the two are the same value. Unlike EQUAL, it takes bools, and tells 0.0 from -0.0.
  Term same(Term a, Term b) { return make({v1::OPCODE_EQUAL, v1::TYPE_BOOL, {a, b}, 0, "same"}); }
  Term both(Term a, Term b) { return apply(v1::OPCODE_AND, {a, b}); }
  Term any(Term a, Term b) { return apply(v1::OPCODE_OR, {a, b}); }
  Term invert(Term a) { return apply(v1::OPCODE_NOT, {a}); }

 private:
  struct Entry {
    const Node* node = nullptr;
    bool has_state = false;
    bool is_number = false;  // a float that is known not to be NaN
  };

  std::optional<Term> simplify(const Node& node);
  std::optional<Term> fold_integers(const Node& node, std::int64_t a, std::int64_t b);
  std::optional<Term> fold_floats(const Node& node, double a, double b);
  [[nodiscard]] bool is_number(const Node& node) const;

  bool without_nan_;
  std::map<Node, Term> names_;
  std::vector<Entry> entries_;
};

}  // namespace pararuby::frontend
