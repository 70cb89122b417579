#include <algorithm>
#include <array>
#include <string>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/iteration.h"
#include "ext/pararuby/frontend/methods/methods.h"

// What Arrays, NDArrays and Strings have beyond Enumerable.
namespace pararuby::frontend {
namespace {

using Form = Compound::Form;
using Takes = Method::Takes;

constexpr std::int64_t kMostScratch = 16'384;
constexpr std::size_t kMostArguments = 64;

Id index_from(const Call& call, const Value& value) {
  return call.context.integers.narrow(to_integer(call, value));
}

Value element(const Call& call) {
  Value result = call.self;
  for (const Value& index : call.arguments) {
    if (result.is_never()) break;
    if (!result.compound ||
        (&index != call.arguments.data() && result.compound->form != Form::kView)) {
      call.context.builder.refuse("this NDArray has fewer dimensions than the " +
                                  std::to_string(call.arguments.size()) + " indices given");
    }
    if (index.compound && class_of(call.context, call.self) == kNdArray) {
      call.context.builder.refuse("in a block, an NDArray takes one Integer for each axis");
    }
    result = element_of(call.context, *result.compound, index_from(call, index));
  }
  return result;
}

const Compound& changeable(const Call& call) {
  if (call.self.compound->form == Form::kView) {
    call.context.builder.refuse(
        "a captured array cannot be changed, since a block runs on many elements at once; yield "
        "the value, or make a local Array with Array.new");
  }
  return *call.self.compound;
}

Value assign(const Call& call) {
  Context& context = call.context;
  const Compound& array = changeable(call);
  const Id position = position_in(context, array, index_from(call, call[0]));
  context.scratch.store(array, position, call[1]);
  return call[1];
}

// Stores what `make` gives for each index.
void fill_with(const Call& call, const Compound& array,
               const std::function<Value(const Value&)>& make) {
  Context& context = call.context;
  for_each_below(call, length_of(context, array), [&](const Value& index) {
    context.scratch.store(array, index.integer.bits, make(index));
  });
}

Value fill(const Call& call) {
  if (call.block != nullptr) call.context.builder.refuse("`fill` takes a value here, and no block");
  fill_with(call, changeable(call), [&](const Value& /*index*/) { return call[0]; });
  return call.self;
}

// A long Array goes straight to memory, and a short one only if it is changed.
Value generate(const Call& call, std::size_t length,
               const std::function<Value(const Value&)>& make) {
  Context& context = call.context;
  if (length > kUnrolledLength) {
    Value array = context.scratch.allocate(call.place, length);
    fill_with(call, *array.compound, make);
    return array;
  }
  std::vector<Value> items;
  for (std::size_t i = 0; i < length; ++i) {
    items.push_back(context.flow.copy(i, [&] { return make(context.integer(i)); }));
  }
  return make_array(context, call.place, std::move(items));
}

std::size_t fixed_length(Context& context, Id length) {
  const std::int64_t fixed = context.captures.fix(length, "the size of an Array in a block");
  if (fixed > kMostScratch) {
    context.builder.refuse("an Array in a block can have at most " + std::to_string(kMostScratch) +
                           " elements, not " + std::to_string(fixed));
  }
  if (fixed < 0) context.fail(v1::FAULT_KIND_BAD_ARGUMENT);
  return std::max<std::int64_t>(fixed, 0);
}

Value duplicate(const Call& call) {
  Context& context = call.context;
  const Compound& array = *call.self.compound;
  const std::size_t length = fixed_length(context, length_of(context, array));
  return generate(call, length, [&](const Value& index) {
    const Value position = call.name == "reverse"
                               ? call.send(context.integer(Int128{length} - 1), "-", {index})
                               : index;
    return element_of(context, array, position.integer.bits);
  });
}

Value new_array(const Call& call) {
  if (call.arguments.size() == 1 && call[0].compound) {
    return call.context.flow.split(call[0], [&](const Value& source) {
      if (!is_array(call.context, source)) return wrong_type(call.context, source);
      return duplicate(
          {.context = call.context, .name = "dup", .self = source, .place = call.place});
    });
  }
  return generate(call, fixed_length(call.context, index_from(call, call[0])),
                  [&](const Value& index) {
                    if (call.block != nullptr) return (*call.block)({index});
                    return call.arguments.size() == 2 ? call[1] : Value::nil();
                  });
}

Value size(const Call& call) {
  Context& context = call.context;
  const Compound& array = *call.self.compound;
  const bool is_whole = class_of(context, call.self) == kNdArray;
  return Value::of(Integer{is_whole ? scalar_count(context, array) : length_of(context, array)});
}

Value shape(const Call& call) {
  Context& context = call.context;
  const Compound& view = *call.self.compound;
  std::vector<Value> lengths;
  for (std::size_t axis = view.extent; axis < context.captures[view.identity].shape.size();
       ++axis) {
    lengths.push_back(Value::of(Integer{context.captures.length_of(view.identity, axis)}));
  }
  if (call.name == "ndim") return context.integer(lengths.size());
  return make_array(context, call.place, std::move(lengths));
}

Value end_element(const Call& call) {
  Context& context = call.context;
  const Compound& array = *call.self.compound;
  return context.flow.either(
      context.integers.is_zero({length_of(context, array)}), Value::nil, [&] {
        return element_of(context, array, context.builder.integer(call.name == "first" ? 0 : -1));
      });
}

Value each_index(const Call& call) {
  Call counting = call;
  counting.self = size(call);
  counting.name = "times";
  const Value enumerator = dispatch(counting, 0, 0);
  return call.block != nullptr ? call.self : enumerator;
}

// What `*value` stands for.
std::vector<Value> splat_items(const Call& call, const Value& value) {
  if (value.may_be(kNil)) return {};
  const bool is_sequence = value.compound && (class_of(call.context, value) & kEnumerable) != 0;
  if (is_sequence) return fixed_elements(call, value);
  refuse_if_convertible(call.context, value);
  return {value};
}

Value concatenate(const Call& call, const std::vector<Value>& parts) {
  std::vector<Value> items;
  for (const Value& part : parts) {
    const std::vector<Value> more = splat_items(call, part);
    items.insert(items.end(), more.begin(), more.end());
  }
  return make_array(call.context, call.place, std::move(items));
}

Value join_arrays(const Call& call) {
  if (!is_array(call.context, call[0])) return wrong_type(call.context, call[0]);
  return concatenate(call, {call.self, call[0]});
}

Value repeat(const Call& call) {
  const std::vector<Value> items = items_of(call.context, call.self);
  const Value total = call.send(call[0], "*", {call.context.integer(items.size())});
  const Value source = Value::of(Compound{.items = items, .extent = items.size()});
  return generate(
      call, fixed_length(call.context, index_from(call, total)), [&](const Value& index) {
        const Value position = call.send(index, "%", {call.context.integer(items.size())});
        return element_of(call.context, *source.compound, position.integer.bits);
      });
}

Value zip(const Call& call) {
  Context& context = call.context;
  if (call.block != nullptr)
    context.builder.refuse("`zip` takes no block here; write `zip(b).each`");
  std::vector<std::vector<Value>> columns{items_of(context, call.self)};
  for (const Value& other : call.arguments) {
    if (!other.compound) return wrong_type(context, other);
    columns.push_back(splat_items(call, other));
    columns.back().resize(columns[0].size(), Value::nil());
  }
  std::vector<Value> rows;
  for (std::size_t i = 0; i < columns[0].size(); ++i) {
    std::vector<Value> row;
    row.reserve(columns.size());
    for (const std::vector<Value>& column : columns) row.push_back(column[i]);
    // The rows need an origin apart from the whole's, and no operation starts one byte on.
    rows.push_back(make_array(context, static_cast<const char*>(call.place) + 1, std::move(row)));
  }
  return make_array(context, call.place, std::move(rows));
}

Value refuse_growth(const Call& call) {
  changeable(call);
  call.context.builder.refuse("`" + std::string(call.name) +
                              "` is not supported, since an Array in a block has a fixed length; "
                              "make it with Array.new(size, value) and set it with `[]=`");
}

constexpr unsigned kIndexed = kArray | kNdArray;

constexpr std::array kArrayMethods{
    Method{"[] at", kArray, 1, 1, Takes::kAny, element},
    Method{"[]", kNdArray, 1, kMostArguments, Takes::kAny, element},
    Method{"getbyte", kString, 1, 1, Takes::kAny, element},
    Method{"[]=", kArray, 2, 2, Takes::kAny, assign},
    Method{"fill", kArray, 1, 1, Takes::kAny, fill},
    Method{"size", kIndexed, 0, 0, Takes::kAny, size},
    Method{"length", kArray, 0, 0, Takes::kAny, size},
    Method{"bytesize", kString, 0, 0, Takes::kAny, size},
    Method{"empty?", kIndexed | kString, 0, 0, Takes::kAny,
           [](const Call& call) { return call.send(size(call), "zero?"); }},
    Method{"shape ndim", kNdArray, 0, 0, Takes::kAny, shape},
    Method{"first last", kIndexed, 0, 0, Takes::kAny, end_element},
    Method{"each_index", kArray, 0, 0, Takes::kAny, each_index},
    Method{"dup clone reverse", kArray, 0, 0, Takes::kAny, duplicate},
    Method{"+", kArray, 1, 1, Takes::kOneClassEach, join_arrays},
    Method{"*", kArray, 1, 1, Takes::kCounts, repeat},
    Method{"zip", kArray, 1, kMostArguments, Takes::kOneClassEach, zip},
    Method{"<< push append pop shift unshift insert concat clear", kArray, 0, kMostArguments,
           Takes::kAny, refuse_growth},
    Method{"[]=", kNdArray, 0, kMostArguments, Takes::kAny, refuse_growth},
    Method{"itself", kAnything, 0, 0, Takes::kAny, [](const Call& call) { return call.self; }},
    Method{"then yield_self", kAnything, 0, 0, Takes::kAny,
           [](const Call& call) {
             if (call.block == nullptr) call.context.builder.refuse("`then` needs a block");
             return (*call.block)({call.self});
           }},
    Method{"Array.new", kFunction, 1, 2, Takes::kAny, new_array},
    Method{"Array.splat", kFunction, 1, 2, Takes::kOneClassEach,
           [](const Call& call) { return concatenate(call, call.arguments); }},
    Method{"Array.try_convert", kFunction, 1, 1, Takes::kOneClassEach,
           [](const Call& call) {
             refuse_if_convertible(call.context, call[0]);
             return is_array(call.context, call[0]) ? call[0] : Value::nil();
           }},
};

}  // namespace

std::span<const Method> array_methods() { return kArrayMethods; }

}  // namespace pararuby::frontend
