// Which executors a job is worth, before it starts.
#include <algorithm>
#include <functional>
#include <vector>

#include "support/split/estimate.h"
#include "support/split/forecast.h"
#include "support/split/team.h"

namespace pararuby::split {
namespace {

constexpr double kSharingSeconds = 30e-6;        // to wake another thread, and to wait for it
constexpr double kPiecesWhenShared = 3;          // the fewest that each takes, as a rule
constexpr double kLeastPartOfGrain = 1.0 / 256;  // a job with less is no fair trial
constexpr double kLeastGain = 0.03;
// In a job this many times as long as its least piece, a useless executor does no harm.
constexpr double kHarmlessRatio = 100;
// An executor is tried again when it has had this little of the time, in case it has changed.
constexpr double kNeglect = 0.01;

struct Candidate {
  std::size_t number = 0;
  Capacity capacity;
};

Capacity capacity_of(const Splitter::Executor& executor, IndexRange whole) {
  const Estimate estimate(executor.speed, executor.fixed_seconds, executor.moving_seconds);
  const std::int64_t held = whole.size() - elements_to_move(executor, whole);
  return {executor.start_seconds + estimate.fixed_seconds(), static_cast<double>(held),
          estimate.rate(false), estimate.rate(true)};
}

// With nothing to go by, those that hold the data come first.
std::vector<std::size_t> first_guess(IndexRange whole,
                                     std::span<const Splitter::Executor> executors,
                                     std::vector<Candidate> candidates) {
  std::ranges::stable_sort(candidates, {}, [&](const Candidate& candidate) {
    return std::pair(executors[candidate.number].start_seconds, -candidate.capacity.held);
  });
  std::vector<std::size_t> chosen;
  std::int64_t left = whole.size();
  for (const Candidate& candidate : candidates) {
    const Splitter::Executor& executor = executors[candidate.number];
    if (!chosen.empty() && (executor.start_seconds > 0 || left < executor.grain)) continue;
    chosen.push_back(candidate.number);
    left -= executor.grain;
  }
  return chosen;
}

// Leaves those that it pays to use, and returns how long they would take.
double keep_useful(std::vector<Candidate>& candidates, double elements) {
  const Candidate best = std::ranges::min(
      candidates, {}, [&](const Candidate& each) { return each.capacity.seconds_for(elements); });
  const double alone = best.capacity.seconds_for(elements);

  std::vector<Capacity> capacities;
  for (Candidate& candidate : candidates) {
    candidate.capacity.delay_seconds *= kPiecesWhenShared;
    capacities.push_back(candidate.capacity);
  }
  const double together = seconds_together(capacities, elements);
  if (together + kSharingSeconds > alone * (1 - kLeastGain)) {
    candidates = {best};
    return alone;
  }

  std::ranges::stable_sort(candidates, std::greater(), [&](const Candidate& each) {
    return each.capacity.elements_in(together);
  });
  double spare = kLeastGain * elements;
  while ((spare -= candidates.back().capacity.elements_in(together)) > 0) candidates.pop_back();
  return together;
}

// Whether an executor may be better at this job than anything yet seen of it.
bool is_untried(const Splitter::Executor& executor, const Capacity& capacity, double fixed_seconds,
                double elements) {
  const double timed = std::max(executor.speed.in_place.elements, executor.speed.moved.elements);
  const bool too_few =
      timed <= capacity.rate * fixed_seconds || timed < static_cast<double>(executor.grain) / 2;
  return too_few && elements > 3 * timed;
}

// Whether to take on an executor for what it may turn out to do.
bool worth_trying(const Splitter::Executor& executor, const Capacity& capacity, double elements,
                  double job_seconds, double spent_seconds) {
  if (executor.start_seconds > job_seconds + spent_seconds) return false;
  if (elements < kLeastPartOfGrain * static_cast<double>(executor.grain)) return false;
  const double fixed_seconds = capacity.delay_seconds - executor.start_seconds;
  if (is_untried(executor, capacity, fixed_seconds, elements)) {
    return job_seconds > kSharingSeconds + fixed_seconds;
  }
  const double least_seconds =
      fixed_seconds + static_cast<double>(executor.grain) / capacity.moving_rate;
  if (job_seconds < kHarmlessRatio * least_seconds) return false;
  // Moving data for nothing would leave the outputs scattered, at a cost to later jobs.
  return capacity.held == elements || executor.speed.seconds < kNeglect * spent_seconds;
}

}  // namespace

std::vector<std::size_t> worth_using(IndexRange whole,
                                     std::span<const Splitter::Executor> executors) {
  if (executors.size() == 1 || whole.empty()) return {0};
  const auto elements = static_cast<double>(whole.size());
  std::vector<Candidate> all;
  std::vector<Candidate> known;
  double spent_seconds = 0;
  for (std::size_t number = 0; number < executors.size(); ++number) {
    all.push_back({number, capacity_of(executors[number], whole)});
    if (executors[number].speed.known()) known.push_back(all.back());
    spent_seconds = std::max(spent_seconds, executors[number].speed.seconds);
  }

  std::vector<std::size_t> chosen;
  if (known.empty()) {
    chosen = first_guess(whole, executors, all);
  } else {
    const double seconds = keep_useful(known, elements);
    for (const Candidate& candidate : known) chosen.push_back(candidate.number);
    for (const auto& [number, capacity] : all) {
      if (worth_trying(executors[number], capacity, elements, seconds, spent_seconds)) {
        // A piece of any other's would leave it less than a grain, or nothing, to be timed on.
        const Splitter::Executor& executor = executors[number];
        if (whole.size() < 2 * executor.grain && executor.start_seconds == 0) return {number};
        chosen.push_back(number);
      }
    }
  }
  std::sort(chosen.begin(), chosen.end());
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

}  // namespace pararuby::split
