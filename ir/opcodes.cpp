#include "ir/opcodes.h"

#include <array>

#include "proto/dtypes.h"

namespace pararuby::ir {
namespace {

using namespace v1;
using enum Family;

// Sets of types.
constexpr int kBool = 1 << TYPE_BOOL;
constexpr int kInteger = 1 << TYPE_INTEGER;
constexpr int kFloat64 = 1 << TYPE_FLOAT64;
constexpr int kFloats = 1 << TYPE_FLOAT32 | kFloat64;
constexpr int kNumbers = kInteger | kFloats;
constexpr int kBits = kBool | kInteger;

bool has(int types, Type type) { return Type_IsValid(type) && (types >> type & 1) != 0; }

// So many operands of one type from a set. The result has that type too, unless it has a set.
template <int kCount, int kTakes, int kGives = 0>
bool takes(const Types& operands, Type result) {
  if (operands.empty()) return false;
  const Type own = operands.front();
  return operands == Types(kCount, own) && has(kTakes, own) &&
         (kGives == 0 ? result == own : has(kGives, result));
}

template <Type kType>
bool gives(const Types& operands, Type result) {
  return operands.empty() && result == kType;
}

bool selects(const Types& operands, Type result) {
  return operands == Types{TYPE_BOOL, result, result};
}

bool narrows(const Types& operands, Type result) {
  return operands == Types{TYPE_INTEGER, TYPE_BOOL} && result == TYPE_INTEGER;
}

bool converts(const Types& operands, Type result) {
  return takes<1, kBool, kInteger>(operands, result) ||
         (takes<1, kNumbers, kNumbers>(operands, result) && result != operands.front());
}

constexpr Cost kFree{0, 0};
constexpr Cost kWithBranch{2, 2};
constexpr Cost kChecked{2, 3};
constexpr Cost kDividing{10, 6, true};
constexpr Cost kWideDividing{20, 12, true};
constexpr Cost kAccess{6, 5, true};

constexpr OpcodeTraits kOpcodes[]{
    {OPCODE_CONSTANT, kSource, nullptr, kFree},
    {OPCODE_ARGUMENT, kSource, nullptr, kFree},
    {OPCODE_INDEX, kSource, gives<TYPE_INTEGER>},
    {OPCODE_INPUT, kSource},
    {OPCODE_PARAMETER, kSource, nullptr, kFree},
    {OPCODE_TABLE_LENGTH, kSource, nullptr, kFree},
    {OPCODE_IN_BAND, kSource},

    {OPCODE_BLOCK, kControl, nullptr, kFree},
    {OPCODE_LOOP, kControl, nullptr, {1, 1, true}},
    {OPCODE_IF, kControl, nullptr, kWithBranch},
    {OPCODE_ELSE, kControl},
    {OPCODE_END, kControl},
    {OPCODE_BREAK, kControl},
    {OPCODE_CHECK, kControl, nullptr, kWithBranch},
    {OPCODE_FAIL, kControl, nullptr, {1, 1, true}},
    {OPCODE_RETURN, kControl},

    {OPCODE_SELECT, kLogic, selects},
    {OPCODE_NOT, kLogic, takes<1, kBits>},
    {OPCODE_AND, kLogic, takes<2, kBits>},
    {OPCODE_OR, kLogic, takes<2, kBits>},
    {OPCODE_XOR, kLogic, takes<2, kBits>},

    {OPCODE_EQUAL, kComparison, takes<2, kNumbers, kBool>},
    {OPCODE_LESS, kComparison, takes<2, kNumbers, kBool>},
    {OPCODE_LESS_EQUAL, kComparison, takes<2, kNumbers, kBool>},
    {OPCODE_LESS_UNSIGNED, kComparison, takes<2, kInteger, kBool>},

    {OPCODE_ADD, kRing, takes<2, kNumbers>, kChecked, {}},
    {OPCODE_SUBTRACT, kRing, takes<2, kNumbers>, kChecked, {}},
    {OPCODE_MULTIPLY, kRing, takes<2, kNumbers>, kChecked, {}},
    {OPCODE_WRAPPING_ADD, kRing, takes<2, kInteger>},
    {OPCODE_WRAPPING_SUBTRACT, kRing, takes<2, kInteger>},
    {OPCODE_WRAPPING_MULTIPLY, kRing, takes<2, kInteger>},

    {OPCODE_SHIFT_LEFT, kShift, takes<2, kInteger>, kChecked},
    {OPCODE_WRAPPING_SHIFT_LEFT, kShift, takes<2, kInteger>},
    {OPCODE_SHIFT_RIGHT, kShift, takes<2, kInteger>},
    {OPCODE_SHIFT_RIGHT_UNSIGNED, kShift, takes<2, kInteger>},

    {OPCODE_DIVIDE, kDivision, takes<2, kNumbers>, kDividing, {5, 1}},
    {OPCODE_MODULO, kDivision, takes<2, kNumbers>, kDividing},
    {OPCODE_DIVIDE_UNSIGNED, kDivision, takes<2, kInteger>, kDividing},
    {OPCODE_MODULO_UNSIGNED, kDivision, takes<2, kInteger>, kDividing},

    {OPCODE_MULTIPLY_MODULO, kOtherArithmetic, takes<4, kInteger>, kWideDividing},
    {OPCODE_MULTIPLY_MODULO_UNSIGNED, kOtherArithmetic, takes<4, kInteger>, kWideDividing},
    {OPCODE_BIT_LENGTH, kOtherArithmetic, takes<1, kInteger>},
    {OPCODE_NARROW, kOtherArithmetic, narrows},
    {OPCODE_NEGATE, kOtherArithmetic, takes<1, kFloats>},
    {OPCODE_ABSOLUTE, kOtherArithmetic, takes<1, kFloats>},
    {OPCODE_SQUARE_ROOT, kOtherArithmetic, takes<1, kFloats>, {9, 1}},
    {OPCODE_FLOOR, kOtherArithmetic, takes<1, kFloats>},
    {OPCODE_CEILING, kOtherArithmetic, takes<1, kFloats>},
    {OPCODE_TRUNCATE, kOtherArithmetic, takes<1, kFloats>},
    {OPCODE_MATH, kOtherArithmetic, nullptr, {50, 2}},
    {OPCODE_CONVERT, kOtherArithmetic, converts, kWithBranch},
    {OPCODE_CONVERT_UNSIGNED, kOtherArithmetic, takes<1, kInteger, kFloats>},
    {OPCODE_FLOAT_BITS, kOtherArithmetic, takes<1, kFloat64, kInteger>},

    {OPCODE_WRAP_INDEX, kIndex, takes<2, kInteger>, kWithBranch},
    {OPCODE_LOAD, kMemory, nullptr, kAccess},
    {OPCODE_SCRATCH_LOAD, kMemory, nullptr, kAccess},
    {OPCODE_SCRATCH_STORE, kMemory, nullptr, kAccess},
    {OPCODE_WINDOW_LOAD, kMemory, nullptr, kAccess},
    {OPCODE_NEIGHBOUR, kMemory, nullptr, {2, 2, true}},
};

constexpr OpcodeTraits kInternalOpcodes[]{
    {OPCODE_LANE, kSource, gives<TYPE_INTEGER>, kFree},
    {OPCODE_LAST_LANE, kSource, gives<TYPE_INTEGER>, kFree},
    {OPCODE_FIRST_INDEX, kSource, gives<TYPE_INTEGER>},
    {OPCODE_ROW, kSource, nullptr, kFree},
    {OPCODE_SETS_ASIDE, kSource, gives<TYPE_BOOL>},
    {OPCODE_STRIDED_LOAD, kMemory, nullptr, kAccess},
    {OPCODE_STRIDED_WINDOW_LOAD, kMemory, nullptr, kAccess},
    {OPCODE_CHECK_NEIGHBOURS, kRun, nullptr, kFree},
    {OPCODE_EACH_GROUP, kRun, nullptr, kFree},
};

const auto kByNumber = [] {
  std::array<OpcodeTraits, Opcode_ARRAYSIZE> all{};
  for (const OpcodeTraits& traits : kOpcodes) all[traits.opcode] = traits;
  for (const OpcodeTraits& traits : kInternalOpcodes) {
    (all[traits.opcode] = traits).is_internal = true;
  }
  return all;
}();

}  // namespace

const OpcodeTraits& traits_of_opcode(v1::Opcode opcode) {
  return kByNumber[static_cast<unsigned>(opcode) < kByNumber.size() ? opcode : 0];
}

bool takes_floats(const Instruction& instruction, const Function& function) {
  return !instruction.operands().empty() &&
         is_float(function.values(static_cast<int>(instruction.operands(0))));
}

Cost cost_of(const Instruction& instruction, const Function& function) {
  const OpcodeTraits& traits = traits_of_opcode(instruction.opcode());
  return takes_floats(instruction, function) ? traits.float_cost : traits.cost;
}

bool fits_signature(v1::Opcode opcode, const Types& operands, v1::Type result) {
  const auto fits = traits_of_opcode(opcode).fits;
  return fits != nullptr && fits(operands, result);
}

v1::Opcode wrapping_form(v1::Opcode opcode) {
  if (opcode == OPCODE_ADD) return OPCODE_WRAPPING_ADD;
  if (opcode == OPCODE_SUBTRACT) return OPCODE_WRAPPING_SUBTRACT;
  return opcode == OPCODE_MULTIPLY ? OPCODE_WRAPPING_MULTIPLY : opcode;
}

}  // namespace pararuby::ir
