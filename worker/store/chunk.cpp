#include "worker/store/chunk.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace pararuby::store {

Bytes Chunk::read(std::size_t offset, std::size_t size, const Caller& caller) {
  if (const std::optional<Bytes> bytes = host()) return bytes->slice(offset, size);
  const std::vector<Piece> pieces = cover(0, size_);
  // Another thread may have brought it to the host meanwhile, and replaced pieces.
  if (const std::optional<Bytes> bytes = host()) return bytes->slice(offset, size);

  for (const Piece& piece : pieces) piece.bytes->throw_if_lost();
  if (size > 0) caller.before_waiting();
  Bytes bytes = allocate_bytes(size);
  std::size_t next = offset;
  for (const Piece& piece : pieces) {
    const std::size_t end = std::min(piece.end, offset + size);
    if (end <= next) continue;
    piece.bytes->download(next - piece.begin, bytes.span().subspan(next - offset, end - next),
                          caller);
    next = end;
  }
  if (size == size_) {
    const std::lock_guard lock(mutex_);
    if (!host_) host_ = bytes;
  }
  return bytes;
}

void Chunk::add_piece(Piece piece) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pieces_, [&](const Piece& other) {
    return other.device == piece.device && other.begin < piece.end && piece.begin < other.end;
  });
  pieces_.push_back(std::move(piece));
}

std::optional<Piece> Chunk::find_piece(const Device& device, std::size_t begin,
                                       std::size_t end) const {
  const std::lock_guard lock(mutex_);
  for (const Piece& piece : pieces_) {
    if (piece.device == &device && piece.begin <= begin && end <= piece.end) return piece;
  }
  return std::nullopt;
}

std::vector<Piece> Chunk::cover(std::size_t begin, std::size_t end) const {
  std::vector<Piece> found;
  const std::lock_guard lock(mutex_);
  for (std::size_t next = begin; next < end; next = found.back().end) {
    const Piece* longest = nullptr;
    for (const Piece& piece : pieces_) {
      if (piece.begin <= next && piece.end > (longest != nullptr ? longest->end : next)) {
        longest = &piece;
      }
    }
    if (longest == nullptr) return {};
    found.push_back(*longest);
  }
  return found;
}

std::optional<Bytes> Chunk::host() const {
  const std::lock_guard lock(mutex_);
  return host_;
}

}  // namespace pararuby::store
