// The part of ProgramWriter that writes `element` in the loop over groups, in one of its forms.
#include <algorithm>
#include <utility>

#include "ir/passes/divergence.h"
#include "ir/passes/loop_versioning.h"
#include "ir/passes/pipeline.h"
#include "ir/stage.h"
#include "proto/dtypes.h"
#include "worker/cpu/emit/program_writer.h"
#include "worker/emit/loop_partitioning.h"
#include "worker/emit/packing.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

using emit::spell_from_word;
using emit::spell_to_word;
using ir::Tree;

// One element, in a loop over a group's lanes.
class LaneDialect final : public GroupDialect {
 public:
  LaneDialect(const v1::Stage& stage, int group_size)
      : GroupDialect(stage, Role::kElement, group_size), function_(stage.element()) {}

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    return instruction.opcode() == v1::OPCODE_INDEX ? "first + done + lane"
                                                    : GroupDialect::source(instruction);
  }

  [[nodiscard]] std::string result(int column, const std::string& value) const override {
    return text("words", column, "[lane] = ", spell_to_word(function_.results(column), value), ";");
  }

 private:
  [[nodiscard]] std::string input_entry(int number) const override {
    return text("input", number, "[done + lane]");
  }

  const v1::Function& function_;
};

// Any group of a batch that begins at `done`.
class BatchDialect final : public GroupDialect {
 public:
  BatchDialect(const v1::Stage& stage, const emit::CodeWriter& code,
               const ir::WithWayOut& rewritten)
      : GroupDialect(stage, Role::kElement, code.shape().size()), rewritten_(rewritten) {
    for (int part = 0; part < code.shape().parts; ++part) {
      active_lanes_ += part == 0 ? "" : " + ";
      active_lanes_ += code.for_part("count_lanes(lane_bits(active#))", part);
    }
  }

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    if (instruction.opcode() != v1::OPCODE_IN_BAND || instruction.immediate() != ir::kSetsAside)
      return GroupDialect::source(instruction);
    return text("batch.is_time_to_count() && batch.sets_aside(", active_lanes_, ")");
  }

  [[nodiscard]] std::string result(int column, const std::string& value) const override {
    if (column + 1 == rewritten_.function.results_size()) return text("aside# = ", value, ";");
    return text("batch.keep(kept", column, ", @, lane_offsets#, ",
                spell_to_word(rewritten_.function.results(column), value), ");");
  }

  [[nodiscard]] std::string fault(int position, const std::string& detail) const override {
    return text("{ if (batch.give_up()) goto new_batch; ",
                GroupDialect::fault(rewritten_.origins.at(position), detail), " }");
  }

 private:
  [[nodiscard]] std::string input_entry(int number) const override {
    return text("gather(input", number, " + done, lane_offsets#, kAllLanes)");
  }

  const ir::WithWayOut& rewritten_;
  std::string active_lanes_;
};

}  // namespace

void ProgramWriter::open_group_loop() {
  if (form_ == Form::kWithInterior) code_.line("Integer tried_until = 0;");
  if (form_ == Form::kLaneByLane || form_ == Form::kPacked) {
    code_.line("const Integer last_lane = call.lane_offsets[", group_size() - 1, "];");
  }
  if (form_ == Form::kInBatches) {
    include("batch");
    code_.line("Integer queue[kBatchSize];");
    code_.line("Batch<", group_size(), "> batch(queue);");
    for (int i = 0; i < columns(); ++i) code_.line("Integer kept", i, "[kBatchSize];");
  }
  if (strided_) declare_lookahead(*strided_);
  code_.open("for (Integer done = 0; done < count; done += ", group_size(), ")");
  if (strided_) return write_strided(*strided_);
  if (form_ == Form::kWithInterior) write_interior();
  write_fetches();
  declare_results(Role::kElement);
  if (form_ == Form::kLaneByLane) return write_lane_by_lane();
  if (form_ == Form::kInBatches) return write_batch();
  GroupDialect dialect(stage_, Role::kElement, group_size());
  const Tree& element = tree(Role::kElement);
  // A stencil's loops are in its interior.
  std::optional<Tree> prechecked;
  if (form_ != Form::kWithInterior) prechecked = ir::with_loop_versions(element, stage_, false);
  if (prechecked && form_ == Form::kPacked) {
    prechecked->packed_bits = emit::bits_to_pack(*prechecked, stage_);
  }
  const bool is_usable = prechecked && prechecked->packed_bits == element.packed_bits;
  write_element(is_usable ? *prechecked : element, "element", dialect);
}

