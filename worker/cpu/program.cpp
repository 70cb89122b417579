#include "worker/cpu/program.h"

#include <set>

#include "proto/dtypes.h"
#include "proto/math_functions.h"
#include "worker/codegen/emitter.h"
#include "worker/codegen/spelling.h"
#include "worker/cpu/library.h"

namespace pararuby::cpu {
namespace {

using codegen::CodeWriter;
using codegen::GroupShape;
using codegen::spell_dtype;
using codegen::spell_from_word;
using codegen::spell_to_word;
using codegen::text;
using codegen::Tree;

// More parts hide more latency, and the compiler takes time for each. Without a loop, the
// processor overlaps one group with the next by itself.
int parts_for(int operations, bool has_loops, std::int64_t scratch_entries) {
  constexpr std::int64_t kLargeScratch = 256;
  if (scratch_entries > kLargeScratch) return 1;
  if (operations <= (has_loops ? 100 : 24)) return 4;
  return operations <= (has_loops ? 200 : 100) ? 2 : 1;
}

// Each array has a spare entry in front, for idle lanes to write to.
std::int64_t scratch_entries_before(const v1::Function& function, int array) {
  std::int64_t entries = 0;
  for (int i = 0; i < array; ++i) entries += function.scratch(i).length() + 1;
  return entries;
}

std::int64_t scratch_entries(const v1::Function& function) {
  return scratch_entries_before(function, function.scratch_size());
}

// A function inside `run`'s loop over groups. It leaves its results in variables.
class GroupDialect : public codegen::Dialect {
 public:
  // Those of `combine` come after the positions and the scratch memory of `element`.
  GroupDialect(const v1::Stage& stage, const v1::Function& function, int group_size)
      : stage_(stage),
        function_(function),
        group_size_(group_size),
        is_element_(&function == &stage.element()) {}

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    const auto number = static_cast<int>(instruction.immediate());
    if (instruction.opcode() == v1::OPCODE_INDEX) return "lane_offsets# + (first + done)";
    if (instruction.opcode() == v1::OPCODE_ARGUMENT) {
      return spell_from_word(function_.arguments(number), argument_word(number));
    }
    return codegen::spell_from_entry(stage_.inputs(number),
                                     text("load(input", number, " + done + @)"));
  }

  [[nodiscard]] std::string scratch_array(int number) const override {
    const std::int64_t base = is_element_ ? 0 : scratch_entries(stage_.element());
    return text("scratch + ", (base + scratch_entries_before(function_, number) + 1) * group_size_);
  }

  [[nodiscard]] std::string result(int column, const std::string& value) const override {
    const v1::Type type = function_.results(column);
    const bool as_word = stage_.has_reduce() || type == v1::TYPE_BOOL;
    return text(result_variable(column), " = ", as_word ? spell_to_word(type, value) : value, ";");
  }

  [[nodiscard]] std::string fault(int position, const std::string& detail) const override {
    const int base = is_element_ ? 0 : stage_.element().body_size();
    return text("return fault(call, done, ", base + position, ", ", detail, ");");
  }

  [[nodiscard]] std::string poll(std::int64_t cost) const override {
    return text("if (fuel.stops_after(", cost, ")) return Status::kStopped;");
  }

 private:
  [[nodiscard]] virtual std::string argument_word(int number) const {
    return text("argument", number, "#");
  }
  [[nodiscard]] virtual std::string result_variable(int column) const {
    return text("result", column, "#");
  }

  const v1::Stage& stage_;
  const v1::Function& function_;
  int group_size_;
  bool is_element_;
};

// `combine` on its own, for one pair of values.
class PairDialect final : public GroupDialect {
 public:
  using GroupDialect::GroupDialect;

 private:
  [[nodiscard]] std::string argument_word(int number) const override {
    return text("words[", number, "]");
  }
  [[nodiscard]] std::string result_variable(int column) const override {
    return argument_word(column);
  }
};

Tree analysed(const v1::Function& function, const v1::Stage& stage, bool one_lane) {
  Tree tree = codegen::build_tree(function);
  codegen::analyse_ranges(tree, stage);
  codegen::analyse_uniformity(tree, one_lane);
  return tree;
}

class ProgramWriter {
 public:
  ProgramWriter(const v1::Stage& stage, const InstructionSet& instruction_set)
      : stage_(stage),
        instruction_set_(instruction_set),
        element_(analysed(stage.element(), stage, false)),
        combine_(analysed(stage.reduce().combine(), stage, false)),
        columns_(stage.element().results_size()) {
    const std::int64_t entries =
        scratch_entries(stage.element()) + scratch_entries(stage.reduce().combine());
    layout_.has_loops = element_.has_loops || combine_.has_loops;
    layout_.group = {instruction_set.lanes,
                     parts_for(element_.operations + combine_.operations + columns_,
                               layout_.has_loops, entries)};
    layout_.scratch_words = entries * layout_.group.size();
    layout_.group_cost =
        (element_.body.cost + combine_.body.cost + columns_ + 1) * layout_.group.parts;
  }

