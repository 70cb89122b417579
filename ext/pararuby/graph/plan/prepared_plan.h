// A plan without its data, like a database's prepared statement. It names nodes by their numbers in
// an Outline, so it serves every graph with that outline's key.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ext/pararuby/graph/plan/outline.h"

namespace pararuby::graph {

class PreparedPass {
 public:
  PreparedPass(const Fusion& fusion, Outline& outline);

  [[nodiscard]] std::size_t root() const { return root_; }
  // Gives `pass` the graph's data. False if some is not there, or calls for another stage.
  bool bind(const Outline& outline, const Buffers& buffers, cluster::Pass& pass) const;
  // Adds what the pass has computed to the usage of each pending node.
  void count_uses(const Outline& outline) const;
  // Calls `mention` with the number of each node that these need.
  void each_node(FunctionRef<void(std::size_t)> mention) const;

 private:
  struct Read {
    std::size_t node = 0;
    std::size_t column = 0;
    std::optional<std::size_t> view{};
    bool has_faults = false;
  };
  struct Numbers {
    std::size_t node = 0;
    std::size_t parameter = 0;
  };
  struct Use {
    std::size_t node = 0;
    std::optional<std::size_t> consumer{};
    std::int64_t count = 0;
  };

  std::size_t root_;
  cluster::Pass pass_;  // with null columns, and as if the views that may move began at 0
  SmallVector<Read> inputs_;
  SmallVector<Read> windows_;
  SmallVector<Read> tables_;
  SmallVector<Numbers> numbers_;
  SmallVector<Use> uses_;
};

struct PreparedPlan {
  struct Stage {
    std::size_t node = 0;
    Plan::Reason reason = Plan::Reason::kNeeded;
    bool is_kept = true;
    std::optional<PreparedPass> pass{};
    bool has_folds = false;
    std::vector<std::size_t> ending_buffers{};
    std::vector<std::size_t> last_mentions{};  // the nodes that nothing later needs
  };

  std::vector<Stage> stages;
  PreparedPass last;
};

// The plan for an equal outline if there has been one lately, and otherwise a new one.
std::shared_ptr<const PreparedPlan> prepare(const Goal& goal, Outline& outline,
                                            const Settled& settled, bool count_uses,
                                            const CallContext& caller);

}  // namespace pararuby::graph
