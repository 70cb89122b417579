#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::frontend {

// What Ruby calls an array's dtype: one Dtype, or a tuple of element types. Each Dtype in it, in
// depth-first order, is a column.
struct ElementType {
  v1::Dtype dtype = v1::DTYPE_UNSPECIFIED;  // unspecified for a tuple
  std::vector<ElementType> members{};

  [[nodiscard]] bool is_tuple() const { return dtype == v1::DTYPE_UNSPECIFIED; }
  [[nodiscard]] std::vector<v1::Dtype> columns() const;
  // As Ruby would inspect it: ":int64" or "[:int64, :bool]".
  [[nodiscard]] std::string to_string() const;

  bool operator==(const ElementType&) const = default;
};

}  // namespace pararuby::frontend
