#include "worker/cpu/run/work.h"

#include <algorithm>
#include <bit>

#include "proto/dtypes.h"

namespace pararuby::cpu {
namespace {

// Without loops, the cost model is good enough to size tiles: cheap enough to stop soon after a
// cancellation, and dear enough to be worth another thread.
constexpr std::int64_t kDearestTile = 10'000'000;
constexpr std::int64_t kCheapestTile = 20'000;

std::int64_t tile_costing(const GroupLayout& layout, std::int64_t cost) {
  const std::int64_t groups = std::max<std::int64_t>(cost / layout.group_cost, 1);
  return std::min(power_of_two_within(groups) * layout.group.size(), kLargestTile);
}

constexpr double kSecondsPerCost = 0.15e-9;
// A short job gets another thread for each of these that it would take on one.
constexpr double kSecondsWorthAThread = 10e-6;

std::int64_t threads_worth_having(const Work& work, unsigned most) {
  const std::int64_t tiles = (work.indices.size() - 1) / work.smallest_tile + 1;
  const std::int64_t threads = std::min<std::int64_t>(std::max(most, 1U), tiles);
  if (work.job.may_wait() || threads == 1) return threads;
  const double shares = work.executable.seconds_for(work.indices.size()) / kSecondsWorthAThread;
  return static_cast<std::int64_t>(std::clamp(shares, 1.0, static_cast<double>(threads)));
}

}  // namespace

double Executable::seconds_for(std::int64_t elements) const {
  const auto count = static_cast<double>(elements);
  const double groups = count / static_cast<double>(layout.group.size());
  const double cost =
      groups * static_cast<double>(layout.group_cost) + static_cast<double>(layout.scratch_words);
  return std::max(cost * kSecondsPerCost, count * seconds_per_element);
}

LoopTimer::LoopTimer(const Work& work) : work_(work) {
  if (work.executable.layout.has_loops) start_ = std::chrono::steady_clock::now();
}

LoopTimer::~LoopTimer() {
  constexpr double kOverheadSeconds = 1e-6;
  if (!work_.executable.layout.has_loops || work_.indices.empty()) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  work_.executable.seconds_per_element = std::max(elapsed.count() - kOverheadSeconds, 0.0) *
                                         static_cast<double>(work_.threads) /
                                         static_cast<double>(work_.indices.size());
}

Work::Work(const Executable& loaded, execute::Job& its_job, IndexRange elements,
           unsigned most_threads)
    : executable(loaded),
      job(its_job),
      stage(job.stage()),
      indices(elements),
      smallest_tile(loaded.layout.has_loops ? group_size()
                                            : tile_costing(loaded.layout, kCheapestTile)),
      largest_tile(tile_costing(loaded.layout, kDearestTile)),
      threads(threads_worth_having(*this, most_threads)) {
  for (int i = 0; !indices.empty() && i < stage.windows_size(); ++i) {
    const execute::Window::Entries held = job.windows()[i].entries_for(indices, job.caller());
    const Bytes& bytes = window_bytes.emplace_back(
        held.chunk->read(held.begin, held.end - held.begin, job.caller()));
    windows.push_back({bytes.data.get(), held.first,
                       static_cast<std::int64_t>(bytes.size / traits_of(stage.windows(i)).bytes)});
  }
}

void Work::on_threads(FunctionRef<void()> part) const {
  if (threads == 1) return part();
  executable.team.run(threads, [&] { job.attempt(part); });
}

std::int64_t power_of_two_within(std::int64_t limit) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(limit));
}

}  // namespace pararuby::cpu
