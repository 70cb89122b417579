#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "pararuby/v1/task.pb.h"
#include "support/index_range.h"
#include "support/small.h"

namespace pararuby::execute {

// Replaces the left value with its combination with the right one, which follows it in `words`.
// `index` is as in v1::Fault. Returns false if it faulted or was stopped.
using Combine = std::function<bool(std::int64_t* words, std::int64_t index)>;

// The largest whole nodes of a reduction's tree over one range. Nodes are pushed in order, and
// each is merged as soon as its sibling is there.
class NodeStack {
 public:
  struct Node {
    std::int64_t begin;
    unsigned level;
  };

  NodeStack(int columns, std::int64_t array_size) : columns_(columns), array_size_(array_size) {}
  static NodeStack for_scan(int columns);
  // A scan's nodes as they are, which is only good for appending to another stack.
  static NodeStack unmerged(int columns,
                            const google::protobuf::RepeatedPtrField<v1::TreeNode>& nodes);

  // If these fail, the stack keeps the nodes to the left of the failure and takes no more.
  bool push(std::int64_t begin, unsigned level, const std::int64_t* value, const Combine& combine);
  bool append(const NodeStack& later, const Combine& combine);

  [[nodiscard]] bool empty() const { return nodes_.empty(); }
  [[nodiscard]] IndexRange covered() const;
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
  [[nodiscard]] const std::int64_t* value(std::size_t node) const {
    return &words_[node * columns_];
  }
  void copy_to(google::protobuf::RepeatedPtrField<v1::TreeNode>& nodes) const;

 private:
  [[nodiscard]] std::int64_t end_of(Node node) const;

  std::size_t columns_;
  std::int64_t array_size_;
  bool scans_ = false;
  SmallVector<Node, 16> nodes_;
  SmallVector<std::int64_t, 48> words_;
};

}  // namespace pararuby::execute
