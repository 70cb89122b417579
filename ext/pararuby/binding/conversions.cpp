#include "ext/pararuby/binding/conversions.h"

#include <limits>

#include "ext/pararuby/graph/nodes/tuple_limits.h"
#include "proto/dtypes.h"

namespace pararuby::binding {
namespace {

// `scalars` counts those so far, since Arrays that share members can stand for billions.
frontend::ElementType nested_dtype(VALUE dtype, int depth, std::size_t& scalars) {
  frontend::ElementType type;
  if (RB_TYPE_P(dtype, T_ARRAY) && RARRAY_LEN(dtype) > 0) {
    graph::check_tuple_limits(depth + 1, scalars + RARRAY_LEN(dtype));
    for (long member = 0; member < RARRAY_LEN(dtype); ++member) {
      type.members.push_back(nested_dtype(rb_ary_entry(dtype, member), depth + 1, scalars));
    }
    return type;
  }
  ++scalars;
  const std::string name = SYMBOL_P(dtype) ? from_ruby<Symbol>(dtype).name : "";
  std::string known;
  for (int number = v1::DTYPE_BOOL; number <= v1::Dtype_MAX; ++number) {
    type.dtype = static_cast<v1::Dtype>(number);
    if (traits_of(type.dtype).name == name) return type;
  }
  for (const DtypeTraits& traits : std::span(kDtypeTraits).subspan(1)) {
    known.append(" :").append(traits.name);
  }
  throw RubyError(rb_eArgError, "unknown dtype " + describe(dtype) + "; use one of" + known +
                                    ", or an Array of those for tuples");
}

}  // namespace

std::string describe(VALUE value) {
  constexpr long kLongest = 40;
  return from_ruby<std::string>(protect([&] {
    const VALUE text = rb_inspect(value);
    return rb_str_strlen(text) > kLongest ? rb_str_cat_cstr(rb_str_substr(text, 0, kLongest), "...")
                                          : text;
  }));
}

std::optional<__int128> wide_integer_from_ruby(VALUE integer) {
  if (FIXNUM_P(integer)) return FIX2LONG(integer);
  if (!RB_TYPE_P(integer, T_BIGNUM)) {
    throw RubyError(rb_eTypeError, "expected an Integer, not " + describe(integer));
  }
  std::uint64_t magnitude = 0;
  const int sign = rb_integer_pack(integer, &magnitude, 1, sizeof magnitude, 0,
                                   INTEGER_PACK_LSWORD_FIRST | INTEGER_PACK_NATIVE_BYTE_ORDER);
  if (sign < -1 || sign > 1) return std::nullopt;
  return __int128{sign} * magnitude;
}

std::int64_t integer_from_ruby(VALUE integer) {
  using Limits = std::numeric_limits<std::int64_t>;
  const std::optional<__int128> wide = wide_integer_from_ruby(integer);
  if (!wide || *wide < Limits::min() || *wide > Limits::max()) {
    throw RubyError(rb_eRangeError, describe(integer) + " does not fit in signed 64 bits");
  }
  return static_cast<std::int64_t>(*wide);
}

long length_of(VALUE array) {
  if (!RB_TYPE_P(array, T_ARRAY)) {
    throw RubyError(rb_eTypeError, "expected an Array, not " + describe(array));
  }
  return RARRAY_LEN(array);
}

double Convert<double>::from(VALUE value) {
  return RFLOAT_VALUE(protect([&] { return rb_to_float(value); }));
}

VALUE Convert<double>::to(double number) {
  return protect([&] { return DBL2NUM(number); });
}

std::string Convert<std::string>::from(VALUE value) {
  if (!RB_TYPE_P(value, T_STRING)) {
    throw RubyError(rb_eTypeError, "expected a String, not " + describe(value));
  }
  return {RSTRING_PTR(value), static_cast<std::size_t>(RSTRING_LEN(value))};
}

VALUE Convert<std::string>::to(std::string_view text) {
  return protect([&] { return rb_utf8_str_new(text.data(), std::ssize(text)); });
}

Symbol Convert<Symbol>::from(VALUE value) {
  if (!SYMBOL_P(value)) throw RubyError(rb_eTypeError, "expected a Symbol, not " + describe(value));
  return {from_ruby<std::string>(rb_sym2str(value))};
}

VALUE Convert<Symbol>::to(const Symbol& symbol) {
  return protect([&] { return ID2SYM(rb_intern2(symbol.name.data(), std::ssize(symbol.name))); });
}

frontend::ElementType Convert<frontend::ElementType>::from(VALUE dtype) {
  std::size_t scalars = 0;
  return nested_dtype(dtype, 0, scalars);
}

VALUE Convert<frontend::ElementType>::to(const frontend::ElementType& type) {
  if (type.is_tuple()) return to_ruby(type.members);
  static std::array<VALUE, v1::Dtype_ARRAYSIZE> symbols{};  // which are never collected
  VALUE& symbol = symbols.at(type.dtype);
  if (symbol == 0) symbol = to_ruby(Symbol{std::string(traits_of(type.dtype).name)});
  return symbol;
}

}  // namespace pararuby::binding
