#include <algorithm>

#include "ir/passes/passes.h"

namespace pararuby::ir {
namespace {

// Each nested loop that proves too long doubles the work, so there is a limit on trying.
constexpr int kTriesForEachLine = 16;
// In operands or results. With more, a count of instructions would not bound the growth.
constexpr int kWidestInstruction = 64;

class Unroller final : public Rewriter {
 public:
  Unroller(const Tree& tree, int most_growth)
      : Rewriter(tree), most_growth_(most_growth), tries_(kTriesForEachLine * most_growth) {}

 private:
  bool rewrite(const Statement& statement) override {
    if (attempts_ > 0) --tries_;
    const bool is_unrolled = statement.opcode() == v1::OPCODE_LOOP && unroll(statement);
    has_changed_ = has_changed_ || is_unrolled;
    return !is_unrolled && copy(statement);
  }

  // Gives up, and leaves no trace, unless constants end the loop soon.
  bool unroll(const Statement& loop) {
    const int start = size();
    const Scope& body = loop.scopes[0];
    int length = 0;
    int widest = loop.instruction->results_size();
    for_each_statement(body, [&](const Statement& each) {
      ++length;
      widest =
          std::max({widest, each.instruction->operands_size(), each.instruction->results_size()});
    });
    if (length > most_growth_ || widest > kWidestInstruction) return false;
    const int limit = loop.position + most_growth_;
    const auto is_constant = [&](Value value) { return constant_of(value).has_value(); };
    bool has_ended = false;
    ++attempts_;
    for (Values carried = now(loop.instruction->operands());
         !has_ended && size() < limit && --tries_ > 0 && std::ranges::any_of(carried, is_constant);
         carried = now(body.end->operands())) {
      for (int i = 0; i < std::ssize(carried); ++i)
        rename(loop.instruction->results(i), carried[i]);
      has_ended = !Rewriter::rewrite(body);
    }
    --attempts_;
    if (!has_ended) undo(start);
    site = loop.origin;
    return has_ended;
  }

  int most_growth_;
  int tries_;
  int attempts_ = 0;  // that are under way
};

}  // namespace

Rewritten unroll_loops(const Tree& tree, int most_growth) {
  return tree.has_loops ? Unroller(tree, most_growth).run_if_changed() : std::nullopt;
}

}  // namespace pararuby::ir
