#include "ir/printer.h"

#include <array>
#include <bit>
#include <charconv>

#include "ir/opcodes.h"
#include "ir/stage.h"
#include "proto/dtypes.h"
#include "support/text.h"
#include "support/user_text.h"

namespace pararuby::ir {
namespace {

template <class Enum>
std::string list_of(const char* title, const google::protobuf::RepeatedField<int>& numbers) {
  std::string line = title;
  for (const int number : numbers) {
    line +=
        " " +
        word_for(google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(number)->name());
  }
  return numbers.empty() ? "" : line + "\n";
}

std::string immediate_of(const v1::Instruction& instruction, const v1::Function& function) {
  const v1::Opcode opcode = instruction.opcode();
  if (opcode == v1::OPCODE_CONSTANT &&
      is_float(function.values(static_cast<int>(instruction.results(0))))) {
    std::array<char, 32> digits{};
    const auto number = std::bit_cast<double>(instruction.immediate());
    return " #" +
           std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }
  // A source that needs no more than its opcode has a signature of its own.
  const bool is_numbered =
      is_in(opcode, Family::kSource, Family::kMemory) && traits_of_opcode(opcode).fits == nullptr;
  const bool has_one = is_numbered || opcode == v1::OPCODE_BREAK ||
                       opcode == v1::OPCODE_CHECK_NEIGHBOURS || instruction.immediate() != 0;
  return has_one ? text(" #", instruction.immediate()) : "";
}

std::string print(const v1::Instruction& instruction, const v1::Function& function) {
  std::string line;
  for (const std::uint32_t value : instruction.results()) {
    line += text(line.empty() ? "v" : ", v", value, ": ",
                 word_for(v1::Type_Name(function.values(static_cast<int>(value)))));
  }
  line +=
      text(line.empty() ? "" : " = ", instruction.proven() ? "proven " : "",
           word_for(v1::Opcode_Name(instruction.opcode())), immediate_of(instruction, function));
  if (!instruction.name().empty()) line += text(" \"", instruction.name(), "\"");
  for (const std::uint32_t value : instruction.operands()) line += text(" v", value);
  return line;
}

}  // namespace

std::string word_for(std::string_view enumerator) {
  return lower_case(enumerator.substr(enumerator.find('_') + 1));
}

std::string print(const v1::Function& function) {
  std::string lines = list_of<v1::Type>("  takes", function.arguments()) +
                      list_of<v1::Type>("  gives", function.results());
  for (const v1::Scratch& array : function.scratch()) {
    lines += text("  scratch ", word_for(v1::Type_Name(array.type())), " ", array.length(), "\n");
  }
  std::size_t depth = 1;
  for (const v1::Instruction& instruction : function.body()) {
    const v1::Opcode opcode = instruction.opcode();
    if (opcode == v1::OPCODE_ELSE || opcode == v1::OPCODE_END) --depth;
    lines += text(std::string(2 * depth, ' '), print(instruction, function), "\n");
    if (opcode == v1::OPCODE_ELSE || opens_scope(opcode)) ++depth;
  }
  return lines;
}

std::string print(const v1::Stage& stage) {
  std::string lines = text(
      "sink ", v1::Stage::descriptor()->FindFieldByNumber(stage.sink_case())->name(), "\n",
      list_of<v1::Dtype>("inputs", stage.inputs()), list_of<v1::Dtype>("tables", stage.tables()),
      list_of<v1::Dtype>("windows", stage.windows()),
      list_of<v1::Type>("parameters", stage.parameters()));
  for (const Role role : kRoles) {
    const v1::Function& function = function_of(stage, role);
    if (!function.body().empty()) lines += text(name_of(stage, role), "\n", print(function));
  }
  return lines;
}

}  // namespace pararuby::ir
