#include "worker/execute/window.h"

#include <algorithm>
#include <utility>

#include "proto/dtypes.h"
#include "support/memory/copy.h"
#include "worker/execute/reads.h"

namespace pararuby::execute {
namespace {

constexpr std::size_t kMostCopies = 4;

}  // namespace

Window::Window(const v1::Task::Window& message, v1::Dtype dtype, store::Chunks parts)
    : message_(message), entry_bytes_(traits_of(dtype).bytes), end_(message.first()) {
  for (int i = 0; i < message.parts_size(); ++i) {
    const v1::Task::Window::Part& part = message.parts(i);
    if (part.count() == 0) continue;
    const std::size_t begin = part.offset() * entry_bytes_;
    parts_.push_back({std::move(parts[i]), begin, begin + part.count() * entry_bytes_, end_});
    end_ += part.count();
  }
  if (parts_.size() > 1) copies_ = std::make_unique<Copies>();
}

Window::Entries Window::entries_for(IndexRange elements, const CallContext& caller) const {
  SmallVector<Entries, 1> parts = parts_for(elements);
  if (parts.empty()) return {std::make_shared<store::Chunk>(0)};
  if (parts.size() == 1) return std::move(parts.front());

  const IndexRange reach = reach_of(elements);
  const std::size_t size = reach.size() * entry_bytes_;
  const std::lock_guard lock(copies_->mutex);
  std::vector<Entries>& kept = copies_->kept;
  for (const Entries& copy : kept) {
    if (copy.first > reach.begin) continue;
    const std::size_t begin = (reach.begin - copy.first) * entry_bytes_;
    if (begin + size <= copy.end) return {copy.chunk, begin, begin + size, reach.begin};
  }
  if (kept.size() == kMostCopies) kept.erase(kept.begin());
  return kept.emplace_back(copy_of(parts, caller));
}

// Within a part, a range goes on until its reach would leave that. Across a seam, it goes on
// until it is past the furthest seam that it began with, so no entry is copied more than a few
// times.
std::int64_t Window::next_seam(IndexRange elements) const {
  if (parts_.size() < 2) return elements.end;
  const IndexRange start = reach_of({elements.begin, elements.begin + 1});
  const auto belongs = [&](std::int64_t last) {
    if (start.empty()) return reach_of({elements.begin, last + 1}).empty();
    const std::size_t lowest = part_with(start.begin);
    const std::size_t highest = part_with(start.end - 1);
    if (lowest == highest) {
      const IndexRange reach = reach_of({elements.begin, last + 1});
      return part_with(reach.begin) == part_with(reach.end - 1);
    }
    const std::int64_t seam = parts_[message_.step() > 0 ? highest : lowest + 1].first;
    const IndexRange reach = reach_of({last, last + 1});
    return reach.begin < seam && seam < reach.end;
  };
  return longest_start(elements, [&](IndexRange part) { return belongs(part.end - 1); }).end;
}

SmallVector<Window::Entries, 1> Window::parts_for(IndexRange elements) const {
  SmallVector<Entries, 1> found;
  const IndexRange reach = reach_of(elements);
  for (std::int64_t next = reach.begin; next < reach.end;) {
    const Entries& part = parts_[part_with(next)];
    const std::size_t begin = part.begin + (next - part.first) * entry_bytes_;
    const std::size_t size = std::min(part.end - begin, (reach.end - next) * entry_bytes_);
    found.push_back({part.chunk, begin, begin + size, next});
    next += static_cast<std::int64_t>(size / entry_bytes_);
  }
  return found;
}

IndexRange Window::reach_of(IndexRange elements) const {
  if (message_.low() == message_.high()) return {};
  const std::int64_t first = elements.begin / message_.period() * message_.step();
  const std::int64_t last = (elements.end - 1) / message_.period() * message_.step();
  return {std::clamp(message_.low() + std::min(first, last), message_.first(), end_),
          std::clamp(message_.high() + std::max(first, last), message_.first(), end_)};
}

std::size_t Window::part_with(std::int64_t entry) const {
  return std::ranges::upper_bound(parts_, entry, {}, &Entries::first) - parts_.begin() - 1;
}

Window::Entries Window::copy_of(std::span<const Entries> parts, const CallContext& caller) const {
  constexpr std::size_t kLongestQuickCopy = std::size_t{1} << 20;
  std::size_t size = 0;
  for (const Entries& part : parts) size += part.end - part.begin;
  if (size > kLongestQuickCopy) caller.before_waiting();

  const Bytes copy = allocate_bytes(size);
  for (const Entries& part : parts) {
    const Bytes bytes = part.chunk->read(part.begin, part.end - part.begin, caller);
    copy_bytes(bytes.span(), copy.data.get() + (part.first - parts.front().first) * entry_bytes_,
               caller);
  }
  return {std::make_shared<store::Chunk>(copy), 0, size, parts.front().first};
}

}  // namespace pararuby::execute
