#include "support/split/strategy.h"

#include <algorithm>
#include <utility>

namespace pararuby::split {
namespace {

// An executor that is 100 times slower than the rest, on elements that cost 10 times the average,
// still ends its probe in a quarter of the job.
constexpr double kProbesPerExecutor = 2048;
constexpr double kLargestProbe = 1 << 16;

}  // namespace

std::unique_ptr<Splitter> Splitter::create(IndexRange whole, const Executors& executors,
                                           Mode mode) {
  if (mode == Mode::kSampled) return create_sampled(whole, executors);
  return mode == Mode::kFixed ? create_fixed(whole, executors) : create_adaptive(whole, executors);
}

Strategy::Strategy(IndexRange whole, const std::vector<Executor>& executors)
    : whole_(whole), unstarted_(whole.size()) {
  pool_.add(whole);
  members_.reserve(executors.size());
  for (const Executor& executor : executors) {
    IndexSet held;
    for (const IndexRange indices : executor.held) {
      held.add({std::max(indices.begin, whole_.begin), std::min(indices.end, whole_.end)});
    }
    members_.push_back(
        {.number = members_.size(),
         .grain = std::max<std::int64_t>(executor.grain, 1),
         .holds_all = executor.moving_seconds <= 0 || held.size() == whole_.size(),
         .held = std::move(held),
         .estimate = Estimate(executor.speed, executor.fixed_seconds, executor.moving_seconds)});
    Member& member = members_.back();
    member.moved = !member.holds_all && member.held.empty();
    count_rate(member);
  }
}

IndexRange Strategy::next(std::size_t executor, double now_seconds) {
  Member& member = members_.at(executor);
  if (member.state == State::kFailed) return {};
  // A piece that ran into a fault was cut short, so its time means nothing.
  if (member.state == State::kBusy && member.piece.end < stopped_at_) {
    member.estimate.add_piece(static_cast<double>(member.piece.size()),
                              now_seconds - member.started - member.left_out, member.moved);
  }
  end_piece(member, State::kIdle);

  const IndexRange piece = unstarted_ > 0 ? choose(member, now_seconds) : IndexRange{};
  if (piece.empty()) {
    member.claim.move_all(pool_);
    return {};
  }
  unstarted_ -= piece.size();
  ++busy_;
  member.state = State::kBusy;
  member.piece = piece;
  member.moved = member.must_move(piece);
  member.started = now_seconds;
  member.left_out = 0;
  return piece;
}

void Strategy::leave_out(std::size_t executor, double seconds) {
  members_.at(executor).left_out += seconds;
}

void Strategy::fail(std::size_t executor) {
  Member& member = members_.at(executor);
  if (member.state == State::kFailed) return;
  ++failed_;
  unstarted_ -= pool_.size();
  pool_.add({member.piece.begin, std::min(member.piece.end, stopped_at_)});
  unstarted_ += pool_.size();
  member.claim.move_all(pool_);
  end_piece(member, State::kFailed);
}

void Strategy::stop_at(std::int64_t index) {
  if (index >= stopped_at_) return;
  stopped_at_ = std::max(index, whole_.begin);
  pool_.remove({stopped_at_, whole_.end});
  unstarted_ = pool_.size();
  for (Member& member : members_) {
    member.claim.remove({stopped_at_, whole_.end});
    unstarted_ += member.claim.size();
  }
}

double Strategy::share(std::size_t executor) const {
  const Member& member = members_.at(executor);
  if (member.state == State::kFailed) return 0;
  const auto alive = static_cast<double>(members_.size() - failed_);
  if (member.counted_rate == 0) return 1 / alive;
  return std::min(member.counted_rate / (mean_known_rate() * alive), 1.0);
}

double Strategy::seconds_left() const {
  return known_ > 0 ? static_cast<double>(unstarted_) / total_rate_ : 0;
}

Speed Strategy::speed(std::size_t executor) const { return members_.at(executor).estimate.speed(); }

IndexRange Strategy::cut(IndexSet& set, const Member& member, double elements, std::int64_t from) {
  const IndexRange piece =
      (member.descends ? tail_of : head_of)(set.first(from), elements, member.grain);
  set.remove(piece);
  return piece;
}

IndexRange Strategy::claim_or_leftovers(Member& member) {
  if (!member.claim.empty()) {
    return cut(member.claim, member, static_cast<double>(member.claim.size()));
  }
  // What was given back goes in parts, so that all who are left can help.
  return cut(pool_, member, static_cast<double>(pool_.size()) / static_cast<double>(busy_ + 1));
}

double Strategy::probe_size() const {
  const double each = static_cast<double>(whole_.size()) / static_cast<double>(members_.size());
  return std::min(each / kProbesPerExecutor, kLargestProbe);
}

double Strategy::mean_known_rate() const {
  return known_ > 0 ? total_rate_ / static_cast<double>(known_) : 0;
}

void Strategy::end_piece(Member& member, State state) {
  if (member.state == State::kBusy) --busy_;
  member.state = state;
  member.finished = std::exchange(member.piece, {});
  count_rate(member);
}

void Strategy::count_rate(Member& member) {
  const double rate = member.state == State::kFailed ? 0 : member.rate();
  const double before = std::exchange(member.counted_rate, rate);
  known_ = known_ + (rate > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
  total_rate_ += rate - before;
  // What is left of a sum after nearly all of it has gone is mostly rounding error.
  if (total_rate_ < before * 1e-3) {
    total_rate_ = 0;
    for (const Member& each : members_) total_rate_ += each.counted_rate;
  }
}

}  // namespace pararuby::split
