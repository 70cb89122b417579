// A record is one entry of each column, with no padding.
#pragma once

#include <cstddef>
#include <span>

#include "support/memory/bytes.h"

namespace pararuby {

// The strides are in bytes.
void copy_items(const std::byte* from, std::ptrdiff_t from_stride, std::byte* to,
                std::size_t to_stride, std::size_t item_bytes, std::size_t count);

// Each column has `count` entries.
void join_records(std::span<const Bytes> columns, std::size_t count, std::byte* records);
// The same in new memory, unless there is only one column.
Bytes records_of(std::span<const Bytes> columns, std::size_t count);

}  // namespace pararuby
