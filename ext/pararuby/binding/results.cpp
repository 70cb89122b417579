// The calls that need an array's values, and so do the work.
#include "ext/pararuby/binding/results.h"

#include <bit>
#include <cstring>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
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
using graph::NodePtr;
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

graph::Elements read_all(const NodePtr& node, VALUE context) {
  return job_result(context, [&](const Job& job) {
    return graph::read(node, {0, node->size()}, job);
  });
}

template <void (*kEvaluate)(const NodePtr&, const Job&)>
VALUE evaluate(VALUE array, VALUE context) {
  const NodePtr node = from_ruby<NodePtr>(array);
  run_job(context, [&](const Job& job) { kEvaluate(node, job); });
  return array;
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

VALUE to_a(const Array& array, VALUE context) {
  require_room_in_ruby(array.shape);
  return elements_to_ruby(read_all(array.node, context), array.node->type(),
                          array.shape.empty() ? graph::Shape{1} : array.shape);
}

VALUE to_binary(const NodePtr& node, VALUE context) {
  const graph::Elements columns = read_all(node, context);
  const auto bytes = node->size() * static_cast<long>(record_bytes(node->dtypes()));
  const VALUE string = protect([&] { return rb_str_new(nullptr, bytes); });
  join_records(columns, node->size(), reinterpret_cast<std::byte*>(RSTRING_PTR(string)));
  return string;
}

// A flat Array of the elements in begin...end. It stops short of a fault unless that comes first.
VALUE read_up_to_fault(const NodePtr& node, std::int64_t begin, std::int64_t end, VALUE context) {
  const graph::Elements columns = job_result(context, [&](const Job& job) {
    try {
      return graph::read(node, {begin, end}, job);
    } catch (const graph::Fault& fault) {
      if (fault.position <= begin) throw;  // a scan can fault before the range
      end = fault.position;
      return graph::read(node, {begin, end}, job);
    }
  });
  return elements_to_ruby(columns, node->type(), {end - begin});
}

// A flat Array for each [begin, end], or nil if they take too long. That is no use of the array.
VALUE peek(const NodePtr& node, const std::vector<std::tuple<std::int64_t, std::int64_t>>& ranges,
           double seconds, VALUE context) {
  std::vector<std::pair<graph::Elements, std::int64_t>> all;
  const auto read_each = [&](const Job& job) {
    all.clear();
    for (const auto& [begin, end] : ranges) {
      all.emplace_back(graph::read(node, {begin, end}, job), end - begin);
    }
  };
  const bool is_in_time = job_result(context, [&](const Job& job) {
    return graph::within(std::chrono::duration<double>(seconds), job, read_each);
  });
  if (!is_in_time) return Qnil;
  return list_to_ruby(
      all, [&](const auto& it) { return elements_to_ruby(it.first, node->type(), {it.second}); });
}

graph::Total total_of(const NodePtr& node, Kind kind, VALUE context) {
  return job_result(context, [&](const Job& job) { return graph::reduce(node, {kind}, job); });
}

// Of an array of scalars. An Integer total is exact, however big.
VALUE sum(const NodePtr& node, VALUE context) {
  const graph::Total total = total_of(node, Kind::kSum, context);
  if (graph::holds_floats(node->dtypes().front())) return to_ruby(std::bit_cast<double>(total[0]));
  if (total.size() == 1 || total[1] == total[0] >> 63) return to_ruby(total[0]);
  return protect([&] {
    return rb_integer_unpack(total.data(), total.size(), sizeof(std::int64_t), 0,
                             INTEGER_PACK_LITTLE_ENDIAN | INTEGER_PACK_2COMP);
  });
}

template <Kind kKind>
VALUE reduce(const NodePtr& node, VALUE context) {
  const graph::Total total = total_of(node, kKind, context);
  const ElementType type =
      kKind == Kind::kCompensatedSum ? graph::type_of_compensated_sum() : node->type();
  return protect([&] { return total_to_ruby(total, type); });
}

// [[[[text, site], ...], source], ...]
VALUE explain(VALUE array, bool as_ir, VALUE context) {
  const NodePtr pairs = graph::pairs_of(from_ruby<Untouched>(array).node);
  const NodePtr node = pairs ? pairs : from_ruby<NodePtr>(array);
  const graph::Sink sink = pairs ? &graph::Fusion::select : &graph::Fusion::store;
  const auto passes = [&](const Job& job) { return graph::explain(node, sink, as_ir, job); };
  return list_to_ruby(job_result(context, passes), [](const graph::ExplainedPass& pass) {
    const auto step = [](const auto& it) { return tuple_to_ruby(it.text, it.site); };
    return tuple_to_ruby(Object{list_to_ruby(pass.steps, step)}, pass.source);
  });
}

}  // namespace

VALUE element_to_ruby(const NodePtr& node, std::int64_t position) {
  const std::shared_ptr<const graph::Stored> stored = node->stored();
  const auto is_at_home = [](const auto& column) { return column->at_home() != nullptr; };
  if (!stored || stored->faults || !std::ranges::all_of(stored->columns, is_at_home)) {
    return rb_ary_entry(read_up_to_fault(node, position, position + 1, current_context()), 0);
  }
  return protect([&] {
    const auto* column = stored->columns.begin();
    return assemble(node->type(), [&](v1::Dtype dtype) {
      return scalar_at((*column++)->at_home(), position, dtype);
    });
  });
}

void define_results(VALUE native) {
  define_function<evaluate<graph::compute_in_memory>>(native, "compute");
  define_function<evaluate<graph::bring_home>>(native, "bring_home");
  define_function<to_a>(native, "to_a");
  define_function<to_binary>(native, "to_binary");
  define_function<read_up_to_fault>(native, "read");
  define_function<peek>(native, "peek");
  define_function<sum>(native, "sum");
  define_function<reduce<Kind::kCompensatedSum>>(native, "compensated_sum");
  define_function<reduce<Kind::kMinimum>>(native, "min");
  define_function<reduce<Kind::kMaximum>>(native, "max");
  define_function<explain>(native, "explain");
}

}  // namespace pararuby::binding
