// Moves elements between columns and the layouts that other programs use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ext/pararuby/graph/nodes/shape.h"
#include "proto/dtypes.h"
#include "support/memory/bytes.h"

namespace pararuby::graph {

// A record is one entry of each column, with no padding.
void split_records(const std::byte* records, std::span<const v1::Dtype> dtypes,
                   std::span<const Bytes> columns);

// Fills a column in row-major order from items that lie `strides` bytes apart along each axis.
void gather_strided(const std::byte* first, const Shape& shape, const Shape& strides,
                    std::size_t item_bytes, bool big_endian, const Bytes& column);

}  // namespace pararuby::graph
