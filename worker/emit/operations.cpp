#include "worker/emit/operations.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "ir/effects.h"
#include "ir/math_functions.h"
#include "proto/dtypes.h"
#include "worker/emit/code_writer.h"
#include "worker/emit/spelling.h"

namespace pararuby::emit {
namespace {

constexpr ir::Interval kInt32{-(1L << 31), (1L << 31) - 1};
constexpr ir::Interval kUint31{0, (1L << 31) - 1};
constexpr ir::Interval kUint32{0, (1L << 32) - 1};
constexpr ir::Interval kSmall{-(1L << 51), (1L << 51) - 1};  // as in kernels/cpu/lanes.h

Operand literal(std::int64_t value) {
  return {spell_integer(value), v1::TYPE_INTEGER, false, {value, value}};
}

std::optional<int> exponent_of_two(ir::Interval range) {
  const auto bits = static_cast<std::uint64_t>(range.low);
  if (!range.is_constant() || range.low <= 0 || !std::has_single_bit(bits)) return std::nullopt;
  return std::countr_zero(bits);
}

// Writes expressions that are all uniform or all varying.
class Lowering {
 public:
  Lowering(bool varying, std::string active) : varying_(varying), active_(std::move(active)) {}

  [[nodiscard]] Lowered on_floats(const v1::Instruction& instruction,
                                  const std::vector<Operand>& operands) const {
    const Operand& a = operands.front();
    const Operand& b = operands.back();
    // Done in float64 and rounded, these give what float32 instructions would.
    const auto narrowed = [&](const std::string& value) {
      return Lowered{a.type == v1::TYPE_FLOAT32 ? text("narrow(", value, ")") : value};
    };
    const auto of_either_width = [&](const char* function) {
      return varying_ ? narrowed(call(function, {widened(a)})) : Lowered{call(function, {a})};
    };
    switch (instruction.opcode()) {
      case v1::OPCODE_ADD:
        return {infix(a, "+", b)};
      case v1::OPCODE_SUBTRACT:
        return {infix(a, "-", b)};
      case v1::OPCODE_MULTIPLY:
        return {infix(a, "*", b)};
      case v1::OPCODE_DIVIDE:
        return {infix(a, "/", b)};
      case v1::OPCODE_NEGATE:
        return {"-" + a.text};
      case v1::OPCODE_MODULO:
        return narrowed(masked_call("float_modulo", {widened(a), widened(b)}));
      case v1::OPCODE_ABSOLUTE:
        return of_either_width("absolute");
      case v1::OPCODE_SQUARE_ROOT:
        return of_either_width("square_root");
      case v1::OPCODE_FLOOR:
        return of_either_width("floor");
      case v1::OPCODE_CEILING:
        return of_either_width("ceiling");
      case v1::OPCODE_TRUNCATE:
        return of_either_width("truncate");
      default:
        return narrowed(math(*find_math_function(instruction.name()), operands));
    }
  }

  [[nodiscard]] Lowered on_integers(v1::Opcode opcode, const std::vector<Operand>& operands) const {
    const Operand& a = operands.front();
    const Operand& b = operands.back();
    switch (opcode) {
      case v1::OPCODE_NOT:
        return {a.type == v1::TYPE_BOOL ? negation(a.text) : "~" + a.text};
      case v1::OPCODE_AND:
        return {infix(a, "&", b)};
      case v1::OPCODE_OR:
        return {infix(a, "|", b)};
      case v1::OPCODE_XOR:
        return {infix(a, "^", b)};
      case v1::OPCODE_ADD:
        return checked(opcode, a, b, sum(a, b));
      case v1::OPCODE_SUBTRACT:
        return checked(opcode, a, b, difference(a, b));
      case v1::OPCODE_MULTIPLY:
        return checked(opcode, a, b, product(a, b));
      case v1::OPCODE_SHIFT_LEFT:
        return checked(opcode, a, b, shift("shift_left", a, b));
      case v1::OPCODE_WRAPPING_ADD:
        return {sum(a, b)};
      case v1::OPCODE_WRAPPING_SUBTRACT:
        return {difference(a, b)};
      case v1::OPCODE_WRAPPING_MULTIPLY:
        return {product(a, b)};
      case v1::OPCODE_WRAPPING_SHIFT_LEFT:
        return {shift("shift_left", a, b)};
      case v1::OPCODE_SHIFT_RIGHT:
        return {shift_right(a, b)};
      case v1::OPCODE_SHIFT_RIGHT_UNSIGNED:
        return {shift("shift_right_unsigned", a, b)};
      case v1::OPCODE_DIVIDE:
        return quotient(a, b);
      case v1::OPCODE_MODULO:
        return remainder(a, b);
      case v1::OPCODE_DIVIDE_UNSIGNED:
        return unsigned_quotient(a, b);
      case v1::OPCODE_MODULO_UNSIGNED:
        return unsigned_remainder(a, b);
      case v1::OPCODE_MULTIPLY_MODULO:
      case v1::OPCODE_MULTIPLY_MODULO_UNSIGNED:
        return product_remainder(opcode, operands);
      case v1::OPCODE_BIT_LENGTH:
        return {call("bit_length", {a})};
      default:
        return {a.as(varying_), narrowing_overflow(a, b)};
    }
  }