void ProgramWriter::write_element(const Tree& tree, const std::string& name,
                                  GroupDialect& dialect) {
  is_stored_.assign(columns(), false);
  if (tree.packed_bits == 0) return emit::emit_function(tree, stage_, name, dialect, code_);

  includes_ += text("#define PARARUBY_PACKED_BITS ", tree.packed_bits, "\n");
  include("packed");
  const auto type_of = [&](int column) { return stage_.element().results(column); };
  for (int i = 0; i < columns(); ++i) {
    is_stored_[i] = stage_.has_store() && output_bytes(i) * 8 <= tree.packed_bits;
    if (is_stored_[i]) continue;
    code_.line(is_float(type_of(i)) ? "Float32" : "packed::Lane", " narrow", i, "[",
               code_.shape().size(), "];");
  }
  const int ratio = 64 / tree.packed_bits;
  write_in_shape({code_.shape().lanes * ratio, code_.shape().parts / ratio},
                 [&] { write_packed(tree, name, dialect); });
  for (int i = 0; i < columns(); ++i) {
    if (is_stored_[i]) continue;
    std::string value = text("load(narrow", i, " + @)");
    if (type_of(i) == v1::TYPE_BOOL) value = text("nonzero(", value, ")");
    if (type_of(i) == v1::TYPE_FLOAT64) value = text("widen(", value, ")");
    if (gives_words(stage_, Role::kElement)) value = spell_to_word(type_of(i), value);
    code_.line("result", i, "# = ", value, ";");
  }
}

void ProgramWriter::write_packed(const Tree& tree, const std::string& name, GroupDialect& dialect) {
  const v1::Function& element = stage_.element();
  const bool is_interior = form_ == Form::kWithInterior;
  dialect.keep_types();
  code_.open();
  code_.line("PARARUBY_USE_PACKED_LANES;");
  code_.line("using Float64s = packed::", emit::needs_halves(tree) ? "Halves;" : "Float32s;");
  code_.line("const Integers lane_offsets# = lanes_from(@, ",
             is_interior ? text(code_.shape().size() - 1) : "last_lane", ");");
  for (int i = 0; i < columns(); ++i) {
    code_.line(emit::spell_type(element.results(i), true), " result", i, "#;");
  }
  emit::emit_function(tree, stage_, name, dialect, code_);
  for (int i = 0; i < columns(); ++i) {
    const std::string entries =
        text(element.results(i) == v1::TYPE_BOOL ? "-" : "", "result", i, "#");
    if (!is_stored_[i]) {
      code_.line("store(narrow", i, " + @, ", entries, ");");
      continue;
    }
    // A run of the interior may start anywhere in a packed vector.
    write_store(i, "done", entries, !is_interior && output_bytes(i) * 8 == tree.packed_bits);
  }
  code_.close();
}

void ProgramWriter::write_lane_by_lane() {
  include("branchless");
  for (int i = 0; i < columns(); ++i) code_.line("Integer words", i, "[", group_size(), "];");
  code_.open("for (Integer lane = 0; lane <= last_lane; ++lane)");
  const Tree element = ir::analyse_for_cpu(stage_.element(), stage_, true);
  const std::optional<Tree> prechecked = ir::with_loop_versions(element, stage_, true);
  write_in_shape({}, [&] {
    emit::emit_function(prechecked ? *prechecked : element, stage_, "element",
                        LaneDialect(stage_, group_size()), code_);
  });
  code_.close();
  code_.open("for (Integer lane = last_lane + 1; lane < ", group_size(), "; ++lane)");
  for (int i = 0; i < columns(); ++i) code_.line("words", i, "[lane] = words", i, "[last_lane];");
  code_.close();
  for (int i = 0; i < columns(); ++i) write_result_from(i, text("words", i));
}

