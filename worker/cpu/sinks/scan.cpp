// Runs a scan's kernel over tiles, and does the levels of its tree that are above the kernel's.
#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "worker/cpu/run/group_runner.h"
#include "worker/cpu/run/relay.h"
#include "worker/cpu/sinks/sinks.h"
#include "worker/cpu/sinks/tree.h"

namespace pararuby::cpu {
namespace {

using execute::NodeStack;
using kernels::Status;

// A scan's nodes so far, and the prefix that ends with each. One is worked out only when it is
// asked for, so that a combination that nothing needs cannot fault.
class Prefixes {
 public:
  Prefixes(NodeStack nodes, std::size_t columns) : nodes_(std::move(nodes)), columns_(columns) {}

  [[nodiscard]] NodeStack& nodes() { return nodes_; }

  bool push(IndexRange node, const std::int64_t* value, const execute::Combine& combine) {
    if (!nodes_.push(node.begin, level_of(node.size()), value, combine)) return false;
    known_ = std::min(known_, nodes_.nodes().size() - 1);
    return true;
  }

  // Null if `combine` failed. There is at least one node.
  const std::int64_t* last(const execute::Combine& combine) {
    const std::size_t count = nodes_.nodes().size();
    words_.resize(std::max(words_.size(), (count + 1) * columns_));
    for (; known_ < count; ++known_) {
      std::int64_t* const prefix = &words_[known_ * columns_];
      if (known_ == 0) {
        std::copy_n(nodes_.value(0), columns_, prefix);
        continue;
      }
      std::copy_n(prefix - columns_, columns_, prefix);
      std::copy_n(nodes_.value(known_), columns_, prefix + columns_);
      const NodeStack::Node node = nodes_.nodes()[known_];
      if (!combine(prefix, node.begin + (std::int64_t{1} << node.level) - 1)) return nullptr;
    }
    return &words_[(count - 1) * columns_];
  }

 private:
  NodeStack nodes_;
  std::size_t columns_;
  std::size_t known_ = 0;
  std::vector<std::int64_t> words_;
};

// One thread's work on a scan. The kernel does the levels that have a whole group of nodes, and
// this the few above them. Neither says where a fault is: a tile that has one is done again in
// halves, down to single elements.
class Scanner final : public Relay::Member {
 public:
  Scanner(const Work& work, std::int64_t tile_size, Prefixes prefixes, bool with_outputs)
      : work_(work),
        tile_size_(tile_size),
        group_size_(work.group_size()),
        columns_(work.stage.element().results_size()),
        with_outputs_(with_outputs),
        runner_(work,
                level_words(work, tile_size) + columns_ * (2 * tile_size + 5 * group_size_ + 3)),
        prefixes_(std::move(prefixes)),
        saved_(prefixes_) {
    kernels::Call& call = runner_.call();
    call.levels = runner_.take(level_words(work, tile_size));
    call.lefts = runner_.take(columns_ * tile_size);
    // Columns that lie a power of two apart would fight over the same places in the cache.
    call.column_stride = tile_size + group_size_;
    call.prefixes = runner_.take(columns_ * call.column_stride);
    top_nodes_ = runner_.take(2 * group_size_ * columns_);
    top_prefixes_ = runner_.take(2 * group_size_ * columns_);
    pair_ = runner_.take(2 * columns_);
    call.carry = carry_ = runner_.take(columns_);
  }

  ~Scanner() override { runner_.finish_streaming(); }

  [[nodiscard]] Prefixes& prefixes() { return prefixes_; }

  // For any range, on this thread alone.
  bool scan(IndexRange indices) {
    while (!indices.empty()) {
      IndexRange piece{indices.begin, indices.begin + largest_node(indices, tile_size_)};
      // The kernel needs a prefix to start from, and a level to go down to.
      if (piece.begin == 0 || piece.size() < work_.executable.layout.smallest_tree()) {
        piece.end = piece.begin + std::min(indices.size(), group_size_ - piece.begin % group_size_);
        if (!scan_few(piece)) return false;
      } else {
        prepare(piece);
        if (!complete_node(piece)) return false;
      }
      indices.begin = piece.end;
    }
    return true;
  }

