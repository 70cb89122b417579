#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace pararuby::cuda {

// Fills or empties a slice of a pinned buffer, which stands for the bytes of a transfer from
// `offset` on. Several threads call it at once, and it must not throw.
using SliceCopy = std::function<void(std::size_t offset, std::span<std::byte> slice)>;

// Covers a pinned buffer with slices. One core copies at a fraction of what the bus carries, so
// this takes any that are free, up to `most_threads` unless that is 0.
void staging_copy(std::span<std::byte> pinned, std::size_t offset, const SliceCopy& copy,
                  unsigned most_threads);

}  // namespace pararuby::cuda
