#include "worker/cuda/run/sort.h"

#include <utility>

#include "proto/dtypes.h"

namespace pararuby::cuda {

bool sort_on_card(Pipeline& pipeline, const Dtypes& dtypes, std::span<const DeviceAddress> columns,
                  std::int64_t count, const std::function<DeviceAddress(std::size_t)>& allocate) {
  if (count < 2) return true;
  const DtypeTraits& traits = traits_of(static_cast<v1::Dtype>(dtypes[0]));
  const std::size_t bytes = count * traits.bytes;

  RadixSort sort{.key_bytes = traits.bytes, .count = count, .has_values = columns.size() == 2};
  if (traits.lowest < 0) sort.kind = RadixSort::Kind::kSigned;
  if (is_float(traits.type)) sort.kind = RadixSort::Kind::kFloat;
  Stream& stream = pipeline.kernels();
  sort.workspace_bytes = stream.sort_workspace(sort);
  if (sort.workspace_bytes == 0) return false;
  sort.workspace = allocate(sort.workspace_bytes);
  sort.keys = {columns.back(), allocate(bytes)};

  // Pairs go by the second column, and then stably by the first.
  if (sort.has_values) {
    sort.values = {columns.front(), allocate(bytes)};
    stream.sort(sort);
    std::swap(sort.keys, sort.values);
  }
  stream.sort(sort);

  const auto bring_back = [&](RadixSort::Buffers buffers, DeviceAddress column) {
    if (buffers.current != column) stream.copy(column, buffers.current, bytes);
  };
  bring_back(sort.keys, columns.front());
  if (sort.has_values) bring_back(sort.values, columns.back());
  return true;
}

}  // namespace pararuby::cuda
