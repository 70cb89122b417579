#include "worker/execute/node_stack.h"

#include <algorithm>
#include <limits>

namespace pararuby::execute {

// With no end to the array, no node is ever cut short.
NodeStack NodeStack::for_scan(int columns) {
  NodeStack stack(columns, std::numeric_limits<std::int64_t>::max());
  stack.scans_ = true;
  return stack;
}

NodeStack NodeStack::unmerged(int columns,
                              const google::protobuf::RepeatedPtrField<v1::TreeNode>& nodes) {
  NodeStack stack = for_scan(columns);
  for (const v1::TreeNode& node : nodes) {
    stack.nodes_.push_back({node.begin(), node.level()});
    stack.words_.insert(stack.words_.end(), node.value().begin(), node.value().end());
  }
  return stack;
}

bool NodeStack::push(std::int64_t begin, unsigned level, const std::int64_t* value,
                     const Combine& combine) {
  for (std::size_t column = 0; column < columns_; ++column) words_.push_back(value[column]);

  Node node{begin, level};
  for (; node.begin != 0; ++node.level) {
    const bool is_left_child = (node.begin >> node.level) % 2 == 0;
    if (is_left_child) {
      if (end_of(node) < array_size_) break;
      continue;  // with no right child, the parent equals it
    }
    if (nodes_.empty() || nodes_.back().level != node.level) break;

    const std::int64_t blamed = scans_ ? end_of(node) - 1 : node.begin;
    const bool combined = combine(&words_[words_.size() - 2 * columns_], blamed);
    node.begin = nodes_.back().begin;
    nodes_.pop_back();
    words_.resize(words_.size() - (combined ? 1 : 2) * columns_);
    if (!combined) return false;
  }
  nodes_.push_back(node);
  return true;
}

bool NodeStack::append(const NodeStack& later, const Combine& combine) {
  for (std::size_t i = 0; i < later.nodes_.size(); ++i) {
    const Node node = later.nodes_[i];
    if (!push(node.begin, node.level, &later.words_[i * columns_], combine)) return false;
  }
  return true;
}

IndexRange NodeStack::covered() const { return {nodes_.front().begin, end_of(nodes_.back())}; }

void NodeStack::copy_to(google::protobuf::RepeatedPtrField<v1::TreeNode>& nodes) const {
  for (std::size_t i = 0; i < nodes_.size(); ++i) {
    v1::TreeNode& node = *nodes.Add();
    node.set_begin(nodes_[i].begin);
    node.set_level(nodes_[i].level);
    const std::int64_t* value = &words_[i * columns_];
    node.mutable_value()->Add(value, value + columns_);
  }
}

std::int64_t NodeStack::end_of(Node node) const {
  const std::uint64_t whole = std::uint64_t{1} << node.level;
  return node.begin +
         static_cast<std::int64_t>(std::min<std::uint64_t>(whole, array_size_ - node.begin));
}

}  // namespace pararuby::execute
