#include "worker/cuda/emit/tile_layout.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "ir/stage.h"
#include "ir/tree.h"
#include "kernels/cuda/call.h"
#include "proto/dtypes.h"
#include "support/error.h"
#include "worker/cuda/emit/tuning.h"
#include "worker/emit/code_writer.h"

namespace pararuby::cuda {
namespace {

using ir::Scope;
using ir::Statement;

// The driver sets local memory aside for every thread that the GPU can hold: at this many entries,
// 32 KiB each, which is a tenth of an H100's memory.
constexpr std::int64_t kMostLocalEntries = 4096;
// CUDA allows a kernel 32,764 bytes of parameters.
constexpr std::int64_t kMostWords = 4000;

void check_fits(std::int64_t count, std::int64_t limit, const char* what) {
  if (count <= limit) return;
  throw Error(ErrorKind::kDevice, text("this block has ", count, " ", what, ", and a GPU allows ",
                                       limit, "; run it with device: :cpu"));
}

std::int64_t widest_of(const Dtypes& dtypes) {
  std::size_t widest = 0;
  for (const int dtype : dtypes) widest = std::max(widest, entry_size(dtype));
  return static_cast<std::int64_t>(widest);
}

std::int64_t local_entries(const v1::Stage& stage) {
  std::int64_t entries = 0;
  for (const v1::Function* function : functions_of(stage)) {
    for (const v1::Scratch& array : function->scratch()) entries += array.length();
  }
  return entries;
}

bool is_division(v1::Opcode opcode) {
  return opcode == v1::OPCODE_DIVIDE || opcode == v1::OPCODE_MODULO ||
         opcode == v1::OPCODE_DIVIDE_UNSIGNED || opcode == v1::OPCODE_MODULO_UNSIGNED ||
         opcode == v1::OPCODE_MULTIPLY_MODULO || opcode == v1::OPCODE_MULTIPLY_MODULO_UNSIGNED;
}

std::vector<std::int64_t> divisors_of(const v1::Stage& stage) {
  std::set<std::int64_t> divisors;
  for (const v1::Function* function : functions_of(stage)) {
    std::map<std::uint32_t, std::int64_t> parameters;  // by value
    for (const v1::Instruction& instruction : function->body()) {
      if (instruction.opcode() == v1::OPCODE_PARAMETER &&
          stage.parameters(static_cast<int>(instruction.immediate())) == v1::TYPE_INTEGER) {
        parameters[instruction.results(0)] = instruction.immediate();
      }
      if (!is_division(instruction.opcode())) continue;
      const auto found = parameters.find(*instruction.operands().rbegin());
      if (found != parameters.end()) divisors.insert(found->second);
    }
  }
  return {divisors.begin(), divisors.end()};
}

Sink sink_of(const v1::Stage& stage, bool has_bands) {
  if (stage.has_reduce()) return reduce_sink();
  if (stage.has_scan()) return scan_sink();
  if (stage.has_select()) return select_sink();
  if (stage.has_count()) return count_sink();
  return has_bands ? stencil_sink() : store_sink();
}

bool reads_interior(const Scope& scope) {
  return std::ranges::any_of(scope.statements, [](const Statement& statement) {
    return statement.in_band || std::ranges::any_of(statement.scopes, reads_interior);
  });
}

// Of the code that a stencil's interior does not take, and that its unrolled code therefore lacks.
std::int64_t border_cost(const Scope& scope) {
  std::int64_t cost = 0;
  for (const Statement& statement : scope.statements) {
    if (!std::ranges::any_of(statement.scopes, reads_interior)) continue;
    for (const Scope& arm : statement.scopes) {
      // Where the interior leaves by a BREAK, all else in the scope is for the border.
      if (statement.opcode() == v1::OPCODE_IF && reads_interior(arm) && !arm.falls_through) {
        return scope.cost - arm.cost + border_cost(arm);
      }
      cost += reads_interior(arm) ? border_cost(arm) : arm.cost;
    }
  }
  return cost;
}

// In the units of the cost model. A scan combines twice for each element.
std::int64_t element_cost(const v1::Stage& stage, const std::array<ir::Tree, 3>& trees) {
  const auto& [element, combine, finish] = trees;
  return element.body.cost - (stage.has_store() ? border_cost(element.body) : 0) +
         combine.body.cost * (stage.has_scan() ? 2 : 1) + finish.body.cost +
         stage.element().results_size() + 1;
}

// The most that an element takes in shared memory, padding included, while its block looks back: a
// scan's value, or a select's entries.
std::int64_t bytes_held(const v1::Stage& stage) {
  const Dtypes& selected = stage.select().outputs();
  if (!stage.has_scan()) return widest_of(selected) * selected.size();
  const auto& types = stage.element().results();
  const auto is_wide = [](int type) {
    return type == v1::TYPE_INTEGER || type == v1::TYPE_FLOAT64;
  };
  return std::int64_t{std::ranges::any_of(types, is_wide) ? 8 : 4} * types.size();
}

void choose_tile(const v1::Stage& stage, std::int64_t cost, TileLayout& layout) {
  using namespace kernels;
  const std::int64_t widest =
      std::max({widest_of(stage.inputs()), widest_of(stage.store().outputs()),
                widest_of(stage.scan().outputs())});
  const auto loaded = static_cast<std::int64_t>(record_bytes(stage.inputs()));
  const std::int64_t held = bytes_held(stage);
  const std::int64_t leaves = stage.has_reduce() ? stage.element().results_size() : 0;
  const auto affordable = [&](std::int64_t elements) {
    return elements <= kWarpLanes && elements * cost <= PARARUBY_TUNED(kMostUnrolledCost) &&
           elements * leaves <= PARARUBY_TUNED(kMostLeafColumns) &&
           elements * loaded <= PARARUBY_TUNED(kMostBytesInFlight) &&
           elements * held <= PARARUBY_TUNED(kMostBytesHeld);
  };
  const std::int64_t run = widest == 0 ? PARARUBY_TUNED(kRunWithoutColumns) : kAccessBytes / widest;
  while (layout.sink.has_runs && layout.run < run && affordable(2L * layout.run)) layout.run *= 2;
  while (layout.rows < layout.sink.most_rows && affordable(2L * layout.run * layout.rows)) {
    layout.rows *= 2;
  }
}

void place_words(const v1::Stage& stage, TileLayout& layout) {
  layout.first_output = stage.inputs_size();
  layout.first_table = layout.first_output + (stage.has_count() ? 0 : outputs_of(stage).size());
  layout.first_window = layout.first_table + TileLayout::kTableWords * stage.tables_size();
  layout.first_band = layout.first_window + TileLayout::kWindowWords * stage.windows_size();
  layout.first_parameter =
      layout.first_band + TileLayout::kBandWords * static_cast<int>(layout.bands.size());
  layout.first_reciprocal = layout.first_parameter + stage.parameters_size();
  layout.words = std::max(layout.first_reciprocal + static_cast<int>(layout.divisors.size()), 1);
}

}  // namespace

int TileLayout::tile_level() const {
  return kernels::kBlockLevel + std::countr_zero<unsigned>(run * rows);
}

TileLayout choose_layout(const v1::Stage& stage, const std::array<ir::Tree, 3>& trees) {
  TileLayout layout;
  const std::set<std::int64_t> bands = immediates_of(stage.element(), v1::OPCODE_IN_BAND);
  layout.bands.assign(bands.begin(), bands.end());
  layout.divisors = divisors_of(stage);
  layout.sink = sink_of(stage, !layout.bands.empty());
  place_words(stage, layout);
  // Unrolled code runs on past a fault with values that are made up, and those could keep a loop
  // going for ever. Each copy would also want scratch arrays of its own.
  if (std::ranges::none_of(trees, &ir::Tree::has_loops) && local_entries(stage) == 0) {
    choose_tile(stage, element_cost(stage, trees), layout);
  }

  check_fits(local_entries(stage), kMostLocalEntries, "entries in its local Arrays");
  check_fits(layout.words, kMostWords, "captured values and columns");
  check_fits(stage.element().results_size(), layout.sink.most_columns, "numbers in its tuples");
  return layout;
}

}  // namespace pararuby::cuda
