#include "worker/cuda/memory/pipeline.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "kernels/cuda/call.h"
#include "worker/execute/first_use.h"

namespace pararuby::cuda {
namespace {

// This much comes down in less time than one stream takes to hand over to another.
constexpr std::size_t kSmallDownload = std::size_t{64} << 10;

}  // namespace

Pipeline::Pipeline(Context& context)
    : context_(context), horizon_(context.allocate_host(sizeof(std::int64_t))) {
  for (Queue* queue : {&uploads_, &kernels_, &downloads_}) {
    queue->stream = context.create_stream();
    queue->reached = context.create_event(false);
  }
}

void Pipeline::upload(DeviceAddress to, std::span<const std::byte> from) {
  upload(to, from.size(), [&](std::size_t offset, std::span<std::byte> slice) {
    std::memcpy(slice.data(), from.data() + offset, slice.size());
  });
}

void Pipeline::upload(DeviceAddress to, std::size_t size, const SliceCopy& load) {
  for (std::size_t done = 0; done < size; done += kStagingBytes) {
    const std::size_t part = std::min(kStagingBytes, size - done);
    Staging& staging = next_staging(uploads_);
    staging_copy({staging.memory->data(), part}, done, load, copy_threads_);
    Stream& stream = enter(uploads_, nullptr);
    stream.upload(to + done, staging.memory->data(), part);
    stream.record(*staging.copied);
    staging.busy = true;
  }
}

void Pipeline::fill(DeviceAddress to, std::uint8_t value, std::size_t size) {
  enter(kernels_, &uploads_).fill(to, value, size);
}

void Pipeline::copy(DeviceAddress to, DeviceAddress from, std::size_t size) {
  enter(kernels_, &uploads_).copy(to, from, size);
}

void Pipeline::launch(const Function& function, std::uint32_t blocks, const void* parameter) {
  const Launch shape{.grid = {blocks, 1, 1}, .block = {kernels::kBlockThreads, 1, 1}};
  enter(kernels_, &uploads_).launch(function, shape, std::array{parameter});
}

void Pipeline::download(std::span<std::byte> to, DeviceAddress from) {
  download(from, to.size(), [to](std::size_t offset, std::span<std::byte> slice) {
    std::memcpy(to.data() + offset, slice.data(), slice.size());
  });
}

void Pipeline::download(DeviceAddress from, std::size_t size, const SliceCopy& store) {
  for (std::size_t done = 0; done < size; done += kStagingBytes) {
    const std::size_t part = std::min(kStagingBytes, size - done);
    Staging& staging = next_staging(downloads_);
    staging.offset = done;
    staging.size = part;
    staging.store = store;
    Stream& stream =
        size <= kSmallDownload ? enter(kernels_, &uploads_) : enter(downloads_, &kernels_);
    stream.download(staging.memory->data(), from + done, part);
    stream.record(*staging.copied);
    staging.busy = true;
  }
}

void Pipeline::start_blas() {
  const execute::FirstUse first_use;
  kernels_.stream->start_blas();
  for (std::unique_ptr<Event>& event : products_) {
    if (!event) event = context_.create_event(false);
  }
}

void Pipeline::multiply(const BlasProduct& product) {
  start_blas();
  Stream& stream = enter(kernels_, &uploads_);
  {
    // Queueing takes no time, unless cuBLAS has to load the kernel for a new shape.
    const execute::FirstUse first_use;
    stream.multiply(product);
  }
  std::swap(products_[0], products_[1]);
  stream.record(*products_[0]);
  kernels_.ahead = false;
  products_[1]->synchronize();
}

void Pipeline::finish_downloads() {
  const std::size_t count = downloads_.buffers.size();
  for (std::size_t i = 0; i < count; ++i) {
    settle(downloads_.buffers[(downloads_.next_buffer + i) % count]);
  }
}

void Pipeline::finish() {
  // Copying out comes first, since it can overlap the downloads that follow.
  finish_downloads();
  for (Queue* queue : {&uploads_, &kernels_, &downloads_}) {
    if (queue->busy) queue->stream->synchronize();
    queue->busy = queue->ahead = false;
    queue->next_buffer = 0;  // small tasks then pin one buffer only
    for (Staging& staging : queue->buffers) staging.busy = false;
  }
}

void Pipeline::abandon() {
  std::atomic_ref(horizon()).store(-1);
  for (Staging& staging : downloads_.buffers) staging.busy = false;
  finish();
}

std::int64_t& Pipeline::horizon() const {
  return *reinterpret_cast<std::int64_t*>(horizon_->data());
}

Stream& Pipeline::enter(Queue& queue, Queue* earlier) {
  queue.busy = queue.ahead = true;
  if (earlier != nullptr && earlier->ahead) {
    earlier->stream->record(*earlier->reached);
    queue.stream->wait(*earlier->reached);
    earlier->ahead = false;
  }
  return *queue.stream;
}

Pipeline::Staging& Pipeline::next_staging(Queue& queue) {
  Staging& staging = queue.buffers[queue.next_buffer];
  queue.next_buffer = (queue.next_buffer + 1) % queue.buffers.size();
  if (!staging.memory) {
    const execute::FirstUse first_use;
    staging.memory = context_.allocate_host(kStagingBytes);
  }
  if (!staging.copied) staging.copied = context_.create_event(false);
  settle(staging);
  return staging;
}

void Pipeline::settle(Staging& staging) const {
  if (!staging.busy) return;
  staging.copied->synchronize();
  staging.busy = false;
  staging_copy({staging.memory->data(), staging.size}, staging.offset, staging.store,
               copy_threads_);
}

}  // namespace pararuby::cuda
