#include "ext/pararuby/binding/results.h"

#include <bit>
#include <cstring>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/values.h"
#include "ext/pararuby/graph/files.h"
#include "ext/pararuby/graph/nodes/records.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/plan/explanation.h"
#include "ext/pararuby/graph/selection.h"
#include "proto/dtypes.h"
#include "support/memory/records.h"

namespace pararuby::binding {
namespace {

using cluster::Job;
using frontend::ElementType;
using Kind = graph::Reduction::Kind;

// The functions down to `nest` allocate, so they run within `protect`.

template <class Number>
Number load(const std::byte* column, std::int64_t position) {
  Number number{};
  std::memcpy(&number, column + position * sizeof number, sizeof number);
  return number;
}

VALUE scalar_at(const std::byte* column, std::int64_t position, v1::Dtype dtype) {
  switch (dtype) {
    case v1::DTYPE_BOOL:
      return load<std::uint8_t>(column, position) != 0 ? Qtrue : Qfalse;
    case v1::DTYPE_INT8:
      return INT2FIX(load<std::int8_t>(column, position));
    case v1::DTYPE_UINT8:
      return INT2FIX(load<std::uint8_t>(column, position));
    case v1::DTYPE_INT16:
      return INT2FIX(load<std::int16_t>(column, position));
    case v1::DTYPE_UINT16:
      return INT2FIX(load<std::uint16_t>(column, position));
    case v1::DTYPE_INT32:
      return INT2FIX(load<std::int32_t>(column, position));
    case v1::DTYPE_UINT32:
      return LONG2FIX(load<std::uint32_t>(column, position));
    case v1::DTYPE_INT64:
      return LL2NUM(load<std::int64_t>(column, position));
    case v1::DTYPE_UINT64:
      return ULL2NUM(load<std::uint64_t>(column, position));
    case v1::DTYPE_FLOAT32:
      return DBL2NUM(load<float>(column, position));
    default:
      return DBL2NUM(load<double>(column, position));
  }
}

// `next_scalar(dtype)` gives the element's columns in turn.
template <class NextScalar>
VALUE assemble(const ElementType& type, const NextScalar& next_scalar) {
  if (!type.is_tuple()) return next_scalar(type.dtype);
  const VALUE tuple = rb_ary_new_capa(std::ssize(type.members));
  for (const ElementType& member : type.members) rb_ary_push(tuple, assemble(member, next_scalar));
  return tuple;
}

// A reduction's values are all 64 bits wide.
VALUE total_to_ruby(const graph::Total& total, const ElementType& type) {
  auto entry = total.begin();
  return assemble(type, [&](v1::Dtype dtype) {
    const std::int64_t bits = *entry++;
    if (is_float(traits_of(dtype).type)) return DBL2NUM(std::bit_cast<double>(bits));
    if (dtype == v1::DTYPE_BOOL) return bits != 0 ? Qtrue : Qfalse;
    return dtype == v1::DTYPE_UINT64 ? ULL2NUM(bits) : LL2NUM(bits);
  });
}

VALUE nest(const graph::Elements& columns, const ElementType& type,
           std::span<const std::int64_t> shape, std::int64_t& position) {
  constexpr std::int64_t kBetweenInterrupts = 1 << 16;
  const VALUE list = rb_ary_new_capa(shape.front());
  for (std::int64_t member = 0; member < shape.front(); ++member) {
    if (shape.size() > 1) {
      rb_ary_push(list, nest(columns, type, shape.subspan(1), position));
      continue;
    }
    auto column = columns.begin();
    rb_ary_push(list, assemble(type, [&](v1::Dtype dtype) {
                  return scalar_at(column++->data.get(), position, dtype);
                }));
    if (++position % kBetweenInterrupts == 0) rb_thread_check_ints();
  }
  return list;
}

VALUE elements_to_ruby(const graph::Elements& columns, const ElementType& type,
                       const graph::Shape& shape) {
  std::int64_t position = 0;
  return protect([&] { return nest(columns, type, shape, position); });
}

graph::Elements read_all(const graph::NodePtr& node, VALUE context) {
  graph::Elements columns;
  run_job(context, [&](const Job& job) { columns = graph::read(node, {0, node->size()}, job); });
  return columns;
}

template <void (*kEvaluate)(const graph::NodePtr&, const Job&)>
VALUE evaluate(VALUE /*self*/, VALUE array, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(array).node;
    run_job(context, [&](const Job& job) { kEvaluate(node, job); });
    return array;
  });
}

// Ruby would grow its Arrays until the system ended the process.
void require_room_in_ruby(const graph::Shape& shape) {
  double slots = 1;
  for (const std::int64_t length : shape) {
    slots *= static_cast<double>(length);
    if (slots * sizeof(VALUE) > static_cast<double>(memory_limit())) {
      throw Error(ErrorKind::kOutOfMemory,
                  "Ruby Arrays of shape " + graph::to_string(shape) + " would not fit in memory");
    }
  }
}

VALUE to_a(VALUE /*self*/, VALUE ruby_array, VALUE context) {
  return guard([&] {
    const Array array = array_from_ruby(ruby_array);
    require_room_in_ruby(array.shape);
    return elements_to_ruby(read_all(array.node, context), array.node->type(),
                            array.shape.empty() ? graph::Shape{1} : array.shape);
  });
}

VALUE to_binary(VALUE /*self*/, VALUE array, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(array).node;
    const graph::Elements columns = read_all(node, context);
    const auto bytes = node->size() * static_cast<long>(record_bytes(node->dtypes()));
    const VALUE string = protect([&] { return rb_str_new(nullptr, bytes); });
    join_records(columns, node->size(), reinterpret_cast<std::byte*>(RSTRING_PTR(string)));
    return string;
  });
}

