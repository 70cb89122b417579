#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "support/call_context.h"

namespace pararuby {

// Looks for a cancellation as it goes. Returns the end of the copy.
inline std::byte* copy_bytes(std::span<const std::byte> from, std::byte* to,
                             const CallContext& caller) {
  constexpr std::size_t kCopiedBetweenPolls = std::size_t{64} << 20;
  for (std::size_t done = 0; done < from.size(); done += kCopiedBetweenPolls) {
    caller.throw_if_stopped();
    to = std::copy_n(from.data() + done, std::min(kCopiedBetweenPolls, from.size() - done), to);
  }
  return to;
}

}  // namespace pararuby
