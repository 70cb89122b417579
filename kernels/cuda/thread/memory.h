// Moves a thread's entries to and from columns and tables.
#pragma once

#include "kernels/cuda/call.h"

namespace pararuby::kernels {

// A type that the GPU moves in one instruction.
template <int kBytes>
PARARUBY_INLINE auto access_of() {
  if constexpr (kBytes == 1) return static_cast<unsigned char>(0);
  if constexpr (kBytes == 2) return static_cast<unsigned short>(0);
  if constexpr (kBytes == 4) return 0U;
  if constexpr (kBytes == 8) return 0ULL;
  if constexpr (kBytes == 16) return uint4{};
}

// No kernel writes what it reads, so loads may take the read-only path.
template <class T>
PARARUBY_INLINE T load(Address from) {
  using Access = decltype(access_of<sizeof(T)>());
  return bit_cast<T>(__ldg(pointer_to<const Access>(from)));
}

template <class T>
PARARUBY_INLINE void store(Address to, const T& value) {
  using Access = decltype(access_of<sizeof(T)>());
  __stwb(pointer_to<Access>(to), bit_cast<Access>(value));
}

template <class T>
struct Table {
  Address address;

  PARARUBY_INLINE T operator[](Integer index) const { return load<T>(address + index * sizeof(T)); }
};

// Consecutive entries of a column. A column's address is where its entry for index 0 would be.
template <class T, int kLength>
struct Run {
  T entries[kLength];

  template <bool kAligned>
  PARARUBY_INLINE void read(Address column, Integer index) {
    if constexpr (kAligned) {
      *this = load<Run>(column + index * sizeof(T));
    } else {
#pragma unroll
      for (int slot = 0; slot < kLength; ++slot) entries[slot] = Table<T>{column}[index + slot];
    }
  }

  template <bool kAligned>
  PARARUBY_INLINE void write(Address column, Integer index) const {
    const Address first = column + index * sizeof(T);
    if constexpr (kAligned) {
      store(first, *this);
    } else {
#pragma unroll
      for (int slot = 0; slot < kLength; ++slot) store(first + slot * sizeof(T), entries[slot]);
    }
  }
};

}  // namespace pararuby::kernels
