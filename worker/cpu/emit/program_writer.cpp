#include "worker/cpu/emit/program_writer.h"

#include <utility>

#include "ir/analysis/analyses.h"
#include "ir/math_functions.h"
#include "proto/dtypes.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

using emit::CodeWriter;
using emit::spell_dtype;
using emit::spell_from_word;

// Declares a function that the instruction set's library has, or else defines it.
std::string math_declaration(const MathFunction& function, const InstructionSet& instruction_set) {
  if (instruction_set.math_library.empty()) {
    return text("#include \"kernels/math/", function.header, ".h\"\n");
  }
  return text("namespace pararuby::kernels::math { [[gnu::const]] Float64s ", function.name,
              function.arity == 2 ? "(Float64s, Float64s)" : "(Float64s)", "; }\n");
}

void write_pointer(CodeWriter& code, const char* kind, int number, std::string_view type,
                   const char* member = "") {
  code.line("auto* const ", kind, number, " = static_cast<", type, "*>(call.", kind, "s[", number,
            "]", member, ");");
}

}  // namespace

ProgramWriter::ProgramWriter(const v1::Stage& stage, const InstructionSet& instruction_set)
    : stage_(stage),
      instruction_set_(instruction_set),
      lowered_(lower(stage, instruction_set.lanes)),
      code_(layout().group) {
  include(instruction_set.name);
  include("call");
  include("memory");
}

void ProgramWriter::include(std::string_view header) {
  includes_ += text("#include \"kernels/cpu/", header, ".h\"\n");
}

void ProgramWriter::open_function(std::string_view name) {
  if (!code_.source().empty()) code_.line("");
  code_.open("extern \"C\" Status ", name, "(Call& call)");
  write_prologue();
  code_.line("const Integer first = call.first, count = call.count;");
}

void ProgramWriter::open_run() {
  open_function("run");
  for (int i = 0; i < stage_.inputs_size(); ++i) {
    write_pointer(code_, "input", i, text("const ", spell_dtype(stage_.inputs(i))));
  }
  write_windows();
  code_.line("const Integers lane_offsets# = load(call.lane_offsets + @);");
}

void ProgramWriter::close_function() {
  code_.line("return Status::kDone;");
  code_.close();
}

// Copies what the call holds into constants, which no store can be thought to change.
void ProgramWriter::write_prologue() {
  for (int i = 0; i < stage_.parameters_size(); ++i) {
    code_.line("const ", emit::spell_type(stage_.parameters(i), false), " parameter", i, " = ",
               spell_from_word(stage_.parameters(i), text("call.parameters[", i, "]")), ";");
  }
  for (int i = 0; i < stage_.tables_size(); ++i) {
    write_pointer(code_, "table", i, text("const ", spell_dtype(stage_.tables(i))));
    code_.line("const Integer table_length", i, " = call.table_lengths[", i, "];");
  }
  if (layout().scratch_words > 0) code_.line("Integer* const scratch = call.scratch;");
  if (layout().has_loops) code_.line("Fuel fuel(call);");
}

void ProgramWriter::write_windows() {
  const std::set<std::int64_t> bands = immediates_of(stage_.element(), v1::OPCODE_IN_BAND);
  if (!bands.empty()) include("band");
  for (const std::int64_t number : bands) {
    code_.line("Band band", number, "(call, ", group_size(), ", ", number, ");");
  }
  for (int i = 0; i < stage_.windows_size(); ++i) {
    write_pointer(code_, "window", i, text("const ", spell_dtype(stage_.windows(i))), ".entries");
    code_.line("const Integer window_first", i, " = call.windows[", i, "].first, window_length", i,
               " = call.windows[", i, "].length;");
  }
}

// For one input the processor's own prefetching keeps too few lines on their way. For several it
// keeps enough, and asking for more only holds up the loads.
void ProgramWriter::write_fetches() {
  if (layout().has_loops || stage_.inputs_size() != 1) return;
  code_.line("fetch_ahead<", code_.shape().size(), ">(input0 + done);");
}

std::string ProgramWriter::source_in_shape(emit::GroupShape shape,
                                           const std::function<void()>& write) {
  CodeWriter outer = std::exchange(code_, CodeWriter(shape));
  write();
  return std::exchange(code_, std::move(outer)).source();
}

