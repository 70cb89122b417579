// What the path of a small call uses in place of std::vector and std::function, since allocating
// would cost it more than its work does.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstddef>

namespace pararuby {

// A vector with room in itself for so many.
template <class T, std::size_t kRoom = 4>
using SmallVector = absl::InlinedVector<T, kRoom>;

template <class T, std::size_t kRoom, class Predicate>
void erase_if(SmallVector<T, kRoom>& items, const Predicate& is_unwanted) {
  items.erase(std::remove_if(items.begin(), items.end(), is_unwanted), items.end());
}

// A parameter that is called but not kept.
template <class Signature>
using FunctionRef = absl::FunctionRef<Signature>;

}  // namespace pararuby
