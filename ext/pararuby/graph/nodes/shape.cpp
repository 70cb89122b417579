#include "ext/pararuby/graph/nodes/shape.h"

#include "support/error.h"

namespace pararuby::graph {

std::int64_t size_of(const Shape& shape) {
  const auto refuse = [&](const std::string& why) {
    throw Error(ErrorKind::kShape, "the shape " + to_string(shape) + " has " + why);
  };
  if (shape.size() > kMostDimensions) {
    refuse("more than " + std::to_string(kMostDimensions) + " dimensions");
  }
  // The other lengths of an empty array must fit too, since strides are made of them.
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t length : shape) {
    if (length < 0) refuse("a negative length");
    if (length == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, length, &product)) {
      refuse("more elements than 64 bits can index");
    }
  }
  return empty ? 0 : product;
}

Shape coordinates_of(std::int64_t position, const Shape& shape) {
  Shape coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const std::int64_t length : shape)
    text += (text.empty() ? "" : ", ") + std::to_string(length);
  return "[" + text + "]";
}

}  // namespace pararuby::graph
