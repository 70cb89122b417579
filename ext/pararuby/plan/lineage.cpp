#include "ext/pararuby/plan/lineage.h"

#include <map>
#include <unordered_map>
#include <utility>

namespace pararuby::plan {
namespace {

constexpr std::size_t kLongestLineage = 1024;
// A lineage keeps alive the local data that it starts from, up to this share of memory.
constexpr double kLineageShare = 0.25;

// A pending node like `model`, made from the sources that `replace` gives. Null if it gives one.
NodePtr copy_with(const Node& model, const Recipe& recipe,
                  const std::function<NodePtr(const NodePtr&)>& replace) {
  Recipe copy = recipe;
  for (std::vector<NodePtr>* sources : {&copy.operands, &copy.captured}) {
    for (NodePtr& source : *sources) {
      source = replace(source);
      if (!source) return nullptr;
    }
  }
  return std::make_shared<Node>(
      model.type(), model.shape(),
      Node::State{std::make_shared<const Recipe>(std::move(copy)), nullptr});
}

// Calls `visit` once for each node of a twin's graph, in no particular order.
void each_node(const NodePtr& twin, const std::function<void(const NodePtr&)>& visit) {
  std::unordered_map<const Node*, bool> seen;
  for (std::vector waiting{twin}; !waiting.empty();) {
    const NodePtr node = std::move(waiting.back());
    waiting.pop_back();
    if (std::exchange(seen[node.get()], true)) continue;
    visit(node);
    if (const auto recipe = node->state().recipe) {
      for (NodePtr& source : recipe->sources()) waiting.push_back(std::move(source));
    }
  }
}

class Twinning {
 public:
  NodePtr twin_of(const NodePtr& node) {
    if (const auto found = twins_.find(node); found != twins_.end()) return found->second;
    const Node::State state = node->state();
    if (state.stored) return state.stored->is_local() ? node : state.stored->lineage;
    NodePtr twin =
        copy_with(*node, *state.recipe, [&](const NodePtr& source) { return twin_of(source); });
    return twins_[node] = std::move(twin);
  }

 private:
  std::unordered_map<NodePtr, NodePtr> twins_;
};

}  // namespace

NodePtr lineage_of(const NodePtr& node) {
  NodePtr twin = Twinning().twin_of(node);
  if (!twin) return nullptr;
  std::size_t nodes = 0;
  double bytes = 0;
  each_node(twin, [&](const NodePtr& ancestor) {
    ++nodes;
    if (ancestor->state().stored) bytes += ancestor->bytes();
  });
  const bool affordable = bytes <= kLineageShare * static_cast<double>(memory_limit());
  return nodes <= kLongestLineage && affordable ? twin : nullptr;
}

NodePtr rebuild(const NodePtr& twin, const std::function<void(const NodePtr&)>& built) {
  struct Entry {
    NodePtr twin;
    NodePtr fresh;
    std::size_t readers = 0;
  };
  std::map<std::uint64_t, Entry> entries;  // by serial number, so sources come first
  each_node(twin, [&](const NodePtr& node) {
    entries[node->serial()].twin = node;
    if (const auto recipe = node->state().recipe) {
      for (const NodePtr& source : recipe->sources()) ++entries[source->serial()].readers;
    }
  });

  // The last reader takes a node away, so that each step's data can go once the next is computed.
  const auto take = [&](const NodePtr& source) {
    Entry& entry = entries.at(source->serial());
    return --entry.readers == 0 ? std::move(entry.fresh) : entry.fresh;
  };
  for (auto& [serial, entry] : entries) {
    const std::shared_ptr<const Recipe> recipe = entry.twin->state().recipe;
    entry.fresh = recipe ? copy_with(*entry.twin, *recipe, take) : entry.twin;
    built(entry.fresh);
  }
  return entries.at(twin->serial()).fresh;
}

}  // namespace pararuby::plan