  const std::int64_t* prepare(IndexRange tile) override {
    is_prepared_ = runner_.run(tile) == Status::kDone;
    if (!is_prepared_) return nullptr;
    const std::int64_t* const lanes =
        runner_.call().levels + level_of(tile.size() / group_size_) * group_size_ * columns_;
    for (std::int64_t lane = 0; lane < group_size_; ++lane) {
      read_lane(lanes, lane, top_node(group_size_ + lane));
    }
    for (std::int64_t node = group_size_ - 1; is_prepared_ && node > 0; --node) {
      is_prepared_ = combine(top_node(2 * node), top_node(2 * node + 1), top_node(node));
    }
    return is_prepared_ ? top_node(1) : nullptr;
  }

  bool pass(IndexRange tile, const std::int64_t* summary) override {
    if (summary != nullptr) return prefixes_.push(tile, summary, runner_.combiner());
    if (!stand_in_) stand_in_ = std::make_unique<Scanner>(work_, tile_size_, prefixes_, false);
    std::swap(prefixes_, stand_in_->prefixes_);
    const bool passed = stand_in_->scan(tile);
    std::swap(prefixes_, stand_in_->prefixes_);
    return passed;
  }

  bool complete(IndexRange tile) override {
    if (!complete_node(tile)) return false;
    note_progress(work_, tile, with_outputs_);
    return true;
  }

  // A pass that only prepares for the one with outputs is no progress of its own.
  static void note_progress(const Work& work, IndexRange done, bool with_outputs) {
    if (with_outputs || work.job.task().only_nodes()) work.job.note_progress(done.size());
  }

 private:
  bool complete_node(IndexRange node) {
    if (is_prepared_) {
      if (!with_outputs_) return prefixes_.push(node, top_node(1), runner_.combiner());
      saved_ = prefixes_;
      if (sweep_down(node)) return true;
      prefixes_ = saved_;
    }
    const std::int64_t middle = node.begin + node.size() / 2;
    return scan({node.begin, middle}) && scan({middle, node.end});
  }

  bool sweep_down(IndexRange node) {
    kernels::Call& call = runner_.call();
    if (!copy_last_prefix(carry_) || !prefixes_.push(node, top_node(1), runner_.combiner()) ||
        !copy_last_prefix(top_prefix(1))) {
      return false;
    }
    call.first = node.begin;
    for (std::int64_t parent = 1; parent < group_size_; ++parent) {
      const bool is_leftmost = (parent & (parent - 1)) == 0;
      if (!combine(is_leftmost ? carry_ : top_prefix(parent - 1), top_node(2 * parent),
                   top_prefix(2 * parent))) {
        return false;
      }
      copy_value(top_prefix(parent), top_prefix(2 * parent + 1));
    }
    for (std::int64_t entry = group_size_; entry < 2 * group_size_; ++entry) {
      for (std::int64_t column = 0; column < columns_; ++column) {
        call.prefixes[column * call.column_stride + entry] = top_prefix(entry)[column];
      }
    }
    call.count = node.size();
    call.upcoming = Relay::upcoming_input(work_, node).data();
    runner_.aim_at_job(node.begin);
    return runner_.checked(work_.executable.sweep_down(call)) == Status::kDone;
  }

  // For one group or less.
  bool scan_few(IndexRange piece) {
    const Status status = runner_.run(piece);
    if (status == Status::kStopped) return false;
    if (status == Status::kFaulted && piece.size() == 1) {
      runner_.report_fault(piece.begin);
      return false;
    }
    for (std::int64_t index = piece.begin; index < piece.end; ++index) {
      if (status == Status::kFaulted) {
        if (!scan_few({index, index + 1})) return false;
        continue;
      }
      read_lane(runner_.call().levels, index - piece.begin, pair_);
      if (!prefixes_.push({index, index + 1}, pair_, runner_.combiner())) return false;
      if (with_outputs_ && !finish(index)) return false;
    }
    return true;
  }

