#include "ext/pararuby/cluster/partitioner.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

#include "ir/stage.h"

namespace pararuby::cluster {
namespace {

using split::Speed;
using split::Splitter;

// Guesses.
constexpr double kCallSeconds = 500e-6;
constexpr double kBytesPerSecond = 1e9;
constexpr double kSecondsPerInstruction = 0.1e-9;
constexpr double kSecondsToSortOne = 10e-9;
constexpr double kSecondsToMultiply = 0.04e-9;  // two entries of matrices
constexpr std::int64_t kUsualPanelRows = 32;

// A worker is given no less work than this.
constexpr double kShortestShare = 300e-6;
// The Splitter is used from this long a pass. Without loops all elements cost the same, so it gains
// only by noticing that a worker has changed. And the dozens of chunks that it leaves on each
// worker cost every later pass a call apiece.
constexpr double kLongWithLoops = 0.01;
constexpr double kLongWithoutLoops = 0.25;
constexpr double kLongToMakeChunks = 2;
// A pass that takes this many times as long as it might counts toward moving its data.
constexpr double kImbalance = 1.3;
constexpr double kLeastRegret = 0.02;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  return (hash ^ (hash >> 29) ^ value) * 0x9e3779b97f4a7c15;
}

double rate_of(const Speed& speed) {
  const Speed::Timing timing = speed.in_place.elements > 0 ? speed.in_place : speed.moved;
  return timing.seconds > 0 ? timing.elements / timing.seconds : 0;
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

}  // namespace

// Makes the Partitioner for one range, among several members.
class Planner {
 public:
  Planner(const Pass& pass, IndexRange elements, Members members, const Job& job)
      : pass_(pass),
        elements_(elements),
        size_(static_cast<double>(elements.size())),
        members_(std::move(members)),
        job_(job),
        placement_(placement_of(pass, elements, members_)),
        moving_seconds_(bytes_per_element(pass) / kBytesPerSecond) {
    for (const v1::Function* function : functions_of(pass.stage->message())) {
      instructions_ += function->body_size();
      for (const v1::Instruction& instruction : function->body()) {
        has_loops_ = has_loops_ || instruction.opcode() == v1::OPCODE_LOOP;
      }
    }
    recall_rates();
  }

  Partitioner plan() {
    Partitioner shares = is_for_splitter() ? split() : Partitioner(members_, deal());
    if (!pass_.sort) shares.kernels_ = kernels_;
    return shares;
  }

 private:
  // How long a loop runs may depend on the parameters, so speeds are kept with and without them.
  void recall_rates() {
    const Context& context = job_.context;
    kernels_ = {mix(mix(pass_.stage->hash(), context.device), context.threads)};
    if (pass_.matrices) kernels_.front() = mix(kernels_.front(), multiplications());
    if (has_loops_) {
      std::uint64_t exact = mix(kernels_.front(), 1);
      for (const std::int64_t parameter : pass_.parameters) exact = mix(exact, parameter);
      for (const auto& table : pass_.tables) exact = mix(exact, table->size());
      kernels_.push_back(exact);
    }
    double known_rate = 0;
    double known_weight = 0;
    for (const auto& member : members_) {
      Speed speed = member->speeds.recall(kernels_.back());
      is_familiar_ = is_familiar_ || speed.known();
      if (!speed.known()) speed = member->speeds.recall(kernels_.front());
      speeds_.push_back(speed);
      weights_.push_back(member->weight * member->threads());
      const SpeedModel::Pace pace = member->speed_model.recall(kernels_.back());
      is_settled_.push_back(pace.is_settled);
      rates_.push_back(pass_.sort ? 0 : pace.rate > 0 ? pace.rate : rate_of(speed));
      known_rate += rates_.back();
      if (rates_.back() > 0) known_weight += weights_.back();
    }
    is_familiar_ = is_familiar_ || !has_loops_;
    is_measured_ = known_weight > 0;
    const double guess = instructions_ * kSecondsPerInstruction +
                         (pass_.sort ? kSecondsToSortOne : 0) +
                         static_cast<double>(multiplications()) * kSecondsToMultiply;
    const double per_weight = is_measured_ ? known_rate / known_weight : 1 / guess;
    for (std::size_t i = 0; i < rates_.size(); ++i) {
      if (rates_[i] == 0) rates_[i] = per_weight * weights_[i];
    }
  }

  // For each element of a product.
  [[nodiscard]] std::int64_t multiplications() const {
    return pass_.matrices ? pass_.matrices->depth() : 0;
  }

  [[nodiscard]] double held_by(std::size_t member) const {
    return static_cast<double>(placement_[member].size());
  }

  [[nodiscard]] bool is_resident() const {
    double held = 0;
    for (std::size_t member = 0; member < members_.size(); ++member) held += held_by(member);
    return held > size_ / 2;
  }

  [[nodiscard]] double fastest() const { return *std::max_element(rates_.begin(), rates_.end()); }

