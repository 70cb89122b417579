#include <algorithm>
#include <unordered_set>

#include "ext/pararuby/frontend/values/tree.h"

namespace pararuby::frontend {
namespace {

class Liveness {
 public:
  explicit Liveness(const Body& body) {
    std::size_t before = 0;
    do {
      before = known();
      mark(body);
    } while (known() != before);
  }

  void sweep(Body& body) const {
    std::erase_if(body, [&](const auto& statement) { return !kept_.contains(statement.get()); });
    for (const auto& statement : body) {
      // Breaks read their block's results, so those go last.
      sweep(statement->body);
      sweep(statement->otherwise);
      if (statement->opcode == v1::OPCODE_BREAK) keep_live(statement->operands, *statement->target);
      if (statement->opcode == v1::OPCODE_LOOP) {
        keep_live(statement->operands, *statement);
        keep_live(statement->next, *statement);
      }
      if (is_scope(*statement)) keep_live(statement->results, *statement);
    }
  }

 private:
  static bool is_scope(const Statement& statement) {
    return statement.opcode == v1::OPCODE_BLOCK || statement.opcode == v1::OPCODE_LOOP;
  }

  [[nodiscard]] std::size_t known() const { return live_.size() + kept_.size() + read_.size(); }

  // Whether running `body` matters even if none of its values is used. `blocks` are those that it
  // may leave without mattering.
  bool has_effect(const Body& body, std::vector<const Statement*>& blocks) const {
    return std::ranges::any_of(
        body, [&](const auto& statement) { return has_effect(*statement, blocks); });
  }

  bool has_effect(const Statement& statement, std::vector<const Statement*>& blocks) const {
    switch (statement.opcode) {
      case v1::OPCODE_BREAK:
        return std::find(blocks.begin(), blocks.end(), statement.target) == blocks.end();
      case v1::OPCODE_BLOCK: {
        blocks.push_back(&statement);
        const bool effect = has_effect(statement.body, blocks);
        blocks.pop_back();
        return effect;
      }
      case v1::OPCODE_IF:
        return has_effect(statement.body, blocks) || has_effect(statement.otherwise, blocks);
      case v1::OPCODE_SCRATCH_STORE:
        return read_.contains(statement.immediate);
      case v1::OPCODE_LOOP:  // it may never end
      case v1::OPCODE_CHECK:
      case v1::OPCODE_FAIL:
      case v1::OPCODE_LOAD:
      case v1::OPCODE_NEIGHBOUR:  // it says where a stencil's border lies
      case v1::OPCODE_WRAP_INDEX:
      case v1::OPCODE_RETURN:
        return true;
      default:
        return false;
    }
  }

  [[nodiscard]] bool is_needed(const Statement& statement) const {
    std::vector<const Statement*> blocks;
    return kept_.contains(&statement) || statement.opcode == v1::OPCODE_IF ||
           std::ranges::any_of(statement.results, [&](Id id) { return live_.contains(id); }) ||
           has_effect(statement, blocks);
  }

  void mark(const Body& body) {
    for (auto position = body.rbegin(); position != body.rend(); ++position) {
      const Statement& statement = **position;
      if (!is_needed(statement)) continue;
      kept_.insert(&statement);
      if (statement.opcode == v1::OPCODE_SCRATCH_LOAD) read_.insert(statement.immediate);
      if (statement.opcode == v1::OPCODE_BREAK) {
        mark_incoming(statement.operands, *statement.target);
      } else if (statement.opcode == v1::OPCODE_LOOP) {
        mark_incoming(statement.operands, statement);
        mark_incoming(statement.next, statement);
      } else {
        live_.insert(statement.operands.begin(), statement.operands.end());
      }
      mark(statement.body);
      mark(statement.otherwise);
    }
  }

  void mark_incoming(const std::vector<Id>& incoming, const Statement& scope) {
    for (std::size_t i = 0; i < incoming.size(); ++i) {
      if (live_.contains(scope.results[i])) live_.insert(incoming[i]);
    }
  }

  void keep_live(std::vector<Id>& incoming, const Statement& scope) const {
    std::vector<Id> kept;
    for (std::size_t i = 0; i < incoming.size(); ++i) {
      if (live_.contains(scope.results[i])) kept.push_back(incoming[i]);
    }
    incoming = std::move(kept);
  }

  std::unordered_set<Id> live_;
  std::unordered_set<const Statement*> kept_;
  std::unordered_set<std::int64_t> read_;  // scratch arrays
};

}  // namespace

void prune(Body& body) { Liveness(body).sweep(body); }

}  // namespace pararuby::frontend
