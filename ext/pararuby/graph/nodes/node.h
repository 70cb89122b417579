#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "ext/pararuby/cluster/data/column.h"
#include "ext/pararuby/graph/nodes/fault.h"
#include "ext/pararuby/graph/nodes/recipe.h"
#include "ext/pararuby/graph/nodes/shape.h"
#include "support/fork_safe_mutex.h"

namespace pararuby::graph {

// A computed array's data.
struct Stored {
  cluster::Columns columns;
  // If it was computed unasked and some elements failed: see TaskResult.fault_chunk.
  std::shared_ptr<cluster::Column> faults{};
  std::optional<Fault> first_fault{};
  bool faults_run_on = false;  // the first fault is that of every later element too

  // The one after the last has the faults.
  [[nodiscard]] const std::shared_ptr<cluster::Column>& column(std::size_t number) const {
    return number < columns.size() ? columns[number] : faults;
  }
};

// How many of an array's elements have been computed so far, only to be thrown away. A consumer
// that is itself computed again adds nothing, because it is the one to keep.
struct Usage {
  static constexpr std::uint64_t kRuby = 0;  // the consumer of what is asked for

  std::uint64_t consumer = kRuby;  // the latest one's serial number
  double by_that_consumer = 0;
  double by_others = 0;

  void add(std::uint64_t next_consumer, std::int64_t count, std::int64_t size);
  [[nodiscard]] double total() const { return by_that_consumer + by_others; }
};

// The length of a selection, which all that is made from it element by element shares.
class Extent {
 public:
  void resolve(std::int64_t length);
  // Null until it is resolved.
  [[nodiscard]] const Shape* shape() const { return is_resolved_ ? &shape_ : nullptr; }

  // Until then: how often passes have gone over what it selects from.
  std::atomic<double> passes = 0;

 private:
  ForkSafeMutex mutex_;
  Shape shape_;
  std::atomic<bool> is_resolved_ = false;
};

// An array in the lazy graph. Its elements never change, but it goes from a recipe to data.
class Node {
 public:
  // Exactly one is set.
  struct State {
    std::shared_ptr<const Recipe> recipe;
    std::shared_ptr<const Stored> stored;
  };

  // It has an extent if, and only if, its shape is symbolic.
  Node(frontend::ElementType type, Shape shape, State state,
       std::shared_ptr<Extent> extent = nullptr);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] const frontend::ElementType& type() const { return type_; }
  [[nodiscard]] const std::vector<v1::Dtype>& dtypes() const { return *dtypes_; }
  [[nodiscard]] const std::shared_ptr<Extent>& extent() const { return extent_; }
  [[nodiscard]] const Shape& shape() const {
    return extent_ && extent_->shape() != nullptr ? *extent_->shape() : shape_;
  }
  [[nodiscard]] std::int64_t size() const { return extent_ ? shape().front() : size_; }
  [[nodiscard]] double bytes() const;
  // Higher than that of any node it is made from.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

  [[nodiscard]] State state() const;
  [[nodiscard]] std::shared_ptr<const Recipe> recipe() const;
  [[nodiscard]] std::shared_ptr<const Stored> stored() const;
  void store(Stored stored);

  [[nodiscard]] Usage usage() const;
  void add_usage(std::uint64_t consumer, std::int64_t count);

 private:
  frontend::ElementType type_;
  std::vector<v1::Dtype> tuple_dtypes_;
  const std::vector<v1::Dtype>* dtypes_;  // those, or a list that all nodes of one dtype share
  Shape shape_;
  std::shared_ptr<Extent> extent_;
  std::int64_t size_;
  std::uint64_t serial_;
  mutable ForkSafeMutex mutex_;
  State state_;
  Usage usage_;
};

}  // namespace pararuby::graph
