#include "worker/daemon/gather.h"

#include <algorithm>
#include <vector>

#include "support/memory/copy.h"

namespace pararuby::daemon {
namespace {

// Where each slice begins, and then where the last ends.
std::vector<std::size_t> offsets_of(const v1::GatherRequest& request) {
  std::vector<std::size_t> offsets{0};
  for (const auto& slice : request.slices()) {
    if (slice.peer() > static_cast<std::uint32_t>(request.peers_size())) {
      throw Error(ErrorKind::kInvalidRequest, "there is no peer " + std::to_string(slice.peer()));
    }
    if (slice.size() > memory_limit() - offsets.back()) {
      throw Error(ErrorKind::kOutOfMemory, "the slices are larger than its memory");
    }
    offsets.push_back(offsets.back() + slice.size());
  }
  return offsets;
}

}  // namespace

Gathered gather(const v1::GatherRequest& request, const Session& session, Peers& peers,
                const std::string& client, const CallContext& caller) {
  for (int i = 0; i < request.peers_size(); ++i) {
    if (!peers.may_call(request.peers(i).address(), client))
      return {{}, static_cast<std::uint32_t>(i + 1)};
  }
  const std::vector<std::size_t> offsets = offsets_of(request);
  const Bytes bytes = allocate_bytes(offsets.back());

  // In an exchange every worker has the same list of peers. Each starts from its own place in it,
  // so that they do not all call the same one.
  const auto& slices = request.slices();
  const auto is_own = [](const auto& slice) { return slice.peer() == 0; };
  const auto first = std::find_if(slices.begin(), slices.end(), is_own) - slices.begin();
  for (int turn = 0; turn < slices.size(); ++turn) {
    caller.throw_if_stopped();
    const auto i = static_cast<int>((first + turn) % slices.size());
    const auto& slice = slices[i];
    const Bytes room = bytes.slice(offsets[i], slice.size());
    if (is_own(slice)) {
      const Bytes own =
          session.worker().fetch(session.find(slice.chunk()), slice.offset(), slice.size(), caller);
      copy_bytes(own.span(), room.data.get(), caller);
    } else if (!peers.fetch(request.peers(static_cast<int>(slice.peer() - 1)), slice, room,
                            caller)) {
      return {{}, slice.peer()};
    }
  }
  return {bytes};
}

}  // namespace pararuby::daemon
