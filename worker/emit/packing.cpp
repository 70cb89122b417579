#include "worker/emit/packing.h"

#include <algorithm>

#include "ir/opcodes.h"
#include "proto/dtypes.h"
#include "worker/emit/code_writer.h"

// Operands and results fit their lanes, so arithmetic that wraps there is exact.
namespace pararuby::emit {
namespace {

Lowered packed_call(const std::string& function, const std::vector<Operand>& operands) {
  return {call_of(function, operands, true)};
}

Lowered packed_infix(const Operand& a, const char* symbol, const Operand& b) {
  return {text("(", a.as(true), " ", symbol, " ", b.as(true), ")")};
}

// Between two float32s a float64 compares like one or the other of them.
Lowered packed_comparison(v1::Opcode opcode, const Operand& a, const Operand& b) {
  const auto rounded = [](Operand number, bool up) {
    if (number.type == v1::TYPE_FLOAT64 && !number.varying) {
      number.text = text(up ? "held_above" : "held_below", "<Float64s>(", number.text, ")");
    }
    return number;
  };
  const auto at_most = [&](const Operand& left, const Operand& right) {
    return packed_call("less_equal", {rounded(left, true), rounded(right, false)}).value;
  };
  switch (opcode) {
    case v1::OPCODE_LESS:
      return packed_call("less", {rounded(a, false), rounded(b, true)});
    case v1::OPCODE_LESS_EQUAL:
      return {at_most(a, b)};
    case v1::OPCODE_LESS_UNSIGNED:
      return packed_call("less_unsigned", {a, b});
    default:
      if (a.type != v1::TYPE_FLOAT64) return packed_call("equal", {a, b});
      return {text("(", at_most(a, b), " & ", at_most(b, a), ")")};
  }
}

std::optional<Lowered> packed_conversion(v1::Opcode opcode, const Operand& a, v1::Type result) {
  if (a.type == v1::TYPE_BOOL) return Lowered{"-" + a.text};
  if (is_float(a.type)) return is_float(result) ? std::optional(Lowered{a.text}) : std::nullopt;
  if (result != v1::TYPE_FLOAT32 || (opcode == v1::OPCODE_CONVERT_UNSIGNED && a.range.low < 0)) {
    return std::nullopt;
  }
  return packed_call("to_float32", {a});
}

std::optional<Lowered> packed_floats(const v1::Instruction& instruction,
                                     std::vector<Operand> operands, const std::string& active) {
  const Operand& a = operands.front();
  const Operand& b = operands.back();
  switch (instruction.opcode()) {
    case v1::OPCODE_DIVIDE:
      return packed_infix(a, "/", b);
    case v1::OPCODE_NEGATE:
      return Lowered{"-" + a.text};
    case v1::OPCODE_ABSOLUTE:
      return packed_call("absolute", operands);
    case v1::OPCODE_SQUARE_ROOT:
      return packed_call("square_root", operands);
    case v1::OPCODE_FLOOR:
      return packed_call("in_float64<FloatsRule(floor)>", operands);
    case v1::OPCODE_CEILING:
      return packed_call("in_float64<FloatsRule(ceiling)>", operands);
    case v1::OPCODE_TRUNCATE:
      return packed_call("in_float64<FloatsRule(truncate)>", operands);
    case v1::OPCODE_MATH:
      for (Operand& operand : operands) {
        if (!operand.varying || active == kAllLanes) continue;
        operand.text = text("ordinary(", operand.text, ", ", active, ")");
      }
      return packed_call(text("in_float64<math::", instruction.name(), ">"), operands);
    default:
      return std::nullopt;
  }
}

std::optional<Lowered> packed_integers(v1::Opcode opcode, const Operand& a, const Operand& b,
                                       int bits) {
  const auto shift = [&](const char* function) -> std::optional<Lowered> {
    if (b.varying || !b.range.within({0, bits - 1})) return std::nullopt;
    return Lowered{text(function, "(", a.text, ", ", b.text, ")")};
  };
  const auto by_constant = [&](const char* function) -> std::optional<Lowered> {
    if (!b.range.is_constant() || b.range.low <= 0) return std::nullopt;
    return packed_call(text(function, "<", b.range.low, a.range.low < 0 ? ", true>" : ", false>"),
                       {a});
  };
  const bool is_natural = a.range.low >= 0;
  switch (opcode) {
    case v1::OPCODE_NOT:
      return Lowered{"~" + a.text};
    case v1::OPCODE_AND:
      return packed_infix(a, "&", b);
    case v1::OPCODE_OR:
      return packed_infix(a, "|", b);
    case v1::OPCODE_XOR:
      return packed_infix(a, "^", b);
    case v1::OPCODE_SHIFT_LEFT:
    case v1::OPCODE_WRAPPING_SHIFT_LEFT:
      return shift("shift_left");
    case v1::OPCODE_SHIFT_RIGHT:
      return shift("shift_right");
    case v1::OPCODE_SHIFT_RIGHT_UNSIGNED:
      return is_natural ? shift("shift_right") : std::nullopt;
    case v1::OPCODE_DIVIDE:
      return by_constant("divide_by");
    case v1::OPCODE_MODULO:
      return by_constant("modulo_by");
    case v1::OPCODE_DIVIDE_UNSIGNED:
      return is_natural ? by_constant("divide_by") : std::nullopt;
    case v1::OPCODE_MODULO_UNSIGNED:
      return is_natural ? by_constant("modulo_by") : std::nullopt;
    case v1::OPCODE_NARROW:
      return Lowered{a.as(true), text("(less(", a.as(true), ", Integers{}) ^ ", b.as(true), ")")};
    default:
      return std::nullopt;
  }
}

constexpr ir::Interval kByte{0, 255};

// A sum of bytes may stop at 255, as long as it is only added to or compared with something less.
// That is how neighbours are counted.
bool takes_saturated(v1::Opcode opcode, const std::vector<Operand>& operands) {
  constexpr ir::Interval kSums{0, 1L << 32};
  if (!std::ranges::all_of(operands, [&](const Operand& a) {
        return !is_float(a.type) && a.range.within(a.varying ? kSums : kByte);
      })) {
    return false;
  }
  if (opcode == v1::OPCODE_ADD || opcode == v1::OPCODE_WRAPPING_ADD) return true;
  return ir::is_in(opcode, ir::Family::kComparison) &&
         std::ranges::any_of(operands, [](const Operand& a) { return a.range.high < kByte.high; });
}

bool is_native_to_bytes(v1::Opcode opcode) {
  return ir::is_in(opcode, ir::Family::kSource, ir::Family::kControl, ir::Family::kLogic,
                   ir::Family::kComparison) ||
         ir::wrapping_form(opcode) == v1::OPCODE_WRAPPING_ADD ||
         ir::wrapping_form(opcode) == v1::OPCODE_WRAPPING_SUBTRACT || opcode == v1::OPCODE_CONVERT;
}

bool is_native_to_halves(v1::Opcode opcode) {
  return ir::is_in(opcode, ir::Family::kRing) || opcode == v1::OPCODE_DIVIDE ||
         opcode == v1::OPCODE_SELECT || opcode == v1::OPCODE_ABSOLUTE ||
         opcode == v1::OPCODE_SQUARE_ROOT || opcode == v1::OPCODE_CONVERT;
}

bool computes(const ir::Statement& statement, const ir::Tree& tree, v1::Type type) {
  return statement.opcode() != v1::OPCODE_CONVERT &&
         std::ranges::any_of(statement.instruction->results(), [&](std::uint32_t result) {
           return tree.varying[result] && tree.type_of(result) == type;
         });
}

// Halves crowd the registers, which pays only if most of the repeated work is in float32.
bool is_mostly_float64(const ir::Tree& tree) {
  int lead = 0;
  ir::for_each_statement(tree.body, [&](const ir::Statement& statement) {
    if (!statement.scopes.empty() || statement.in_loop != tree.has_loops) return;
    lead += int{computes(statement, tree, v1::TYPE_FLOAT64)} -
            int{computes(statement, tree, v1::TYPE_FLOAT32)};
  });
  return lead > 0;
}

class Fitting {
 public:
  Fitting(const ir::Tree& tree, int bits)
      : tree_(tree), bits_(bits), has_halves_(needs_halves(tree)) {}

