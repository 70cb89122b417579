#include "worker/cuda/emit/program.h"

#include <array>
#include <string>

#include "ir/analysis/analyses.h"
#include "ir/math_functions.h"
#include "ir/stage.h"
#include "kernels/cuda/call.h"
#include "worker/cuda/emit/pipeline.h"
#include "worker/cuda/emit/thread_dialect.h"
#include "worker/cuda/emit/tile_combine.h"
#include "worker/cuda/emit/tuning.h"
#include "worker/emit/code_writer.h"
#include "worker/emit/embedded_files.h"
#include "worker/emit/spelling.h"

namespace pararuby::cuda {
namespace {

using emit::CodeWriter;
using emit::spell_dtype;
using emit::spell_from_word;
using emit::spell_type;
using ir::Tree;

std::string kernel_name(const char* body) { return text("run_", body); }

// Writes the struct that kernels/cuda/thread/elements.h describes, and kernels that take it.
class StageWriter {
 public:
  explicit StageWriter(const v1::Stage& stage)
      : stage_(stage),
        trees_{optimise(stage, Role::kElement).tree(), optimise(stage, Role::kCombine).tree(),
               optimise(stage, Role::kFinish).tree()},
        layout_(choose_layout(stage, trees_)),
        columns_(stage.element().results_size()) {
    // Short loops do not poll, but between elements that take long, a cancellation is looked for.
    for (Tree& tree : trees_) {
      const bool all_short = ir::mark_short_loops(tree, PARARUBY_TUNED(kMostShortLoopCost));
      if (!all_short || tree.body.cost > PARARUBY_TUNED(kMostUnwatchedCost)) polls_ = true;
    }
    if (!layout_.unrolled()) return;
    const int levels = layout_.tile_level() - kernels::kBlockLevel + kernels::kWarpLevel;
    in_tile_ = analyse_tile_combines(stage, trees_[0], trees_[1], levels);
  }

  [[nodiscard]] const TileLayout& layout() const { return layout_; }

  std::string write() {
    write_stage();
    for (const char* body : layout_.sink.kernels) write_kernel(body);
    std::string includes = text("#include \"kernels/cuda/device/", layout_.sink.header, "\"\n");
    for (const MathFunction* function : math_functions_of(stage_)) {
      includes += text("#include \"kernels/math/", function->header, ".h\"\n");
    }
    return text(includes, "\nnamespace pararuby::kernels {\n\n", code_.source(), "\n}\n");
  }

 private:
  void write_stage() {
    const auto truth = [](bool value) { return value ? "true" : "false"; };
    code_.open("struct Stage");
    code_.line("Call call;");
    code_.line("Integer words[", layout_.words, "];");
    code_.line("static constexpr int kRun = ", layout_.run, ", kRows = ", layout_.rows, ";");
    code_.line("static constexpr bool kUnrolled = ", truth(layout_.unrolled()),
               ", kPolls = ", truth(polls_), ", kAnyOrder = ", truth(is_any_order(stage_)),
               ", kScans = ", truth(stage_.has_scan()),
               ", kHasBounded = ", truth(in_tile_.bounded.has_value()),
               ", kHasSmall = ", truth(in_tile_.small.has_value()), ";");
    write_value();
    write_result();
    write_inputs();
    if (!stage_.has_reduce() && !stage_.has_count()) write_outputs();
    if (!layout_.bands.empty()) write_bands();

    const auto& [element, combine, finish] = trees_;
    write_function(element, "element", ", int kLength",
                   "const Inputs<kLength>& inputs, int slot, Value& result");
    const char* const pair = "const Value& left, const Value& right, Value& result";
    if (has_tree(stage_)) write_function(combine, "combine", "", pair);
    if (in_tile_.bounded) write_function(*in_tile_.bounded, "combine_bounded", "", pair, true);
    if (in_tile_.small) write_small(*in_tile_.small);
    if (stage_.has_scan())
      write_function(finish, "finish", "", "const Value& left, Result& result");
    code_.close(";");
  }

  // What `spell` gives for each column of the value, with commas between.
  template <class Spell>
  [[nodiscard]] std::string each_column(const Spell& spell) const {
    std::string list;
    for (int i = 0; i < columns_; ++i) list += text(i == 0 ? "" : ", ", spell(i));
    return list;
  }

  void write_zip(const char* type) {
    code_.line("template <class Join>");
    code_.open("PARARUBY_INLINE ", type, " zip(const ", type, "& other, const Join& join) const");
    code_.line("return {",
               each_column([](int i) { return text("join(column", i, ", other.column", i, ")"); }),
               "};");
    code_.close();
  }

  void write_value() {
    const auto type = [&](int column) { return stage_.element().results(column); };
    code_.open("struct Value");
    for (int i = 0; i < columns_; ++i) code_.line(spell_type(type(i), false), " column", i, ";");
    if (!has_tree(stage_)) return code_.close(";");

    code_.line("static constexpr int kColumns = ", columns_, ";");
    write_zip("Value");
    code_.open("PARARUBY_INLINE static Value from_words(const Integer* from)");
    code_.line("return {",
               each_column([&](int i) { return spell_from_word(type(i), text("from[", i, "]")); }),
               "};");
    code_.close();
    code_.open("PARARUBY_INLINE void to_words(Integer* to) const");
    for (int i = 0; i < columns_; ++i) {
      code_.line("to[", i, "] = ", emit::spell_to_word(type(i), text("column", i)), ";");
    }
    code_.close();
    code_.close(";");
  }

