#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ext/pararuby/graph/primitives.h"

namespace pararuby::graph {
namespace {

class Count final : public Primitive {
 public:
  [[nodiscard]] std::string name() const override { return "count"; }

  [[nodiscard]] FirstPass first_pass(const Node& node, const Recipe& recipe) const override {
    return {recipe.operands.front(), [&](Fusion& fusion) {
              fusion.pass().bins = node.size();
              fusion.count();
            }};
  }

  [[nodiscard]] cluster::Columns make(const Node& node, const Recipe& recipe, IndexRange /*whole*/,
                                      const cluster::Job& job) const override {
    const FirstPass pass = first_pass(node, recipe);
    // An element that fails might have been in any bin.
    return needed_by_all([&] {
      return run_pass(pass.root, {0, pass.root->size()}, pass.sink, job).columns;
    });
  }
};

}  // namespace

NodePtr count(const NodePtr& integers, std::int64_t bins) {
  require(integers->size() != 0, "there is nothing to count");
  return pending({v1::DTYPE_INT64}, {bins}, {Barrier{std::make_shared<Count>()}, {integers}});
}

}  // namespace pararuby::graph