  [[nodiscard]] Program write() const {
    std::string source =
        text("#include \"kernels/cpu/", instruction_set_.name, ".h\"\n",
             "#include \"kernels/cpu/call.h\"\n#include \"kernels/cpu/memory.h\"\n\n",
             "namespace pararuby::kernels {\n\n", math_declarations(), run_function());
    if (stage_.has_reduce()) source += "\n" + combine_function();
    return {source + "\n}\n", layout_};
  }

 private:
  [[nodiscard]] std::string math_declarations() const {
    std::set<const MathFunction*> used;
    for (const v1::Function* function : {element_.function, combine_.function}) {
      for (const v1::Instruction& instruction : function->body()) {
        if (instruction.opcode() == v1::OPCODE_MATH)
          used.insert(find_math_function(instruction.name()));
      }
    }
    std::string declarations;
    for (const MathFunction* function : used) declarations += math_declaration(*function);
    return declarations.empty() ? "" : declarations + "\n";
  }

  [[nodiscard]] std::string math_declaration(const MathFunction& function) const {
    const bool binary = function.arity == 2;
    const auto import = [&](const char* type, const char* prefix, std::string_view symbol) {
      return text("[[gnu::const]] ", type, " ", prefix, function.name, "(", type,
                  binary ? text(", ", type) : "", ") asm(\"", symbol, "\");\n");
    };
    const std::string vector_symbol =
        text(instruction_set_.libmvec_prefix, binary ? "vv_" : "v_", function.name);
    if (function.in_libmvec && has_math_symbol(vector_symbol))
      return import("Float64s", "math_", vector_symbol);
    return text(import("Float64", "libm_", function.name), "constexpr auto math_", function.name,
                " = each_lane<Float64s, libm_", function.name, binary ? ", Float64s" : "",
                ", Float64s>;\n");
  }

  // Copies what the call holds into constants, which no store can be thought to change.
  void write_prologue(CodeWriter& code) const {
    for (int i = 0; i < stage_.parameters_size(); ++i) {
      code.line("const ", codegen::spell_type(stage_.parameters(i), false), " parameter", i, " = ",
                spell_from_word(stage_.parameters(i), text("call.parameters[", i, "]")), ";");
    }
    for (int i = 0; i < stage_.tables_size(); ++i) {
      write_pointer(code, "table", i, text("const ", spell_dtype(stage_.tables(i))));
      code.line("const Integer table_length", i, " = call.table_lengths[", i, "];");
    }
    if (layout_.scratch_words > 0) code.line("Integer* const scratch = call.scratch;");
    if (layout_.has_loops) code.line("Fuel fuel(call);");
  }

  static void write_pointer(CodeWriter& code, const char* kind, int number, std::string_view type) {
    code.line("auto* const ", kind, number, " = static_cast<", type, "*>(call.", kind, "s[", number,
              "]);");
  }

  [[nodiscard]] std::string run_function() const {
    CodeWriter code(layout_.group);
    code.open("extern \"C\" Status run(Call& call)");
    write_prologue(code);
    for (int i = 0; i < stage_.inputs_size(); ++i) {
      write_pointer(code, "input", i, text("const ", spell_dtype(stage_.inputs(i))));
    }
    code.line("const Integer first = call.first, count = call.count;");
    code.line("const Integers lane_offsets# = load(call.lane_offsets + @);");
    if (stage_.has_store()) {
      write_store(code);
    } else if (stage_.reduce().any_order()) {
      write_lanewise_reduction(code);
    } else {
      write_tree_reduction(code);
    }
    code.line("return Status::kDone;");
    code.close();
    return code.source();
  }

