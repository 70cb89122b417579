#include <algorithm>
#include <set>
#include <unordered_set>
#include <vector>

#include "ir/effects.h"
#include "ir/passes/passes.h"

namespace pararuby::ir {
namespace {

// Whether it is the same all along a run, if its operands are.
bool follows_operands(v1::Opcode opcode) {
  return opcode != v1::OPCODE_INDEX && opcode != v1::OPCODE_FIRST_INDEX &&
         opcode != v1::OPCODE_INPUT && opcode != v1::OPCODE_NEIGHBOUR &&
         opcode != v1::OPCODE_SCRATCH_LOAD && opcode != v1::OPCODE_SCRATCH_STORE &&
         (opcode == v1::OPCODE_CHECK || !is_in(opcode, Family::kControl));
}

class Hoister final : public Rewriter {
 public:
  explicit Hoister(const Tree& tree) : Rewriter(tree), is_fixed_(tree.function->values_size()) {
    for (const Statement& statement : tree.body.statements) {
      if (follows_operands(statement.opcode()) && note_if_fixed(statement))
        hoisted_.insert(&statement);
      for (const Scope& inner : statement.scopes) {
        for_each_statement(inner, [&](const Statement& nested) {
          if (nested.is_constant || can_run_early(nested.opcode())) note_if_fixed(nested);
        });
      }
    }
    for_each_statement(tree.body, [&](const Statement& statement) {
      if (has_fixed_offset(statement)) reads_.push_back(&statement);
    });
    hoist_offsets();
  }

 private:
  bool note_if_fixed(const Statement& statement) {
    const auto is_fixed = [&](Value value) { return is_fixed_[value]; };
    if (!statement.is_constant &&
        !std::ranges::all_of(statement.instruction->operands(), is_fixed)) {
      return false;
    }
    for (const Value result : statement.instruction->results()) is_fixed_[result] = true;
    fixed_.push_back(&statement);
    return true;
  }

  [[nodiscard]] bool has_fixed_offset(const Statement& statement) const {
    if (statement.opcode() != v1::OPCODE_NEIGHBOUR) return false;
    const Value offset = statement.instruction->operands(0);
    return is_fixed_[offset] && !tree_.varying[offset];
  }

  // All else stays in its branch, where its range is known better.
  void hoist_offsets() {
    std::unordered_set<Value> wanted;
    for (const Statement* read : reads_) wanted.insert(read->instruction->operands(0));
    for (auto each = fixed_.rbegin(); each != fixed_.rend(); ++each) {
      const v1::Instruction& instruction = *(*each)->instruction;
      if (instruction.results().empty() || !wanted.contains(instruction.results(0))) continue;
      hoisted_.insert(*each);
      if ((*each)->is_constant) continue;
      wanted.insert(instruction.operands().begin(), instruction.operands().end());
    }
  }

  bool rewrite(const Scope& scope) override {
    if (&scope == &tree_.body) write_start_of_run();
    return Rewriter::rewrite(scope);
  }

  void write_start_of_run() {
    for (const Statement* statement : fixed_) {
      site = statement->origin;
      if (hoisted_.contains(statement)) copy(*statement);
    }
    std::set<std::pair<std::int64_t, Value>> checked;
    for (const Statement* read : reads_) {
      const std::int64_t window = read->instruction->immediate();
      const Value offset = now(read->instruction->operands(0));
      if (checked.emplace(window, offset).second)
        add(v1::OPCODE_CHECK_NEIGHBOURS, {offset}, window);
    }
    add(v1::OPCODE_EACH_GROUP);
  }

  bool rewrite(const Statement& statement) override {
    if (!has_fixed_offset(statement)) return hoisted_.contains(&statement) || copy(statement);
    clone(*statement.instruction).set_proven(true);
    return true;
  }

  std::vector<bool> is_fixed_;  // by value
  // These are in order.
  std::vector<const Statement*> fixed_;
  std::vector<const Statement*> reads_;
  std::unordered_set<const Statement*> hoisted_;
};

}  // namespace

Rewritten hoist_out_of_run(const Tree& tree) { return Hoister(tree).run(); }

}  // namespace pararuby::ir