  [[nodiscard]] bool fits(const ir::Scope& scope) const {
    return std::ranges::all_of(scope.statements,
                               [&](const ir::Statement& statement) { return fits(statement); });
  }

 private:
  [[nodiscard]] bool fits(v1::Type type, ir::Interval range) const {
    const std::int64_t limit = std::int64_t{1} << (bits_ - 1);
    if (is_float(type)) return bits_ == 32;
    return range.within(bits_ == 8 ? kByte : ir::Interval{-limit, limit - 1});
  }

  [[nodiscard]] bool fits(const ir::Statement& statement) const {
    const v1::Instruction& instruction = *statement.instruction;
    const std::vector<Operand> operands = operands_of(statement, tree_);
    const bool operands_fit =
        std::ranges::all_of(operands, [&](const Operand& a) { return fits(a.type, a.range); });
    switch (statement.opcode()) {
      case v1::OPCODE_BLOCK:
      case v1::OPCODE_LOOP:
      case v1::OPCODE_IF:
        return scope_fits(statement);
      case v1::OPCODE_BREAK:
      case v1::OPCODE_FAIL:
      case v1::OPCODE_CHECK_NEIGHBOURS:
      case v1::OPCODE_EACH_GROUP:
        return true;
      case v1::OPCODE_CHECK:
        return !operands.back().varying || operands_fit;
      case v1::OPCODE_RETURN:
        return operands_fit && std::ranges::none_of(operands, [&](const Operand& a) {
                 return a.type == v1::TYPE_FLOAT64 && (has_halves_ || !a.varying);
               });
      case v1::OPCODE_SCRATCH_STORE:
        return false;
      default:
        break;
    }
    const std::uint32_t result = instruction.results(0);
    const v1::Type type = tree_.type_of(result);
    if (!tree_.varying[result]) return true;
    if (bits_ == 8 && takes_saturated(statement.opcode(), operands)) return true;
    if (!fits(type, statement.range)) return false;
    if (type == v1::TYPE_FLOAT64 && !is_native_to_halves(statement.opcode())) return false;
    if (statement.opcode() == v1::OPCODE_NEIGHBOUR) {
      return statement.in_band && !operands[0].varying;
    }
    if (ir::is_strided_load(statement.opcode())) return operands[1].range == ir::Interval{1, 1};
    return operands.empty() ||
           (operands_fit &&
            lower_packed(instruction, operands, type, bits_, kAllLanes).has_value());
  }

