#include "worker/cpu/emit/program_writer.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "ir/analysis/interval_analysis.h"
#include "ir/math_functions.h"
#include "ir/passes/divergence.h"
#include "ir/passes/pipeline.h"
#include "ir/stage.h"
#include "proto/dtypes.h"
#include "worker/emit/packing.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

using emit::CodeWriter;
using emit::spell_dtype;
using emit::spell_from_word;
using emit::spell_to_word;
using ir::Tree;

// More parts hide more latency, and the compiler takes time for each. Without a loop, the
// processor overlaps much of one group with the next by itself. A tree has its code several times.
int parts_for(int operations, bool has_loops, bool has_tree, std::int64_t scratch_entries) {
  constexpr std::int64_t kMostScratchVectors = 1024;  // about a first-level cache
  const int most_in_straight_code = has_tree ? 24 : 48;
  int parts = 4;
  if (operations > (has_loops ? 100 : most_in_straight_code)) parts = 2;
  if (operations > (has_loops ? 200 : 100)) parts = 1;
  while (parts > 1 && parts * scratch_entries > kMostScratchVectors) parts /= 2;
  return parts;
}

bool is_stencil(const v1::Stage& stage) {
  const auto& body = stage.element().body();
  return std::any_of(body.begin(), body.end(), [](const v1::Instruction& each) {
    return each.opcode() == v1::OPCODE_IN_BAND;
  });
}

// Packed results that are widened again must have had some work done on them.
bool gains_from_packing(const v1::Stage& stage, const Tree& element, int bits) {
  constexpr int kFewestOperations = 8;
  const auto is_narrow = [&](int dtype) { return static_cast<int>(entry_size(dtype)) * 8 <= bits; };
  return element.has_loops || ir::vector_operations(element) >= kFewestOperations ||
         (stage.has_store() &&
          std::any_of(stage.store().outputs().begin(), stage.store().outputs().end(), is_narrow));
}

bool should_pack(const v1::Stage& stage, const Tree& element) {
  const int bits = emit::bits_to_pack(element, stage);
  return bits != 0 && gains_from_packing(stage, element, bits);
}

// Strides may also show that a loop is not uneven after all.
std::optional<ir::Strided> strided_if_best(const v1::Stage& stage, const Tree& element) {
  constexpr int kMostColumnsAhead = 8;  // each takes over 4 KiB of the stack
  if (is_stencil(stage) || should_pack(stage, element) ||
      stage.element().results_size() > kMostColumnsAhead) {
    return std::nullopt;
  }
  std::optional<ir::Strided> strided = ir::scalarise_addresses(element, stage);
  if (strided && (ir::walks_own_runs(strided->tree) || ir::should_set_aside(strided->tree))) {
    return std::nullopt;
  }
  return strided;
}

Form form_of(const v1::Stage& stage, const Tree& element) {
  constexpr int kMostColumnsInBatch = 4;  // each takes 8 KiB of the stack
  // Scratch memory is laid out for one size of group.
  if (is_stencil(stage)) {
    return stage.has_store() && stage.element().scratch().empty() ? Form::kWithInterior
                                                                  : Form::kPlain;
  }
  if (should_pack(stage, element)) return Form::kPacked;
  if (ir::walks_own_runs(element)) return Form::kLaneByLane;
  return ir::should_set_aside(element) && stage.element().results_size() <= kMostColumnsInBatch
             ? Form::kInBatches
             : Form::kPlain;
}

Tree analysed(const v1::Stage& stage, Role role, bool one_lane,
              std::span<const ir::Interval> arguments = {}) {
  return ir::analyse_for_cpu(function_of(stage, role), stage, one_lane, arguments);
}

