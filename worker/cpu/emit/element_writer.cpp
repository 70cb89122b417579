// The part of ProgramWriter that writes the general version of `element`, as it is scheduled.
#include "proto/dtypes.h"
#include "worker/cpu/emit/program_writer.h"
#include "worker/emit/packing.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

using emit::spell_to_word;

// One element, in a loop over a group's lanes.
class LaneDialect final : public GroupDialect {
 public:
  LaneDialect(const v1::Stage& stage, int group_size)
      : GroupDialect(stage, Role::kElement, group_size) {}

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
};

// Any group of a batch that begins at `done`.
class BatchDialect final : public GroupDialect {
 public:
  BatchDialect(const v1::Stage& stage, const emit::CodeWriter& code)
      : GroupDialect(stage, Role::kElement, code.shape().size()) {
    for (int part = 0; part < code.shape().parts; ++part) {
      active_lanes_ += part == 0 ? "" : " + ";
      active_lanes_ += code.for_part("count_lanes(lane_bits(active#))", part);
    }
  }

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    if (instruction.opcode() != v1::OPCODE_SETS_ASIDE) return GroupDialect::source(instruction);
    return text("batch.is_time_to_count() && batch.sets_aside(", active_lanes_, ")");
  }

  [[nodiscard]] std::string result(int column, const std::string& value) const override {
    if (column == function_.results_size()) return text("aside# = ", value, ";");
    return text("batch.keep(kept", column, ", @, lane_offsets#, ",
                spell_to_word(function_.results(column), value), ");");
  }

  [[nodiscard]] std::string fault(int position, const std::string& detail) const override {
    return text("{ if (batch.give_up()) goto new_batch; ", GroupDialect::fault(position, detail),
                " }");
  }

 private:
  [[nodiscard]] std::string input_entry(int number) const override {
    return text("gather(input", number, " + done, lane_offsets#, kAllLanes)");
  }

  std::string active_lanes_;
};

}  // namespace

void ProgramWriter::open_group_loop() {
  const Schedule& schedule = lowered_.general.schedule;
  if (schedule.divergence == Divergence::kLaneByLane || schedule.shape.is_packed()) {
    code_.line("const Integer last_lane = call.lane_offsets[", group_size() - 1, "];");
  }
  if (schedule.divergence == Divergence::kRegrouping) {
    include("batch");
    code_.line("Integer queue[kBatchSize];");
    code_.line("Batch<", group_size(), "> batch(queue);");
    for (int i = 0; i < columns(); ++i) code_.line("Integer kept", i, "[kBatchSize];");
  }
  if (lowered_.fast) declare_lookahead(*lowered_.fast);
  code_.open("for (Integer done = 0; done < count; done += ", group_size(), ")");
  declare_results(Role::kElement);
  if (lowered_.fast) {
    write_lookahead(*lowered_.fast);
    code_.open("else");
  }
  write_general();
  if (lowered_.fast) code_.close();
}

void ProgramWriter::write_general() {
  const auto& [passes, schedule] = lowered_.general;
  write_fetches();
  if (schedule.divergence == Divergence::kLaneByLane) return write_lane_by_lane();
  if (schedule.divergence == Divergence::kRegrouping) return write_batch();
  if (schedule.shape.is_packed()) return write_packed();
  emit::emit_function(passes.tree(), stage_, "element",
                      GroupDialect(stage_, Role::kElement, group_size()), code_);
}

void ProgramWriter::write_packed() {
  const ir::Tree& tree = lowered_.general.passes.tree();
  const emit::GroupShape shape = lowered_.general.schedule.shape;
  for (int i = 0; i < columns(); ++i) {
    if (!stores_itself(i))
      code_.line(lane_type(i, shape.lane_bits), " narrow", i, "[", shape.size(), "];");
  }
  write_in_shape(shape, [&] {
    GroupDialect dialect(stage_, Role::kElement, group_size());
    dialect.keep_types();
    open_packed_scope(tree, "last_lane");
    declare_results(Role::kElement, false);
    emit::emit_function(tree, stage_, "element", dialect, code_);
    for (int i = 0; i < columns(); ++i) {
      write_store(stores_itself(i) ? text("output", i, " + done") : text("narrow", i),
                  entries_of(Role::kElement, i),
                  stores_itself(i) && output_bytes(i) * 8 == shape.lane_bits);
    }
    code_.close();
  });
  for (int i = 0; i < columns(); ++i) {
    if (!stores_itself(i)) write_result_from(i, load_result(i, text("narrow", i), shape.lane_bits));
  }
}

