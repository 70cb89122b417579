#include <optional>

#include "ir/analysis/analyses.h"
#include "ir/analysis/counted_loops.h"

namespace pararuby::ir {
namespace {

// How often the loop can come round, if that is known and at most `limit`.
std::optional<std::int64_t> most_turns(const Statement& loop, const Tree& tree,
                                       std::int64_t limit) {
  const std::optional<Counting> counting = counting_of(loop, tree);
  // A counter that wraps never passes the highest end.
  if (!counting || counting->ends.high == kHighest) return std::nullopt;
  const __int128 turns = __int128{counting->ends.high} - counting->starts.low + 1;
  if (turns > limit) return std::nullopt;
  return turns < 0 ? 0 : static_cast<std::int64_t>(turns);
}

bool mark_within(Scope& scope, const Tree& tree, std::int64_t most_cost) {
  bool all_short = true;
  for (Statement& statement : scope.statements) {
    for (Scope& inner : statement.scopes) {
      scope.cost -= inner.cost;
      bool is_short = mark_within(inner, tree, most_cost);
      scope.cost += inner.cost;
      if (is_short && statement.opcode() == v1::OPCODE_LOOP) {
        const auto turns = most_turns(statement, tree, most_cost / (inner.cost + 1));
        is_short = statement.is_short = turns.has_value();
        scope.cost += turns.value_or(0) * (inner.cost + 1);
      }
      all_short = all_short && is_short;
    }
  }
  return all_short;
}

}  // namespace

bool mark_short_loops(Tree& tree, std::int64_t most_cost) {
  return mark_within(tree.body, tree, most_cost);
}

}  // namespace pararuby::ir
