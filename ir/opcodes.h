// What each opcode is like. kernel.proto says what it means. Nothing may judge one by its number.
#pragma once

#include <vector>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

using Types = std::vector<v1::Type>;

enum class Family {
  kSource,   // takes no operands
  kControl,  // scopes, jumps and faults
  // These six only compute a value from their operands, though some may fault as they do.
  kLogic,
  kComparison,
  kRing,  // sums, differences and products
  kShift,
  kDivision,
  kOtherArithmetic,
  kIndex,   // checks an index against a length
  kMemory,  // reads or writes a table, a window or a scratch array
  kRun,     // has an effect on a whole run of groups
};

// For one vector.
struct Cost {
  int cycles = 1;
  int size = 1;  // of the code, in no particular unit
  // It touches memory, can trap in the processor, or has an effect of its own. So it must not run
  // when no lane is active.
  bool needs_lanes = false;
};

struct OpcodeTraits {
  v1::Opcode opcode = v1::OPCODE_UNSPECIFIED;
  Family family = Family::kOtherArithmetic;
  // Whether it can take and give these types. Null where that depends on more than the opcode.
  bool (*fits)(const Types& operands, v1::Type result) = nullptr;
  Cost cost = {};
  Cost float_cost = cost;
  bool is_internal = false;  // only a pass may write it
};

// An opcode that does not exist has the traits of OPCODE_UNSPECIFIED.
const OpcodeTraits& traits_of_opcode(v1::Opcode opcode);

// Whether its first operand is a float.
bool takes_floats(const v1::Instruction& instruction, const v1::Function& function);

Cost cost_of(const v1::Instruction& instruction, const v1::Function& function);

template <class... Families>
bool is_in(v1::Opcode opcode, Families... families) {
  const Family own = traits_of_opcode(opcode).family;
  return ((own == families) || ...);
}

inline bool is_operation(v1::Opcode opcode) {
  using enum Family;
  return !is_in(opcode, kSource, kControl, kIndex, kMemory, kRun);
}

inline bool is_strided_load(v1::Opcode opcode) {
  return opcode == v1::OPCODE_STRIDED_LOAD || opcode == v1::OPCODE_STRIDED_WINDOW_LOAD;
}

inline bool opens_scope(v1::Opcode opcode) {
  return opcode == v1::OPCODE_BLOCK || opcode == v1::OPCODE_LOOP || opcode == v1::OPCODE_IF;
}

// False for every opcode that has no OpcodeTraits::fits.
bool fits_signature(v1::Opcode opcode, const Types& operands, v1::Type result);

// ADD, SUBTRACT or MULTIPLY without its check. Any other stays as it is.
v1::Opcode wrapping_form(v1::Opcode opcode);

}  // namespace pararuby::ir
