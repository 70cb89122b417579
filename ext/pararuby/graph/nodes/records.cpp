#include "ext/pararuby/graph/nodes/records.h"

#include <algorithm>

#include "proto/dtypes.h"
#include "support/memory/records.h"

namespace pararuby::graph {

void split_records(const std::byte* records, std::span<const v1::Dtype> dtypes,
                   std::span<const Bytes> columns) {
  const auto stride = static_cast<std::ptrdiff_t>(record_bytes(dtypes));
  for (std::size_t column = 0; column < dtypes.size(); ++column) {
    const std::size_t bytes = traits_of(dtypes[column]).bytes;
    copy_items(records + record_bytes(dtypes.first(column)), stride, columns[column].data.get(),
               bytes, bytes, columns[column].size / bytes);
  }
}

void gather_strided(const std::byte* first, const Shape& shape, const Shape& strides,
                    std::size_t item_bytes, bool big_endian, const Bytes& column) {
  const std::int64_t size = size_of(shape);
  const std::int64_t width = shape.empty() ? 1 : shape.back();
  for (std::int64_t position = 0; position < size; position += width) {
    const Shape coordinates = coordinates_of(position, shape);
    const std::byte* row = first;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      row += coordinates[axis] * strides[axis];
    copy_items(row, shape.empty() ? 0 : strides.back(), column.data.get() + position * item_bytes,
               item_bytes, item_bytes, width);
  }
  for (std::size_t item = 0; big_endian && item < column.size; item += item_bytes) {
    std::reverse(column.data.get() + item, column.data.get() + item + item_bytes);
  }
}

}  // namespace pararuby::graph
