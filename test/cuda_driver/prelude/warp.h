// Shuffles and votes. Lanes are in step only at these calls, which is all that CUDA promises.
#pragma once

#include "test/cuda_driver/prelude/abi.h"

constexpr int warpSize = simulator::kWarpSize;

namespace simulator {

// Narrow integers are promoted, as CUDA's overloads do.
template <class T>
auto shuffle(unsigned mask, T value, unsigned source_lane) {
  auto promoted = +value;
  unsigned long bits = 0;
  static_assert(sizeof(promoted) <= sizeof(bits));
  __builtin_memcpy(&bits, &promoted, sizeof(promoted));
  bits = exchange(mask, bits, source_lane).value;
  __builtin_memcpy(&promoted, &bits, sizeof(promoted));
  return promoted;
}

}  // namespace simulator

template <class T>
auto __shfl_sync(unsigned mask, T value, int source, unsigned width = warpSize) {
  return simulator::shuffle(mask, value, (simulator::lane() & -width) | (source & (width - 1)));
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned distance, unsigned width = warpSize) {
  const unsigned lane = simulator::lane();
  return simulator::shuffle(mask, value, lane % width >= distance ? lane - distance : lane);
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned distance, unsigned width = warpSize) {
  const unsigned lane = simulator::lane();
  return simulator::shuffle(mask, value, lane % width + distance < width ? lane + distance : lane);
}

template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int bits, unsigned width = warpSize) {
  const unsigned lane = simulator::lane();
  const unsigned source = lane ^ bits;
  return simulator::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return simulator::exchange(mask, vote, 0).ballot;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }
inline void __syncwarp(unsigned mask = ~0U) { simulator::exchange(mask, 0, 0); }
inline unsigned __activemask() { return 1U << simulator::lane(); }
