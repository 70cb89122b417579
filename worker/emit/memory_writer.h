#pragma once

#include <string>

#include "worker/emit/value_writer.h"

namespace pararuby::emit {

// The emitter's part that checks indices, and reads and writes tables, windows and scratch arrays.
class MemoryWriter {
 public:
  MemoryWriter(const ir::Tree& tree, const v1::Stage& stage, const Dialect& dialect,
               CodeWriter& code, ValueWriter& values)
      : tree_(tree), stage_(stage), dialect_(dialect), code_(code), values_(values) {}

  void write_wrap_index(const ir::Statement& statement);
  void write_load(const ir::Statement& statement);
  void write_window_load(const ir::Statement& statement, const Operand& entry);
  void write_strided_load(const ir::Statement& statement);
  void write_neighbour(const ir::Statement& statement);
  void write_neighbours_check(const ir::Statement& statement);
  void write_scratch_access(const ir::Statement& statement);
  // Before a loop, declares where a LOAD in it keeps its row.
  void declare_row(const ir::Statement& load);

 private:
  [[nodiscard]] bool has_lanes() const { return code_.shape().lanes > 1; }
  Operand checked_index(const ir::Statement& statement, const Operand& length);
  void write_row_load(const ir::Statement& statement, const Operand& length);
  Operand place_in_window(const ir::Statement& statement, const Operand& entry);
  Operand intermediate(const std::string& name, v1::Opcode opcode, const Operand& a,
                       const Operand& b);
  [[nodiscard]] std::string read(const ir::Statement& load, const std::string& column,
                                 const Operand& index) const;

  const ir::Tree& tree_;
  const v1::Stage& stage_;
  const Dialect& dialect_;
  CodeWriter& code_;
  ValueWriter& values_;
};

}  // namespace pararuby::emit
