#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ir/builder.h"
#include "ir/interval.h"

// A verified function as nested scopes, which the analyses annotate and the emitter reads.
namespace pararuby::ir {

// Names a scope, and the place just past its end. Nested scopes have larger labels.
using Label = int;
inline constexpr Label kNoLabel = -1;

struct Statement;

// The body of a function, a BLOCK or a LOOP, or one arm of an IF.
struct Scope {
  Label label = kNoLabel;
  v1::Opcode opener = v1::OPCODE_UNSPECIFIED;  // none for the function's body
  std::vector<Statement> statements;
  const v1::Instruction* end = nullptr;
  bool falls_through = true;
  bool leaves_loop = false;  // no lane that enters comes round the enclosing loop again
  std::int64_t cost = 0;     // roughly, cycles for one vector to pass each instruction once

  std::vector<Interval> result_ranges;  // of its BLOCK or LOOP, from analyse_intervals

  // From analyse_uniformity.
  bool loses_lanes = false;          // some lanes may leave for an outer BLOCK while others go on
  bool gathers_lanes = false;        // a BLOCK that lanes may finish at different times
  Label resume_at_start = kNoLabel;  // see Statement::resume
  Label resume_at_end = kNoLabel;
};

struct Statement {
  const v1::Instruction* instruction = nullptr;
  int position = 0;  // in its function
  int origin = 0;    // the position, among all of the stage's, that its faults are reported at
  // An IF's two arms are in the order they run in: an arm that leaves comes first, so that no lane
  // has to wait during the other.
  std::vector<Scope> scopes;
  bool else_first = false;
  Label target = kNoLabel;  // of a BREAK
  // With no lane active, the rest of the scope from here is unsafe or too slow to run.
  bool needs_lanes = false;

  bool is_short = false;  // from mark_short_loops: a LOOP that need not poll

  // From analyse_intervals. These hold for the active lanes.
  std::vector<Interval> operand_ranges;
  Interval range;            // of the result, unless it has scopes
  bool is_constant = false;  // an operation that cannot fault, and whose range has one value
  bool in_band = false;      // a NEIGHBOUR that is reached only if an IN_BAND was true

  // From analyse_uniformity.
  Label resume = kNoLabel;  // the innermost scope at whose end other lanes are waiting
  bool merges = false;      // a BREAK whose BLOCK may already hold results for other lanes

  // From find_loop_invariants.
  bool in_loop = false;
  bool is_scattered = false;  // a LOAD whose index comes from data, so lanes are seldom neighbours
  bool is_steady = false;     // a vector operation whose fault is the same in each turn of a loop
  // A LOAD at which each lane goes over the same row again and again: from a start of its own, by a
  // uniform column. With no column it reads one entry.
  struct Row {
    std::optional<Value> column;
  };
  std::optional<Row> row;
  // Of a LOOP: the statements of those two kinds whose findings hold until it ends.
  std::vector<const Statement*> remembering;

  [[nodiscard]] v1::Opcode opcode() const { return instruction->opcode(); }
  // The arm of an IF that runs if the condition is so.
  [[nodiscard]] const Scope& arm(bool truth) const { return scopes[truth == else_first ? 1 : 0]; }
  // Whether a BREAK must leave its lanes waiting, and not jump straight to its BLOCK's end.
  [[nodiscard]] bool parks() const { return resume > target; }
};

struct Tree {
  const v1::Function* function = nullptr;
  std::shared_ptr<const v1::Function> own_function;  // if a pass wrote it
  Scope body;
  bool has_loops = false;
  int operations = 0;         // a measure of the code's size
  std::vector<bool> varying;  // by value, from analyse_uniformity
  int rows = 0;               // from find_loop_invariants

  [[nodiscard]] v1::Type type_of(std::uint32_t value) const {
    return function->values(static_cast<int>(value));
  }
};

// Visits the statements of a scope and of those inside it, in order.
template <class AnyScope, class Visit>
void for_each_statement(AnyScope& scope, const Visit& visit) {
  for (auto& statement : scope.statements) {
    visit(statement);
    for (auto& inner : statement.scopes) for_each_statement(inner, visit);
  }
}

// Whether `holds` for a statement of the scope or of one inside it.
template <class Predicate>
bool any_statement(const Scope& scope, const Predicate& holds) {
  bool found = false;
  for_each_statement(scope, [&](const Statement& each) { found = found || holds(each); });
  return found;
}

// The function must outlive the tree. Its statements' origins count from `first_origin`.
Tree build_tree(const v1::Function& function, int first_origin = 0);
// For what a pass wrote, where each instruction has its origin as its site.
Tree build_rewritten_tree(v1::Function function);

// At any depth.
bool has_loop(const Scope& scope);

// After analyse_uniformity: how many of its instructions give a vector.
int vector_operations(const Tree& tree);

}  // namespace pararuby::ir