void ProgramWriter::write_in_shape(emit::GroupShape shape, const std::function<void()>& write) {
  const std::string source = source_in_shape(shape, write);
  for (std::string_view rest = source; !rest.empty();) {
    const std::size_t end = rest.find('\n');
    code_.line(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
}

void ProgramWriter::declare_results(Role role, bool may_be_words) {
  const v1::Function& function = function_of(stage_, role);
  for (int i = 0; i < function.results_size(); ++i) {
    const v1::Type type =
        may_be_words && gives_words(stage_, role) ? v1::TYPE_INTEGER : function.results(i);
    code_.line(emit::spell_type(type, true), " result", i, "#;");
  }
}

void ProgramWriter::write_body(Role role, const std::string& name) {
  const ir::Tree& tree = (role == Role::kFinish ? lowered_.finish : lowered_.combine).tree();
  emit::emit_function(tree, stage_, name, GroupDialect(stage_, role, group_size()), code_);
}

void ProgramWriter::write_scalar(const ir::Tree& tree, const std::string& name,
                                 const GroupDialect& dialect) {
  write_in_shape({}, [&] { emit::emit_function(tree, stage_, name, dialect, code_); });
}

void ProgramWriter::write_bounded_combine(int level, int parts, const std::string& name) {
  const ir::Pipeline combine =
      optimise(stage_, Role::kCombine, ir::Lanes::kMany,
               ir::ranges_of_children(combine_of(stage_), stage_, lowered_.leaves, level));
  const GroupDialect dialect(stage_, Role::kCombine, group_size());
  write_in_shape({layout().group.lanes, parts},
                 [&] { emit::emit_function(combine.tree(), stage_, name, dialect, code_); });
}

void ProgramWriter::write_narrow_combine(const std::string& name) {
  write_in_shape({layout().group.lanes, 1}, [&] { write_body(Role::kCombine, name); });
}

void ProgramWriter::write_output_pointers() {
  const Dtypes& outputs = outputs_of(stage_);
  for (int i = 0; i < outputs.size(); ++i) {
    write_pointer(code_, "output", i, spell_dtype(static_cast<v1::Dtype>(outputs[i])));
  }
}

std::string ProgramWriter::entries_of(Role role, int result) const {
  std::string name = text("result", result, "#");
  if (function_of(stage_, role).results(result) != v1::TYPE_BOOL) return name;
  return code_.shape().is_packed() ? "-" + name : emit::spell_to_word(v1::TYPE_BOOL, name);
}

void ProgramWriter::write_stores(Role role, const std::string& place) {
  for (int i = 0; i < outputs_of(stage_).size(); ++i) {
    if (role == Role::kElement && stores_itself(i)) continue;
    write_store(text("output", i, " + ", place), entries_of(role, i), output_bytes(i) == 8);
  }
}

void ProgramWriter::write_store(const std::string& to, const std::string& entries,
                                bool is_whole_vector) {
  const std::string arguments = text("(", to, " + @, ", entries, ");");
  if (!is_whole_vector) return code_.line("store", arguments);
  code_.open("if (bypass_cache)");
  code_.line("store_past_cache", arguments);
  code_.close();
  code_.open("else");
  code_.line("store", arguments);
  code_.close();
}

int ProgramWriter::output_bytes(int output) const {
  return static_cast<int>(entry_size(outputs_of(stage_)[output]));
}

void ProgramWriter::write_single(Role role) {
  const std::string name = name_of(stage_, role);
  singles_ += "\n";
  singles_ += source_in_shape({}, [&] {
    code_.open("extern \"C\" Status ", name, "(Call& call, Integer* words)");
    write_prologue();
    if (role == Role::kFinish) write_output_pointers();
    code_.line("const Integer done = 0;");
    emit::emit_function(optimise(stage_, role, ir::Lanes::kOne).tree(), stage_, name,
                        SingleDialect(stage_, role, group_size()), code_);
    close_function();
  });
}

Program ProgramWriter::program() const {
  std::string math;
  for (const MathFunction* function : math_functions_of(stage_)) {
    math += math_declaration(*function, instruction_set_);
  }
  return {text(includes_, math, "\nnamespace pararuby::kernels {\n\n", code_.source(), singles_,
               "\n}\n"),
          layout()};
}

}  // namespace pararuby::cpu
