#include "worker/emit/value_writer.h"

#include <algorithm>
#include <bit>

#include "proto/dtypes.h"
#include "worker/emit/packing.h"
#include "worker/emit/spelling.h"

namespace pararuby::emit {
namespace {

std::string verdict_of(const ir::Statement& statement) {
  return text("is_sound", statement.position);
}

}  // namespace

std::string declaration(const Operand& variable) {
  return text(spell_type(variable.type, variable.varying), " ", variable.text);
}

void ValueWriter::write_source(const ir::Statement& statement) {
  const v1::Instruction& instruction = *statement.instruction;
  switch (instruction.opcode()) {
    case v1::OPCODE_CONSTANT:
      return define(statement,
                    spell_constant(tree_.type_of(instruction.results(0)), instruction.immediate()));
    case v1::OPCODE_PARAMETER:
      return define(statement, text("parameter", instruction.immediate()));
    case v1::OPCODE_TABLE_LENGTH:
      return define(statement, text("table_length", instruction.immediate()));
    default:
      return define(statement, dialect_.source(instruction));
  }
}

void ValueWriter::write_operation(const ir::Statement& statement) {
  if (truncates_vector(statement)) return write_truncation(statement, nullptr);
  const Operand result = value(statement.instruction->results(0));
  if (statement.is_constant) {
    const Operand known{spell_constant(result.type, statement.range.low), result.type, false, {}};
    return define(statement, known.as(result.varying));
  }
  if (write_packed_extreme(statement)) return;
  const Lowered lowered = lower(*statement.instruction, operands_of(statement, tree_), result.type,
                                statement.is_steady ? kAllLanes : active());
  const std::optional<Screen>& screen = lowered.screen;
  const bool has_quick_form = screen && !screen->quick.empty();
  // For an overflow alone, a screen pays for its code only in a loop.
  if (!screen || !(has_quick_form || (statement.in_loop && !statement.is_steady))) {
    fault_if(statement, lowered.fault, result.varying, "0");
    return define(statement, lowered.value);
  }
  if (has_quick_form) code_.line(declaration(result), " = ", screen->quick, ";");
  code_.open("if (",
             unlikely(text("reach_bit<", screen->bit, ">(", code_.joined(screen->words), ")")),
             ")");
  fault_if(statement, lowered.fault, true, "0");
  if (has_quick_form) code_.line(result.text, " = ", lowered.value, ";");
  code_.close();
  if (!has_quick_form) define(statement, lowered.value);
}

void ValueWriter::write_check(const ir::Statement& statement) {
  const Operand condition = operand(statement, 0);
  if (condition.range == ir::Interval{0, 0}) return;
  const bool has_detail = statement.instruction->operands_size() == 2;
  fault_if(statement, condition.text, condition.varying,
           has_detail ? first_lane(operand(statement, 1)) : "0");
}

bool ValueWriter::write_guarded_truncation(const ir::Statement& check, const ir::Statement& next) {
  if (check.opcode() != v1::OPCODE_CHECK || !truncates_vector(next)) return false;
  const v1::Instruction* negation = made_by(v1::OPCODE_NOT, check.instruction->operands(0));
  if (negation == nullptr) return false;
  const v1::Instruction* less = made_by(v1::OPCODE_LESS, negation->operands(0));
  if (less == nullptr) return false;
  const v1::Instruction* absolute = made_by(v1::OPCODE_ABSOLUTE, less->operands(0));
  const v1::Instruction* limit = made_by(v1::OPCODE_CONSTANT, less->operands(1));
  const bool guards = absolute != nullptr &&
                      absolute->operands(0) == next.instruction->operands(0) && limit != nullptr &&
                      std::bit_cast<double>(limit->immediate()) >= 0x1p63;
  if (guards) write_truncation(next, &check);
  return guards;
}

Operand ValueWriter::value(std::uint32_t number) const { return operand_of(number, tree_); }

Operand ValueWriter::operand(const ir::Statement& statement, int position) const {
  return operand_of(statement.instruction->operands(position), tree_,
                    statement.operand_ranges[position]);
}

std::string ValueWriter::first_lane(const Operand& integer) const {
  return integer.varying ? code_.for_part(integer.text, 0) + "[0]" : integer.text;
}

std::string ValueWriter::compute(v1::Opcode opcode, const std::vector<Operand>& operands) const {
  v1::Instruction instruction;
  instruction.set_opcode(opcode);
  return lower(instruction, operands, operands.back().type, active()).value;
}

void ValueWriter::define(const ir::Statement& statement, const std::string& expression) {
  makers_[statement.instruction->results(0)] = statement.instruction;
  // A Math function is a long chain, which the processor can overlap only with another part's.
  const bool is_call = statement.opcode() == v1::OPCODE_MATH;
  if (is_call) code_.write_run();
  define(value(statement.instruction->results(0)), expression);
  if (is_call) code_.write_run();
}

void ValueWriter::define(const Operand& variable, const std::string& expression) {
  code_.line(dialect_.definition(text(spell_type(variable.type, variable.varying)), variable.text,
                                 expression));
}

void ValueWriter::fault_if(const ir::Statement& statement, const std::string& condition,
                           bool varying, const std::string& detail) {
  if (condition.empty()) return;
  std::string test = varying ? code_.any(among_active(condition)) : condition;
  if (!varying && !activity.some) test += " && " + code_.any("active#");
  if (statement.is_steady) code_.open("if (", unlikely("!" + verdict_of(statement)), ")");
  code_.line("if (", unlikely(test), ") ", dialect_.fault(statement.origin, detail));
  if (!statement.is_steady) return;
  // Idle lanes count here, since they may be active in a later turn.
  code_.line(verdict_of(statement), " = !", code_.any(condition), ";");
  code_.close();
}

void ValueWriter::declare_verdict(const ir::Statement& statement) {
  code_.line("bool ", verdict_of(statement), " = false;");
}

Lowered ValueWriter::lower(const v1::Instruction& instruction, const std::vector<Operand>& operands,
                           v1::Type result, const std::string& mask) const {
  if (code_.shape().is_packed()) {
    const std::optional<Lowered> packed =
        lower_packed(instruction, operands, result, code_.shape().lane_bits, mask);
    if (packed) return *packed;
  }
  return lower_operation(instruction, operands, result, mask);
}

bool ValueWriter::truncates_vector(const ir::Statement& statement) const {
  if (statement.opcode() != v1::OPCODE_CONVERT) return false;
  const Operand given = operand(statement, 0);
  return given.varying && is_float(given.type) &&
         tree_.type_of(statement.instruction->results(0)) == v1::TYPE_INTEGER;
}

// A choice between the two integers that its condition compares.
bool ValueWriter::write_packed_extreme(const ir::Statement& statement) {
  if (!code_.shape().is_packed() || statement.opcode() != v1::OPCODE_SELECT) return false;
  const auto& operands = statement.instruction->operands();
  const v1::Instruction* order = made_by(v1::OPCODE_LESS, operands[0]);
  if (order == nullptr || !tree_.varying[operands[0]] ||
      tree_.type_of(operands[1]) != v1::TYPE_INTEGER ||
      !std::is_permutation(operands.begin() + 1, operands.end(), order->operands().begin())) {
    return false;
  }
  define(statement, packed_extreme(operand(statement, 1), operand(statement, 2),
                                   order->operands(0) == operands[1]));
  return true;
}

// Null if something else made the value.
const v1::Instruction* ValueWriter::made_by(v1::Opcode opcode, std::uint32_t number) const {
  const v1::Instruction* maker = makers_[number];
  return maker != nullptr && maker->opcode() == opcode ? maker : nullptr;
}

// One test for the group rules out the guard's fault, the conversion's own and its slow path.
void ValueWriter::write_truncation(const ir::Statement& statement, const ir::Statement* guard) {
  const Operand result = value(statement.instruction->results(0));
  const Operand given = operand(statement, 0);
  const Lowered in_general = lower(*statement.instruction, {given}, result.type, active());
  const std::string wide =
      given.type == v1::TYPE_FLOAT32 ? text("widen(", given.text, ")") : given.text;
  code_.line(declaration(result), " = small_to_integer(", wide, ");");
  code_.open("if (", unlikely(code_.any(among_active(text("~is_small(", wide, ")")))), ")");
  if (guard != nullptr) write_check(*guard);
  fault_if(statement, in_general.fault, true, "0");
  code_.line(result.text, " = ", in_general.value, ";");
  code_.close();
}

}  // namespace pararuby::emit
