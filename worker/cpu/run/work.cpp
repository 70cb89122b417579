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

}  // namespace

Work::Work(const Executable& loaded, execute::Job& its_job, IndexRange elements,
           unsigned most_threads)
    : executable(loaded),
      job(its_job),
      stage(job.stage()),
      indices(elements),
      smallest_tile(loaded.layout.has_loops ? group_size()
                                            : tile_costing(loaded.layout, kCheapestTile)),
      largest_tile(tile_costing(loaded.layout, kDearestTile)),
      threads(std::min<std::int64_t>(job.may_wait() ? std::max(most_threads, 1U) : 1,
                                     (indices.size() - 1) / smallest_tile + 1)) {
  for (int i = 0; !indices.empty() && i < stage.windows_size(); ++i) {
    const execute::Window::Entries held = job.windows()[i].entries_for(indices, job.caller());
    const Bytes& bytes = window_bytes.emplace_back(
        held.chunk->read(held.begin, held.end - held.begin, job.caller()));
    windows.push_back({bytes.data.get(), held.first,
                       static_cast<std::int64_t>(bytes.size / traits_of(stage.windows(i)).bytes)});
  }
}

void Work::on_threads(const std::function<void()>& part) const {
  if (threads == 1) return part();
  executable.team.run(threads, [&] { job.attempt(part); });
}

std::int64_t power_of_two_within(std::int64_t limit) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(limit));
}

}  // namespace pararuby::cpu
