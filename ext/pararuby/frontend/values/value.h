#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "ext/pararuby/frontend/values/builder.h"

namespace pararuby::frontend {

enum Kind : std::size_t { kNil, kFalse, kTrue, kInteger, kFloat, kCompound, kKindCount };

// Arithmetic on two floats has the higher of their precisions. A literal or a captured Float is
// adaptable: it is a double, but does not widen a float32 element that it meets. A total of float32
// values, and whatever is computed from it, is a double that is yielded as a float32.
enum class Precision { kAdaptable, kSingle, kTotal, kDouble };

constexpr v1::Type type_of(Precision precision) {
  return precision == Precision::kSingle ? v1::TYPE_FLOAT32 : v1::TYPE_FLOAT64;
}

// A narrow Integer is signed 64 bits. A wide one has a 65th bit, its sign, so that it also holds
// hashes from 2^63 up.
struct Integer {
  Id bits = kAbsent;
  Id negative = kAbsent;

  [[nodiscard]] bool is_wide() const { return negative != kAbsent; }
  bool operator==(const Integer&) const = default;
};

struct Compound;

// A Ruby value as IR values. It has one bool per kind, and usually all are constants, which makes
// its class static and costs nothing at run time. Where paths with different classes meet, the
// bools are real, and so every method still does just what Ruby's would.
//
// A Value in which some Ids are kVarying is a shape: what the values that meet have in common.
struct Value {
  std::array<Id, kKindCount> is{};  // none at all for the result of code that never finishes
  Integer integer{};
  // If the value may be an Integer or a Float, this holds the Integer too, converted. So the usual
  // `sum = 0; sum += 1.5` needs no test.
  Id real = kAbsent;
  Precision precision = Precision::kAdaptable;
  std::shared_ptr<const Compound> compound{};
  // The site, plus one, of a nil that no variable has held, like that of an `if` with no `else`.
  std::uint32_t bare_nil = 0;
  // Whether it comes from going through a matrix, where a user may have expected a row.
  bool is_from_matrix = false;
  // Why the value cannot be used. That is an error only if it is.
  const char* flaw = nullptr;

  static Value nil();
  static Value of(Integer integer);
  static Value of(Id real, Precision precision);
  static Value of(Compound compound);
  static Value boolean(Builder& builder, Id truth);

  [[nodiscard]] bool may_be(Kind kind) const { return is[kind] != kNo; }
  [[nodiscard]] bool must_be(Kind kind) const { return is[kind] == kYes; }
  [[nodiscard]] bool may_be_bool() const { return may_be(kFalse) || may_be(kTrue); }
  [[nodiscard]] bool may_be_number() const { return may_be(kInteger) || may_be(kFloat); }
  [[nodiscard]] bool must_be_narrow() const { return must_be(kInteger) && !integer.is_wide(); }
  [[nodiscard]] bool must_be_number() const;
  [[nodiscard]] bool must_be_bool() const;
  [[nodiscard]] bool is_never() const;

  // The value, on a path where it is none of `kinds`.
  [[nodiscard]] Value without(std::initializer_list<Kind> kinds) const;
};

struct Compound {
  enum class Form {
    kTuple,    // an Array that is never changed; `items` are its elements
    kScratch,  // an Array that is; `items` holds its slot (see Scratch)
    kView,     // a captured array, or a row of one; `items` holds the row's number
    kRange,    // `items` are its ends
    kCount,    // the Enumerator from `times`, `upto` or `downto`: first, last and step
    kSteps,    // the one from `step`, which gives Floats if any of the three is one
    kObject,
  };

  Form form = Form::kTuple;
  std::vector<Value> items{};
  std::int64_t identity = 0;        // which capture or object; 1 for a range that excludes its end
  std::size_t extent = 0;           // an Array's length, or the first axis of a view
  std::set<const void*> origins{};  // the places in the program that may have made this Array
  std::size_t born = 0;             // when a scratch array or a lambda was made; see Flow::allocate

  [[nodiscard]] bool excludes_end() const { return identity == 1; }
};

Id truthiness(Builder& builder, const Value& value);
// The Integer or the Float in `number`, as a float.
Id to_real(Builder& builder, const Value& number, Precision precision);
Id sign_of(Builder& builder, Integer integer);

// The shape that covers both.
Value join(const Builder& builder, const Value& a, const Value& b);
bool same_shape(const Value& a, const Value& b);
// Makes every local Id from `first` up varying, since it is about to go out of scope.
Value detach(const Value& shape, Id first);
// The Ids of `value` for the varying parts of `shape`, converted as they need.
std::vector<Id> conform(Builder& builder, const Value& value, const Value& shape);
// `shape` with a new Id for each varying part, asked for in the order that `conform` gives them.
Value instantiate(const Value& shape, const std::function<Id(v1::Type)>& make);

}  // namespace pararuby::frontend
