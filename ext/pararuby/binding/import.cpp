// The calls that copy Ruby's data into an array: nested Arrays, Strings and MemoryViews.
#include <ruby/memory_view.h>

#include <cmath>
#include <cstring>
#include <string_view>
#include <utility>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/nodes/records.h"
#include "proto/dtypes.h"

namespace pararuby::binding {
namespace {

using frontend::ElementType;

std::vector<Bytes> allocate_columns(const ElementType& type, const graph::Shape& shape) {
  const std::int64_t size = graph::size_of(shape);
  std::vector<Bytes> columns;
  for (const v1::Dtype dtype : type.columns()) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(size, traits_of(dtype).bytes, &bytes)) {
      throw Error(ErrorKind::kOutOfMemory, "no memory can hold shape " + graph::to_string(shape));
    }
    // For the sake of its second try after collecting garbage.
    run_blocking([&](const CallContext& /*caller*/) { columns.push_back(allocate_bytes(bytes)); });
  }
  return columns;
}

VALUE data_to_ruby(ElementType type, const graph::Shape& shape, std::vector<Bytes> columns) {
  return to_ruby(graph::from_bytes(std::move(type), shape, std::move(columns)));
}

// Copies nested Arrays. The first member at each depth gives the shape that all must have.
class NestedReader {
 public:
  VALUE read(VALUE source, VALUE dtype) {
    VALUE first = source;
    for (; RB_TYPE_P(first, T_ARRAY); first = rb_ary_entry(first, 0)) {
      if (shape_.size() > 2 * graph::kMostDimensions) {
        throw Error(ErrorKind::kShape, "the Array is nested too deeply, or contains itself");
      }
      shape_.push_back(RARRAY_LEN(first));
    }
    if (NIL_P(dtype)) {
      type_.dtype = first == Qtrue || first == Qfalse ? v1::DTYPE_BOOL : v1::DTYPE_INT64;
    } else {
      type_ = from_ruby<ElementType>(dtype);
      leave_tuples_out_of_shape();
    }

    // Shared rows can stand for more than any memory, so this comes before the walks. Floats take
    // the same room as integers.
    std::vector<Bytes> columns = allocate_columns(type_, shape_);
    if (NIL_P(dtype)) infer_dtype(source);
    is_cast_ = !NIL_P(dtype);
    for (const Bytes& column : columns) cursors_.push_back(column.data.get());
    walk(source, [this](VALUE element) { write(element, type_, 0); });
    return data_to_ruby(type_, shape_, std::move(columns));
  }

 private:
  void infer_dtype(VALUE source) {
    bool floats = false;
    bool numbers = false;
    bool bools = false;
    walk(source, [&](VALUE element) {
      (element == Qtrue || element == Qfalse ? bools : numbers) = true;
      floats = floats || RB_FLOAT_TYPE_P(element);
      if (!(bools && numbers)) return;
      check_scalar(element);
      fail(rb_eTypeError, element,
           "mixes true and false with numbers; give a dtype to convert them");
    });
    type_.dtype = floats ? v1::DTYPE_FLOAT64 : bools ? v1::DTYPE_BOOL : v1::DTYPE_INT64;
  }

  // The innermost Arrays are then elements. An empty Array has none to leave out.
  void leave_tuples_out_of_shape() {
    if (shape_.back() == 0) return;
    for (const ElementType* type = &type_; type->is_tuple(); type = &type->members.front()) {
      if (shape_.size() > 1) shape_.pop_back();
    }
  }

  template <class Visit>
  void walk(VALUE level, const Visit& visit) {
    const std::size_t axis = path_.size();
    expect_length(level, shape_[axis]);
    path_.push_back(0);
    for (long position = 0; position < shape_[axis]; path_.back() = ++position) {
      const VALUE member = rb_ary_entry(level, position);
      if (axis + 1 < shape_.size()) {
        walk(member, visit);
      } else {
        visit(member);
      }
    }
    path_.pop_back();
  }

  // Gives the next column.
  std::size_t write(VALUE element, const ElementType& type, std::size_t column) {
    if (!type.is_tuple()) {
      write_scalar(element, type.dtype, cursors_[column]);
      return column + 1;
    }
    expect_length(element, std::ssize(type.members));
    path_.push_back(0);
    for (const ElementType& member : type.members) {
      column = write(rb_ary_entry(element, path_.back()), member, column);
      ++path_.back();
    }
    path_.pop_back();
    return column;
  }