  [[nodiscard]] std::string comparison(v1::Opcode opcode, const Operand& a,
                                       const Operand& b) const {
    if (opcode == v1::OPCODE_LESS_UNSIGNED && (a.range.low < 0 || b.range.low < 0)) {
      return call("less_unsigned", {a, b});
    }
    const auto compare = [&](const char* function, const char* symbol) {
      return varying_ ? call(function, {widened(a), widened(b)}) : infix(a, symbol, b);
    };
    if (opcode == v1::OPCODE_EQUAL) return compare("equal", "==");
    return opcode == v1::OPCODE_LESS_EQUAL ? compare("less_equal", "<=") : compare("less", "<");
  }

  [[nodiscard]] std::string selection(const Operand& condition, const Operand& a,
                                      const Operand& b) const {
    if (!condition.varying) {
      return text("(", condition.text, " ? ", a.as(varying_), " : ", b.as(varying_), ")");
    }
    if (a.type != v1::TYPE_BOOL) return call("select", {condition, a, b});
    return text("(", condition.text, " & ", a.as(true), ") | (~", condition.text, " & ", b.as(true),
                ")");
  }

  [[nodiscard]] Lowered conversion(v1::Opcode opcode, const Operand& a, v1::Type result) const {
    if (a.type == v1::TYPE_BOOL) return {call("bool_to_integer", {a})};
    if (result == v1::TYPE_INTEGER) {
      const Operand real = varying_ ? widened(a) : a;
      return {masked_call("to_integer", {real}), negation(call("fits_integer", {real}))};
    }
    const bool to_float64 = result == v1::TYPE_FLOAT64;
    if (is_float(a.type)) return {call(to_float64 ? "widen" : "narrow", {a})};

    const bool is_unsigned = opcode == v1::OPCODE_CONVERT_UNSIGNED && a.range.low < 0;
    if (varying_ && !is_unsigned && a.range.within(kSmall)) {
      const std::string exact = call("small_to_float64", {a});
      return {to_float64 ? exact : text("narrow(", exact, ")")};
    }
    if (to_float64) return {call(is_unsigned ? "unsigned_to_float64" : "to_float64", {a})};
    return {masked_call(is_unsigned ? "unsigned_to_float32" : "to_float32", {a})};
  }

  [[nodiscard]] Lowered index(const Operand& index, Operand length) const {
    if (length.range.low < 0) {
      length = derived(selection(derived(less(length, literal(0))), literal(0), length),
                       {0, std::max<std::int64_t>(length.range.high, 0)});
    }
    const Operand wrapped =
        index.range.low >= 0 ? index : derived(call("wrap_index", {index, length}));
    if (index.range.within({-length.range.low, length.range.low - 1})) {
      return {wrapped.as(varying_)};
    }
    return {wrapped.as(varying_), negation(comparison(v1::OPCODE_LESS_UNSIGNED, wrapped, length))};
  }

 private:
  [[nodiscard]] Operand derived(std::string expression, ir::Interval range = {}) const {
    return {std::move(expression), v1::TYPE_INTEGER, varying_, range};
  }

  static Operand widened(Operand a) {
    if (a.type == v1::TYPE_FLOAT32) a.text = text("widen(", a.text, ")");
    return a;
  }