  bool finish(std::int64_t index) {
    if (!copy_last_prefix(pair_)) return false;
    runner_.call().first = index;
    runner_.aim_at_job(index);
    const Status status = runner_.checked(work_.executable.finish(runner_.call(), pair_));
    if (status == Status::kFaulted) runner_.report_fault(index);
    return status == Status::kDone;
  }

  bool copy_last_prefix(std::int64_t* to) {
    const std::int64_t* const prefix = prefixes_.last(runner_.combiner());
    if (prefix != nullptr) copy_value(prefix, to);
    return prefix != nullptr;
  }

  bool combine(const std::int64_t* left, const std::int64_t* right, std::int64_t* result) {
    copy_value(left, pair_);
    copy_value(right, pair_ + columns_);
    const Status status = runner_.checked(work_.executable.combine(runner_.call(), pair_));
    copy_value(pair_, result);
    return status == Status::kDone;
  }

  // Most values are a word or two, for which a loop is quicker than memmove.
  void copy_value(const std::int64_t* from, std::int64_t* to) const {
    for (std::int64_t column = 0; column < columns_; ++column) to[column] = from[column];
  }

  void read_lane(const std::int64_t* group, std::int64_t lane, std::int64_t* value) const {
    for (std::int64_t column = 0; column < columns_; ++column) {
      value[column] = group[column * group_size_ + lane];
    }
  }

  // The root is number 1, and the children of n are 2n and 2n + 1.
  [[nodiscard]] std::int64_t* top_node(std::int64_t number) const {
    return top_nodes_ + number * columns_;
  }
  [[nodiscard]] std::int64_t* top_prefix(std::int64_t number) const {
    return top_prefixes_ + number * columns_;
  }

  const Work& work_;
  std::int64_t tile_size_;
  std::int64_t group_size_;
  std::int64_t columns_;
  bool with_outputs_;
  bool is_prepared_ = false;
  GroupRunner runner_;
  Prefixes prefixes_;
  Prefixes saved_;
  std::unique_ptr<Scanner> stand_in_;  // for the tiles of threads that are late
  std::int64_t* top_nodes_;
  std::int64_t* top_prefixes_;
  std::int64_t* pair_;
  std::int64_t* carry_;
};

}  // namespace

bool run_scan(const Work& work, NodeStack& nodes, bool with_outputs) {
  const int columns = work.stage.element().results_size();
  const std::int64_t tile_size =
      Relay::tile_size(work, 2L * columns * std::int64_t{sizeof(std::int64_t)});
  Scanner edges(work, tile_size, Prefixes(nodes, columns), with_outputs);

  for (IndexRange rest = work.indices; !rest.empty();) {
    IndexRange part = rest;
    if (rest.begin == 0 || rest.begin % tile_size != 0 || rest.size() < tile_size) {
      part.end = rest.begin + std::min(rest.size(), tile_size - rest.begin % tile_size);
      if (!edges.scan(part)) return false;
      Scanner::note_progress(work, part, with_outputs);
    } else {
      part = Relay::first_leg({rest.begin, rest.end - rest.end % tile_size}, tile_size);
      Relay relay(work, part, tile_size, columns);
      std::optional<Prefixes> after;
      work.on_threads([&] {
        Scanner scanner(work, tile_size, edges.prefixes(), with_outputs);
        if (relay.join(scanner)) after = std::move(scanner.prefixes());
      });
      if (!after || !work.job.wants(part.end)) return false;
      edges.prefixes() = std::move(*after);
    }
    rest.begin = part.end;
  }
  nodes = std::move(edges.prefixes().nodes());
  return true;
}

}  // namespace pararuby::cpu
