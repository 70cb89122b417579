// The books that every mode of the Splitter keeps. A mode adds only the choice of the next piece.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "support/split/estimate.h"
#include "support/split/grains.h"
#include "support/split/splitter.h"

namespace pararuby::split {

// Each index that has not been handed out is in the pool, or in the claim of one member.
class Strategy : public Splitter {
 public:
  Strategy(IndexRange whole, const std::vector<Executor>& executors);

  IndexRange next(std::size_t executor, double now_seconds) override;
  void leave_out(std::size_t executor, double seconds) override;
  void fail(std::size_t executor) override;
  void stop_at(std::int64_t index) override;

  [[nodiscard]] double share(std::size_t executor) const override;
  [[nodiscard]] double seconds_left() const override;
  [[nodiscard]] Speed speed(std::size_t executor) const override;

 protected:
  enum class State : std::uint8_t { kAbsent, kBusy, kIdle, kFailed };

  struct Member {
    std::size_t number;
    std::int64_t grain;
    bool holds_all;
    IndexSet held;
    Estimate estimate;

    State state = State::kAbsent;
    IndexSet claim{};
    IndexRange piece{};     // the one it is working on
    IndexRange finished{};  // its last
    bool descends = false;  // through the first range of its claim
    bool moved = false;     // whether that one, or else its last, had to be brought to it
    double started = 0;
    double left_out = 0;
    double counted_rate = 0;  // its part of the total

    [[nodiscard]] bool must_move(IndexRange indices) const {
      return !holds_all && held.count_in(indices) <= indices.size() / 2;
    }
    // Whether the range is its own in particular.
    [[nodiscard]] bool keeps(IndexRange indices) const { return !holds_all && !must_move(indices); }
    [[nodiscard]] double rate() const { return estimate.rate(moved); }
  };

  // Takes the member's next piece out of the pool or a claim. It may give none only if nothing is
  // left, or another member is still to ask and will then take it.
  virtual IndexRange choose(Member& member, double now_seconds) = 0;

  // Takes about so many indices off a set, from the first at or after `from`, as one piece.
  static IndexRange cut(IndexSet& set, const Member& member, double elements,
                        std::int64_t from = 0);
  // The first range of its claim, whole, or else some of what a member that failed has left behind.
  IndexRange claim_or_leftovers(Member& member);
  // The size of the first piece of a member of unknown speed.
  [[nodiscard]] double probe_size() const;
  [[nodiscard]] double mean_known_rate() const;

  IndexRange whole_;
  std::vector<Member> members_;
  IndexSet pool_;
  std::int64_t unstarted_;
  std::size_t busy_ = 0;  // during `choose`, the others

 private:
  void end_piece(Member& member, State state);
  void count_rate(Member& member);

  std::int64_t stopped_at_ = std::numeric_limits<std::int64_t>::max();
  // Of the members that have a rate and have not failed.
  double total_rate_ = 0;
  std::size_t known_ = 0;
  std::size_t failed_ = 0;
};

std::unique_ptr<Splitter> create_adaptive(IndexRange whole, const Executors& executors);
std::unique_ptr<Splitter> create_sampled(IndexRange whole, const Executors& executors);
std::unique_ptr<Splitter> create_fixed(IndexRange whole, const Executors& executors);

}  // namespace pararuby::split
