// Fuses a node and everything pending beneath it into one pass. It only reads the graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ext/pararuby/cluster/run.h"
#include "ext/pararuby/graph/nodes/node.h"
#include "ext/pararuby/graph/nodes/reach.h"
#include "ext/pararuby/graph/plan/stage_key.h"
#include "support/index_range.h"

namespace pararuby::graph {

// The results of a plan's stages that no node holds, by the nodes' serial numbers. One is null
// until its stage has run.
using Buffers = std::map<std::uint64_t, std::shared_ptr<const Stored>>;

inline Node::State state_of(const Node& node, const Buffers& buffers) {
  const auto found = buffers.find(node.serial());
  return found != buffers.end() && found->second ? Node::State{nullptr, found->second}
                                                 : node.state();
}

class Fusion {
 public:
  // One node, read at one place. A reduction's block is a step without a node.
  struct Step {
    NodePtr node;
    Node::State state;
    std::size_t place = 0;
  };

  struct Use {
    NodePtr node;
    std::uint64_t consumer = Usage::kRuby;
    std::int64_t count = 0;
  };

  // Where the pass has what may differ between two graphs of one structure.
  struct Bindings {
    // One column of a node. The one after its last has its faults.
    struct Read {
      NodePtr node;
      std::size_t column = 0;
      const Recipe* view = nullptr;  // the last one that it is seen through, if that moves it

      bool operator==(const Read&) const = default;
    };
    // The captured numbers of the recipe's block from this parameter on, or a view's offset.
    struct Numbers {
      const Recipe* recipe = nullptr;
      std::size_t parameter = 0;
    };

    SmallVector<Read> inputs;
    SmallVector<Read> windows;
    SmallVector<Read> tables;  // but for the states of a fold, which come last
    SmallVector<Numbers> numbers;
  };

  // For `count` elements of `root`. Finish it with one of the sinks below, while the buffers last.
  Fusion(const NodePtr& root, std::int64_t count, bool defer_faults, const CallContext& caller,
         const Buffers& buffers);

  // The root's columns, as values of `element`.
  [[nodiscard]] const Values& values() const { return values_; }
  FunctionKey& element() { return stage_key_.element; }
  FunctionKey& combine() { return stage_key_.combine; }
  FunctionKey& finish() { return stage_key_.finish; }
  // Calls a recipe's block within one of those.
  Values call_combiner(FunctionKey& function, const std::shared_ptr<const Recipe>& recipe,
                       Values arguments);
  // Faults if `failed`, and lays the blame on that site of the user's program.
  void check(FunctionKey& function, Value failed, v1::FaultKind kind, std::uint32_t site);

  void store();
  void reduce(Values leaves, Values combined, bool any_order);
  void scan(Values leaves, Values combined, bool any_order, Values finished,
            std::vector<v1::Dtype> outputs);
  void select();  // the root's first column says which elements to keep
  void count();
  // `next` is the state that combine() gives, and `states` has those that the pass starts from.
  void fold(Values next, const cluster::Columns& states, v1::Stage::Fold::Keeps keeps);

  [[nodiscard]] const NodePtr& root() const { return root_; }
  // What has to be computed before the pass can run: captured arrays, barriers and null buffers.
  [[nodiscard]] std::span<const NodePtr> missing() const { return missing_; }
  [[nodiscard]] const Bindings& bindings() const { return bindings_; }
  // What the pass computes of pending nodes, consumers first.
  [[nodiscard]] std::span<const Use> uses() const { return uses_; }
  // Each follows those that it reads.
  [[nodiscard]] std::span<const Step> steps() const { return steps_; }
  // The columns of what is missing are null.
  [[nodiscard]] const cluster::Pass& pass() const { return pass_; }
  cluster::Pass& pass() { return pass_; }

  // If the fault only asks for a Fallback's careful elements, later fusions will include them.
  [[nodiscard]] bool falls_back(const v1::Fault& fault) const;
  // Traces a fault of the pass back to the block and the element that failed.
  [[nodiscard]] Fault trace(const v1::Fault& fault, const cluster::Job& job) const;

 private:
  class RunsWriter;
  class StencilWriter;