  // Each task of a sort is a run to merge, and each of a count has all the bins to add up.
  [[nodiscard]] bool is_for_splitter() const {
    constexpr double kElementsPerBin = 1000;
    if (pass_.sort || !pass_.cuts.empty() || elements_.size() < 2 * Splitter::kFinestGrain ||
        static_cast<double>(pass_.bins) * kElementsPerBin > size_) {
      return false;
    }
    if (!is_familiar_ && (!is_measured_ || !is_resident())) return true;
    if (is_resident() && 1 / fastest() < moving_seconds_) return false;
    const double seconds = size_ / sum_of(rates_);
    if (has_loops_) return seconds > kLongWithLoops;
    return seconds > (makes_chunks(pass_) ? kLongToMakeChunks : kLongWithoutLoops);
  }

  // The Splitter would feel its way with pieces so short that their calls cost more than they tell.
  [[nodiscard]] std::int64_t grain_for(std::size_t member) const {
    constexpr double kCallsPerGrain = 6;
    constexpr double kFewestGrains = 32;
    const double seconds =
        std::min(kCallsPerGrain * kCallSeconds, size_ / sum_of(rates_) / kFewestGrains);
    const auto groups =
        static_cast<std::int64_t>(seconds * rates_[member]) / Splitter::kFinestGrain;
    return std::max<std::int64_t>(groups, 1) * Splitter::kFinestGrain;
  }

  [[nodiscard]] Partitioner split() const {
    std::vector<Splitter::Executor> all(members_.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].fixed_seconds = kCallSeconds;
      all[i].moving_seconds = moving_seconds_;
      all[i].held = placement_[i].ranges();
      if (pass_.matrices) {
        const std::int64_t rows =
            std::min(pass_.matrices->rows() / kUsualPanelRows + 1, kUsualPanelRows);
        all[i].grain = rows * pass_.matrices->columns();
        // Each task goes over all of B.
        all[i].fixed_seconds += static_cast<double>(all[i].grain) / rates_[i] / 2;
      }
      if (!is_familiar_) continue;
      all[i].speed = speeds_[i];
      if (is_measured_ && !pass_.matrices) all[i].grain = grain_for(i);
    }
    Members chosen;
    std::vector<Splitter::Executor> executors;
    for (const std::size_t i : split::worth_using(elements_, all)) {
      chosen.push_back(members_[i]);
      executors.push_back(std::move(all[i]));
    }
    if (chosen.size() == 1) return {chosen, Deals{{elements_, 0}}};
    const bool is_sampled = job_.context.split == v1::SPLIT_SAMPLED;
    return {std::move(chosen),
            Splitter(elements_, executors,
                     is_sampled ? Splitter::Mode::kSampled : Splitter::Mode::kAdaptive)};
  }

  // The members' weights, with 0 for those that so short a pass does better without: first those
  // that hold least of it, and then the slowest.
  [[nodiscard]] std::vector<double> weights_of_useful(const std::vector<double>& weights) const {
    const double useful = is_familiar_ ? size_ / fastest() / kShortestShare : size_;
    if (useful >= static_cast<double>(members_.size())) return weights;
    std::vector<std::size_t> order(members_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
      return std::pair(held_by(left), weights[left]) > std::pair(held_by(right), weights[right]);
    });
    std::vector<double> chosen(members_.size());
    for (std::size_t i = 0; i == 0 || static_cast<double>(i + 1) <= useful; ++i) {
      chosen[order[i]] = weights[order[i]];
    }
    return chosen;
  }

  // Of the last to finish, among those whose pace is beyond doubt.
  [[nodiscard]] double seconds_for(const Deals& deals) const {
    std::vector<double> seconds(members_.size());
    for (const Deal& deal : deals) {
      if (!is_settled_[deal.member]) continue;
      seconds[deal.member] += static_cast<double>(deal.elements.size()) / rates_[deal.member];
    }
    return *std::max_element(seconds.begin(), seconds.end());
  }

  Deals deal() {
    Deals even = deal_by_weight(elements_, weights_of_useful(weights_));
    // A fold's slab goes to the worker that holds it.
    if (pass_.stage->message().has_fold()) even = deal_to_holders(even, placement_);
    if (!pass_.cuts.empty()) return deal_at_cuts(even, pass_.cuts);
    const bool is_small = size_ * moving_seconds_ < kShortestShare;
    if (even.size() == 1 && is_small) return even;

    Deals settled = deal_to_holders(even, placement_);
    if (!is_measured_ || !is_familiar_) return settled;
    // Data is moved once its place has cost as much as moving it would. That spreads an iteration
    // to a worker that joins, and never wastes more than it might have saved. Passes that go well
    // wear the cost down, so that chance delays do not add up to a move.
    const double best = size_ / sum_of(rates_) + kShortestShare;
    const double forecast = seconds_for(settled);
    std::atomic<double>& regret = job_.context.worker_set->regret;
    if (forecast == 0) return settled;
    const double excess = forecast - kImbalance * best;
    const double total = regret = std::max(regret + excess, 0.0);
    if (excess <= 0 || total < kLeastRegret + size_ * moving_seconds_) return settled;
    regret = 0;
    reweigh();
    return deal_by_weight(elements_, weights_of_useful(weights_));
  }

  void reweigh() {
    // A worker with next to nothing to do could not show that it has become faster.
    constexpr double kLeastOfFastest = 0.01;
    const double scale = sum_of(weights_) / sum_of(rates_);
    const double least = kLeastOfFastest * fastest();
    for (std::size_t i = 0; i < members_.size(); ++i) {
      weights_[i] = std::max(rates_[i], least) * scale;
      members_[i]->weight = weights_[i] / members_[i]->threads();
    }
  }

  const Pass& pass_;
  IndexRange elements_;
  double size_;
  Members members_;
  const Job& job_;
  Placement placement_;
  double moving_seconds_;
  int instructions_ = 0;
  bool has_loops_ = false;
  std::vector<std::uint64_t> kernels_;
  bool is_familiar_ = false;  // its cost is known, or can be guessed
  bool is_measured_ = false;
  std::vector<Speed> speeds_;
  std::vector<double> weights_;
  std::vector<double> rates_;
  std::vector<bool> is_settled_;  // of each rate
};