void ProgramWriter::open_packed_scope(const ir::Tree& tree, const std::string& last_lane) {
  includes_ += text("#define PARARUBY_PACKED_BITS ", code_.shape().lane_bits, "\n");
  include("packed");
  code_.open();
  code_.line("PARARUBY_USE_PACKED_LANES;");
  code_.line("using Float64s = packed::", emit::needs_halves(tree) ? "Halves;" : "Float32s;");
  code_.line("const Integers lane_offsets# = lanes_from(@, ", last_lane, ");");
}

void ProgramWriter::write_lane_by_lane() {
  include("branchless");
  for (int i = 0; i < columns(); ++i) code_.line("Integer words", i, "[", group_size(), "];");
  code_.open("for (Integer lane = 0; lane <= last_lane; ++lane)");
  write_scalar(lowered_.general.passes.tree(), "element", LaneDialect(stage_, group_size()));
  code_.close();
  code_.open("for (Integer lane = last_lane + 1; lane < ", group_size(), "; ++lane)");
  for (int i = 0; i < columns(); ++i) code_.line("words", i, "[lane] = words", i, "[last_lane];");
  code_.close();
  for (int i = 0; i < columns(); ++i) write_result_from_words(i, text("words", i));
}

void ProgramWriter::write_batch() {
  code_.open("if (done == batch.end())");
  code_.line("new_batch:");
  code_.line("batch.start(done, count);");
  code_.open("while (batch.next_group())");
  code_.line("const Integers lane_offsets# = batch.offsets(@, load(call.lane_offsets + @));");
  code_.line("Mask aside#;");
  emit::emit_function(lowered_.general.passes.tree(), stage_, "element",
                      BatchDialect(stage_, code_), code_);
  code_.line("if (!", code_.any("aside#"), ") continue;");
  code_.line("if (batch.has_given_up()) goto new_batch;");
  code_.line("batch.set_aside(lane_offsets#, aside#);");
  code_.close();
  code_.close();
  for (int i = 0; i < columns(); ++i) {
    write_result_from_words(i, text("kept", i, " + (done - batch.begin())"));
  }
}

void ProgramWriter::write_result_from(int column, const std::string& value) {
  const v1::Type type = stage_.element().results(column);
  code_.line("result", column,
             "# = ", gives_words(stage_, Role::kElement) ? spell_to_word(type, value) : value, ";");
}

void ProgramWriter::write_result_from_words(int column, const std::string& words) {
  const std::string word = text("load(", words, " + @)");
  const bool as_word = gives_words(stage_, Role::kElement);
  code_.line("result", column,
             "# = ", as_word ? word : emit::spell_from_word(stage_.element().results(column), word),
             ";");
}

// From entries of its lane_type, in the sink's own lanes.
std::string ProgramWriter::load_result(int column, const std::string& entries,
                                       int lane_bits) const {
  const v1::Type type = stage_.element().results(column);
  const std::string value = text("load(", entries, " + @)");
  if (type == v1::TYPE_BOOL) return text("nonzero(", value, ")");
  return type == v1::TYPE_FLOAT64 && lane_bits < 64 ? text("widen(", value, ")") : value;
}

std::string_view ProgramWriter::lane_type(int column, int lane_bits) const {
  const v1::Type type = stage_.element().results(column);
  if (lane_bits < 64) return is_float(type) ? "Float32" : "packed::Lane";
  return is_float(type) ? emit::spell_type(type, false) : "Integer";
}

bool ProgramWriter::stores_itself(int column) const {
  const emit::GroupShape shape = lowered_.general.schedule.shape;
  return shape.is_packed() && fits_output(column, shape.lane_bits);
}

bool ProgramWriter::fits_output(int column, int lane_bits) const {
  return stage_.has_store() && output_bytes(column) * 8 <= lane_bits;
}

}  // namespace pararuby::cpu
