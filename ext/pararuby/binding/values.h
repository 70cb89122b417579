// Numbers, lists and dtypes, to and from Ruby. All are for use inside `guard`.
#pragma once

#include <ruby.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ext/pararuby/binding/guard.h"
#include "ext/pararuby/frontend/values/element_type.h"

namespace pararuby::binding {

// A short `inspect`, for a message.
std::string describe(VALUE value);

// Nothing if the Integer's magnitude takes more than 64 bits.
std::optional<__int128> wide_integer_from_ruby(VALUE integer);
std::int64_t integer_from_ruby(VALUE integer);
std::vector<std::int64_t> integers_from_ruby(VALUE array);
VALUE integers_to_ruby(std::span<const std::int64_t> integers);

// Of an Array; anything else is a TypeError.
long length_of(VALUE array);

frontend::ElementType dtype_from_ruby(VALUE dtype);
VALUE dtype_to_ruby(const frontend::ElementType& type);

// An Array of what `convert` gives for each item. Unlike a body of `protect`, it may throw.
template <class Items, class Convert>
VALUE list_to_ruby(const Items& items, const Convert& convert) {
  const VALUE list = protect([] { return rb_ary_new(); });
  for (const auto& item : items) {
    const VALUE member = convert(item);
    protect([&] { return rb_ary_push(list, member); });
  }
  return list;
}

}  // namespace pararuby::binding