  void write_scalar(VALUE scalar, v1::Dtype dtype, std::byte*& cursor) const {
    check_scalar(scalar);
    if (scalar == Qtrue || scalar == Qfalse) scalar = INT2FIX(scalar == Qtrue ? 1 : 0);
    const auto put = [&](auto number) {
      std::memcpy(cursor, &number, sizeof number);
      cursor += sizeof number;
    };
    if (dtype == v1::DTYPE_FLOAT64) return put(to_float64(scalar));
    if (dtype == v1::DTYPE_FLOAT32) return put(to_float32(scalar));
    if (dtype == v1::DTYPE_BOOL) return put(to_float<double>(scalar) != 0);
    const std::uint64_t bits = to_integer(scalar, traits_of(dtype));
    switch (traits_of(dtype).bytes) {
      case 1:
        return put(static_cast<std::uint8_t>(bits));
      case 2:
        return put(static_cast<std::uint16_t>(bits));
      case 4:
        return put(static_cast<std::uint32_t>(bits));
      default:
        return put(bits);
    }
  }

  template <class Float>
  static Float to_float(VALUE number) {
    if (FIXNUM_P(number)) return static_cast<Float>(FIX2LONG(number));
    if (!RB_FLOAT_TYPE_P(number)) number = protect([&] { return DBL2NUM(rb_big2dbl(number)); });
    return static_cast<Float>(RFLOAT_VALUE(number));
  }

  [[nodiscard]] double to_float64(VALUE number) const {
    const auto real = to_float<double>(number);
    if (is_cast_ || RB_FLOAT_TYPE_P(number)) return real;
    const bool is_exact = FIXNUM_P(number)
                              ? static_cast<long>(real) == FIX2LONG(number)
                              : RTEST(protect([&] { return rb_big_eq(number, DBL2NUM(real)); }));
    if (!is_exact) {
      fail(rb_eRangeError, number,
           "would lose digits among Floats; give dtype: :float64 to round it");
    }
    return real;
  }

  [[nodiscard]] float to_float32(VALUE number) const {
    const auto narrow = to_float<float>(number);
    if (std::isinf(narrow) && !(RB_FLOAT_TYPE_P(number) && std::isinf(RFLOAT_VALUE(number)))) {
      fail(rb_eRangeError, number, "does not fit in :float32");
    }
    return narrow;
  }

  [[nodiscard]] std::uint64_t to_integer(VALUE number, const DtypeTraits& traits) const {
    std::optional<__int128> whole;
    if (FIXNUM_P(number)) {
      whole = FIX2LONG(number);
    } else if (!RB_FLOAT_TYPE_P(number)) {
      whole = wide_integer_from_ruby(number);
    } else if (const double real = RFLOAT_VALUE(number); !std::isfinite(real)) {
      fail(rb_eFloatDomainError, number, "has no Integer value");
    } else if (std::abs(real) < 0x1p100) {
      whole = static_cast<__int128>(real);
    }
    if (!whole || *whole < traits.lowest || *whole > traits.highest) {
      fail(rb_eRangeError, number, "does not fit in :" + std::string(traits.name));
    }
    return static_cast<std::uint64_t>(*whole);
  }

  void check_scalar(VALUE scalar) const {
    if (FIXNUM_P(scalar) || RB_FLOAT_TYPE_P(scalar) || scalar == Qtrue || scalar == Qfalse ||
        RB_TYPE_P(scalar, T_BIGNUM)) {
      return;
    }
    if (RB_TYPE_P(scalar, T_ARRAY)) fail_ragged(scalar, "a number");
    fail(rb_eTypeError, scalar, "is not an Integer, a Float, true or false");
  }

  void expect_length(VALUE level, long length) const {
    if (RB_TYPE_P(level, T_ARRAY) && RARRAY_LEN(level) == length) return;
    if (NIL_P(level)) check_scalar(level);
    fail_ragged(level, "an Array of length " + std::to_string(length));
  }

  [[noreturn]] void fail_ragged(VALUE found, const std::string& expected) const {
    fail(library_constant("ShapeError"), found, "should be " + expected + ": the Array is ragged");
  }

  [[noreturn]] void fail(VALUE error_class, VALUE found, const std::string& complaint) const {
    const std::string index =
        path_.size() == 1 ? std::to_string(path_[0]) : graph::to_string(path_);
    throw RubyError(error_class, describe(found) + " at index " + index + " " + complaint);
  }

  ElementType type_;
  bool is_cast_ = false;  // to a dtype that the caller named
  graph::Shape shape_;
  graph::Shape path_;
  std::vector<std::byte*> cursors_;
};