  // An operator spreads a number by itself, so long as its other operand is a vector.
  [[nodiscard]] std::string infix(const Operand& a, const char* symbol, const Operand& b) const {
    const bool masks = a.type == v1::TYPE_BOOL;
    return text("(", a.as(varying_ && (masks || !b.varying)), " ", symbol, " ",
                b.as(varying_ && masks), ")");
  }

  [[nodiscard]] std::string call(std::string_view function,
                                 const std::vector<Operand>& operands) const {
    return call_of(function, operands, varying_);
  }

  // For functions whose vector form has a fast path, which only active lanes can rule out.
  [[nodiscard]] std::string masked_call(std::string_view function,
                                        std::vector<Operand> operands) const {
    if (varying_) operands.push_back({active_, v1::TYPE_BOOL, true});
    return call(function, operands);
  }

  [[nodiscard]] std::string negation(const std::string& condition) const {
    return (varying_ ? "~" : "!") + condition;
  }

  [[nodiscard]] std::string less(const Operand& a, const Operand& b) const {
    return comparison(v1::OPCODE_LESS, a, b);
  }

  [[nodiscard]] std::string equal(const Operand& a, const Operand& b) const {
    return comparison(v1::OPCODE_EQUAL, a, b);
  }

  [[nodiscard]] std::string math(const MathFunction& function,
                                 std::vector<Operand> operands) const {
    for (Operand& operand : operands) {
      operand = widened(operand);
      if (operand.varying && active_ != kAllLanes)
        operand.text = masked_call("ordinary", {operand});
    }
    const std::string name = text("math::", function.name);
    return call(varying_ ? name : text("math_of_one<", name, ">"), operands);
  }

  [[nodiscard]] std::string sum(const Operand& a, const Operand& b) const {
    return varying_ ? infix(a, "+", b) : call("wrapping_add", {a, b});
  }

  [[nodiscard]] std::string difference(const Operand& a, const Operand& b) const {
    return varying_ ? infix(a, "-", b) : call("wrapping_subtract", {a, b});
  }

  [[nodiscard]] std::string product(const Operand& a, const Operand& b) const {
    if (!varying_) return call("wrapping_multiply", {a, b});
    const auto both_within = [&](ir::Interval range) {
      return a.range.within(range) && b.range.within(range);
    };
    if (both_within(kInt32)) return call("multiply_int32", {a, b});
    return both_within(kUint32) ? call("multiply_uint32", {a, b}) : infix(a, "*", b);
  }

  [[nodiscard]] std::string shift(const char* function, const Operand& a,
                                  const Operand& count) const {
    return text(function, "(", a.as(varying_), ", ", count.text, ")");
  }

  // AVX2 has only the unsigned shift.
  [[nodiscard]] std::string shift_right(const Operand& a, const Operand& count) const {
    return shift(a.range.low >= 0 ? "shift_right_unsigned" : "shift_right", a, count);
  }

  [[nodiscard]] Lowered checked(v1::Opcode opcode, const Operand& a, const Operand& b,
                                const std::string& value) const {
    if (!ir::may_overflow(opcode, a.range, b.range)) return {value};
    return {value, overflow(opcode, a, b), varying_ ? screen(opcode, a, b) : std::nullopt};
  }

