// libpararuby_cub.so: CUB's radix sort, which is too slow to compile at run time. It has no kernel
// of ours. Each type of key costs the build about two seconds.

#include <cub/device/device_radix_sort.cuh>

#include "worker/cuda/driver/radix_sort.h"

namespace pararuby::cuda {
namespace {

template <class Entry>
cub::DoubleBuffer<Entry> to_cub(RadixSort::Buffers buffers) {
  return {reinterpret_cast<Entry*>(buffers.current), reinterpret_cast<Entry*>(buffers.spare)};
}

template <class Entry>
RadixSort::Buffers from_cub(cub::DoubleBuffer<Entry> buffers) {
  return {reinterpret_cast<std::uint64_t>(buffers.Current()),
          reinterpret_cast<std::uint64_t>(buffers.Alternate())};
}

template <class Key>
cudaError_t sort_keys(RadixSort& sort, cudaStream_t stream) {
  cub::DoubleBuffer<Key> keys = to_cub<Key>(sort.keys);
  const cudaError_t status =
      cub::DeviceRadixSort::SortKeys(reinterpret_cast<void*>(sort.workspace), sort.workspace_bytes,
                                     keys, sort.count, 0, 8 * sizeof(Key), stream);
  sort.keys = from_cub(keys);
  return status;
}

cudaError_t sort_pairs(RadixSort& sort, cudaStream_t stream) {
  cub::DoubleBuffer<std::uint64_t> keys = to_cub<std::uint64_t>(sort.keys);
  cub::DoubleBuffer<std::uint64_t> values = to_cub<std::uint64_t>(sort.values);
  const cudaError_t status =
      cub::DeviceRadixSort::SortPairs(reinterpret_cast<void*>(sort.workspace), sort.workspace_bytes,
                                      keys, values, sort.count, 0, 64, stream);
  sort.keys = from_cub(keys);
  sort.values = from_cub(values);
  return status;
}

template <class Signed, class Unsigned>
cudaError_t sort_integers(RadixSort& sort, cudaStream_t stream) {
  return sort.kind == RadixSort::Kind::kSigned ? sort_keys<Signed>(sort, stream)
                                               : sort_keys<Unsigned>(sort, stream);
}

cudaError_t sort_any(RadixSort& sort, cudaStream_t stream) {
  if (sort.has_values) return sort_pairs(sort, stream);
  if (sort.kind == RadixSort::Kind::kFloat) {
    return sort.key_bytes == 4 ? sort_keys<float>(sort, stream) : sort_keys<double>(sort, stream);
  }
  switch (sort.key_bytes) {
    case 1:
      return sort_integers<std::int8_t, std::uint8_t>(sort, stream);
    case 2:
      return sort_integers<std::int16_t, std::uint16_t>(sort, stream);
    case 4:
      return sort_integers<std::int32_t, std::uint32_t>(sort, stream);
    default:
      return sort_integers<std::int64_t, std::uint64_t>(sort, stream);
  }
}

}  // namespace
}  // namespace pararuby::cuda

// Queues the sort on a stream of the current context. With no workspace it only sets the size of
// that. CUDA's runtime and driver give an error the same number, and there is one for all the ways
// in which this code may be too new for the card or its driver.
extern "C" [[gnu::visibility("default")]] int pararuby_radix_sort(pararuby::cuda::RadixSort* sort,
                                                                  cudaStream_t stream) {
  cudaGetLastError();  // or CUB would take an earlier call's error for its own
  const cudaError_t status = pararuby::cuda::sort_any(*sort, stream);
  const bool is_too_new = status == cudaErrorInsufficientDriver ||
                          status == cudaErrorUnsupportedPtxVersion ||
                          status == cudaErrorInvalidDeviceFunction;
  return is_too_new ? cudaErrorNoKernelImageForDevice : status;
}