VALUE from_nested(VALUE source, VALUE dtype) {
  length_of(source);
  return NestedReader().read(source, dtype);
}

// `string` is frozen, so it cannot change while memory is found for the copy.
VALUE from_binary(VALUE string, ElementType type, const std::optional<graph::Shape>& given) {
  const std::vector<v1::Dtype> dtypes = type.columns();
  const auto each = static_cast<std::int64_t>(record_bytes(dtypes));
  const std::int64_t bytes = RSTRING_LEN(string);
  const graph::Shape shape = given.value_or(graph::Shape{bytes / each});
  if (bytes % each != 0 || bytes / each != graph::size_of(shape)) {
    throw Error(ErrorKind::kShape,
                std::to_string(bytes) + " bytes are not " +
                    (given ? "shape " + graph::to_string(shape) : "a whole number") + " of " +
                    type.to_string() + ", at " + std::to_string(each) + " bytes each");
  }
  std::vector<Bytes> columns = allocate_columns(type, shape);
  graph::split_records(reinterpret_cast<const std::byte*>(RSTRING_PTR(string)), dtypes, columns);
  return data_to_ruby(std::move(type), shape, std::move(columns));
}

class MemoryView {
 public:
  explicit MemoryView(VALUE source) {
    const VALUE exported = protect([&] {
      constexpr int kFlags = RUBY_MEMORY_VIEW_FORMAT | RUBY_MEMORY_VIEW_STRIDES;
      return rb_memory_view_get(source, &view_, kFlags) ? Qtrue : Qfalse;
    });
    if (!RTEST(exported)) throw RubyError(rb_eTypeError, "the object refused to give a MemoryView");
  }
  MemoryView(const MemoryView&) = delete;
  MemoryView& operator=(const MemoryView&) = delete;
  ~MemoryView() { rb_memory_view_release(&view_); }

  [[nodiscard]] VALUE copy() const {
    const ElementType type{dtype()};
    const std::int64_t item = view_.item_size;
    const graph::Shape shape = view_.shape == nullptr
                                   ? graph::Shape{view_.byte_size / item}
                                   : graph::Shape(view_.shape, view_.shape + view_.ndim);
    std::vector<Bytes> columns = allocate_columns(type, shape);
    graph::Shape strides(shape.size(), item);
    if (view_.shape != nullptr && view_.strides != nullptr) {
      strides.assign(view_.strides, view_.strides + view_.ndim);
    } else {
      for (std::size_t axis = shape.size(); axis-- > 1;)
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    const bool big_endian = format().find_first_of(">nNgG") != std::string_view::npos;
    graph::gather_strided(static_cast<const std::byte*>(view_.data), shape, strides, item,
                          big_endian, columns.front());
    return data_to_ruby(type, shape, std::move(columns));
  }

 private:
  // In the language of Array#pack.
  [[nodiscard]] std::string_view format() const { return view_.format ? view_.format : "C"; }

  [[nodiscard]] v1::Dtype dtype() const {
    std::string letters(format());
    std::erase_if(letters, [](char mark) { return std::strchr("|!_<> ", mark) != nullptr; });
    const auto among = [&](const char* set) {
      return letters.size() == 1 && std::strchr(set, letters[0]);
    };
    for (int number = v1::DTYPE_INT8; number <= v1::Dtype_MAX; ++number) {
      const auto candidate = static_cast<v1::Dtype>(number);
      const DtypeTraits& traits = traits_of(candidate);
      const char* set = is_float(traits.type) ? "fFegdDEG"
                        : traits.lowest < 0   ? "csilqj"
                                              : "CSILQJnNvV";
      if (among(set) && static_cast<ssize_t>(traits.bytes) == view_.item_size &&
          view_.sub_offsets == nullptr) {
        return candidate;
      }
    }
    throw RubyError(rb_eTypeError, "cannot read a MemoryView of format \"" + std::string(format()) +
                                       "\": each item has to be one number, stored in place");
  }

  rb_memory_view_t view_{};
};

// Nil if the object exports none.
VALUE from_memory_view(VALUE source) {
  const VALUE available =
      protect([&] { return rb_memory_view_available_p(source) ? Qtrue : Qfalse; });
  return RTEST(available) ? MemoryView(source).copy() : Qnil;
}

}  // namespace

void define_import(VALUE native) {
  define_function<from_nested>(native, "from_nested");
  define_function<from_binary>(native, "from_binary");
  define_function<from_memory_view>(native, "from_memory_view");
}

}  // namespace pararuby::binding
