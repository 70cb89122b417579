// CUDA's atomic functions. Kernels in two streams run on two threads, so these are truly atomic.
#pragma once

#include "test/cuda_driver/prelude/numbers.h"

namespace simulator {

template <class T, class Change>
T update(T* address, Change change) {
  T seen;
  __atomic_load(address, &seen, __ATOMIC_RELAXED);
  T wanted = change(seen);
  while (!__atomic_compare_exchange(address, &seen, &wanted, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
    wanted = change(seen);
  }
  return seen;
}

}  // namespace simulator

#define SIMULATOR_ATOMIC(name, result)                                                  \
  template <class T>                                                                    \
  T name(T* address, simulator::Exactly<T> b) {                                         \
    return simulator::update(address, [=]([[maybe_unused]] T a) { return T(result); }); \
  }
SIMULATOR_ATOMIC(atomicAdd, a + b)
SIMULATOR_ATOMIC(atomicSub, a - b)
SIMULATOR_ATOMIC(atomicExch, b)
SIMULATOR_ATOMIC(atomicMin, min(a, b))
SIMULATOR_ATOMIC(atomicMax, max(a, b))
SIMULATOR_ATOMIC(atomicAnd, (a & b))
SIMULATOR_ATOMIC(atomicOr, a | b)
SIMULATOR_ATOMIC(atomicXor, a ^ b)
SIMULATOR_ATOMIC(atomicInc, a >= b ? 0 : a + 1)
SIMULATOR_ATOMIC(atomicDec, a == 0 || a > b ? b : a - 1)

template <class T>
T atomicCAS(T* address, simulator::Exactly<T> expected, simulator::Exactly<T> value) {
  return simulator::update(address, [=](T seen) { return seen == expected ? value : seen; });
}

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
