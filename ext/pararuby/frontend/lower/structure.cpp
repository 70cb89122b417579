#include "ext/pararuby/frontend/lower/structure.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ext/pararuby/frontend/values/kernel.h"

namespace pararuby::frontend {
namespace {

constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

class Analysis {
 public:
  explicit Analysis(const Function& function)
      : function_(function),
        nodes_(function.blocks.size()),
        predecessors_(nodes_.size()),
        dominator_(nodes_.size(), kNowhere),
        loop_(nodes_.size(), kNowhere),
        outer_loop_(nodes_.size(), kNowhere) {
    number();
    find_dominators();
    find_loops();
    place();
  }

  Structure take() { return {std::move(nodes_)}; }

 private:
  [[nodiscard]] const Operation& last(std::size_t node) const {
    return function_.blocks[node].operations.back();
  }

  // Ruby's optimiser threads some jumps and not others, which can give a loop two ways in.
  [[nodiscard]] std::size_t skip_jumps(std::size_t node) const {
    for (std::size_t hops = 0; hops < nodes_.size(); ++hops) {
      if (function_.blocks[node].operations.size() > 1) break;
      if (last(node).kind != Operation::Kind::kJump) break;
      node = last(node).numbers[0];
    }
    return node;
  }

  void number() {
    std::vector<bool> seen(nodes_.size());
    std::vector<std::pair<std::size_t, std::size_t>> path;  // a node, and its next successor
    const auto visit = [&](std::size_t node) {
      seen[node] = true;
      path.emplace_back(node, 0);
      if (last(node).kind < Operation::Kind::kJump) return;
      for (const std::int64_t target : last(node).numbers) {
        predecessors_[nodes_[node].successors.emplace_back(skip_jumps(target))].push_back(node);
      }
    };
    for (visit(0); !path.empty();) {
      const auto [node, next] = path.back();
      if (next == nodes_[node].successors.size()) {
        ordered_.push_back(node);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      if (!seen[nodes_[node].successors[next]]) visit(nodes_[node].successors[next]);
    }
    std::reverse(ordered_.begin(), ordered_.end());
    for (std::size_t i = 0; i < ordered_.size(); ++i) nodes_[ordered_[i]].order = i;
  }

  [[nodiscard]] bool goes_back(std::size_t from, std::size_t to) const {
    return nodes_[to].order <= nodes_[from].order;
  }

  [[nodiscard]] std::size_t common_dominator(std::size_t a, std::size_t b) const {
    while (a != b) {
      std::size_t& later = nodes_[a].order > nodes_[b].order ? a : b;
      later = dominator_[later];
    }
    return a;
  }

  // In a reducible graph the edges that go back change nothing, so one pass is enough.
  void find_dominators() {
    for (const std::size_t node : ordered_) {
      std::size_t& dominator = dominator_[node];
      for (const std::size_t from : predecessors_[node]) {
        if (goes_back(from, node)) continue;
        dominator = dominator == kNowhere ? from : common_dominator(dominator, from);
      }
    }
  }

  // Outer loops come first, so each node ends up with its innermost.
  void find_loops() {
    for (const std::size_t header : ordered_) {
      std::vector<std::size_t> waiting;
      for (const std::size_t from : predecessors_[header]) {
        if (!goes_back(from, header)) continue;
        if (common_dominator(from, header) != header) {
          throw CompileError(
              last(from).site,
              "Ruby compiled this loop with two ways in, which is not supported; write "
              "its condition as `loop do break unless ... end`");
        }
        waiting.push_back(from);
      }
      if (waiting.empty()) continue;
      nodes_[header].is_loop_header = true;
      outer_loop_[header] = std::exchange(loop_[header], header);
      while (!waiting.empty()) {
        const std::size_t node = waiting.back();
        waiting.pop_back();
        if (std::exchange(loop_[node], header) == header) continue;
        waiting.insert(waiting.end(), predecessors_[node].begin(), predecessors_[node].end());
      }
    }
  }

  [[nodiscard]] bool is_in_loop(std::size_t node, std::size_t header) const {
    std::size_t loop = loop_[node];
    while (loop != kNowhere && loop != header) loop = outer_loop_[loop];
    return loop == header;
  }

  void place() {
    for (std::size_t i = ordered_.size() - 1; i > 0; --i) {
      const std::size_t node = ordered_[i];
      const auto ways_in = std::count_if(predecessors_[node].begin(), predecessors_[node].end(),
                                         [&](std::size_t from) { return !goes_back(from, node); });
      // A lone `raise` stays where it is, to become a CHECK.
      if (ways_in == 1 && last(node).kind == Operation::Kind::kRaise) continue;
      std::size_t left = kNowhere;
      for (std::size_t loop = loop_[dominator_[node]]; loop != kNowhere && !is_in_loop(node, loop);
           loop = outer_loop_[loop]) {
        left = loop;
      }
      nodes_[node].is_inline = left == kNowhere && ways_in == 1;
      if (left != kNowhere) {
        nodes_[left].loop_exits.push_back(node);
      } else if (ways_in > 1) {
        nodes_[dominator_[node]].merges.push_back(node);
      }
    }
  }

  const Function& function_;
  std::vector<Structure::Node> nodes_;
  std::vector<std::vector<std::size_t>> predecessors_;
  std::vector<std::size_t> ordered_;
  std::vector<std::size_t> dominator_;
  std::vector<std::size_t> loop_;        // the header of each node's innermost loop
  std::vector<std::size_t> outer_loop_;  // for a header, that of the loop around its own
};

}  // namespace

Structure recover_structure(const Function& function) { return Analysis(function).take(); }

}  // namespace pararuby::frontend
