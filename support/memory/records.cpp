#include "support/memory/records.h"

#include <cstring>

namespace pararuby {
namespace {

std::size_t total_size(std::span<const Bytes> columns) {
  std::size_t size = 0;
  for (const Bytes& column : columns) size += column.size;
  return size;
}

}  // namespace

void copy_items(const std::byte* from, std::ptrdiff_t from_stride, std::byte* to,
                std::size_t to_stride, std::size_t item_bytes, std::size_t count) {
  if (count == 0) return;
  if (to_stride == item_bytes && from_stride == static_cast<std::ptrdiff_t>(item_bytes)) {
    std::memcpy(to, from, count * item_bytes);
    return;
  }
  for (std::size_t item = 0; item < count; ++item) {
    std::memcpy(to + item * to_stride, from + static_cast<std::ptrdiff_t>(item) * from_stride,
                item_bytes);
  }
}

void join_records(std::span<const Bytes> columns, std::size_t count, std::byte* records) {
  if (count == 0) return;
  const std::size_t stride = total_size(columns) / count;
  for (const Bytes& column : columns) {
    const std::size_t bytes = column.size / count;
    copy_items(column.data.get(), static_cast<std::ptrdiff_t>(bytes), records, stride, bytes,
               count);
    records += bytes;
  }
}

Bytes records_of(std::span<const Bytes> columns, std::size_t count) {
  if (columns.size() == 1) return columns.front();
  Bytes records = allocate_bytes(total_size(columns));
  join_records(columns, count, records.data.get());
  return records;
}

}  // namespace pararuby
