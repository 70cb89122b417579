#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "ext/pararuby/frontend/values/context.h"

// Ruby's core methods. Each file that implements some ends with a table of them, and a new method
// is a function and a row.
namespace pararuby::frontend {

// Classes as bits. Up to kString they are in the order of SAMPLES in reader/core_methods.rb.
enum Receiver : unsigned {
  kNilClass = 1U << 0U,
  kFalseClass = 1U << 1U,
  kTrueClass = 1U << 2U,
  kIntegerClass = 1U << 3U,
  kFloatClass = 1U << 4U,
  kArray = 1U << 5U,
  kRange = 1U << 6U,
  kEnumerator = 1U << 7U,
  kString = 1U << 8U,
  kNdArray = 1U << 9U,
  kOtherObject = 1U << 10U,
  kNeighbourhood = 1U << 11U,
  kFunction = 1U << 12U,  // no receiver: the name has its module in it, as in "Math.sqrt"

  kLogical = kNilClass | kFalseClass | kTrueClass,
  kNumber = kIntegerClass | kFloatClass,
  kEnumerable = kArray | kRange | kEnumerator | kNdArray,
  kAnything = kFunction - 1,
};

// What a method does only in some versions of Ruby, or once ActiveSupport is loaded. They are in
// the order of PROBES in reader/quirks.rb.
enum Quirk : unsigned {
  kPlainSumFromFloat = 1U << 0U,   // Array#sum does not compensate if it starts from a Float
  kPlainEnumeratorSum = 1U << 1U,  // nor does Enumerator#sum, with no block and no argument
  kClosedRangeSum = 1U << 2U,      // Range#sum adds a Float argument to the Integers' total
  kRaisesIfUnbounded = 1U << 3U,   // `nil..nil` cannot be asked whether it has a number
  kMatchesRanges = 1U << 4U,       // a Range has the Ranges that lie within it
  kRaisesIfDescending = 1U << 5U,  // Range#step with a block takes no negative step
  kCountIsSize = 1U << 6U,         // Range#count allows for rounding in a Float end
  // From a Float, Array#sum adds up the Integers that it begins with only while they and their
  // total are Fixnums, and does not compensate for adding those totals.
  kSumsLeadingFixnums = 1U << 7U,
};

// Calls a block with some values.
using Yield = std::function<Value(const std::vector<Value>&)>;

struct Call {
  Context& context;
  std::string_view name;
  Value self;
  std::vector<Value> arguments{};
  const Yield* block = nullptr;
  const void* place = nullptr;  // names the call in the program
  unsigned quirks = 0;

  [[nodiscard]] bool has(Quirk quirk) const { return (quirks & quirk) != 0; }
  const Value& operator[](std::size_t position) const { return arguments[position]; }
  // Another method, as part of this one.
  [[nodiscard]] Value send(const Value& receiver, std::string_view method,
                           std::vector<Value> values = {}) const;
  // The truthiness of that.
  [[nodiscard]] Id test(const Value& receiver, std::string_view method,
                        std::vector<Value> values = {}) const;
};

struct Method {
  // `self` always has one class. This says what the method needs of its arguments.
  enum class Takes {
    kAny,
    kOneClassEach,
    kNumbers,   // each an Integer or a Float, or else it raises TypeError
    kIntegers,  // likewise
    kCounts,    // each an Integer, as `to_integer` makes it
  };

  std::string_view names;  // separated by spaces
  unsigned receivers;
  std::size_t fewest_arguments;
  std::size_t most_arguments;
  Takes takes;
  Value (*run)(const Call&);
};

std::span<const Method> arithmetic_methods();
std::span<const Method> array_methods();
std::span<const Method> comparison_methods();
std::span<const Method> enumerable_methods();
std::span<const Method> integer_methods();
std::span<const Method> math_methods();
std::span<const Method> neighbourhood_methods();
std::span<const Method> range_methods();
std::span<const Method> rounding_methods();

inline bool is_function(std::string_view name) { return name.find('.') != std::string_view::npos; }

// For a value that has one class.
Receiver class_of(const Context& context, const Value& value);

// `defined` and `redefined` are the classes that have the method in the user's Ruby, and those
// where it is no longer Ruby's own.
Value dispatch(const Call& original, unsigned defined, unsigned redefined);

// What the files of methods share.

// Refuses a String, an NDArray or an object of the user's, which Ruby might know how to convert.
void refuse_if_convertible(Context& context, const Value& value);
// Raises TypeError for an argument of one class.
Value wrong_type(Context& context, const Value& argument);
// The Integer for an index or a count: a Float is truncated, and all else raises.
Integer to_integer(const Call& call, const Value& value);
// Raises FloatDomainError for NaN and the infinities.
Value whole_to_integer(Context& context, Id whole);
// Integer#fdiv with an Integer.
Value divide_integers_as_floats(const Call& call);
// Whether `a` sorts before `b`. It raises for values that cannot be compared, though not for NaN.
Id precedes(const Call& call, const Value& a, const Value& b);
// `a == b`, as an Array compares its members. Ruby first asks whether they are one object, which is
// not known of two NaNs, so it raises for those wherever `is_asked` holds.
Id is_member(const Call& call, const Value& a, const Value& b, Id is_asked = kYes);
// Whether `value` is a Float and NaN.
Id holds_nan(Builder& builder, const Value& value);
// Whether either is.
Id holds_nan(Builder& builder, const Value& a, const Value& b);

}  // namespace pararuby::frontend