  // Takes the most bits that the operands can have with no overflow. One that may be negative is
  // moved up by half of what those hold.
  [[nodiscard]] std::optional<Screen> screen(v1::Opcode opcode, const Operand& a,
                                             const Operand& b) const {
    constexpr int kFewestBits = 31;
    for (int bits = 62; bits >= kFewestBits; --bits) {
      const ir::Interval allowed{-(1L << (bits - 1)), (1L << bits) - 1};
      const auto limited = [&](ir::Interval range) {
        return ir::Interval{std::clamp(range.low, allowed.low, allowed.high),
                            std::clamp(range.high, allowed.low, allowed.high)};
      };
      if (ir::may_overflow(opcode, limited(a.range), limited(b.range))) continue;
      std::string words;
      for (const Operand& each : {a, b}) {
        if (each.range.within(allowed)) continue;
        words += words.empty() ? "" : " | ";
        words += each.range.low >= 0 ? each.as(true) : sum(each, literal(-allowed.low));
      }
      return Screen{words, bits};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string overflow(v1::Opcode opcode, const Operand& a, const Operand& b) const {
    if (b.range.is_constant()) return outside(a, ir::safe_left_operands(opcode, b.range.low));
    if (opcode == v1::OPCODE_SHIFT_LEFT) {
      return negation(equal(derived(shift_right(derived(shift("shift_left", a, b)), b)), a));
    }
    if (a.range.is_constant()) return outside(b, ir::safe_right_operands(opcode, a.range.low));
    if (opcode == v1::OPCODE_MULTIPLY) return masked_call("multiply_overflows", {a, b});
    if (opcode == v1::OPCODE_SUBTRACT) return call("subtract_overflows", {a, b});
    if (a.range.low >= 0 && b.range.low >= 0) return less(derived(sum(a, b)), literal(0));
    return call("add_overflows", {a, b});
  }

  [[nodiscard]] std::string outside(const Operand& a, ir::Interval safe) const {
    if (a.range.low >= safe.low) return less(literal(safe.high), a);
    if (a.range.high <= safe.high) return less(a, literal(safe.low));
    // Moves the safe range to the bottom of the integers, where one comparison tells.
    const auto shift =
        static_cast<std::uint64_t>(ir::kLowest) - static_cast<std::uint64_t>(safe.low);
    const auto top = static_cast<std::uint64_t>(safe.high) + shift;
    return less(literal(static_cast<std::int64_t>(top)),
                derived(sum(a, literal(static_cast<std::int64_t>(shift)))));
  }

  [[nodiscard]] std::string division_overflow(const Operand& a, const Operand& b) const {
    if (!ir::division_may_overflow(a.range, b.range)) return "";
    return text("(", equal(a, literal(ir::kLowest)), " & ", equal(b, literal(-1)), ")");
  }

  [[nodiscard]] std::string narrowing_overflow(const Operand& low_bits, const Operand& sign) const {
    return text("(", less(low_bits, literal(0)), " ^ ", sign.as(varying_), ")");
  }

  [[nodiscard]] bool divides_by_reciprocal(const Operand& a, const Operand& b) const {
    return varying_ && a.range.within(kUint31) && b.range.is_constant() &&
           b.range.within({1, kUint31.high});
  }

  static bool divides_as_floats(const Operand& a, const Operand& b) {
    return a.range.within(kSmall) && b.range.within(kSmall) && !b.range.contains(0);
  }

  // The general function takes any operands, and is out of line. Small ones divide as floats.
  [[nodiscard]] Lowered screened_division(const std::string& operation, bool is_signed,
                                          const Operand& a, const Operand& b) const {
    constexpr int kSmallBits = 51;
    const std::string quick = call(operation + "_small", {a, b});
    if (varying_ && is_signed && divides_as_floats(a, b)) return {quick};
    Lowered lowered{masked_call(is_signed ? operation : operation + "_unsigned", {a, b})};
    if (!varying_) return lowered;
    const std::string dividend =
        is_signed && a.range.low < 0 ? sum(a, literal(1L << (kSmallBits - 1))) : a.as(true);
    // Less one, a divisor of 0 has every bit.
    const std::string divisor = b.range.low > 0 ? b.as(true) : difference(b, literal(1));
    lowered.screen = {text(dividend, " | ", divisor), kSmallBits, quick};
    return lowered;
  }

  // Granlund and Montgomery: rounded up at this precision, it is exact for 31-bit dividends.
  [[nodiscard]] std::string by_reciprocal(const Operand& a, std::int64_t divisor) const {
    const int bits = 31 + static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)));
    const Operand reciprocal = literal(((1L << bits) + divisor - 1) / divisor);
    return shift("shift_right_unsigned", derived(call("multiply_uint32", {a, reciprocal})),
                 literal(bits));
  }

  [[nodiscard]] Lowered quotient(const Operand& a, const Operand& b) const {
    if (const auto exponent = exponent_of_two(b.range)) return {shift_right(a, literal(*exponent))};
    if (divides_by_reciprocal(a, b)) return {by_reciprocal(a, b.range.low)};
    Lowered lowered = screened_division("divide", true, a, b);
    lowered.fault = division_overflow(a, b);
    return lowered;
  }

  [[nodiscard]] Lowered remainder(const Operand& a, const Operand& b) const {
    if (exponent_of_two(b.range)) return {infix(a, "&", literal(b.range.low - 1))};
    if (divides_by_reciprocal(a, b)) {
      return {difference(a, derived(product(derived(by_reciprocal(a, b.range.low), kUint31), b)))};
    }
    return screened_division("modulo", true, a, b);
  }

