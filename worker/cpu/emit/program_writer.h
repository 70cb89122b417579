#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/passes/scalarise_addresses.h"
#include "ir/tree.h"
#include "worker/cpu/emit/dialects.h"
#include "worker/cpu/emit/program.h"

namespace pararuby::cpu {

// How the loop over groups computes `element`.
enum class Form {
  kPlain,
  kPacked,        // in narrow lanes: see packing.h
  kWithInterior,  // a stencil's store, with a loop of its own for the interior
  kLaneByLane,    // these two are for uneven loops: see divergence.h
  kInBatches,
  kStrided,  // ahead of the sink, for as long as strides hold: see scalarise_addresses.h
};

// The parts of a kernel's source that sinks share.
//
// In vector code a function reads its arguments from the words argumentN#. It leaves its results in
// resultN#, as words if they go into a tree and otherwise in their own types.
class ProgramWriter {
 public:
  ProgramWriter(const v1::Stage& stage, const InstructionSet& instruction_set);

  [[nodiscard]] const v1::Stage& stage() const { return stage_; }
  [[nodiscard]] int columns() const { return stage_.element().results_size(); }
  [[nodiscard]] int group_size() const { return layout_.group.size(); }
  [[nodiscard]] const GroupLayout& layout() const { return layout_; }
  [[nodiscard]] emit::CodeWriter& code() { return code_; }

  void include(std::string_view header);

  // A RunFunction. `run` also has the inputs.
  void open_function(std::string_view name);
  void open_run();
  void close_function();

  // Opens the loop over groups, whose counter is `done`, and writes `element` in it. For a store,
  // the outputs and `bypass_cache` must be defined.
  void open_group_loop();
  void declare_results(Role role);
  // Each copy in a function needs a name of its own.
  void write_body(Role role, const std::string& name);
  // A function for a single value, not in lanes.
  void write_scalar(const v1::Function& function, const std::string& name,
                    const GroupDialect& dialect);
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
  [[nodiscard]] const ir::Tree& tree(Role role) const {
    return trees_.at(static_cast<std::size_t>(role));
  }
  void write_prologue(emit::CodeWriter& code) const;
  void write_output_pointers(emit::CodeWriter& code) const;
  void write_windows();
  void write_fetches();
  void write_store(int output, const std::string& place, const std::string& entries,
                   bool is_whole_vector);
  [[nodiscard]] int output_bytes(int output) const;
  // While `write` runs, the code has a group of this shape.
  void write_in_shape(emit::GroupShape shape, const std::function<void()>& write);

  // In element_writer.cpp.
  void write_element(const ir::Tree& tree, const std::string& name, GroupDialect& dialect);
  void write_packed(const ir::Tree& tree, const std::string& name, GroupDialect& dialect);
  void write_lane_by_lane();
  void write_batch();
  void write_result_from(int column, const std::string& words);
  void write_interior();

  // In strided_writer.cpp.
  void declare_lookahead(const ir::Strided& strided);
  void write_strided(const ir::Strided& strided);
  void write_rows(const ir::Strided& strided, int width);
  void write_skip_of_stored();

  const v1::Stage& stage_;
  const InstructionSet& instruction_set_;
  std::array<ir::Tree, 3> trees_;
  std::optional<ir::Strided> strided_;  // for that form
  Form form_;
  GroupLayout layout_;
  emit::CodeWriter code_;
  std::vector<bool> is_stored_;  // by column: the last `element` has written its output itself
  std::string includes_;
  std::string singles_;
};

}  // namespace pararuby::cpu