  // A position in some node, as a function of the root's. Place 0 is the root's own.
  struct Place {
    Value value = 0;
    // It is the parent place, seen through one operand of this recipe.
    std::size_t parent = 0;
    const Recipe* recipe = nullptr;
    std::size_t operand = 0;

    std::optional<Reach> reach{};
    // Set if every element of the pass reads it, at its own position plus this.
    std::optional<std::int64_t> shift{};
    // Set if it is the root's position plus this.
    std::optional<Value> distance{};
    // Set if `reach` is in an endless repetition of the node, where this is the position.
    std::optional<Value> unwrapped{};
  };

  // A request for one node's element.
  struct Demand {
    std::size_t place = 0;
    std::uint64_t consumer = Usage::kRuby;
    std::int64_t count = 0;
    std::size_t depth = 0;
    std::int64_t copies = 1;  // of its code, since a stencil has one for each read

    [[nodiscard]] Demand times(double factor) const;
  };

  Values visit(const NodePtr& node, Demand demand);
  void add_use(Use use);
  // Each element that the pass makes of this pending node counts for so many.
  void count_dearer(const Node& node, double factor);
  Values make(const Step& step, Demand demand);
  Values make_where(const Step& step, Demand demand);
  Values make_fallback(const Step& step, Demand demand);
  Values visit_in_branch(const NodePtr& node, Demand demand);
  Values call(FunctionKey& function, const Recipe& recipe, Values arguments);
  Inlining::Table capture(const NodePtr& node, std::size_t column);
  Value parameter(std::int64_t number, v1::Type type = v1::TYPE_INTEGER);
  // A parameter that is a length or a position, and so nearly always short.
  Value extent(std::int64_t number);
  void promise_next_if_short(std::int64_t number);
  // A place in the first operand of the step's recipe, which reaches this far from the step's own.
  Place place_beneath(const Step& step, Value position, const std::optional<Reach>& reach) const;
  std::size_t add_place(const Place& place);
  void seal(v1::Stage::SinkCase sink, Values results);

  // In reading.cpp.
  Values read(const Step& step);
  [[nodiscard]] bool is_missing(const Node& node, const Node::State& state) const;
  void note_missing(const NodePtr& node);
  Value read_column(const Step& step, std::size_t column);
  std::size_t table(const Step& step, std::size_t column);

  // In views.cpp.
  Values make_view(const Step& step, Demand demand);
  Values make_gather(const Step& step, Demand demand);
  Values make_concatenation(const Step& step, Demand demand);
  Value position_in(const Recipe& recipe, const View& view, Value position);
  Value offset_of(const Recipe& recipe, const View& view);
  Value scaled(Value count, std::int64_t stride);
  Values split(Value position, const Shape& lengths);
  Value domain_extent(const Shape& inner);

  Values make_stencil(const Step& step, Demand demand);  // in stencil.cpp
  Values make_runs(const Step& step, Demand demand);     // in axis_reduction.cpp

  // In tracing.cpp.
  [[nodiscard]] const Step& answerable(const Step& step) const;
  [[nodiscard]] std::optional<std::int64_t> position_at(std::size_t place,
                                                        std::int64_t root_position) const;
  [[nodiscard]] cluster::Pass probe_for(const Node& node) const;
  [[nodiscard]] std::int64_t last_position(const Node& node, std::int64_t root_position,
                                           const cluster::Job& job) const;

  const CallContext* caller_;
  NodePtr root_;
  const Buffers* buffers_;
  StageKey stage_key_;
  cluster::Pass pass_;
  Values values_;
  SmallVector<Place> places_;
  std::map<Shape, std::int64_t> domain_;  // see domain_extent
  SmallVector<Step, 8> steps_;
  SmallVector<Use> uses_;
  std::size_t visits_ = 0;  // of pending nodes
  std::vector<NodePtr> missing_;
  Bindings bindings_;
  std::map<std::pair<const Node*, std::size_t>, Values> visited_;
};

// A window is put together again at each seam between chunks, and a table only once.
bool is_better_whole(const cluster::Column& column, std::int64_t width);

// Gives a fusion its sink, such as with Fusion::store. It may be called for several.
using Sink = std::function<void(Fusion&)>;

}  // namespace pararuby::graph