  [[nodiscard]] Lowered unsigned_quotient(const Operand& a, const Operand& b) const {
    if (a.range.low >= 0 && b.range.low >= 0) return quotient(a, b);
    const auto exponent = exponent_of_two(b.range);
    if (exponent) return {shift("shift_right_unsigned", a, literal(*exponent))};
    return screened_division("divide", false, a, b);
  }

  [[nodiscard]] Lowered unsigned_remainder(const Operand& a, const Operand& b) const {
    const bool same_as_signed = (a.range.low >= 0 && b.range.low >= 0) || exponent_of_two(b.range);
    return same_as_signed ? remainder(a, b) : screened_division("modulo", false, a, b);
  }

  [[nodiscard]] Lowered product_remainder(v1::Opcode opcode,
                                          const std::vector<Operand>& operands) const {
    const auto result_of = [&](v1::Opcode step, ir::Interval a, ir::Interval b) {
      return ir::range_of_result(step, v1::TYPE_INTEGER, std::array{a, b});
    };
    const ir::Interval multiplied =
        result_of(v1::OPCODE_WRAPPING_MULTIPLY, operands[0].range, operands[1].range);
    const Operand total =
        derived(sum(derived(product(operands[0], operands[1])), operands[2]),
                result_of(v1::OPCODE_WRAPPING_ADD, multiplied, operands[2].range));
    const bool is_signed = opcode == v1::OPCODE_MULTIPLY_MODULO;
    const bool reads_as_signed = is_signed || std::ranges::all_of(operands, [](const Operand& a) {
                                   return a.range.low >= 0;
                                 });
    if (exponent_of_two(operands[3].range) || (reads_as_signed && total.range.within(kSmall))) {
      return remainder(total, operands[3]);
    }
    return {masked_call(is_signed ? "multiply_modulo" : "multiply_modulo_unsigned", operands)};
  }

  bool varying_;
  std::string active_;
};

}  // namespace

Operand operand_of(std::uint32_t value, const ir::Tree& tree, ir::Interval range) {
  const bool varying = tree.varying[value];
  return {text("v", value, varying ? "#" : ""), tree.type_of(value), varying, range};
}

std::vector<Operand> operands_of(const ir::Statement& statement, const ir::Tree& tree) {
  std::vector<Operand> operands;
  operands.reserve(statement.operand_ranges.size());
  for (int i = 0; i < statement.instruction->operands_size(); ++i) {
    operands.push_back(
        operand_of(statement.instruction->operands(i), tree, statement.operand_ranges[i]));
  }
  return operands;
}

std::string call_of(std::string_view function, const std::vector<Operand>& arguments,
                    bool on_vectors) {
  std::string list;
  for (const Operand& each : arguments) list += (list.empty() ? "" : ", ") + each.as(on_vectors);
  return text(function, "(", list, ")");
}

Lowered lower_operation(const v1::Instruction& instruction, const std::vector<Operand>& operands,
                        v1::Type result, const std::string& active) {
  const Lowering lowering(std::ranges::any_of(operands, &Operand::varying), active);
  const v1::Opcode opcode = instruction.opcode();
  switch (opcode) {
    case v1::OPCODE_SELECT:
      return {lowering.selection(operands[0], operands[1], operands[2])};
    case v1::OPCODE_EQUAL:
    case v1::OPCODE_LESS:
    case v1::OPCODE_LESS_EQUAL:
    case v1::OPCODE_LESS_UNSIGNED:
      return {lowering.comparison(opcode, operands[0], operands[1])};
    case v1::OPCODE_CONVERT:
    case v1::OPCODE_CONVERT_UNSIGNED:
      return lowering.conversion(opcode, operands[0], result);
    case v1::OPCODE_FLOAT_BITS:
      return {spell_to_word(v1::TYPE_FLOAT64, operands[0].text)};
    default:
      return is_float(result) ? lowering.on_floats(instruction, operands)
                              : lowering.on_integers(opcode, operands);
  }
}

Lowered lower_index(const Operand& index, const Operand& length) {
  return Lowering(index.varying || length.varying, kAllLanes).index(index, length);
}

}  // namespace pararuby::emit
