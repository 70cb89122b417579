#pragma once

#include <map>
#include <optional>
#include <set>

#include "ext/pararuby/frontend/values/captures.h"
#include "ext/pararuby/frontend/values/flow.h"

namespace pararuby::frontend {

// Ruby's Integer arithmetic, within 64 bits.
//
// Each operation is written in its checked form, and remembers its recipe. A mask or a modulo that
// can be exact without that result follows the recipe and writes the wrapping form. The checked one
// is then unused, and is pruned with its overflow.
class Integers {
 public:
  Integers(Builder& builder, Flow& flow, Captures& captures)
      : builder_(builder), flow_(flow), captures_(captures) {}

  Integer constant(Int128 value);
  [[nodiscard]] std::optional<Int128> constant_of(Integer a) const;

  // Faults if `a` needs its 65th bit.
  Id narrow(Integer a);
  Id is_negative(Integer a);
  // |a| as an unsigned integer.
  Id magnitude(Integer a);
  Id is_zero(Integer a) { return equal(a, constant(0)); }
  Id equal(Integer a, Integer b);
  Id less(Integer a, Integer b);

  // For ADD, SUBTRACT, MULTIPLY, SHIFT_LEFT, AND, OR and XOR.
  Integer apply(v1::Opcode opcode, Integer a, Integer b);
  Integer shift_right(Integer a, Integer count);
  Integer divide(Integer a, Integer b);
  Integer modulo(Integer a, Integer b);
  Integer multiply_modulo(Integer a, Integer b, Integer c, Integer modulus);
  // The whole float `real`, which may be as large as 2^64 - 1.
  Integer from_whole(Id real);

 private:
  struct Recipe {
    v1::Opcode opcode;
    Integer a;
    Integer b;
    bool is_masked_by_unknown = false;
  };
  using Rewritten = std::map<Id, Integer>;

  [[nodiscard]] const Recipe* recipe_of(Integer a) const;
  [[nodiscard]] bool is_oversized(Integer a) const {
    return builder_.oversized_constant(a.bits).has_value();
  }
  Integer either(Id condition, const std::function<Integer()>& then,
                 const std::function<Integer()>& otherwise);
  Integer checked(v1::Opcode opcode, Integer a, Integer b);
  Integer checked_again(Integer a, Rewritten& done);
  Integer bitwise(v1::Opcode opcode, Integer a, Integer b);
  Integer mask(Integer a, Integer b);
  Id low_bits(Integer a, bool through_masks, Rewritten& done);
  Integer shift_right_by(Integer a, Id count);
  Integer with_sign(Id magnitude, Id negative);
  std::pair<Integer, Integer> divide_wide(Integer a, Integer b);

  Builder& builder_;
  Flow& flow_;
  Captures& captures_;
  std::map<Id, Recipe> recipes_;
  std::set<Id> folded_products_;  // constants that were written as `a * b`
};

}  // namespace pararuby::frontend
