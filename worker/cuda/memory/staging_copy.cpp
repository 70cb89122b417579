#include "worker/cuda/memory/staging_copy.h"

#include <algorithm>

#include "support/system_limits.h"
#include "support/thread_team.h"

namespace pararuby::cuda {
namespace {

// A core copies about 10 GB/s, and PCIe 5 carries about 55 GB/s each way.
constexpr unsigned kMostThreads = 12;
constexpr std::size_t kSlice = std::size_t{128} << 10;
constexpr std::size_t kSlicesPerThread = 2;

}  // namespace

void staging_copy(std::span<std::byte> pinned, std::size_t offset, const SliceCopy& copy,
                  unsigned most_threads) {
  static const unsigned cores = system_core_limit();
  // Never destroyed, since a copy may be in flight when the process exits.
  static const auto* const team = new ThreadTeam(cores);

  const auto useful = static_cast<unsigned>(
      std::min<std::size_t>(pinned.size() / (kSlice * kSlicesPerThread), kMostThreads));
  const unsigned threads = std::min({useful, cores, most_threads == 0 ? cores : most_threads});
  const auto slices = static_cast<std::int64_t>((pinned.size() + kSlice - 1) / kSlice);
  team->for_each(threads, slices, [&](std::size_t slice) {
    const std::size_t at = slice * kSlice;
    copy(offset + at, pinned.subspan(at, std::min(kSlice, pinned.size() - at)));
  });
}

}  // namespace pararuby::cuda
