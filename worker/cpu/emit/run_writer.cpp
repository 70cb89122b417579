// The part of ProgramWriter that writes the speculative version of `element`, which computes runs
// ahead of the sink. See kernels/cpu/runs.h.
#include "worker/cpu/emit/program_writer.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

// A group can start anywhere in a row. Without rows, each starts at a whole vector.
bool has_rows(const Version& fast) {
  return has_opcode(*fast.passes.tree().function, v1::OPCODE_ROW);
}

// It leaves any fault for the general version to find.
class RunDialect final : public GroupDialect {
 public:
  RunDialect(const v1::Stage& stage, const Schedule& schedule)
      : GroupDialect(stage, Role::kElement, schedule.shape.size()), schedule_(schedule) {
    keep_types();
  }

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    switch (instruction.opcode()) {
      case v1::OPCODE_LANE:
        return "lane_offsets#";
      case v1::OPCODE_LAST_LANE:
        return text(schedule_.shape.size() - 1);
      case v1::OPCODE_FIRST_INDEX:
        return "first + done";
      case v1::OPCODE_ROW:
        return text("row_of", instruction.immediate());
      case v1::OPCODE_IN_BAND:
        return "true";
      default:
        return GroupDialect::source(instruction);
    }
  }

  [[nodiscard]] std::string fault(int /*position*/, const std::string& /*detail*/) const override {
    return "goto runs_end;";
  }

  [[nodiscard]] bool skips_idle_code() const override {
    return schedule_.divergence != Divergence::kEveryArm;
  }

 private:
  Schedule schedule_;
};

}  // namespace

// Stores past the cache must be aligned, so they cannot come straight from rows.
bool ProgramWriter::has_buffer(int column, const Version& fast) const {
  return !fits_output(column, fast.schedule.shape.lane_bits) ||
         (output_bytes(column) == 8 && has_rows(fast));
}

// The results go to aheadN, which is indexed like an input.
void ProgramWriter::declare_lookahead(const Version& fast) {
  const emit::GroupShape shape = fast.schedule.shape;
  include("runs");
  code_.line("Lookahead<", shape.size(), ", ", group_size(), "> lookahead(call);");
  for (const std::int64_t window :
       immediates_of(*fast.passes.tree().function, v1::OPCODE_STRIDED_WINDOW_LOAD)) {
    code_.line("Forerunner window", window, "_forerunner;");
  }
  for (int i = 0; i < columns(); ++i) {
    const bool is_direct = fits_output(i, shape.lane_bits);
    const std::string_view type =
        is_direct ? emit::spell_dtype(stage_.store().outputs(i)) : lane_type(i, shape.lane_bits);
    if (has_buffer(i, fast)) {
      code_.line("alignas(64) ", type, " buffer", i, "[lookahead.kRoom];");
    }
    code_.line(type, "* ahead", i, " = ", is_direct ? "output" : "buffer", i, ";");
  }
}

// Ends with an `if` that takes the group's results from the lookahead.
void ProgramWriter::write_lookahead(const Version& fast) {
  const emit::GroupShape shape = fast.schedule.shape;
  const auto bands = immediates_of(*fast.passes.tree().function, v1::OPCODE_IN_BAND);
  code_.open("if (lookahead.should_try(done))");
  code_.line("Integer until = count;");
  for (const std::int64_t band : bands)
    code_.line("until = band", band, ".inside_until(done, until);");
  code_.open(bands.empty() ? "" : text("if (until - done >= ", shape.size(), ")"));
  code_.line("Integer next = done, limit = until;");
  for (int i = 0; i < columns(); ++i) {
    if (!has_buffer(i, fast)) continue;
    code_.line(fits_output(i, shape.lane_bits) ? "if (bypass_cache) " : "", "ahead", i,
               " = lookahead.origin(buffer", i, ", done), limit = lookahead.limit(done, until);");
  }
  write_in_shape(shape, [&] { write_runs(fast, bands.empty() ? "0" : "done"); });
  code_.line("runs_end:");
  code_.line("lookahead.finish(done, next);");
  code_.close();
  code_.close();

  code_.open("if (lookahead.holds(done))");
  if (stage_.has_store()) write_stores_from_buffers(fast);
  for (int i = 0; !stage_.has_store() && i < columns(); ++i) {
    write_result_from(i, load_result(i, text("ahead", i, " + done"), shape.lane_bits));
  }
  code_.close();
}

// Takes `next` to the limit or a little beyond, unless the function gives up. The last group of a
// run overlaps the one before it.
void ProgramWriter::write_runs(const Version& fast, const char* begin) {
  const ir::Tree& tree = fast.passes.tree();
  const int width = code_.shape().size();
  const auto windows = immediates_of(*tree.function, v1::OPCODE_CHECK_NEIGHBOURS);
  if (code_.shape().is_packed()) {
    open_packed_scope(tree, text(width - 1));
  } else {
    code_.open();
    code_.line("const Integers lane_offsets# = kLaneNumbers + @;");
  }
  code_.open("while (next < limit)");
  code_.line("Run run{", begin, ", until};");
  for (const std::int64_t length : immediates_of(*tree.function, v1::OPCODE_ROW)) {
    code_.line("const Integer row_of", length, " = run.cut_to_row(first, next, parameter", length,
               ");");
  }
  code_.line("const Integer last_start = run.end - ", width, ";");
  code_.line("if (last_start < run.begin) break;");
  code_.line("const Integer stop = run.end < limit ? run.end : limit;");
  for (const std::int64_t i : windows) {
    code_.line("RunReads window", i, "_reads(run, first - window_first", i, ", window_length", i,
               ");");
  }
  const auto open_loop = [&] {
    code_.open("for (Integer done; next < stop; next = done + ", width, ")");
    code_.line("done = next < last_start ? next : last_start;");
    write_fetches();
    for (const std::int64_t i : windows) {
      code_.line("fetch_ahead<", width, ">(",
                 neighbours_of_first(i, text("window", i, "_reads.furthest()")), " + done);");
    }
    declare_results(Role::kElement, false);
  };
  const auto close_loop = [&] {
    for (int i = 0; i < columns(); ++i) {
      const bool may_stream = !has_buffer(i, fast) && output_bytes(i) == 8;
      write_store(text("ahead", i, " + done"), entries_of(Role::kElement, i), may_stream);
    }
    code_.close();
  };
  emit::emit_function(tree, stage_, "fast", RunDialect(stage_, fast.schedule), code_,
                      {open_loop, close_loop});
  code_.close();
  code_.close();
}

// The other columns are in their outputs already.
void ProgramWriter::write_stores_from_buffers(const Version& fast) {
  const int lane_bits = fast.schedule.shape.lane_bits;
  for (int i = 0; i < columns(); ++i) {
    if (!has_buffer(i, fast)) continue;
    code_.open("for (Integer at = done; ", fits_output(i, lane_bits) ? "bypass_cache && " : "",
               "at <= lookahead.last_group(); at += ", group_size(), ")");
    write_store(text("output", i, " + at"), load_result(i, text("ahead", i, " + at"), lane_bits),
                output_bytes(i) == 8);
    code_.close();
  }
  code_.line("done = lookahead.last_group();");
  code_.line("continue;");
}

}  // namespace pararuby::cpu