void ProgramWriter::write_batch() {
  const ir::WithWayOut rewritten = ir::with_way_out(tree(Role::kElement));
  code_.open("if (done == batch.end())");
  code_.line("new_batch:");
  code_.line("batch.start(done, count);");
  code_.open("while (batch.next_group())");
  code_.line("const Integers lane_offsets# = batch.offsets(@, load(call.lane_offsets + @));");
  code_.line("Mask aside#;");
  emit::emit_function(ir::analyse_for_cpu(rewritten.function, stage_, false), stage_, "element",
                      BatchDialect(stage_, code_, rewritten), code_);
  code_.line("if (!", code_.any("aside#"), ") continue;");
  code_.line("if (batch.has_given_up()) goto new_batch;");
  code_.line("batch.set_aside(lane_offsets#, aside#);");
  code_.close();
  code_.close();
  for (int i = 0; i < columns(); ++i) {
    write_result_from(i, text("kept", i, " + (done - batch.begin())"));
  }
}

void ProgramWriter::write_result_from(int column, const std::string& words) {
  const std::string word = text("load(", words, " + @)");
  const bool as_word = gives_words(stage_, Role::kElement);
  code_.line("result", column,
             "# = ", as_word ? word : spell_from_word(stage_.element().results(column), word), ";");
}

// Takes `done` through all that lies inside every band, in wide groups. The last overlaps the one
// before it.
void ProgramWriter::write_interior() {
  const emit::Interior interior = emit::interior_of(stage_);
  const int bits = interior.tree.packed_bits;
  int vectors = ir::vector_operations(interior.tree) <= 64 ? 4 : 2;
  // Wider groups would leave the whole of a short row to the border's code.
  if (bits != 0) vectors = std::min(vectors, bits / 8);
  const emit::GroupShape shape{layout_.group.lanes, bits == 0 ? vectors : vectors * 64 / bits};
  InteriorDialect dialect(stage_, shape.size());

  code_.open("if (done >= tried_until)");
  code_.line("tried_until = count;");
  for (const std::int64_t number : interior.bands) {
    code_.line("tried_until = band", number, ".inside_until(done, tried_until);");
  }
  code_.line("const Integer run_end = done + ((tried_until - done) & -", group_size(), ");");
  code_.line("const Integer last_start = run_end - ", shape.size(), ";");
  code_.line("if (last_start < done) goto one_group;");
  for (int i = 0; i < stage_.windows_size(); ++i) {
    code_.line("RunReads reads", i, "(", place_in_window(i, "0"), ", group_starts(window_length", i,
               ", run_end - done));");
  }
  emit::emit_function(interior.fixed_reads, stage_, "fixed", dialect, code_);
  dialect.enter_loop();
  write_in_shape(shape, [&] {
    code_.open("for (; done < run_end; done += ", shape.size(), ")");
    code_.line("done = done < last_start ? done : last_start;");
    code_.line("const Integers lane_offsets# = kLaneNumbers + @;");
    write_fetches();
    for (int i = 0; i < stage_.windows_size(); ++i) {
      if (!dialect.has_tested(i)) continue;
      code_.line("fetch_ahead<", shape.size(), ">(window", i, " + ",
                 place_in_window(i, text("reads", i, ".furthest()")), ");");
    }
    declare_results(Role::kElement);
    write_element(interior.tree, "interior", dialect);
    write_stores(Role::kElement, "done");
    code_.close();
  });
  code_.line("if (done == count) break;");
  code_.close();
  code_.line("one_group:;");
}

}  // namespace pararuby::cpu
