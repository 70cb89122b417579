#include "ext/pararuby/frontend/values/integers.h"

#include <cstdint>
#include <utility>

#include "ir/opcodes.h"

namespace pararuby::frontend {
namespace {

constexpr int kConstantBits = 127;

std::optional<Int128> fold_shift(Int128 a, Int128 count) {
  if (count <= 0) return a >> static_cast<int>(count < -kConstantBits ? kConstantBits : -count);
  Int128 result = 0;
  if (a == 0) return result;
  if (count >= kConstantBits) return std::nullopt;
  if (__builtin_mul_overflow(a, Int128{1} << static_cast<int>(count), &result)) return std::nullopt;
  return result;
}

std::optional<Int128> fold_exactly(v1::Opcode opcode, Int128 a, Int128 b) {
  if (opcode == v1::OPCODE_SHIFT_LEFT) return fold_shift(a, b);
  if (opcode == v1::OPCODE_AND) return a & b;
  if (opcode == v1::OPCODE_OR) return a | b;
  if (opcode == v1::OPCODE_XOR) return a ^ b;
  Int128 result = 0;
  const bool overflow = opcode == v1::OPCODE_ADD        ? __builtin_add_overflow(a, b, &result)
                        : opcode == v1::OPCODE_SUBTRACT ? __builtin_sub_overflow(a, b, &result)
                                                        : __builtin_mul_overflow(a, b, &result);
  return overflow ? std::nullopt : std::optional(result);
}

// n, if `value` is 2^n.
std::optional<int> exponent_of(std::optional<Int128> value) {
  if (!value || *value <= 0 || (*value & (*value - 1)) != 0) return std::nullopt;
  int exponent = 0;
  while ((*value >> exponent) != 1) ++exponent;
  return exponent;
}

Int128 floor_divide(Int128 a, Int128 b) {
  return a / b - static_cast<int>(a % b != 0 && (a < 0) != (b < 0));
}

}  // namespace

Integer Integers::constant(Int128 value) {
  const auto low = static_cast<std::int64_t>(value);
  const Id bits = builder_.integer(low);
  if (value == low) return {bits};
  if (value == static_cast<std::uint64_t>(low)) return {bits, kNo};
  return {builder_.oversized(value)};
}

std::optional<Int128> Integers::constant_of(Integer a) const {
  if (const auto known = builder_.oversized_constant(a.bits)) return known;
  const std::optional<std::int64_t> bits = builder_.integer_constant(a.bits);
  if (!bits) return std::nullopt;
  if (!a.is_wide()) return *bits;
  if (a.negative == kNo) return static_cast<std::uint64_t>(*bits);
  return std::nullopt;
}

const Integers::Recipe* Integers::recipe_of(Integer a) const {
  const auto found = recipes_.find(a.bits);
  return found == recipes_.end() ? nullptr : &found->second;
}

Integer Integers::either(Id condition, const std::function<Integer()>& then,
                         const std::function<Integer()>& otherwise) {
  const Value result = flow_.either(
      condition, [&] { return Value::of(then()); }, [&] { return Value::of(otherwise()); });
  return result.is_never() ? constant(0) : result.integer;
}

Id Integers::narrow(Integer a) {
  if (!a.is_wide()) return a.bits;
  if (a.negative == kNo && builder_.definition(a.bits).never_negative) return a.bits;
  return builder_.apply(v1::OPCODE_NARROW, {a.bits, a.negative});
}

Id Integers::is_negative(Integer a) {
  if (const auto known = constant_of(a)) return *known < 0 ? kYes : kNo;
  return sign_of(builder_, a);
}

Id Integers::equal(Integer a, Integer b) {
  const auto left = constant_of(a);
  const auto right = constant_of(b);
  if (left && right) return *left == *right ? kYes : kNo;
  const Id same_bits = builder_.equal(a.bits, b.bits);
  if (!a.is_wide() && !b.is_wide()) return same_bits;
  const Id signs_differ = builder_.apply(v1::OPCODE_XOR, {is_negative(a), is_negative(b)});
  return builder_.both(same_bits, builder_.invert(signs_differ));
}

Id Integers::less(Integer a, Integer b) {
  const auto left = constant_of(a);
  const auto right = constant_of(b);
  if (left && right) return *left < *right ? kYes : kNo;
  if (!a.is_wide() && !b.is_wide()) return builder_.less(a.bits, b.bits);
  const Id negative = is_negative(a);
  return builder_.select(builder_.apply(v1::OPCODE_XOR, {negative, is_negative(b)}), negative,
                         builder_.apply(v1::OPCODE_LESS_UNSIGNED, {a.bits, b.bits}));
}

Integer Integers::apply(v1::Opcode opcode, Integer a, Integer b) {
  const auto left = constant_of(a);
  const auto right = constant_of(b);
  if (left && right) {
    if (const auto known = fold_exactly(opcode, *left, *right)) {
      const Integer result = constant(*known);
      if (opcode == v1::OPCODE_MULTIPLY) folded_products_.insert(result.bits);
      return result;
    }
  }
  if (opcode == v1::OPCODE_AND) return mask(a, b);
  if (opcode == v1::OPCODE_SHIFT_LEFT && right && *right <= 0)
    return shift_right(a, constant(-*right));
  const Id first_new = builder_.next_local();
  const Integer result = checked(opcode, a, b);
  const bool is_exact_anyway = ir::is_in(opcode, ir::Family::kLogic) && recipe_of(a) == nullptr &&
                               recipe_of(b) == nullptr && !is_oversized(a) && !is_oversized(b);
  if (result.bits >= first_new && !is_exact_anyway) recipes_[result.bits] = {opcode, a, b};
  return result;
}

Integer Integers::checked(v1::Opcode opcode, Integer a, Integer b) {
  if (ir::is_in(opcode, ir::Family::kLogic)) return bitwise(opcode, a, b);
  if (opcode != v1::OPCODE_SHIFT_LEFT) return {builder_.apply(opcode, {narrow(a), narrow(b)})};
  return either(
      is_negative(b), [&] { return shift_right_by(a, magnitude(b)); },
      [&] {
        return Integer{builder_.apply(opcode, {narrow(a), b.bits})};
      });
}

// A second copy of the checked operations that made `a`, for a path that seldom runs. The first
// copy can then be pruned.
Integer Integers::checked_again(Integer a, Rewritten& done) {
  const Recipe* recipe = recipe_of(a);
  if (recipe == nullptr || recipe->is_masked_by_unknown) return a;
  if (const auto found = done.find(a.bits); found != done.end()) return found->second;
  flow_.spend(1);
  const Integer left = checked_again(recipe->a, done);
  const Integer result = checked(recipe->opcode, left, checked_again(recipe->b, done));
  return done[a.bits] = result;
}

Integer Integers::bitwise(v1::Opcode opcode, Integer a, Integer b) {
  const Id bits = builder_.apply(opcode, {a.bits, b.bits});
  if (!a.is_wide() && !b.is_wide()) return {bits};
  const auto bounds = [&](Integer side) { return !side.is_wide() && is_negative(side) == kNo; };
  if (opcode == v1::OPCODE_AND && (bounds(a) || bounds(b))) return {bits};
  return {bits, builder_.apply(opcode, {is_negative(a), is_negative(b)})};
}

Integer Integers::mask(Integer a, Integer b) {
  const auto may_overflow = [&](Integer side) {
    return recipe_of(side) != nullptr || is_oversized(side);
  };
  const auto is_sure_mask = [&](Integer side, Integer other) {
    return !may_overflow(side) &&
           (is_negative(side) == kNo ||
            ((may_overflow(other) || other.is_wide()) && captures_.assume_at_least(side.bits, 0)));
  };
  const auto masked = [&](Integer value, Integer by, bool through_masks) {
    Rewritten done;
    const Id bits = builder_.apply(v1::OPCODE_AND, {low_bits(value, through_masks, done), by.bits});
    return Integer{bits, by.is_wide() ? kNo : kAbsent};
  };
  if (is_sure_mask(b, a)) return masked(a, b, true);
  if (is_sure_mask(a, b)) return masked(b, a, true);
  if (!may_overflow(a) && !may_overflow(b)) return bitwise(v1::OPCODE_AND, a, b);

  if (!may_overflow(a)) std::swap(a, b);
  const Id first_new = builder_.next_local();
  const Integer result = either(
      is_negative(b),
      [&] {
        Rewritten done;
        return bitwise(v1::OPCODE_AND, checked_again(a, done), b);
      },
      [&] { return masked(a, b, false); });
  if (result.bits >= first_new) recipes_[result.bits] = {v1::OPCODE_AND, a, b, true};
  return result;
}

// The low 64 bits of `a`, however large it is.
Id Integers::low_bits(Integer a, bool through_masks, Rewritten& done) {
  if (const auto known = constant_of(a)) return builder_.integer(static_cast<std::int64_t>(*known));
  const Recipe* recipe = recipe_of(a);
  // Going through masks of unknown sign at each of a chain of them would take quadratic time.
  if (recipe == nullptr || (recipe->is_masked_by_unknown && !through_masks)) return a.bits;
  if (const auto found = done.find(a.bits); found != done.end()) return found->second.bits;
  flow_.spend(1);
  const Id left = low_bits(recipe->a, through_masks, done);
  if (recipe->opcode != v1::OPCODE_SHIFT_LEFT) {
    const Id right = low_bits(recipe->b, through_masks, done);
    return (done[a.bits] = {builder_.apply(ir::wrapping_form(recipe->opcode), {left, right})}).bits;
  }
  const Integer shifted = either(
      is_negative(recipe->b),
      [&] {
        Rewritten again;
        return Integer{shift_right_by(checked_again(recipe->a, again), magnitude(recipe->b)).bits};
      },
      [&] {
        return Integer{builder_.apply(v1::OPCODE_WRAPPING_SHIFT_LEFT, {left, recipe->b.bits})};
      });
  return (done[a.bits] = shifted).bits;
}

Integer Integers::shift_right(Integer a, Integer count) {
  const auto left = constant_of(a);
  const auto right = constant_of(count);
  if (right == 0) return a;
  if (right && (*right < 0 || left) && *right >= -kConstantBits) {
    if (left && *right > 0) return constant(*fold_shift(*left, -*right));
    return apply(v1::OPCODE_SHIFT_LEFT, a, constant(-*right));
  }
  return either(
      is_negative(count),
      [&] {
        return Integer{builder_.apply(v1::OPCODE_SHIFT_LEFT, {narrow(a), magnitude(count)})};
      },
      [&] { return shift_right_by(a, count.bits); });
}

Integer Integers::shift_right_by(Integer a, Id count) {
  if (!a.is_wide()) return {builder_.apply(v1::OPCODE_SHIFT_RIGHT, {a.bits, count})};
  const auto shift = [&](Id bits) {
    return builder_.apply(v1::OPCODE_SHIFT_RIGHT_UNSIGNED, {bits, count});
  };
  const Id bits =
      builder_.select(a.negative, builder_.invert(shift(builder_.invert(a.bits))), shift(a.bits));
  return {bits, builder_.integer_constant(count).value_or(0) != 0 ? kAbsent : a.negative};
}

Id Integers::magnitude(Integer a) {
  const Id negative = is_negative(a);
  if (negative == kNo) return a.bits;
  const Id zero = builder_.integer(0);
  const Id below =
      a.is_wide() ? narrow({builder_.select(negative, a.bits, zero), negative}) : a.bits;
  return builder_.select(negative, builder_.apply(v1::OPCODE_WRAPPING_SUBTRACT, {zero, below}),
                         a.bits);
}

Integer Integers::with_sign(Id magnitude, Id negative) {
  const Id zero = builder_.integer(0);
  const Id negated = builder_.apply(v1::OPCODE_WRAPPING_SUBTRACT, {zero, magnitude});
  return {builder_.select(negative, negated, magnitude),
          builder_.both(negative, builder_.invert(builder_.equal(magnitude, zero)))};
}

std::pair<Integer, Integer> Integers::divide_wide(Integer a, Integer b) {
  const Id dividend = magnitude(a);
  const Id divisor = magnitude(b);
  const Id quotient = builder_.apply(v1::OPCODE_DIVIDE_UNSIGNED, {dividend, divisor});
  const Id remainder = builder_.apply(v1::OPCODE_MODULO_UNSIGNED, {dividend, divisor});
  const Id signs_differ = builder_.apply(v1::OPCODE_XOR, {is_negative(a), is_negative(b)});
  const Id rounds = builder_.both(signs_differ, builder_.invert(is_zero({remainder})));
  const Id next = builder_.apply(v1::OPCODE_WRAPPING_ADD, {quotient, builder_.integer(1)});
  const Id rest = builder_.apply(v1::OPCODE_WRAPPING_SUBTRACT, {divisor, remainder});
  Integer modulus = with_sign(builder_.select(rounds, rest, remainder), is_negative(b));
  if (!b.is_wide()) modulus.negative = kAbsent;
  return {with_sign(builder_.select(rounds, next, quotient), signs_differ), modulus};
}

Integer Integers::divide(Integer a, Integer b) {
  builder_.check(is_zero(b), v1::FAULT_KIND_ZERO_DIVISION);
  const auto left = constant_of(a);
  const auto right = constant_of(b);
  if (right == -1) return apply(v1::OPCODE_SUBTRACT, constant(0), a);
  if (left && right && *right != 0) return constant(floor_divide(*left, *right));
  if (const auto exponent = exponent_of(right)) return shift_right(a, constant(*exponent));
  if (a.is_wide() || b.is_wide()) return divide_wide(a, b).first;
  return {builder_.apply(v1::OPCODE_DIVIDE, {a.bits, b.bits})};
}

Integer Integers::modulo(Integer a, Integer b) {
  builder_.check(is_zero(b), v1::FAULT_KIND_ZERO_DIVISION);
  const auto left = constant_of(a);
  const auto right = constant_of(b);
  if (right == -1) return constant(0);
  if (left && right && *right != 0) return constant(*left - floor_divide(*left, *right) * *right);
  if (exponent_of(right).value_or(kConstantBits) <= 64) return mask(a, constant(*right - 1));

  const auto product = [&](Integer term) {
    const Recipe* recipe = recipe_of(term);
    return recipe != nullptr && recipe->opcode == v1::OPCODE_MULTIPLY ? recipe : nullptr;
  };
  if (const Recipe* factors = product(a)) {
    return multiply_modulo(factors->a, factors->b, constant(0), b);
  }
  if (const Recipe* sum = recipe_of(a); sum != nullptr && sum->opcode == v1::OPCODE_ADD) {
    for (const auto& [term, other] : {std::pair(sum->a, sum->b), std::pair(sum->b, sum->a)}) {
      if (const Recipe* factors = product(term)) {
        return multiply_modulo(factors->a, factors->b, other, b);
      }
    }
    if (folded_products_.contains(sum->a.bits) || folded_products_.contains(sum->b.bits) ||
        b.is_wide() || sum->a.is_wide() || sum->b.is_wide()) {
      return multiply_modulo(sum->a, constant(1), sum->b, b);
    }
  }
  if (left && is_oversized(a)) {
    // Horner's rule on its two halves.
    const Integer shift =
        multiply_modulo(constant(Int128{1} << 32), constant(Int128{1} << 32), constant(0), b);
    return multiply_modulo(constant(*left >> 64), shift,
                           constant(static_cast<std::uint64_t>(*left)), b);
  }
  if (a.is_wide() || b.is_wide()) return divide_wide(a, b).second;
  return {builder_.apply(v1::OPCODE_MODULO, {a.bits, b.bits})};
}

Integer Integers::multiply_modulo(Integer a, Integer b, Integer c, Integer modulus) {
  // An operand that may overflow, as in `a * b * c % m`, is reduced first.
  const auto reduce = [&](Integer term, Integer by) {
    const Recipe* recipe = recipe_of(term);
    const bool large = term.is_wide() || is_oversized(term) ||
                       (recipe != nullptr && recipe->opcode == v1::OPCODE_MULTIPLY);
    return (by.is_wide() ? large || is_negative(term) != kNo : large) ? modulo(term, by).bits
                                                                      : term.bits;
  };
  const auto emit = [&](v1::Opcode opcode, Integer by) {
    return builder_.apply(opcode, {reduce(a, by), reduce(b, by), reduce(c, by), by.bits});
  };
  const auto as_signed = [&] {
    return Integer{emit(v1::OPCODE_MULTIPLY_MODULO, {narrow(modulus)})};
  };
  if (!modulus.is_wide()) return as_signed();
  return either(modulus.negative, as_signed, [&] {
    return Integer{emit(v1::OPCODE_MULTIPLY_MODULO_UNSIGNED, {modulus.bits, kNo}), kNo};
  });
}

Integer Integers::from_whole(Id real) {
  const Id high = builder_.at_most(builder_.like(real, 0x1p63), real);
  const Id lowered = builder_.apply(v1::OPCODE_SUBTRACT, {real, builder_.like(real, 0x1p64)});
  const Id bits = builder_.convert(builder_.select(high, lowered, real), v1::TYPE_INTEGER);
  return {bits, builder_.less(real, builder_.like(real, 0))};
}

}  // namespace pararuby::frontend
