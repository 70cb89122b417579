#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "worker/cuda/driver/driver.h"
#include "worker/cuda/memory/staging_copy.h"

namespace pararuby::cuda {

// One host thread's queues on one GPU. Uploads, kernels and downloads each have a stream, so that
// while one range is computed the next goes up and the last comes down. Within that, work keeps
// its order: a kernel sees every earlier upload, and a download every earlier kernel.
class Pipeline {
 public:
  static constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

  explicit Pipeline(Context& context);

  // `from` is free again on return. Nothing queued may be using what is at `to`.
  void upload(DeviceAddress to, std::span<const std::byte> from);
  void fill(DeviceAddress to, std::uint8_t value, std::size_t size);
  void copy(DeviceAddress to, DeviceAddress from, std::size_t size);  // in turn with kernels
  void launch(const Function& function, std::uint32_t blocks, const void* parameter);
  // For work of other kinds, which then has a kernel's place in the order.
  Stream& kernels() { return enter(kernels_, &uploads_); }
  // `to` is complete after `finish`, and is not written after `abandon`.
  void download(std::span<std::byte> to, DeviceAddress from);

  // The same for bytes that are not in one span. `store` is kept until they are complete.
  void upload(DeviceAddress to, std::size_t size, const SliceCopy& load);
  void download(DeviceAddress from, std::size_t size, const SliceCopy& store);

  // Loads cuBLAS, if the first product should not be left to.
  void start_blas();
  // Queues a product in a kernel's place, and returns when the product before it is done. So that
  // the results of that can come down meanwhile, downloads do not wait for this one.
  void multiply(const BlasProduct& product);

  // The most host threads that fill and empty the pinned buffers; 0 for any number.
  void limit_copy_threads(unsigned threads) { copy_threads_ = threads; }

  // Completes the downloads, and waits for nothing else.
  void finish_downloads();
  // Waits for all that is queued.
  void finish();
  // The same, but stops kernels early and drops their results.
  void abandon();

  // Keeps something that queued work uses alive until `release`.
  void hold(std::shared_ptr<const void> resource) { held_.push_back(std::move(resource)); }
  void release() { held_.clear(); }

  // A word that kernels can read while they run; see kernels::Call.
  [[nodiscard]] std::int64_t& horizon() const;
  [[nodiscard]] DeviceAddress horizon_address() const { return horizon_->address(); }

 private:
  // A pinned buffer, since the driver copies other memory through its own and blocks meanwhile.
  struct Staging {
    std::unique_ptr<HostMemory> memory;
    std::unique_ptr<Event> copied;
    bool busy = false;
    // For a download: which of its bytes these are, and what empties the buffer.
    std::size_t offset = 0;
    std::size_t size = 0;
    SliceCopy store;
  };

  // A stream, and for copies the buffers that it goes round.
  struct Queue {
    std::unique_ptr<Stream> stream;
    std::unique_ptr<Event> reached;
    bool busy = false;
    bool ahead = false;  // it has work that the next queue does not wait for yet
    std::array<Staging, 3> buffers;
    std::size_t next_buffer = 0;
  };

  static Stream& enter(Queue& queue, Queue* earlier);
  Staging& next_staging(Queue& queue);
  void settle(Staging& staging) const;

  Context& context_;
  Queue uploads_;
  Queue kernels_;
  Queue downloads_;
  std::array<std::unique_ptr<Event>, 2> products_;  // the latest first
  std::unique_ptr<HostMemory> horizon_;
  unsigned copy_threads_ = 0;
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace pararuby::cuda