  [[nodiscard]] bool scope_fits(const ir::Statement& statement) const {
    for (int i = 0; i < statement.instruction->results_size(); ++i) {
      const std::uint32_t result = statement.instruction->results(i);
      const v1::Type type = tree_.type_of(result);
      if (!tree_.varying[result]) continue;
      if (!fits(type, statement.scopes[0].result_ranges[i])) return false;
    }
    return std::ranges::all_of(statement.scopes,
                               [&](const ir::Scope& scope) { return fits(scope); });
  }

  const ir::Tree& tree_;
  int bits_;
  bool has_halves_;
};

}  // namespace

bool needs_halves(const ir::Tree& tree) {
  bool found = false;
  ir::for_each_statement(tree.body, [&](const ir::Statement& statement) {
    found = found || computes(statement, tree, v1::TYPE_FLOAT64);
  });
  return found;
}

int narrowest_lane(const ir::Tree& tree, int least_bits) {
  int bits = is_mostly_float64(tree) ? 64 : least_bits;
  while (bits < 64 && !Fitting(tree, bits).fits(tree.body)) bits *= 2;
  return bits;
}

std::string packed_extreme(const Operand& a, const Operand& b, bool least) {
  return packed_call(least ? "packed::minimum" : "packed::maximum", {a, b}).value;
}

std::optional<Lowered> lower_packed(const v1::Instruction& instruction,
                                    const std::vector<Operand>& operands, v1::Type result, int bits,
                                    const std::string& active) {
  if (std::ranges::none_of(operands, &Operand::varying)) return std::nullopt;
  const Operand& a = operands.front();
  const Operand& b = operands.back();
  const v1::Opcode opcode = instruction.opcode();
  if (bits == 8 && !is_native_to_bytes(opcode)) return std::nullopt;
  switch (opcode) {
    case v1::OPCODE_SELECT:
      if (a.varying) return packed_call("select", operands);
      return Lowered{text("(", a.text, " ? ", operands[1].as(true), " : ", b.as(true), ")")};
    case v1::OPCODE_EQUAL:
    case v1::OPCODE_LESS:
    case v1::OPCODE_LESS_EQUAL:
    case v1::OPCODE_LESS_UNSIGNED:
      return packed_comparison(opcode, a, b);
    case v1::OPCODE_CONVERT:
    case v1::OPCODE_CONVERT_UNSIGNED:
      return packed_conversion(opcode, a, result);
    case v1::OPCODE_ADD:
    case v1::OPCODE_WRAPPING_ADD:
      if (bits == 8 && a.range.high > kByte.high - b.range.high) {
        return packed_call("packed::add_saturating", operands);
      }
      return packed_infix(a, "+", b);
    case v1::OPCODE_SUBTRACT:
    case v1::OPCODE_WRAPPING_SUBTRACT:
      return packed_infix(a, "-", b);
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_WRAPPING_MULTIPLY:
      return packed_infix(a, "*", b);
    default:
      return is_float(result) ? packed_floats(instruction, operands, active)
                              : packed_integers(opcode, a, b, bits);
  }
}

}  // namespace pararuby::emit