  void write_result() {
    if (!stage_.has_scan()) return code_.line("using Result = Value;");
    const v1::Function& finish = stage_.scan().finish();
    code_.open("struct Result");
    for (int i = 0; i < finish.results_size(); ++i) {
      code_.line(spell_type(finish.results(i), false), " column", i, ";");
    }
    code_.close(";");
  }

  void open_runs(const char* name, const Dtypes& dtypes) {
    code_.line("template <int kLength>");
    code_.open("struct ", name);
    for (int i = 0; i < dtypes.size(); ++i) {
      code_.line("Run<", spell_dtype(static_cast<v1::Dtype>(dtypes[i])), ", kLength> column", i,
                 ";");
    }
  }

  void write_inputs() {
    open_runs("Inputs", stage_.inputs());
    code_.close(";");
    code_.line("template <bool kAligned, int kLength>");
    code_.open("PARARUBY_INLINE void read_inputs(Inputs<kLength>& inputs, Integer index) const");
    for (int i = 0; i < stage_.inputs_size(); ++i) {
      code_.line("inputs.column", i, ".template read<kAligned>(words[", i, "], index);");
    }
    code_.close();
  }

  void write_outputs() {
    const Dtypes& outputs = outputs_of(stage_);
    const int first_stored = stage_.has_select() ? 1 : 0;
    open_runs("Outputs", outputs);
    code_.open("PARARUBY_INLINE void set(int slot, const Result& result)");
    for (int i = 0; i < outputs.size(); ++i) {
      code_.line("column", i, ".entries[slot] = result.column", first_stored + i, ";");
    }
    code_.close();
    code_.close(";");
    code_.line("template <bool kAligned, int kLength>");
    code_.open(
        "PARARUBY_INLINE void write_outputs(const Outputs<kLength>& outputs, Integer index) const");
    for (int i = 0; i < outputs.size(); ++i) {
      code_.line("outputs.column", i, ".template write<kAligned>(words[", layout_.first_output + i,
                 "], index);");
    }
    code_.close();
  }

  void write_bands() {
    code_.open("PARARUBY_INLINE bool in_all_bands(Integer index) const");
    code_.line("bool all = true;");
    for (int i = 0; i < std::ssize(layout_.bands); ++i) {
      code_.line("all &= ", spell_band(layout_, i), ".has(index);");
    }
    code_.line("return all;");
    code_.close();
  }

  void write_small(const TileCombines::Small& small) {
    const auto type = [&](int column) {
      const v1::Type own = stage_.element().results(column);
      return own == v1::TYPE_INTEGER ? std::string("int") : text(spell_type(own, false));
    };
    code_.open("struct Small");
    for (int i = 0; i < columns_; ++i) code_.line(type(i), " column", i, ";");
    write_zip("Small");
    code_.line("PARARUBY_INLINE static Small of(const Value& value) { return {",
               each_column([&](int i) { return text(type(i), "(value.column", i, ")"); }), "}; }");
    code_.line("PARARUBY_INLINE explicit operator Value() const { return {",
               each_column([](int i) { return text("column", i); }), "}; }");
    code_.close(";");

    code_.open("PARARUBY_INLINE static unsigned excess_of(const Value& value)");
    code_.line("unsigned excess = 0;");
    for (const int column : small.tested) {
      code_.line("excess |= excess_over<", small.bits, ">(value.column", column, ");");
    }
    code_.line("return excess;");
    code_.close();
    write_function(small.tree, "combine_small", "",
                   "const Small& left, const Small& right, Small& result", true);
  }

  void write_function(const Tree& tree, const std::string& name, const char* template_parameters,
                      const char* parameters, bool narrows = false) {
    code_.line("template <class Watcher", template_parameters, ">");
    code_.open("PARARUBY_INLINE bool ", name, "(Watcher& watch, Integer index, ", parameters,
               ") const");
    write_function_body(stage_, layout_, tree, name, narrows, code_);
    code_.close();
  }

  // Told of no least number of blocks, the assembler spills registers in order to fit one more.
  void write_kernel(const char* body) {
    code_.line("");
    code_.open("extern \"C\" __global__ void __launch_bounds__(kBlockThreads, ",
               in_tile_.small ? in_tile_.small->least_blocks : 1, ") ", kernel_name(body),
               "(const __grid_constant__ Stage stage)");
    code_.line(body, "(stage);");
    code_.close();
  }

  const v1::Stage& stage_;
  std::array<Tree, 3> trees_;
  TileLayout layout_;
  int columns_;
  bool polls_ = false;
  TileCombines in_tile_;
  CodeWriter code_{emit::GroupShape{}};
};

}  // namespace

Program generate_program(const v1::Stage& stage) {
  StageWriter writer(stage);
  Program program{.source = {}, .layout = writer.layout()};
  Source& source = program.source;
  source.main = {"kernel.cu", writer.write()};
  for (const emit::EmbeddedFile& file : emit::embedded_files()) {
    if (file.path.starts_with("kernels/cpu/") || file.path.starts_with("kernels/raw/")) continue;
    source.headers.push_back({std::string(file.path), file.path == kTuningHeader
                                                          ? tuned_header()
                                                          : std::string(file.contents)});
  }
  for (const char* body : program.layout.sink.kernels) {
    source.kernels.push_back("pararuby::kernels::" + kernel_name(body));
  }
  source.options = {"-std=c++20", "-default-device", "--device-int128", "--fmad=false", "-w"};
  return program;
}

}  // namespace pararuby::cuda
