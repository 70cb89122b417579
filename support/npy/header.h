// The header of NumPy's .npy format, versions 1 to 3. Nothing here touches a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pararuby/v1/kernel.pb.h"
#include "support/small.h"

namespace pararuby::npy {

// An element, or a part of one: a scalar, or the tuple that a structured dtype stands for.
struct Field {
  v1::Dtype dtype = v1::DTYPE_UNSPECIFIED;  // unspecified for a tuple
  std::vector<Field> members{};
  // How a scalar is stored. A float32 of two bytes is a float16.
  std::size_t offset = 0;
  std::size_t bytes = 0;
  bool big_endian = false;

  // The scalars, in depth-first order.
  [[nodiscard]] std::vector<Field> columns() const;
};

struct Header {
  Field element;
  std::size_t record_bytes = 0;  // of an element as it is stored, with any padding
  SmallVector<std::int64_t> shape;
  std::int64_t size = 0;
  bool fortran_order = false;
  std::int64_t data_offset = 0;
  std::int64_t data_bytes = 0;  // with the offset, these fit in 64 bits
};

// How much of a file's start `header_bytes` needs.
inline constexpr std::size_t kPreludeBytes = 12;

// Both take the start of a file, and throw kFormat with a cause such as "it is truncated". The
// first says how much of it the second needs, which is a megabyte at most.
std::size_t header_bytes(std::string_view start);
Header parse_header(std::string_view start);

// The header for elements that are row-major, little-endian and unpadded. It reads only the dtypes
// of `element`.
std::string write_header(const Field& element, const SmallVector<std::int64_t>& shape);

}  // namespace pararuby::npy
