#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "test/cuda_driver/memory.h"
#include "test/cuda_driver/prelude/abi.h"

namespace simulator {

// A compiled source, loaded with variables of its own.
class Image {
 public:
  struct Kernel {
    std::string lowered_name;
    void (*call)(const void* const* arguments);
    std::vector<std::size_t> parameter_sizes;
  };

  explicit Image(const std::string& bytes);

  [[nodiscard]] const Exports& exports() const { return *exports_; }
  [[nodiscard]] const std::vector<Kernel>& kernels() const { return kernels_; }

  // Its constants and __device__ variables, but also the space for dynamic shared memory.
  [[nodiscard]] const Range& variables() const { return variables_; }

  // The __shared__ variables of all its kernels, as the calling thread sees them.
  [[nodiscard]] Range static_shared() const;
  [[nodiscard]] std::size_t static_shared_bytes() const { return static_shared_bytes_; }

  // It has one threadIdx, so only the holder may run it.
  std::mutex& turn() { return turn_; }

 private:
  void read_segments();

  std::unique_ptr<void, int (*)(void*)> library_;
  const Exports* exports_;
  std::vector<Kernel> kernels_;
  Range variables_;
  std::size_t static_shared_bytes_ = 0;
  std::size_t thread_storage_id_ = 0;
  std::mutex turn_;
};

}  // namespace simulator