GroupLayout layout_of(const v1::Stage& stage, const std::array<Tree, 3>& trees, Form form,
                      int lanes) {
  // Beyond this, moving nodes between lanes is a small part of the work.
  constexpr int kMostOperationsInFours = 60;
  const int columns = trees[0].function->results_size();
  GroupLayout layout;
  int operations = columns;
  std::int64_t entries = 0;
  std::int64_t cost = columns + 1;
  for (const Tree& tree : trees) {
    layout.has_loops = layout.has_loops || tree.has_loops;
    operations += tree.operations;
    entries += scratch_entries(*tree.function);
    cost += tree.body.cost;
  }
  // Most of a stencil's code is for its borders. Its interior is short, and has a few scalar tests
  // for each group, so it gains from wide ones.
  constexpr int kStencilToInterior = 16;
  const bool has_interior = form == Form::kWithInterior;
  if (is_stencil(stage) && !layout.has_loops && !has_interior) operations /= kStencilToInterior;

  layout.combines_fours = !is_stencil(stage) && has_tree(stage) && !stage.reduce().any_order() &&
                          !layout.has_loops && entries == 0 && operations <= kMostOperationsInFours;
  layout.group = {lanes, layout.combines_fours
                             ? 4
                             : parts_for(operations, layout.has_loops, has_tree(stage), entries)};
  // The narrower the group, the fewer elements are left to the border's code.
  if (has_interior) layout.group.parts = 1;
  if (form == Form::kPacked) {
    // Only a store is cheap to write in eight parts.
    const int ratio = 64 / emit::bits_to_pack(trees[0], stage);
    layout.group.parts = stage.has_store() ? std::min(layout.group.parts * ratio, 8)
                                           : std::max(layout.group.parts, ratio);
  }
  layout.has_batches = form == Form::kInBatches;
  layout.scratch_words = entries * layout.group.size();
  layout.group_cost = cost * layout.group.parts;
  return layout;
}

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
      trees_{analysed(stage, Role::kElement, false), analysed(stage, Role::kCombine, false),
             analysed(stage, Role::kFinish, false)},
      strided_(strided_if_best(stage, trees_[0])),
      form_(strided_ ? Form::kStrided : form_of(stage, trees_[0])),
      layout_(layout_of(stage, trees_, form_, instruction_set.lanes)),
      code_(layout_.group),
      is_stored_(columns()) {
  if (form_ == Form::kPacked) trees_[0].packed_bits = emit::bits_to_pack(trees_[0], stage);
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
  write_prologue(code_);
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
void ProgramWriter::write_prologue(CodeWriter& code) const {
  for (int i = 0; i < stage_.parameters_size(); ++i) {
    code.line("const ", emit::spell_type(stage_.parameters(i), false), " parameter", i, " = ",
              spell_from_word(stage_.parameters(i), text("call.parameters[", i, "]")), ";");
  }
  for (int i = 0; i < stage_.tables_size(); ++i) {
    write_pointer(code, "table", i, text("const ", spell_dtype(stage_.tables(i))));
    code.line("const Integer table_length", i, " = call.table_lengths[", i, "];");
  }
  if (layout_.scratch_words > 0) code.line("Integer* const scratch = call.scratch;");
  if (layout_.has_loops) code.line("Fuel fuel(call);");
}

void ProgramWriter::write_windows() {
  std::set<std::int64_t> bands;
  for (const v1::Instruction& instruction : stage_.element().body()) {
    if (instruction.opcode() == v1::OPCODE_IN_BAND) bands.insert(instruction.immediate());
  }
  if (!bands.empty()) include("band");
  for (const std::int64_t number : bands) {
    code_.line("Band band", number, "(call, ", group_size(), ", ", number, ");");
  }
  for (int i = 0; i < stage_.windows_size(); ++i) {
    write_pointer(code_, "window", i, text("const ", spell_dtype(stage_.windows(i))), ".entries");
    code_.line("const Integer window_first", i, " = call.windows[", i, "].first, window_length", i,
               " = call.windows[", i, "].length;");
    if (bands.empty()) continue;
    code_.line("const Integer window_starts", i, " = group_starts(window_length", i, ", ",
               group_size(), ");");
  }
}

// For one input the processor's own prefetching keeps too few lines on their way. For several it
// keeps enough, and asking for more only holds up the loads.
void ProgramWriter::write_fetches() {
  if (layout_.has_loops || stage_.inputs_size() != 1) return;
  code_.line("fetch_ahead<", code_.shape().size(), ">(input0 + done);");
}

void ProgramWriter::write_in_shape(emit::GroupShape shape, const std::function<void()>& write) {
  CodeWriter outer = std::exchange(code_, CodeWriter(shape));
  write();
  const CodeWriter inner = std::exchange(code_, std::move(outer));
  for (std::string_view rest = inner.source(); !rest.empty();) {
    const std::size_t end = rest.find('\n');
    code_.line(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
}

void ProgramWriter::declare_results(Role role) {
  const v1::Function& function = function_of(stage_, role);
  for (int i = 0; i < function.results_size(); ++i) {
    const v1::Type type = gives_words(stage_, role) ? v1::TYPE_INTEGER : function.results(i);
    code_.line(emit::spell_type(type, true), " result", i, "#;");
  }
}

void ProgramWriter::write_body(Role role, const std::string& name) {
  emit::emit_function(tree(role), stage_, name, GroupDialect(stage_, role, group_size()), code_);
}

void ProgramWriter::write_scalar(const v1::Function& function, const std::string& name,
                                 const GroupDialect& dialect) {
  write_in_shape({}, [&] {
    const Tree tree = ir::analyse_for_cpu(function, stage_, true);
    emit::emit_function(tree, stage_, name, dialect, code_);
  });
}

void ProgramWriter::write_bounded_combine(int level, int parts, const std::string& name) {
  const Tree combine =
      analysed(stage_, Role::kCombine, false,
               ir::ranges_of_children(function_of(stage_, Role::kCombine), stage_,
                                      ir::ranges_of_results(tree(Role::kElement)), level));
  const GroupDialect dialect(stage_, Role::kCombine, group_size());
  write_in_shape({layout_.group.lanes, parts},
                 [&] { emit::emit_function(combine, stage_, name, dialect, code_); });
}

void ProgramWriter::write_narrow_combine(const std::string& name) {
  const GroupDialect dialect(stage_, Role::kCombine, group_size());
  write_in_shape({layout_.group.lanes, 1},
                 [&] { emit::emit_function(tree(Role::kCombine), stage_, name, dialect, code_); });
}

void ProgramWriter::write_output_pointers() { write_output_pointers(code_); }

void ProgramWriter::write_output_pointers(CodeWriter& code) const {
  const Dtypes& outputs = outputs_of(stage_);
  for (int i = 0; i < outputs.size(); ++i) {
    write_pointer(code, "output", i, spell_dtype(static_cast<v1::Dtype>(outputs[i])));
  }
}

std::string ProgramWriter::entries_of(Role role, int result) const {
  const std::string name = text("result", result, "#");
  const v1::Type type = function_of(stage_, role).results(result);
  return type == v1::TYPE_BOOL ? spell_to_word(type, name) : name;
}

void ProgramWriter::write_stores(Role role, const std::string& place) {
  for (int i = 0; i < outputs_of(stage_).size(); ++i) {
    if (role == Role::kElement && is_stored_[i]) continue;
    write_store(i, place, entries_of(role, i), output_bytes(i) == 8);
  }
}

void ProgramWriter::write_store(int output, const std::string& place, const std::string& entries,
                                bool is_whole_vector) {
  const std::string arguments = text("(output", output, " + ", place, " + @, ", entries, ");");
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
  const std::string name = role == Role::kFinish ? "finish" : "combine";
  CodeWriter code(emit::GroupShape{});
  code.open("extern \"C\" Status ", name, "(Call& call, Integer* words)");
  write_prologue(code);
  if (role == Role::kFinish) write_output_pointers(code);
  code.line("const Integer done = 0;");
  emit::emit_function(analysed(stage_, role, true), stage_, name,
                      SingleDialect(stage_, role, group_size()), code);
  code.line("return Status::kDone;");
  code.close();
  singles_ += "\n" + code.source();
}

Program ProgramWriter::program() const {
  std::string math;
  for (const MathFunction* function : math_functions_of(stage_)) {
    math += math_declaration(*function, instruction_set_);
  }
  return {text(includes_, math, "\nnamespace pararuby::kernels {\n\n", code_.source(), singles_,
               "\n}\n"),
          layout_};
}

}  // namespace pararuby::cpu
