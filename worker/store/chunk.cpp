#include "worker/store/chunk.h"

#include <algorithm>
#include <utility>

#include "support/memory/copy.h"

namespace pararuby::store {

std::shared_ptr<Chunk> Chunk::concatenate(Chunks parts, const CallContext& caller) {
  if (parts.size() == 1) return parts.front();
  std::size_t size = 0;
  for (const auto& part : parts) size += part->size();

  auto whole = std::make_shared<Chunk>(size);
  std::size_t offset = 0;
  for (std::shared_ptr<Chunk>& entry : parts) {
    const std::shared_ptr<Chunk> part = std::move(entry);
    // While these are held, none can be evicted.
    std::vector<Piece> pieces = part->pieces_in({0, part->size()});
    for (const Range range : part->held_on_host({0, part->size()})) {
      copy_bytes(part->host_memory().span().subspan(range.begin, range.size()),
                 whole->host_memory().data.get() + offset + range.begin, caller);
      whole->mark_on_host({offset + range.begin, offset + range.end});
    }
    for (Piece& piece : pieces) {
      whole->add_piece(
          {piece.device, offset + piece.begin, offset + piece.end, std::move(piece.bytes)});
    }
    offset += part->size();
  }
  return whole;
}

// The host's memory.

Bytes Chunk::read(std::size_t offset, std::size_t size, const CallContext& caller) {
  if (all_on_host_) return host_.slice(offset, size);
  if (size == 0) {
    throw_if_lost({0, size_});
    return {};
  }
  const Range range{offset, offset + size};
  // These are taken first: had one been evicted by now, there would be room on the host.
  const std::vector<Piece> held = pieces_in(range);
  bool has_room = false;
  {
    const std::lock_guard lock(mutex_);
    has_room = host_.data != nullptr;
  }
  if (has_room || size > size_ / 2) {
    bring_to_host(range, caller);
    return host_memory().slice(offset, size);
  }
  throw_if_lost(range);
  caller.before_waiting();
  Bytes bytes = allocate_bytes(size);
  download(range, bytes.data.get(), caller);
  return bytes;
}

Bytes Chunk::host_memory() {
  if (all_on_host_) return host_;
  const std::lock_guard lock(mutex_);
  if (!host_.data) host_ = allocate_bytes(size_);
  return host_;
}

void Chunk::bring_to_host(Range range, const CallContext& caller) {
  if (all_on_host_ || missing_on_host(range).empty()) return;
  throw_if_lost(range);
  caller.before_waiting();
  std::byte* const memory = host_memory().data.get();
  const std::lock_guard lock(arrival_mutex_);
  for (const Range gap : missing_on_host(range)) {
    download(gap, memory + gap.begin, caller);
    mark_on_host(gap);
  }
}

void Chunk::mark_on_host(Range range) {
  const std::lock_guard lock(mutex_);
  if (range.size() < size_) on_host_.add(range);
  if (range.size() == size_ || on_host_.gaps_in({0, size_}).empty()) all_on_host_ = true;
}

std::vector<Range> Chunk::held_on_host(Range range) const {
  if (range.size() == 0) return {};
  if (all_on_host_) return {range};
  const std::lock_guard lock(mutex_);
  return all_on_host_ ? std::vector{range} : on_host_.ranges_in(range);
}

std::vector<Range> Chunk::missing_on_host(Range range) const {
  if (all_on_host_) return {};
  const std::lock_guard lock(mutex_);
  return all_on_host_ ? std::vector<Range>() : on_host_.gaps_in(range);
}

void Chunk::download(Range range, std::byte* to, const CallContext& caller) const {
  std::size_t next = range.begin;
  for (const Piece& piece : pieces_in(range)) {
    const std::size_t end = std::min(piece.end, range.end);
    if (piece.begin > next || end <= next) continue;
    piece.bytes->download(next - piece.begin, {to + (next - range.begin), end - next}, caller);
    next = end;
  }
  if (next < range.end) throw Error(ErrorKind::kInternal, "part of a chunk is nowhere");
}

void Chunk::throw_if_lost(Range range) const {
  for (const Range gap : missing_on_host(range)) {
    for (const Piece& piece : pieces_in(gap)) piece.bytes->throw_if_lost();
  }
}

// Pieces.

void Chunk::add_piece(Piece piece) {
  piece.bytes->belong_to(weak_from_this());
  const std::lock_guard lock(mutex_);
  std::erase_if(pieces_, [&](const Piece& other) {
    return other.device == piece.device && piece.begin <= other.begin && other.end <= piece.end;
  });
  const auto place = std::ranges::upper_bound(pieces_, piece.begin, {}, &Piece::begin);
  pieces_.insert(place, std::move(piece));
}

std::optional<Piece> Chunk::find_piece(const Device& device, Range range) const {
  const std::lock_guard lock(mutex_);
  for (const Piece& piece : pieces_) {
    if (piece.device == &device && piece.begin <= range.begin && range.end <= piece.end) {
      return piece;
    }
  }
  return std::nullopt;
}

std::vector<Piece> Chunk::pieces_in(Range range) const {
  std::vector<Piece> found;
  const std::lock_guard lock(mutex_);
  for (const Piece& piece : pieces_) {
    if (piece.begin < range.end && range.begin < piece.end) found.push_back(piece);
  }
  return found;
}

bool Chunk::evict(const DeviceBytes* bytes, const CallContext& caller) {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    const auto piece = std::find_if(pieces_.begin(), pieces_.end(),
                                    [&](const Piece& each) { return each.bytes.get() == bytes; });
    if (piece == pieces_.end() || piece->bytes.use_count() > 1) return false;
    const Range range{piece->begin, piece->end};
    if (all_on_host_ || on_host_.gaps_in(range).empty()) {
      pieces_.erase(piece);
      return true;
    }
    lock.unlock();
    bring_to_host(range, caller);
  }
}

void Chunk::drop_pieces(const Device& device) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pieces_, [&](const Piece& piece) { return piece.device == &device; });
}

}  // namespace pararuby::store