  void open_group_loop(CodeWriter& code) const {
    code.open("for (Integer done = 0; done < count; done += ", layout_.group.size(), ")");
    for (int column = 0; column < columns_; ++column) {
      const v1::Type type = stage_.element().results(column);
      const bool as_is = stage_.has_store() && is_float(type);
      code.line(codegen::spell_type(as_is ? type : v1::TYPE_INTEGER, true), " result", column,
                "#;");
    }
    write_body(code, element_, "element");
  }

  void write_body(CodeWriter& code, const Tree& tree, const std::string& name) const {
    codegen::emit_function(tree, stage_, name,
                           GroupDialect(stage_, *tree.function, layout_.group.size()), code);
  }

  void write_store(CodeWriter& code) const {
    for (int column = 0; column < columns_; ++column) {
      write_pointer(code, "output", column, spell_dtype(stage_.store().outputs(column)));
    }
    code.line("const bool bypass_cache = call.bypass_cache;");
    open_group_loop(code);
    for (int column = 0; column < columns_; ++column) {
      const std::string arguments = text("(output", column, " + done + @, result", column, "#);");
      if (traits_of(stage_.store().outputs(column)).bytes < 8) {
        code.line("store", arguments);
        continue;
      }
      code.open("if (bypass_cache)");
      code.line("store_past_cache", arguments);
      code.close();
      code.open("else");
      code.line("store", arguments);
      code.close();
    }
    code.close();
  }

  void write_lanewise_reduction(CodeWriter& code) const {
    for (int column = 0; column < columns_; ++column) code.line("Integers total", column, "#{};");
    open_group_loop(code);
    code.open("if (done > 0)");
    for (int column = 0; column < columns_; ++column) {
      code.line("const Integers argument", column, "# = total", column, "#, argument",
                columns_ + column, "# = result", column, "#;");
    }
    write_body(code, combine_, "combine");
    code.close();
    for (int column = 0; column < columns_; ++column)
      code.line("total", column, "# = result", column, "#;");
    code.close();
    for (int column = 0; column < columns_; ++column) {
      code.line("store(call.levels + ", column * layout_.group.size(), " + @, total", column,
                "#);");
    }
  }

  // A group at level k holds consecutive nodes of 2^k elements. Two of them make one of the next
  // level, so they carry like the digits of a binary counter.
  void write_tree_reduction(CodeWriter& code) const {
    const int size = layout_.group.size();
    code.line("Integer* const levels = call.levels;");
    open_group_loop(code);
    code.line("Integer* waiting = levels;");
    code.open("for (Integer bit = ", size, "; done & bit; bit *= 2, waiting += ", columns_ * size,
              ")");
    for (int column = 0; column < columns_; ++column) write_neighbours(code, column);
    write_body(code, combine_, "combine");
    code.close();
    for (int column = 0; column < columns_; ++column) {
      code.line("store(waiting + ", column * size, " + @, result", column, "#);");
    }
    code.close();
  }

  // Deals the waiting group's nodes, and then the new one's, into left and right arguments.
  void write_neighbours(CodeWriter& code, int column) const {
    const int parts = layout_.group.parts;
    code.line("const Integers earlier", column, "# = load(waiting + ",
              column * layout_.group.size(), " + @);");
    const auto vector = [&](int position) {
      return text(position < parts ? "earlier" : "result", column, "_", position % parts);
    };
    for (int part = 0; part < parts; ++part) {
      const std::string pair = text("(", vector(2 * part), ", ", vector(2 * part + 1), ")");
      code.line("const Integers argument", column, "_", part, " = evens", pair, ", argument",
                columns_ + column, "_", part, " = odds", pair, ";");
    }
  }

  [[nodiscard]] std::string combine_function() const {
    const v1::Function& function = stage_.reduce().combine();
    CodeWriter code(GroupShape{});
    code.open("extern \"C\" Status combine(Call& call, Integer* words)");
    write_prologue(code);
    code.line("const Integer done = 0;");
    codegen::emit_function(analysed(function, stage_, true), stage_, "combine",
                           PairDialect(stage_, function, layout_.group.size()), code);
    code.line("return Status::kDone;");
    code.close();
    return code.source();
  }

  const v1::Stage& stage_;
  const InstructionSet& instruction_set_;
  Tree element_;
  Tree combine_;  // empty for a store
  int columns_;
  Layout layout_;
};

}  // namespace

Program generate_program(const v1::Stage& stage, const InstructionSet& instruction_set) {
  return ProgramWriter(stage, instruction_set).write();
}

}  // namespace pararuby::cpu
