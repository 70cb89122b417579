// C++ values to and from Ruby. All are for use inside `guard`.
#pragma once

#include <ruby.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ext/pararuby/binding/guard.h"
#include "ext/pararuby/frontend/values/element_type.h"
#include "support/small.h"

namespace pararuby::binding {

// Each specialisation has `from`, `to` or both.
template <class T>
struct Convert;

template <class T>
decltype(auto) from_ruby(VALUE value) {
  return Convert<T>::from(value);
}

template <class T>
VALUE to_ruby(const T& value) {
  return Convert<T>::to(value);
}

// A short `inspect`, for a message.
std::string describe(VALUE value);
// Nothing if the Integer's magnitude takes more than 64 bits.
std::optional<__int128> wide_integer_from_ruby(VALUE integer);
std::int64_t integer_from_ruby(VALUE integer);
// Of an Array; anything else is a TypeError.
long length_of(VALUE array);

// An Array of what `convert` gives for each item.
template <class Items, class Function>
VALUE list_to_ruby(const Items& items, const Function& convert) {
  const VALUE list = protect([&] { return rb_ary_new_capa(std::ssize(items)); });
  for (const auto& item : items) rb_ary_push(list, convert(item));  // which has room
  return list;
}

// A VALUE is only an unsigned long, which would be converted as a number. This is left as it is.
struct Object {
  VALUE value = Qnil;
};

struct Symbol {
  std::string name;
};

template <>
struct Convert<Object> {
  static Object from(VALUE value) { return {value}; }
  static VALUE to(Object object) { return object.value; }
};

template <>
struct Convert<bool> {
  static bool from(VALUE value) { return RTEST(value); }
  static VALUE to(bool truth) { return truth ? Qtrue : Qfalse; }
};

template <std::integral T>
struct Convert<T> {
  static T from(VALUE value) { return static_cast<T>(integer_from_ruby(value)); }
  static VALUE to(T number) {
    if (number >= 0 && std::uint64_t(number) <= RUBY_FIXNUM_MAX) return LONG2FIX(number);
    return protect([&] { return std::is_signed_v<T> ? LL2NUM(number) : ULL2NUM(number); });
  }
};

template <>
struct Convert<double> {
  static double from(VALUE value);
  static VALUE to(double number);
};

template <>
struct Convert<std::string> {
  static std::string from(VALUE value);
  static VALUE to(std::string_view text);
};

template <>
struct Convert<Symbol> {
  static Symbol from(VALUE value);
  static VALUE to(const Symbol& symbol);
};

template <>
struct Convert<frontend::ElementType> {
  static frontend::ElementType from(VALUE dtype);
  static VALUE to(const frontend::ElementType& type);
};

template <class T>
struct Convert<std::optional<T>> {
  static std::optional<T> from(VALUE value) {
    return NIL_P(value) ? std::nullopt : std::optional<T>(from_ruby<T>(value));
  }
  static VALUE to(const std::optional<T>& value) { return value ? to_ruby(*value) : Qnil; }
};

template <class List>
struct ConvertList {
  using Item = typename List::value_type;

  static List from(VALUE array) {
    List items;
    items.reserve(length_of(array));
    for (long i = 0; i < length_of(array); ++i)
      items.push_back(from_ruby<Item>(rb_ary_entry(array, i)));
    return items;
  }
  static VALUE to(const List& items) { return list_to_ruby(items, to_ruby<Item>); }
};

template <class T>
struct Convert<std::vector<T>> : ConvertList<std::vector<T>> {};

template <class T, std::size_t kRoom>
struct Convert<absl::InlinedVector<T, kRoom>> : ConvertList<SmallVector<T, kRoom>> {};

// An Array with one member of each type.
template <class... T>
struct Convert<std::tuple<T...>> {
  static std::tuple<T...> from(VALUE array) {
    length_of(array);
    return [&]<std::size_t... kPosition>(std::index_sequence<kPosition...>) {
      return std::tuple<T...>{from_ruby<T>(rb_ary_entry(array, kPosition))...};
    }
    (std::index_sequence_for<T...>{});
  }
  static VALUE to(const std::tuple<T...>& members) {
    const auto convert = [](const T&... each) { return std::array{to_ruby(each)...}; };
    const std::array values = std::apply(convert, members);
    return protect([&] { return rb_ary_new_from_values(std::ssize(values), values.data()); });
  }
};

template <class... T>
VALUE tuple_to_ruby(const T&... members) {
  return to_ruby(std::tuple<T...>(members...));
}

}  // namespace pararuby::binding
