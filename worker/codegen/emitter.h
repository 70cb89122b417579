#pragma once

#include <cstdint>
#include <string>

#include "worker/codegen/code_writer.h"
#include "worker/codegen/tree.h"

namespace pararuby::codegen {

// What differs between the places where a function's body is written: devices, and the kinds of
// kernel on one device. Text may have CodeWriter's marks.
//
// The surrounding code also defines parameterN, tableN, table_lengthN and math_NAME, for each
// that the stage has.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  // Expressions.
  [[nodiscard]] virtual std::string source(
      const v1::Instruction& index_input_or_argument) const = 0;
  [[nodiscard]] virtual std::string scratch_array(int number) const = 0;  // a pointer to words

  // Statements.
  [[nodiscard]] virtual std::string definition(const std::string& type, const std::string& name,
                                               const std::string& value) const {
    return text("const ", type, " ", name, " = ", value, ";");
  }
  [[nodiscard]] virtual std::string result(int column, const std::string& value) const = 0;
  [[nodiscard]] virtual std::string fault(int position, const std::string& detail) const = 0;
  [[nodiscard]] virtual std::string poll(std::int64_t cost) const = 0;  // once per turn of a loop
};

// Writes an analysed function as one compound statement. Its labels start with `name`. The results
// are vectors unless the group has one lane.
void emit_function(const Tree& tree, const v1::Stage& stage, const std::string& name,
                   const Dialect& dialect, CodeWriter& code);

}  // namespace pararuby::codegen
