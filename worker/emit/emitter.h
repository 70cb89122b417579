#pragma once

#include <cstdint>
#include <functional>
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
// For a run it also defines windowN_forerunner and windowN_reads; see kernels/cpu/runs.h.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  // Expressions.
  // Of any source but a constant, a parameter or a table's length. IN_BAND is one bool for the
  // whole group.
  [[nodiscard]] virtual std::string source(const v1::Instruction& instruction) const = 0;
  // A cheaper form of a NEIGHBOUR, for where an IN_BAND is true and all lanes have one offset: the
  // entries as they are in memory, and unless it is proven, one condition for the group to fault
  // on.
  [[nodiscard]] virtual Lowered interior_neighbour(int window, const std::string& offset,
                                                   bool is_proven) const = 0;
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
                                               const std::string& turns) const = 0;

  // Whether a branch that is seldom taken costs less than a selection.
  [[nodiscard]] virtual bool predicts_branches() const { return false; }
  // Whether to jump over costly code when no lane is active.
  [[nodiscard]] virtual bool skips_idle_code() const { return true; }
};

// The caller's loop over a run's groups. It opens at EACH_GROUP, or else at the function's start.
struct RunLoop {
  std::function<void()> open = [] {};
  std::function<void()> close = [] {};
};

// Writes an analysed function as one compound statement. Its labels start with `name`. The results
// are vectors unless the group has one lane.
void emit_function(const ir::Tree& tree, const v1::Stage& stage, const std::string& name,
                   const Dialect& dialect, CodeWriter& code, const RunLoop& loop = {});

}  // namespace pararuby::emit
