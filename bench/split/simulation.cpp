#include "bench/split/simulation.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

#include "support/split/grains.h"
#include "support/split/speed_memory.h"

namespace pararuby::simulation {
namespace {

double cluster_at(double begin, double fraction) {
  return 0.2 * fraction + 0.8 * std::clamp((fraction - begin) / 0.1, 0.0, 1.0);
}

std::int64_t elements_to_move(const Device& device, IndexRange piece) {
  std::int64_t count = piece.size();
  for (const IndexRange held : device.told.held) {
    count -= std::max<std::int64_t>(
        std::min(held.end, piece.end) - std::max(held.begin, piece.begin), 0);
  }
  return count;
}

}  // namespace

double even(double fraction) { return fraction; }
double rising(double fraction) { return fraction * fraction; }
double falling(double fraction) { return fraction * (2 - fraction); }
double clustered_first(double fraction) { return cluster_at(0, fraction); }
double clustered(double fraction) { return cluster_at(0.6, fraction); }
double clustered_last(double fraction) { return cluster_at(0.9, fraction); }

std::int64_t Run::elements_of(std::size_t device) const {
  std::int64_t elements = 0;
  for (const Piece& piece : pieces) elements += piece.device == device ? piece.indices.size() : 0;
  return elements;
}

std::vector<IndexRange> Run::ranges_of(std::size_t device) const {
  IndexSet set;
  for (const Piece& piece : pieces) {
    if (piece.device == device) set.add(piece.indices);
  }
  std::vector<IndexRange> ranges;
  for (IndexRange next = set.first(); !next.empty(); next = set.first(next.end)) {
    ranges.push_back(next);
  }
  return ranges;
}

Machine::Machine(std::vector<Device> devices, unsigned seed)
    : devices_(std::move(devices)), random_(seed) {}

Run Machine::run(const Work& work, Splitter::Mode mode) {
  std::vector<std::size_t> all(devices_.size());
  std::iota(all.begin(), all.end(), 0);
  return run_on(all, work, mode);
}

Run Machine::run_automatically(const Work& work) {
  std::vector<Splitter::Executor> executors;
  for (const Device& device : devices_) executors.push_back(device.told);
  const std::vector<std::size_t> chosen = split::worth_using({0, work.elements}, executors);
  return chosen.size() == 1 ? run_alone(work, chosen[0])
                            : run_on(chosen, work, Splitter::Mode::kAdaptive);
}

Run Machine::run_alone(const Work& work, std::size_t device) {
  const IndexRange whole{0, work.elements};
  Splitter::Executor& told = devices_[device].told;
  const double seconds = seconds_for(devices_[device], work, whole, 0);
  const bool moved =
      told.moving_seconds > 0 && elements_to_move(devices_[device], whole) > whole.size() / 2;
  split::SpeedMemory memory;
  memory.remember(0, told.speed);
  memory.remember(0, work.elements, seconds, moved);
  told.speed = memory.recall(0);

  Run run{seconds, {{device, whole, 0, seconds}}, std::vector<double>(devices_.size())};
  run.shares[device] = 1;
  return run;
}

void Machine::keep_outputs(const Run& run) {
  for (std::size_t i = 0; i < devices_.size(); ++i) devices_[i].told.held = run.ranges_of(i);
}

Run Machine::run_on(const std::vector<std::size_t>& chosen, const Work& work, Splitter::Mode mode) {
  using Request = std::pair<double, std::size_t>;  // when, and from which executor
  std::priority_queue<Request, std::vector<Request>, std::greater<>> requests;
  std::vector<Splitter::Executor> executors;
  for (const std::size_t device : chosen) {
    requests.emplace(devices_[device].arrives_at, executors.size());
    executors.push_back(devices_[device].told);
  }

  const auto splitter = Splitter::create({0, work.elements}, executors, mode);
  Run run{.pieces = {}, .shares = std::vector<double>(devices_.size())};
  std::vector<IndexRange> in_hand(chosen.size());
  // As a worker does, it abandons pieces above a fault, and waits only for those below.
  IndexSet wanted;
  wanted.add({0, work.fault < 0 ? work.elements : work.fault + 1});
  while (!wanted.empty() && !requests.empty()) {
    const auto [now, executor] = requests.top();
    requests.pop();
    run.seconds = now;
    IndexRange& piece = in_hand[executor];
    wanted.remove(piece);
    if (piece.begin <= work.fault && work.fault < piece.end) splitter->stop_at(work.fault + 1);
    piece = splitter->next(executor, now);
    if (piece.empty()) continue;
    if (piece.begin <= work.fault) piece.end = std::min(piece.end, work.fault + 1);
    const double end = now + seconds_for(devices_[chosen[executor]], work, piece, now);
    run.pieces.push_back({chosen[executor], piece, now, end});
    requests.emplace(end, executor);
  }
  if (!wanted.empty()) run.seconds = kNever;
  for (std::size_t executor = 0; executor < chosen.size(); ++executor) {
    run.shares[chosen[executor]] = splitter->share(executor);
    devices_[chosen[executor]].told.speed = splitter->speed(executor);
  }
  return run;
}

double Machine::seconds_for(const Device& device, const Work& work, IndexRange piece,
                            double start) {
  const auto elements = static_cast<double>(work.elements);
  const double part = work.cost(static_cast<double>(piece.end) / elements) -
                      work.cost(static_cast<double>(piece.begin) / elements);
  double seconds = device.launch_seconds + part * elements / device.rate +
                   device.transfer_seconds * static_cast<double>(elements_to_move(device, piece));
  if (device.noise > 0) {
    const double mean = -device.noise * device.noise / 2;  // so that the mean time stays as it is
    seconds *= std::lognormal_distribution(mean, device.noise)(random_);
  }
  const double at_full_speed = std::clamp(device.slows_at - start, 0.0, seconds);
  return at_full_speed + (seconds - at_full_speed) * device.slowdown;
}

FixedSplit fixed_split(std::vector<Device> pair, const Work& work, double share) {
  pair[0].told.share = 1 - share;
  pair[1].told.share = share;
  for (Device& device : pair) device.noise = 0;
  return {share, Machine(std::move(pair)).run(work, Splitter::Mode::kFixed).seconds};
}

FixedSplit best_fixed_split(const std::vector<Device>& pair, const Work& work) {
  FixedSplit best{0.5, kNever};
  for (const auto& [step, reach] : {std::pair(0.02, 25), {0.002, 10}, {0.0002, 10}}) {
    const double centre = best.share;
    for (int i = -reach; i <= reach; ++i) {
      const FixedSplit tried = fixed_split(pair, work, std::clamp(centre + i * step, 0.0, 1.0));
      if (tried.seconds < best.seconds) best = tried;
    }
  }
  return best;
}

}  // namespace pararuby::simulation
