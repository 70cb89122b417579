#pragma once

#include <cstddef>

#include "test/cuda_driver/memory.h"
#include "worker/cuda/driver/radix_sort.h"

namespace simulator {

// What CUB documents of its radix sort, done on the host.
class HostSort {
 public:
  static std::size_t workspace_bytes(const pararuby::cuda::RadixSort& sort);

  // Refuses a sort that is malformed, and otherwise says in it where the result will be.
  HostSort(pararuby::cuda::RadixSort& sort, Memory& memory, int gpu);

  void operator()() const;

 private:
  [[nodiscard]] std::vector<Range> ranges() const;

  pararuby::cuda::RadixSort sort_;
  Memory& memory_;
  int gpu_;
  bool ends_in_spare_;
};

}  // namespace simulator
