#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ext/pararuby/frontend/methods/methods.h"

// Tuples, scratch arrays and captured arrays, behind one set of operations.
namespace pararuby::frontend {

// Up to this length, an Array is handled element by element rather than by a loop.
constexpr std::size_t kUnrolledLength = 16;
constexpr std::size_t kMostItems = 1024;

// A new Array. `origin` is null for one that belongs to a captured array.
Value make_array(Context& context, const void* origin, std::vector<Value> items);

// An element of `type`, whose columns `read` gives in turn.
Value read_element(Context& context, const ElementType& type, const void* origin,
                   const std::function<Id(v1::Dtype)>& read);

// Whether a value of one class is a Ruby Array.
bool is_array(const Context& context, const Value& value);
Id length_of(Context& context, const Compound& array);
// For these two, `index` may count from the end, and raises IndexError if it is out of range.
Id position_in(Context& context, const Compound& array, Id index);
Value element_of(Context& context, const Compound& array, Id index);
// All the elements. That fixes the length of a captured array.
std::vector<Value> items_of(Context& context, const Value& array);

// An NDArray's scalars in row-major order, which is how its enumerable methods see it.
Id scalar_count(Context& context, const Compound& view);
Value scalar_at(Context& context, const Compound& view, Id position);
// For what would mean something else on a row, if `value` is a scalar of a matrix.
void refuse_as_row(Context& context, const Value& value);

// Deals `items` out as multiple assignment does: one value for each of `targets`.
std::vector<Value> deal(Context& context, const void* origin, const std::vector<Value>& items,
                        std::size_t targets, std::size_t lead, bool splat);
// The same for one value, which is taken apart if it is an Array.
std::vector<Value> destructure(Context& context, const void* origin, const Value& value,
                               std::size_t targets, std::size_t lead, bool splat);

}  // namespace pararuby::frontend
