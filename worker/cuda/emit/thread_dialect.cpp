#include "worker/cuda/emit/thread_dialect.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/stage.h"
#include "worker/cuda/emit/tile_combine.h"
#include "worker/cuda/emit/tuning.h"
#include "worker/emit/emitter.h"
#include "worker/emit/spelling.h"

namespace pararuby::cuda {
namespace {

using emit::spell_dtype;

// So that a thread can count its work in 32 bits.
constexpr std::int64_t kMostCostAtOnce = 1 << 24;

class ThreadDialect final : public emit::Dialect {
 public:
  ThreadDialect(const v1::Stage& stage, const TileLayout& layout, const ir::Tree& tree,
                bool narrows)
      : stage_(stage), layout_(layout), goes_on_(is_harmless_after_fault(tree)) {
    find_divisors(*tree.function);
    const std::vector<bool> narrow = narrows ? narrow_values(tree) : std::vector<bool>();
    for (std::size_t value = 0; value < narrow.size(); ++value) {
      if (narrow[value]) narrow_.insert(text("v", value));
    }
  }

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    const auto number = static_cast<int>(instruction.immediate());
    if (instruction.opcode() == v1::OPCODE_INDEX) return "index";
    if (instruction.opcode() == v1::OPCODE_IN_BAND) {
      const auto band = std::ranges::lower_bound(layout_.bands, number) - layout_.bands.begin();
      return text("watch.in_band(", spell_band(layout_, static_cast<int>(band)), ", index)");
    }
    if (instruction.opcode() == v1::OPCODE_ARGUMENT) {
      const int columns = stage_.element().results_size();
      return text(number < columns ? "left" : "right", ".column", number % columns);
    }
    return emit::spell_from_entry(stage_.inputs(number),
                                  text("inputs.column", number, ".entries[slot]"));
  }

  [[nodiscard]] emit::Lowered interior_neighbour(int window, const std::string& offset,
                                                 bool /*is_proven*/) const override {
    const std::string shift = text("wrapping_subtract(", offset, ", window_first", window, ")");
    return emit::Lowered{
        .value = text("window", window, "[wrapping_add(index, ", shift, ")]"),
        .fault = text("!watch.reaches(index, ", shift, ", window_length", window, ")")};
  }

  [[nodiscard]] std::string scratch_array(int number) const override {
    return text("scratch", number);
  }

  // In a template, NVRTC 13.0 follows each initializer into those of the variables that it names,
  // and forgets what it found. That takes exponential time on a chain such as a hash's rounds.
  [[nodiscard]] std::string definition(const std::string& type, const std::string& name,
                                       const std::string& value) const override {
    if (const auto word = reciprocals_.find(name); word != reciprocals_.end()) {
      return text("const Divisor ", name, "{", value, ", Unsigned(words[", word->second, "])};");
    }
    return text(narrow_.contains(name) ? std::string("int") : type, " ", name, "; ", name, " = ",
                value, ";");
  }

  [[nodiscard]] std::string result(int column, const std::string& value) const override {
    return text("result.column", column, " = ", value, ";");
  }

  [[nodiscard]] std::string fault(int position, const std::string& detail) const override {
    const std::string report = text("watch.fault(index, ", position, ", ", detail, ")");
    return goes_on_ ? text("{ sound = ", report, "; if (!Watcher::kGoesOn) return false; }")
                    : text("return ", report, ";");
  }

  [[nodiscard]] std::string poll(std::int64_t cost) const override {
    return poll_ahead(std::min<std::int64_t>(cost, kMostCostAtOnce), "1");
  }

  [[nodiscard]] std::int64_t turns_in_strip(std::int64_t cost) const override {
    return std::clamp<std::int64_t>(PARARUBY_TUNED(kStripCost) / cost, 1,
                                    PARARUBY_TUNED(kMostTurnsInStrip));
  }

  [[nodiscard]] std::string poll_ahead(std::int64_t cost, const std::string& turns) const override {
    return text("if (watch.stops_after(index, ", cost, " * int(", turns, "))) return false;");
  }

 private:
  void find_divisors(const v1::Function& function) {
    for (const v1::Instruction& instruction : function.body()) {
      if (instruction.opcode() != v1::OPCODE_PARAMETER) continue;
      const auto found = std::ranges::find(layout_.divisors, instruction.immediate());
      if (found == layout_.divisors.end()) continue;
      reciprocals_[text("v", instruction.results(0))] =
          layout_.first_reciprocal + (found - layout_.divisors.begin());
    }
  }

  const v1::Stage& stage_;
  const TileLayout& layout_;
  bool goes_on_;
  // By a value's name.
  std::map<std::string, std::int64_t> reciprocals_;  // their places among the words
  std::set<std::string> narrow_;
};

void write_captures(const v1::Stage& stage, const TileLayout& layout, emit::CodeWriter& code) {
  for (int i = 0; i < stage.parameters_size(); ++i) {
    const std::string word = text("words[", layout.first_parameter + i, "]");
    code.line("const ", emit::spell_type(stage.parameters(i), false), " parameter", i, " = ",
              emit::spell_from_word(stage.parameters(i), word), ";");
  }
  for (int i = 0; i < stage.tables_size(); ++i) {
    const int word = layout.first_table + TileLayout::kTableWords * i;
    code.line("const Table<", spell_dtype(stage.tables(i)), "> table", i, "{Address(words[", word,
              "])};");
    code.line("const Integer table_length", i, " = words[", word + 1, "];");
  }
  for (int i = 0; i < stage.windows_size(); ++i) {
    const int word = layout.first_window + TileLayout::kWindowWords * i;
    code.line("const Table<", spell_dtype(stage.windows(i)), "> window", i, "{Address(words[", word,
              "])};");
    code.line("const Integer window_first", i, " = words[", word + 1, "];");
    code.line("const Integer window_length", i, " = words[", word + 2, "];");
  }
}

}  // namespace

void write_function_body(const v1::Stage& stage, const TileLayout& layout, const ir::Tree& tree,
                         const std::string& name, bool narrows, emit::CodeWriter& code) {
  write_captures(stage, layout, code);
  // Cleared, since local memory may have been another client's.
  for (int i = 0; i < tree.function->scratch_size(); ++i) {
    code.line("Integer scratch", i, "[", std::max(tree.function->scratch(i).length(), 1U), "]{};");
  }
  code.line("bool sound = true;");
  emit::emit_function(tree, stage, name, ThreadDialect(stage, layout, tree, narrows), code);
  code.line("return sound;");
}

std::string spell_band(const TileLayout& layout, int band) {
  const int word = layout.first_band + TileLayout::kBandWords * band;
  return text("Band{Unsigned(words[", word, "]), Unsigned(words[", word + 1, "]), Unsigned(words[",
              word + 2, "])}");
}

}  // namespace pararuby::cuda
