#include <algorithm>
#include <string>
#include <vector>

#include "support/text.h"
#include "worker/raw/helper/execution.h"

namespace pararuby::raw {
namespace {

cuda::Extent checked_extent(const std::string& keyword, const std::vector<std::uint64_t>& lengths,
                            const cuda::Extent& largest, const std::string& card) {
  cuda::Extent extent{1, 1, 1};
  if (lengths.empty() || lengths.size() > extent.size()) {
    throw Error(ErrorKind::kArgument,
                text(keyword, " must have 1 to 3 lengths, not ", lengths.size()));
  }
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (lengths[axis] < 1 || lengths[axis] > largest[axis]) {
      throw Error(ErrorKind::kArgument,
                  text(keyword, " must be from 1 to ", largest[axis], " along ",
                       std::string(1, "xyz"[axis]), " on ", card, ", not ", lengths[axis]));
    }
    extent[axis] = static_cast<std::uint32_t>(lengths[axis]);
  }
  return extent;
}

}  // namespace

cuda::Launch checked_launch(const v1::RawTask& task, const cuda::DeviceProperties& card,
                            const cuda::Function::Attributes& kernel) {
  cuda::Launch launch;
  if (task.has_launch()) {
    const auto& grid = task.launch().grid();
    const auto& block = task.launch().block();
    launch.grid = checked_extent("grid:", {grid.begin(), grid.end()}, card.largest_grid, card.name);
    launch.block =
        checked_extent("block:", {block.begin(), block.end()}, card.largest_block, card.name);
    launch.shared_bytes = task.launch().shared_bytes();
  } else {
    launch.block =
        checked_extent("block:", {task.tabulate().block()}, card.largest_block, card.name);
  }

  const std::string subject = " for " + task.kernel().name() + " on " + card.name;
  const std::uint64_t threads = std::uint64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  const std::uint64_t most_threads = std::min(card.threads_per_block, kernel.threads_per_block);
  if (threads > most_threads) {
    throw Error(ErrorKind::kArgument, text("block: must have at most ", most_threads, " threads",
                                           subject, ", not ", threads));
  }
  const std::size_t most_shared = card.shared_bytes_per_block -
                                  std::min(card.shared_bytes_per_block, kernel.static_shared_bytes);
  if (launch.shared_bytes > most_shared) {
    throw Error(ErrorKind::kArgument, text("shared_bytes: must be at most ", most_shared, subject,
                                           ", not ", launch.shared_bytes));
  }
  return launch;
}

}  // namespace pararuby::raw
