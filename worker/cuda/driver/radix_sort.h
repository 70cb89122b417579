#pragma once

// What libpararuby_cub.so is asked to do. nvcc compiles this file too.

#include <cstddef>
#include <cstdint>

namespace pararuby::cuda {

// A stable sort of keys in a GPU's memory, which goes back and forth between two buffers. Floats
// are ordered as in Task.sort.
struct RadixSort {
  enum class Kind { kUnsigned, kSigned, kFloat };

  // Device addresses of room for `count` entries each. The sort says which ends up with the result,
  // and leaves anything in the other.
  struct Buffers {
    std::uint64_t current = 0;
    std::uint64_t spare = 0;
  };

  Kind kind = Kind::kUnsigned;
  std::size_t key_bytes = 0;
  std::int64_t count = 0;  // positive
  Buffers keys{};
  bool has_values = false;  // 8 bytes each that move with their keys, which must be uint64
  Buffers values{};
  std::uint64_t workspace = 0;
  std::size_t workspace_bytes = 0;
};

}  // namespace pararuby::cuda
