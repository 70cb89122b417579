#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "ext/pararuby/cluster/dispatch/placement.h"
#include "support/split/splitter.h"

namespace pararuby::cluster {

// Another way to share out a pass than by measured speeds.
class Policy {
 public:
  virtual ~Policy() = default;
  virtual Deals deal(const Pass& pass, IndexRange elements, const Members& members) = 0;
};

// Which worker does which elements of a range, as support/split/partition.h decides. It has no
// lock.
class Partitioner {
 public:
  static Partitioner plan(const Pass& pass, IndexRange elements, const Job& job);
  Partitioner(const Members& members, const Deals& deals);

  // Each has something to do.
  [[nodiscard]] const Members& members() const { return members_; }

  // Says that the member's last piece is done, and gives its next. Empty if there is none.
  IndexRange next(std::size_t member);
  // Whether a member that was given nothing may get more if the others turn out to be held up.
  [[nodiscard]] bool has_spare_work() const { return splitter_ && splitter_->seconds_left() > 0; }
  // This much of the time of its present piece says nothing of its speed.
  void leave_out(std::size_t member, double seconds);
  // Of a task in the member's present piece.
  void note(std::size_t member, const v1::Task& task, const v1::TaskResult& result);
  void stop_at(std::int64_t index);
  // Its part of the rate of all, as the Splitter estimates it; 0 without one.
  [[nodiscard]] double share(std::size_t member) const {
    return splitter_ ? splitter_->share(member) : 0;
  }
  // For when all has gone well.
  void remember_speeds() const;

 private:
  Members members_;
  std::vector<std::vector<IndexRange>> dealt_;  // for each member, the last first
  std::unique_ptr<split::Splitter> splitter_;
  std::vector<split::Speed::Timing> timings_;
  std::vector<std::uint64_t> kernels_;  // the keys to remember speeds under
  std::int64_t horizon_ = INT64_MAX;
};

}  // namespace pararuby::cluster
