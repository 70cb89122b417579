#pragma once

#include <cstdint>
#include <vector>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

// Appends an instruction to a function, with a new value for each type, and gives those.
inline std::vector<std::uint32_t> add_instruction(v1::Function& function, v1::Opcode opcode,
                                                  const std::vector<v1::Type>& types = {},
                                                  const std::vector<std::uint32_t>& operands = {},
                                                  std::int64_t immediate = 0) {
  v1::Instruction& instruction = *function.add_body();
  instruction.set_opcode(opcode);
  instruction.set_immediate(immediate);
  instruction.mutable_operands()->Add(operands.begin(), operands.end());
  for (const v1::Type type : types) {
    instruction.add_results(function.values_size());
    function.add_values(type);
  }
  return {instruction.results().begin(), instruction.results().end()};
}

inline std::uint32_t add_constant(v1::Function& function, v1::Type type, std::int64_t word) {
  return add_instruction(function, v1::OPCODE_CONSTANT, {type}, {}, word)[0];
}

// The base of a writer that appends arithmetic to one function.
class Appender {
 protected:
  using Value = std::uint32_t;

  explicit Appender(v1::Function& function) : function_(function) {}

  Value integer(v1::Opcode opcode, const std::vector<Value>& operands, std::int64_t immediate = 0) {
    return add_instruction(function_, opcode, {v1::TYPE_INTEGER}, operands, immediate)[0];
  }
  Value test(v1::Opcode opcode, const std::vector<Value>& operands) {
    return add_instruction(function_, opcode, {v1::TYPE_BOOL}, operands)[0];
  }
  Value constant(std::int64_t number) { return add_constant(function_, v1::TYPE_INTEGER, number); }

  v1::Function& function_;
};

}  // namespace pararuby::ir
