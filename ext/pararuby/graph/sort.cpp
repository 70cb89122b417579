#include <utility>

#include "ext/pararuby/cluster/exchange.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ext/pararuby/graph/primitives.h"

namespace pararuby::graph {
namespace {

using cluster::Job;

class Sort final : public Primitive {
 public:
  explicit Sort(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] cluster::Columns make(const Node& /*node*/, const Recipe& recipe,
                                      IndexRange indices, const Job& job) const override {
    const auto sink = [](Fusion& fusion) {
      fusion.store();
      fusion.pass().sort = true;
    };
    cluster::Outcome outcome =
        needed_by_all([&] { return run_pass(recipe.operands.front(), indices, sink, job); });
    if (outcome.runs.size() == 1) return {outcome.columns.back()};
    return {cluster::exchange(outcome.columns, outcome.runs, job).back()};
  }

 private:
  std::string name_;
};

class Bits final : public Primitive {
 public:
  [[nodiscard]] std::string name() const override { return "the bits of floats"; }

  [[nodiscard]] cluster::Columns make(const Node& node, const Recipe& recipe, IndexRange indices,
                                      const Job& job) const override {
    const NodePtr& floats = recipe.operands.front();
    if (primitive_of(floats->state()) != nullptr) keep(floats, job);
    const std::shared_ptr<const Stored> stored = floats->stored();
    cluster::Column::Slice slice{nullptr, indices.begin, indices.end};
    if (stored && !stored->faults) {
      slice.column = stored->columns.front();
    } else {
      slice = {run_pass(floats, indices, &Fusion::store, job).columns.front(), 0, indices.size()};
    }
    return {cluster::Column::of_slices(node.dtypes().front(), {slice})};
  }
};

}  // namespace

NodePtr sorted(const NodePtr& elements, std::string name) {
  return pending({elements->dtypes().back()}, {elements->size()},
                 {Barrier{std::make_shared<Sort>(std::move(name))}, {elements}});
}

NodePtr bits_of(const NodePtr& floats) {
  const v1::Dtype dtype = floats->type().dtype;
  require(dtype == v1::DTYPE_FLOAT32 || dtype == v1::DTYPE_FLOAT64,
          "only floats are taken as bits");
  return pending({dtype == v1::DTYPE_FLOAT32 ? v1::DTYPE_INT32 : v1::DTYPE_INT64}, floats->shape(),
                 {Barrier{std::make_shared<Bits>()}, {floats}});
}

}  // namespace pararuby::graph
