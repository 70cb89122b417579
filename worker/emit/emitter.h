#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "ir/tree.h"
#include "worker/emit/code_writer.h"
#include "worker/emit/operations.h"

namespace pararuby::emit {

// What differs between the places where a function's body is written: devices, and the kinds of
// kernel on one device. Text may have CodeWriter's marks.
//
// The surrounding code also defines parameterN, tableN, table_lengthN and math::NAME, for each
// that the stage has. For a window it defines windowN, which is indexed like a table from the first
// entry that the device holds, that entry's number window_firstN, and their count window_lengthN.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  // Expressions.
  // Of INDEX, INPUT, ARGUMENT, or IN_BAND, which is one bool for the whole group.
  [[nodiscard]] virtual std::string source(const v1::Instruction& instruction) const = 0;
  // A cheaper form of a NEIGHBOUR, for where an IN_BAND is true and all lanes have one offset: the
  // entries as they are in memory, and one condition for the whole group to fault on.
  [[nodiscard]] virtual std::optional<Lowered> interior_neighbour(
      int /*window*/, const std::string& /*offset*/) const {
    return std::nullopt;
  }
  [[nodiscard]] virtual std::string scratch_array(int number) const = 0;  // a pointer to words

  // Statements.
  [[nodiscard]] virtual std::string definition(const std::string& type, const std::string& name,
                                               const std::string& value) const {
    return text("const ", type, " ", name, " = ", value, ";");
  }
  [[nodiscard]] virtual std::string result(int column, const std::string& value) const = 0;
  [[nodiscard]] virtual std::string fault(int position, const std::string& detail) const = 0;
  // Once for each strip of a loop, which is unrolled if it has more than one turn.
  [[nodiscard]] virtual std::string poll(std::int64_t cost) const = 0;
  [[nodiscard]] virtual std::int64_t turns_in_strip(std::int64_t /*cost*/) const { return 1; }
  // Before a loop that takes no more than so many turns, in place of a poll in each.
  [[nodiscard]] virtual std::string poll_ahead(std::int64_t cost,
                                               const std::string& /*turns*/) const {
    return poll(cost);
  }
};

// Code of the caller's that goes after so many of the body's statements.
struct Interlude {
  std::size_t after = 0;
  std::function<void()> write = {};
};

// Writes an analysed function as one compound statement. Its labels start with `name`. The results
// are vectors unless the group has one lane.
void emit_function(const ir::Tree& tree, const v1::Stage& stage, const std::string& name,
                   const Dialect& dialect, CodeWriter& code, const Interlude& interlude = {});

}  // namespace pararuby::emit
