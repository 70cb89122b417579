#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "worker/cpu/emit/dialects.h"
#include "worker/cpu/emit/pipeline.h"

namespace pararuby::cpu {

// The parts of a kernel's source that sinks share.
//
// In vector code a function reads its arguments from the words argumentN#. It leaves its results in
// resultN#, as words if they go into a tree and otherwise in their own types.
class ProgramWriter {
 public:
  ProgramWriter(const v1::Stage& stage, const InstructionSet& instruction_set);

  [[nodiscard]] const v1::Stage& stage() const { return stage_; }
  [[nodiscard]] int columns() const { return stage_.element().results_size(); }
  [[nodiscard]] int group_size() const { return layout().group.size(); }
  [[nodiscard]] const GroupLayout& layout() const { return lowered_.layout; }
  [[nodiscard]] const LoweredStage& lowered() const { return lowered_; }
  [[nodiscard]] emit::CodeWriter& code() { return code_; }

  void include(std::string_view header);

  // A RunFunction. `run` also has the inputs.
  void open_function(std::string_view name);
  void open_run();
  void close_function();

  // Opens the loop over groups, whose counter is `done`, and writes `element` in it. For a store,
  // the outputs and `bypass_cache` must be defined.
  void open_group_loop();
  void declare_results(Role role, bool may_be_words = true);
  // `combine` or `finish`. Each copy in a function needs a name of its own.
  void write_body(Role role, const std::string& name);
  // A function for a single value, not in lanes.
  void write_scalar(const ir::Tree& tree, const std::string& name, const GroupDialect& dialect);
  // `combine` for a group's first parts, and only for nodes up to this level. Those often need no
  // checks, since the leaves' ranges are known.
  void write_bounded_combine(int level, int parts, const std::string& name);
  // `combine` for a group's first part, with all its checks.
  void write_narrow_combine(const std::string& name);

  // Defines outputN.
  void write_output_pointers();
  // Result number `result` of the function, as it goes to memory.
  [[nodiscard]] std::string entries_of(Role role, int result) const;
  // Stores all of the function's results from entry `place` of the outputs.
  void write_stores(Role role, const std::string& place);

  // Adds a SingleFunction for `combine` or `finish`.
  void write_single(Role role);

  [[nodiscard]] Program program() const;

 private:
  void write_prologue();
  void write_windows();
  void write_fetches();
  void write_store(const std::string& to, const std::string& entries, bool is_whole_vector);
  [[nodiscard]] int output_bytes(int output) const;
  // While `write` runs, the code has a group of this shape. The first gives what it wrote, and the
  // second adds that to the code.
  std::string source_in_shape(emit::GroupShape shape, const std::function<void()>& write);
  void write_in_shape(emit::GroupShape shape, const std::function<void()>& write);

  // In element_writer.cpp.
  void write_general();
  void write_packed();
  void open_packed_scope(const ir::Tree& tree, const std::string& last_lane);
  void write_lane_by_lane();
  void write_batch();
  void write_result_from(int column, const std::string& value);
  void write_result_from_words(int column, const std::string& words);
  [[nodiscard]] std::string load_result(int column, const std::string& entries,
                                        int lane_bits) const;
  [[nodiscard]] std::string_view lane_type(int column, int lane_bits) const;
  // Whether lanes of so many bits can be stored straight to that output.
  [[nodiscard]] bool fits_output(int column, int lane_bits) const;
  // Whether the general version writes that output itself, so that the sink need not.
  [[nodiscard]] bool stores_itself(int column) const;

  // In run_writer.cpp.
  void declare_lookahead(const Version& fast);
  void write_lookahead(const Version& fast);
  void write_runs(const Version& fast, const char* begin);
  void write_stores_from_buffers(const Version& fast);
  [[nodiscard]] bool has_buffer(int column, const Version& fast) const;

  const v1::Stage& stage_;
  const InstructionSet& instruction_set_;
  LoweredStage lowered_;
  emit::CodeWriter code_;
  std::string includes_;
  std::string singles_;
};

}  // namespace pararuby::cpu