// A flat Array of the elements in begin...end. It stops short of a fault unless that comes first.
VALUE read_up_to_fault(VALUE /*self*/, VALUE array, VALUE begin, VALUE end, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(array).node;
    IndexRange indices{integer_from_ruby(begin), integer_from_ruby(end)};
    graph::Elements columns;
    run_job(context, [&](const Job& job) {
      try {
        columns = graph::read(node, indices, job);
      } catch (const graph::Fault& fault) {
        if (fault.position <= indices.begin) throw;  // a scan can fault before the range
        indices.end = fault.position;
        columns = graph::read(node, indices, job);
      }
    });
    return elements_to_ruby(columns, node->type(), {indices.end - indices.begin});
  });
}

// A flat Array for each [begin, end], nil if they take too long, or the exception of one that
// fails.
VALUE peek(VALUE /*self*/, VALUE array, VALUE bounds, VALUE seconds, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(array).node;
    std::vector<IndexRange> ranges;
    for (long position = 0; position < length_of(bounds); ++position) {
      const std::vector<std::int64_t> pair = integers_from_ruby(rb_ary_entry(bounds, position));
      ranges.push_back({pair.at(0), pair.at(1)});
    }
    const std::chrono::duration<double> patience(RFLOAT_VALUE(seconds));
    std::optional<std::vector<graph::Elements>> all;
    try {
      run_job(context, [&](const Job& job) { all = graph::peek(node, ranges, patience, job); });
    } catch (const graph::Fault& fault) {
      return fault_to_ruby(fault);
    }
    if (!all) return VALUE{Qnil};
    auto indices = ranges.begin();
    return list_to_ruby(*all, [&](const graph::Elements& columns) {
      const auto [begin, end] = *indices++;
      return elements_to_ruby(columns, node->type(), {end - begin});
    });
  });
}

graph::Total reduce_all(const graph::NodePtr& node, const graph::Reduction& reduction,
                        VALUE context) {
  if (node->size() == 0) throw Error(ErrorKind::kInternal, "an empty array has no total");
  graph::Total total;
  run_job(context, [&](const Job& job) { total = graph::reduce(node, reduction, job); });
  return total;
}

// Of an array of scalars. An Integer total is exact, however big.
VALUE sum(VALUE /*self*/, VALUE array, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(array).node;
    const graph::Total total = reduce_all(node, {Kind::kSum}, context);
    const bool floats = is_float(traits_of(node->dtypes().front()).type);
    return protect([&] {
      if (floats) return DBL2NUM(std::bit_cast<double>(total.front()));
      if (total.size() == 1 || total[1] == total[0] >> 63) return LL2NUM(total.front());
      return rb_integer_unpack(total.data(), total.size(), sizeof(std::int64_t), 0,
                               INTEGER_PACK_LITTLE_ENDIAN | INTEGER_PACK_2COMP);
    });
  });
}

// See Combining::kCompensatedSum.
VALUE compensated_sum(VALUE /*self*/, VALUE array, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(array).node;
    const graph::Total total = reduce_all(node, {Kind::kCompensatedSum}, context);
    const ElementType type = graph::type_of_compensated_sum();
    return protect([&] { return total_to_ruby(total, type); });
  });
}

template <Kind kKind>
VALUE extreme(VALUE /*self*/, VALUE array, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(array).node;
    const graph::Total total = reduce_all(node, {kKind}, context);
    return protect([&] { return total_to_ruby(total, node->type()); });
  });
}

VALUE step_to_ruby(const graph::ExplainedPass::Step& step) {
  const VALUE text = string_to_ruby(step.text);
  return protect([&] { return rb_assoc_new(text, step.site ? UINT2NUM(*step.site) : Qnil); });
}

// [[[[text, site], ...], source], ...]
VALUE explain(VALUE /*self*/, VALUE array, VALUE as_ir, VALUE context) {
  return guard([&] {
    const graph::NodePtr pairs = graph::pairs_of(symbolic_array_from_ruby(array).node);
    const graph::NodePtr node = pairs ? pairs : array_from_ruby(array).node;
    const graph::Sink sink = pairs ? &graph::Fusion::select : &graph::Fusion::store;
    std::vector<graph::ExplainedPass> passes;
    run_job(context, [&](const Job& job) { passes = graph::explain(node, sink, RTEST(as_ir), job); });
    return list_to_ruby(passes, [](const graph::ExplainedPass& pass) {
      const VALUE steps = list_to_ruby(pass.steps, step_to_ruby);
      const VALUE source = string_to_ruby(pass.source);
      return protect([&] { return rb_assoc_new(steps, source); });
    });
  });
}

}  // namespace

void define_results(VALUE native) {
  rb_define_singleton_method(native, "compute", &evaluate<graph::compute_in_memory>, 2);
  rb_define_singleton_method(native, "bring_home", &evaluate<graph::bring_home>, 2);
  rb_define_singleton_method(native, "to_a", to_a, 2);
  rb_define_singleton_method(native, "to_binary", to_binary, 2);
  rb_define_singleton_method(native, "read", read_up_to_fault, 4);
  rb_define_singleton_method(native, "peek", peek, 4);
  rb_define_singleton_method(native, "sum", sum, 2);
  rb_define_singleton_method(native, "compensated_sum", compensated_sum, 2);
  rb_define_singleton_method(native, "min", &extreme<Kind::kMinimum>, 2);
  rb_define_singleton_method(native, "max", &extreme<Kind::kMaximum>, 2);
  rb_define_singleton_method(native, "explain", explain, 3);
}

}  // namespace pararuby::binding
