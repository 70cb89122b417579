#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "pararuby/v1/kernel.pb.h"
#include "support/small.h"

namespace pararuby::ir {

using Value = std::uint32_t;
using Values = SmallVector<Value>;

// Common instructions, for whatever has a `compute` such as Builder's.
template <class Writer>
class Shorthand {
 public:
  Value integer(v1::Opcode opcode, Values operands, std::int64_t immediate = 0) {
    return writer().compute(opcode, v1::TYPE_INTEGER, std::move(operands), immediate);
  }
  Value test(v1::Opcode opcode, Values operands, std::int64_t immediate = 0) {
    return writer().compute(opcode, v1::TYPE_BOOL, std::move(operands), immediate);
  }
  Value constant(std::int64_t word, v1::Type type = v1::TYPE_INTEGER) {
    return writer().compute(v1::OPCODE_CONSTANT, type, {}, word);
  }

  bool operator==(const Shorthand&) const = default;

 private:
  Writer& writer() { return static_cast<Writer&>(*this); }
};

// Appends instructions to a function.
class Builder : public Shorthand<Builder> {
 public:
  explicit Builder(v1::Function& function) : function_(function) {}

  std::uint64_t site = 0;  // of what is added from now on

  v1::Instruction& add(v1::Opcode opcode, const Values& operands = {}, std::int64_t immediate = 0) {
    v1::Instruction& instruction = *function_.add_body();
    instruction.set_opcode(opcode);
    instruction.set_immediate(immediate);
    instruction.set_site(site);
    instruction.mutable_operands()->Add(operands.begin(), operands.end());
    return instruction;
  }

  // Gives the instruction one more result.
  Value define(v1::Instruction& instruction, v1::Type type) {
    instruction.add_results(function_.values_size());
    function_.add_values(type);
    return function_.values_size() - 1;
  }

  Value compute(v1::Opcode opcode, v1::Type type, const Values& operands,
                std::int64_t immediate = 0) {
    return define(add(opcode, operands, immediate), type);
  }

 protected:
  v1::Function& function_;
};

}  // namespace pararuby::ir
