// Operations such as a scan or a sort, whose elements cannot be made one at a time.
#pragma once

#include <string>

#include "ext/pararuby/graph/nodes/node.h"
#include "ext/pararuby/graph/plan/fusion.h"

namespace pararuby::graph {

// All that it reads is made of its recipe's operands and captured arrays. It gives the same
// elements each time.
class Primitive {
 public:
  struct FirstPass {
    NodePtr root;
    Sink sink;
  };

  Primitive() = default;
  Primitive(const Primitive&) = delete;
  Primitive& operator=(const Primitive&) = delete;
  virtual ~Primitive() = default;

  [[nodiscard]] virtual std::string name() const = 0;  // as the user called it, for `explain`

  [[nodiscard]] virtual FirstPass first_pass(const Node& /*node*/, const Recipe& recipe) const {
    return {recipe.operands.front(), &Fusion::store};
  }

  // If not null, there is no first pass: the operands are computed, and this stage reads them.
  [[nodiscard]] virtual const SealedStage* unfused_stage() const { return nullptr; }

  // Whether `make` can be asked for less than the whole node.
  [[nodiscard]] virtual bool makes_ranges() const { return false; }
  // Whether a range has the very bits that it has as a part of the whole. If not, one is made
  // only for a glimpse, or if there is no room for the whole.
  [[nodiscard]] virtual bool has_exact_ranges() const { return true; }

  // The columns of a range of `node`, which is not empty. It throws Fault with the position of
  // the first element that has no value. No later element then has one either.
  virtual cluster::Columns make(const Node& node, const Recipe& recipe, IndexRange indices,
                                const cluster::Job& job) const = 0;
};

// Null unless the state is a pending barrier.
inline const Primitive* primitive_of(const Node::State& state) {
  const Barrier* own = state.recipe ? std::get_if<Barrier>(&state.recipe->operation) : nullptr;
  return own != nullptr ? own->primitive.get() : nullptr;
}

// The data of a barrier whose elements have no value from a fault on. `sound` has those before it,
// and is empty if there are none. The rest takes little memory, however long it is.
Stored spoiled(const Node& node, const cluster::Columns& sound, const Fault& fault,
               const cluster::Job& job);

}  // namespace pararuby::graph