Partitioner Partitioner::plan(const Pass& pass, IndexRange elements, const Job& job) {
  WorkerSet& worker_set = *job.context.worker_set;
  Members members = worker_set.with_device(job.context.device, job.caller);
  if (job.context.pieces > 1) {
    const Deals deals = deal_unevenly(elements, job.context.pieces, members.size(),
                                      worker_set.uneven_pieces.fetch_add(job.context.pieces));
    return {members, pass.cuts.empty() ? deals : deal_at_cuts(deals, pass.cuts)};
  }
  if (members.size() == 1) return {members, Deals{{elements, 0}}};
  job.caller.before_waiting();
  if (worker_set.shares_evenly) {
    const Deals even = deal_by_weight(elements, std::vector<double>(members.size(), 1));
    return {members, pass.cuts.empty()
                         ? deal_to_holders(even, placement_of(pass, elements, members))
                         : deal_at_cuts(even, pass.cuts)};
  }
  return Planner(pass, elements, std::move(members), job).plan();
}

Partitioner::Partitioner(const Members& members, const Deals& deals) {
  for (std::size_t member = 0; member < members.size(); ++member) {
    std::vector<IndexRange> own;
    for (auto deal = deals.rbegin(); deal != deals.rend(); ++deal) {
      if (deal->member == member) own.push_back(deal->elements);
    }
    if (own.empty()) continue;
    members_.push_back(members[member]);
    dealt_.push_back(std::move(own));
  }
}

Partitioner::Partitioner(Members members, Splitter splitter)
    : members_(std::move(members)), splitter_(std::move(splitter)) {}

IndexRange Partitioner::next(std::size_t member) {
  if (splitter_) return splitter_->next(member, now());
  std::vector<IndexRange>& own = dealt_[member];
  if (own.empty() || own.back().begin >= horizon_) return {};
  const IndexRange piece = own.back();
  own.pop_back();
  return piece;
}

void Partitioner::leave_out(std::size_t member, double seconds) {
  if (splitter_) splitter_->leave_out(member, seconds);
}

void Partitioner::note(std::size_t member, const v1::Task& task, const v1::TaskResult& result) {
  if (splitter_) return leave_out(member, result.compile_seconds());
  if (kernels_.empty() || result.spans().empty()) return;
  double start = result.spans(0).start_seconds();
  double end = start;
  for (const v1::Span& span : result.spans()) {
    start = std::min(start, span.start_seconds());
    end = std::max(end, span.start_seconds() + span.seconds());
  }
  timings_.resize(members_.size());
  timings_[member].elements += static_cast<double>(task.end() - task.begin());
  timings_[member].seconds += end - start;
}

void Partitioner::stop_at(std::int64_t index) {
  horizon_ = index;
  if (splitter_) splitter_->stop_at(index);
}

void Partitioner::remember_speeds() const {
  for (const std::uint64_t kernel : kernels_) {
    for (std::size_t i = 0; i < members_.size(); ++i) {
      split::SpeedMemory& memory = members_[i]->speeds;
      if (splitter_) {
        memory.remember(kernel, splitter_->speed(i));
        members_[i]->speed_model.forget(kernel);
      } else if (i < timings_.size() && timings_[i].seconds > 0) {
        members_[i]->speed_model.remember(kernel, timings_[i]);
        memory.remember(kernel, static_cast<std::int64_t>(timings_[i].elements),
                        timings_[i].seconds);
      }
    }
  }
}

}  // namespace pararuby::cluster
