#include "ir/tree.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "ir/opcodes.h"

namespace pararuby::ir {
namespace {

// Below this cost, running code for no lane is cheaper than asking whether any is active.
constexpr std::int64_t kWorthSkipping = 12;

class TreeBuilder {
 public:
  TreeBuilder(const v1::Function& function, std::optional<int> first_origin)
      : function_(function), first_origin_(first_origin) {}

  Tree build() {
    tree_.function = &function_;
    tree_.body = read_scope(v1::OPCODE_UNSPECIFIED).scope;
    return std::move(tree_);
  }

 private:
  struct OpenScope {
    Label label;
    v1::Opcode opener;
    bool is_target = false;
    Label nearest_exit = kNoLabel;  // the innermost outer BLOCK that a BREAK in here leaves
  };

  struct ReadScope {
    Scope scope;
    OpenScope exits;
  };

  // Reads up to the ELSE or END that closes the scope, and stays on it.
  ReadScope read_scope(v1::Opcode opener) {
    Scope scope;
    scope.label = labels_++;
    scope.opener = opener;
    open_.push_back({scope.label, opener});
    while (position_ < function_.body_size() && !at(v1::OPCODE_END) && !at(v1::OPCODE_ELSE)) {
      scope.falls_through = read_statement(scope.statements.emplace_back());
    }
    if (position_ < function_.body_size()) scope.end = &function_.body(position_);
    weigh_statements(scope);

    const OpenScope exits = open_.back();
    open_.pop_back();
    const auto loop = std::find_if(open_.rbegin(), open_.rend(), [](const OpenScope& outer) {
      return outer.opener == v1::OPCODE_LOOP;
    });
    scope.leaves_loop =
        !scope.falls_through && loop != open_.rend() && exits.nearest_exit < loop->label;
    return {std::move(scope), exits};
  }

  // Returns whether what follows is reachable.
  bool read_statement(Statement& statement) {
    statement.position = position_;
    statement.instruction = &function_.body(position_++);
    statement.origin = first_origin_ ? *first_origin_ + statement.position
                                     : static_cast<int>(statement.instruction->site());
    switch (statement.opcode()) {
      case v1::OPCODE_BLOCK:
      case v1::OPCODE_LOOP: {
        auto [body, exits] = read_scope(statement.opcode());
        ++position_;
        const bool is_loop = statement.opcode() == v1::OPCODE_LOOP;
        const bool goes_on = !is_loop && (body.falls_through || exits.is_target);
        tree_.has_loops = tree_.has_loops || is_loop;
        statement.scopes.push_back(std::move(body));
        return goes_on;
      }
      case v1::OPCODE_IF:
        read_arms(statement);
        return statement.scopes.back().falls_through;
      case v1::OPCODE_BREAK:
        statement.target = leave_block(statement.instruction->immediate());
        return false;
      case v1::OPCODE_FAIL:
      case v1::OPCODE_RETURN:
        return false;
      default:
        return true;
    }
  }

  void read_arms(Statement& statement) {
    ReadScope first = read_scope(v1::OPCODE_IF);
    if (at(v1::OPCODE_ELSE)) ++position_;
    ReadScope second = read_scope(v1::OPCODE_IF);
    ++position_;

    const auto rank = [](const ReadScope& arm) {
      return std::tuple(arm.scope.falls_through, arm.exits.nearest_exit, arm.scope.cost);
    };
    statement.else_first = rank(second) <= rank(first);
    if (statement.else_first) std::swap(first, second);
    statement.scopes.push_back(std::move(first.scope));
    statement.scopes.push_back(std::move(second.scope));
  }

  Label leave_block(std::int64_t depth) {
    auto block = open_.rbegin();
    while (block->opener != v1::OPCODE_BLOCK || depth-- > 0) ++block;
    block->is_target = true;
    for (auto inner = open_.rbegin(); inner != block; ++inner) {
      inner->nearest_exit = std::max(inner->nearest_exit, block->label);
    }
    return block->label;
  }

  void weigh_statements(Scope& scope) {
    bool needs_lanes = false;
    for (auto each = scope.statements.rbegin(); each != scope.statements.rend(); ++each) {
      const Cost cost = cost_of(*each->instruction, function_);
      tree_.operations += cost.size;
      scope.cost += cost.cycles;
      for (const Scope& inner : each->scopes) {
        scope.cost += inner.cost;
        if (!inner.statements.empty() && inner.statements.front().needs_lanes) needs_lanes = true;
      }
      needs_lanes = needs_lanes || cost.needs_lanes || scope.cost > kWorthSkipping;
      each->needs_lanes = needs_lanes;
    }
  }

  [[nodiscard]] bool at(v1::Opcode opcode) const {
    return function_.body(position_).opcode() == opcode;
  }

  const v1::Function& function_;
  std::optional<int> first_origin_;
  Tree tree_;
  std::vector<OpenScope> open_;
  int position_ = 0;
  Label labels_ = 0;
};

}  // namespace

Tree build_tree(const v1::Function& function, int first_origin) {
  return TreeBuilder(function, first_origin).build();
}

Tree build_rewritten_tree(v1::Function function) {
  const auto own = std::make_shared<const v1::Function>(std::move(function));
  Tree tree = TreeBuilder(*own, std::nullopt).build();
  tree.own_function = own;
  return tree;
}

bool has_loop(const Scope& scope) {
  return std::ranges::any_of(scope.statements, [](const Statement& statement) {
    return statement.opcode() == v1::OPCODE_LOOP || std::ranges::any_of(statement.scopes, has_loop);
  });
}

int vector_operations(const Tree& tree) {
  int count = 0;
  for_each_statement(tree.body, [&](const Statement& statement) {
    const auto& results = statement.instruction->results();
    if (statement.scopes.empty() && !results.empty() && tree.varying[results[0]]) ++count;
  });
  return count;
}

}  // namespace pararuby::ir
