#include "ext/pararuby/graph/nodes/node.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "ext/pararuby/graph/nodes/tuple_limits.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

std::atomic<std::uint64_t> last_serial{Usage::kRuby};

int levels_of(const frontend::ElementType& type) {
  int levels = 0;
  for (const auto& member : type.members) levels = std::max(levels, 1 + levels_of(member));
  return levels;
}

const std::vector<v1::Dtype>& only(v1::Dtype dtype) {
  static const auto* const lists = [] {
    auto* const all = new std::vector<std::vector<v1::Dtype>>;
    for (int each = 0; each <= v1::Dtype_MAX; ++each)
      all->push_back({static_cast<v1::Dtype>(each)});
    return all;
  }();
  return (*lists)[dtype];
}

}  // namespace

void Usage::add(std::uint64_t next_consumer, std::int64_t count, std::int64_t size) {
  if (next_consumer != consumer || consumer == kRuby) {
    by_others += std::exchange(by_that_consumer, 0);
    consumer = next_consumer;
  }
  const auto most = static_cast<double>(std::max(count, size));
  by_that_consumer = std::min(by_that_consumer + static_cast<double>(count), most);
}

void Extent::resolve(std::int64_t length) {
  const std::lock_guard lock(mutex_);
  if (is_resolved_) return;
  shape_ = {length};
  is_resolved_ = true;
}

Node::Node(frontend::ElementType type, Shape shape, State state, std::shared_ptr<Extent> extent)
    : type_(std::move(type)),
      tuple_dtypes_(type_.is_tuple() ? type_.columns() : std::vector<v1::Dtype>()),
      dtypes_(type_.is_tuple() ? &tuple_dtypes_ : &only(type_.dtype)),
      shape_(std::move(shape)),
      extent_(std::move(extent)),
      size_(extent_ ? kSymbolicLength : size_of(shape_)),
      serial_(++last_serial),
      state_(std::move(state)) {
  if (type_.is_tuple()) check_tuple_limits(levels_of(type_), tuple_dtypes_.size());
}

// The outermost destructor takes apart the whole graph in a loop, since a long chain would
// otherwise overflow the stack.
Node::~Node() {
  thread_local SmallVector<State>* backlog = nullptr;
  if (backlog != nullptr) {
    backlog->push_back(std::move(state_));
    return;
  }
  SmallVector<State> states;
  backlog = &states;
  state_ = {};
  while (!states.empty()) {
    const State last = std::move(states.back());
    states.pop_back();
  }
  backlog = nullptr;
}

double Node::bytes() const {
  return static_cast<double>(record_bytes(dtypes())) * static_cast<double>(size());
}

Node::State Node::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

std::shared_ptr<const Recipe> Node::recipe() const {
  const std::lock_guard lock(mutex_);
  return state_.recipe;
}

std::shared_ptr<const Stored> Node::stored() const {
  const std::lock_guard lock(mutex_);
  return state_.stored;
}

void Node::store(Stored stored) {
  State state{nullptr, std::make_shared<const Stored>(std::move(stored))};
  // The old state is destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  std::swap(state_, state);
}

Usage Node::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

void Node::add_usage(std::uint64_t consumer, std::int64_t count) {
  const std::lock_guard lock(mutex_);
  usage_.add(consumer, count, size());
}

}  // namespace pararuby::graph
