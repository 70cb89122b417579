// The part of ProgramWriter that writes the strided form of `element`, ahead of the general one.
#include <algorithm>

#include "proto/dtypes.h"
#include "worker/cpu/emit/program_writer.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

// Its results go to aheadN, which is indexed like an input. It leaves any fault for the general
// code to find.
class StridedDialect final : public GroupDialect {
 public:
  StridedDialect(const v1::Stage& stage, int group_size)
      : GroupDialect(stage, Role::kElement, group_size), stage_(stage) {}

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    return instruction.opcode() == v1::OPCODE_ARGUMENT ? "lane_offsets#"
                                                       : GroupDialect::source(instruction);
  }

  [[nodiscard]] std::string result(int column, const std::string& value) const override {
    const v1::Type type = stage_.element().results(column);
    const bool is_entry = stage_.has_store() && type != v1::TYPE_BOOL;
    return text("store(ahead", column, " + done + @, ",
                is_entry ? value : emit::spell_to_word(type, value), ");");
  }

  [[nodiscard]] std::string fault(int /*position*/, const std::string& /*detail*/) const override {
    return "goto strides_end;";
  }

 private:
  const v1::Stage& stage_;
};

emit::GroupShape shape_for(const ir::Strided& strided, emit::GroupShape group) {
  // Rows that are any shorter go to the general code.
  constexpr int kWidestInRows = 16;
  const int operations = ir::vector_operations(strided.tree);
  int parts = 4;
  while (parts > 1 && parts * operations > 256) parts /= 2;
  if (!strided.rows.empty()) parts = std::min(parts, kWidestInRows / group.lanes);
  if (!strided.tree.function->scratch().empty()) parts = std::min(parts, group.parts);
  return {group.lanes, parts};
}

// Stores past the cache must be aligned, so they cannot go straight to the outputs.
bool may_need_buffer(const v1::Stage& stage, int column) {
  return !stage.has_store() || entry_size(stage.store().outputs(column)) == 8;
}

}  // namespace

void ProgramWriter::declare_lookahead(const ir::Strided& strided) {
  include("strided");
  code_.line("Lookahead<", shape_for(strided, layout_.group).size(), ", ", group_size(),
             "> lookahead(call);");
  for (int i = 0; i < stage_.windows_size(); ++i)
    code_.line("Forerunner window", i, "_forerunner;");
  for (int i = 0; i < columns(); ++i) {
    const std::string_view type =
        stage_.has_store() ? emit::spell_dtype(stage_.store().outputs(i)) : "Integer";
    if (may_need_buffer(stage_, i)) {
      code_.line("alignas(64) ", type, " buffer", i, "[lookahead.kRoom];");
    }
    code_.line(type, "* ahead", i, " = ", stage_.has_store() ? "output" : "buffer", i, ";");
  }
}

void ProgramWriter::write_strided(const ir::Strided& strided) {
  const emit::GroupShape shape = shape_for(strided, layout_.group);
  const char* const if_buffered = stage_.has_store() ? "if (bypass_cache) " : "";
  code_.open("if (lookahead.should_try(done))");
  code_.line("Integer next = done, limit = count;");
  code_.line(if_buffered, "limit = lookahead.limit(done, count);");
  for (int i = 0; i < columns(); ++i) {
    if (!may_need_buffer(stage_, i)) continue;
    code_.line(if_buffered, "ahead", i, " = lookahead.origin(buffer", i, ", done);");
  }
  write_in_shape(shape, [&] { write_rows(strided, shape.size()); });
  code_.line("strides_end:");
  code_.line("lookahead.finish(done, next);");
  code_.close();

  declare_results(Role::kElement);
  code_.open("if (lookahead.holds(done))");
  if (stage_.has_store()) {
    write_skip_of_stored();
  } else {
    for (int i = 0; i < columns(); ++i) write_result_from(i, text("ahead", i, " + done"));
  }
  code_.close();
  code_.open("else");
  write_fetches();
  write_body(Role::kElement, "element");
  code_.close();
}

// Takes `next` to the limit or a little beyond, unless the strides fail.
void ProgramWriter::write_rows(const ir::Strided& strided, int width) {
  code_.line("const Integer parameter", strided.last_lane, " = ", width - 1, ";");
  code_.line("const Integers lane_offsets# = kLaneNumbers + @;");
  code_.open("while (next < limit)");
  code_.line("RowPiece piece{0, count};");
  for (const auto& [length, row] : strided.rows) {
    code_.line("const Integer parameter", row, " = piece.cut(first, next, parameter", length, ");");
  }
  code_.line("const Integer last_start = piece.end - ", width, ";");
  code_.line("if (last_start < piece.begin) break;");
  code_.line("const Integer stop = piece.end < limit ? piece.end : limit;");
  const auto open_groups = [&] {
    code_.open("for (Integer done; next < stop; next = done + ", width, ")");
    code_.line("done = next < last_start ? next : last_start;");
    code_.line("const Integer parameter", strided.first_index, " = first + done;");
    write_fetches();
  };
  emit::emit_function(strided.tree, stage_, "strided", StridedDialect(stage_, width), code_,
                      {strided.per_row, open_groups});
  code_.close();
  code_.close();
}

void ProgramWriter::write_skip_of_stored() {
  for (int i = 0; i < columns(); ++i) {
    if (!may_need_buffer(stage_, i)) continue;
    code_.open("for (Integer at = done; bypass_cache && at <= lookahead.last_group(); at += ",
               group_size(), ")");
    code_.line("store_past_cache(output", i, " + at + @, load(ahead", i, " + at + @));");
    code_.close();
  }
  code_.line("done = lookahead.last_group();");
  code_.line("continue;");
}

}  // namespace pararuby::cpu
