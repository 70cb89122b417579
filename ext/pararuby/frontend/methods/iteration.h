#pragma once

#include <functional>
#include <optional>

#include "ext/pararuby/frontend/methods/methods.h"

namespace pararuby::frontend {

using Visit = std::function<void(const Value&)>;

// Writes the loop that hands each element of an Array, an NDArray, a Range or an Enumerator to
// `visit`. A short Array gets a copy of `visit` for each element, since their classes may differ.
void for_each(const Call& call, const Value& source, const Visit& visit);
// The same for the integers from 0 up to `count`.
void for_each_below(const Call& call, Id count, const Visit& visit);

// The `size` of a Range or an Enumerator, which is found without counting.
Value size_of_progression(const Call& call, const Compound& source);
// An end of one, for a method that has no answer or an infinite one if that end is open.
Value closed_end(const Call& call, const Value& end);

// Whether `source` is sure to have an element. If a capture decides that, the kernel assumes it.
bool assume_not_empty(Context& context, const Value& source);

// The elements of `source`, whose number is then fixed when the block is compiled.
std::vector<Value> fixed_elements(const Call& call, const Value& source);

}  // namespace pararuby::frontend
