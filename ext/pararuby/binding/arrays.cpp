#include "ext/pararuby/binding/arrays.h"

#include <bit>
#include <limits>
#include <utility>

#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/binding/program.h"
#include "ext/pararuby/frontend/block.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/selection.h"

namespace pararuby::binding {
namespace {

using ArrayHandle = Handle<Array>;
using BlockHandle = Handle<frontend::Block>;
using frontend::Capture;

const Array& unfreed(VALUE array) {
  const Array& own = ArrayHandle::get(array);
  if (!own.node) throw RubyError(library_constant("Error"), "the array has been freed");
  return own;
}

void run_with_settings(const std::function<void(const cluster::Job&)>& work) {
  const VALUE settings = library_constant("Settings");
  run_job(protect([&] { return rb_funcall(settings, rb_intern("context"), 0); }), work);
}

const Array& live(VALUE array) {
  if (graph::is_symbolic(unfreed(array).shape)) {
    const graph::NodePtr node = unfreed(array).node;
    run_with_settings([&](const cluster::Job& job) { graph::resolve(node, job); });
    ArrayHandle::get(array).shape = node->shape();
  }
  return unfreed(array);
}

// The operands of a result of that shape.
std::vector<graph::NodePtr> nodes_from_ruby(VALUE arrays, const graph::Shape& shape) {
  std::vector<graph::NodePtr> nodes(length_of(arrays));
  long position = 0;
  for (graph::NodePtr& node : nodes) {
    node = (graph::is_symbolic(shape) ? unfreed : live)(rb_ary_entry(arrays, position++)).node;
  }
  return nodes;
}

Capture number_capture(VALUE number) {
  if (number == Qtrue || number == Qfalse) return {Capture::Kind::kBool, number == Qtrue};
  if (RB_FLOAT_TYPE_P(number)) {
    return {Capture::Kind::kFloat, std::bit_cast<std::int64_t>(RFLOAT_VALUE(number))};
  }
  const std::optional<__int128> wide = wide_integer_from_ruby(number);
  if (wide && *wide > std::numeric_limits<std::int64_t>::max()) {
    return {Capture::Kind::kUnsigned, static_cast<std::int64_t>(*wide)};
  }
  return {Capture::Kind::kInteger, integer_from_ruby(number)};
}

Capture::Kind array_kind(VALUE kind) {
  const std::string name = string_from_ruby(rb_sym2str(kind));
  if (name == "string") return Capture::Kind::kString;
  return name == "ruby_array" ? Capture::Kind::kRubyArray : Capture::Kind::kMixedRubyArray;
}

VALUE new_block(VALUE /*self*/, VALUE program) {
  return guard([&] { return BlockHandle::wrap(program_from_ruby(program)); });
}

VALUE shape_of(VALUE /*self*/, VALUE array) {
  return guard([&] { return integers_to_ruby(graph::Shape(live(array).shape)); });
}

VALUE size_of(VALUE /*self*/, VALUE array) {
  return guard([&] {
    const std::int64_t size = live(array).node->size();
    return protect([&] { return LL2NUM(size); });
  });
}

VALUE dtype_of(VALUE /*self*/, VALUE array) {
  return guard([&] { return dtype_to_ruby(graph::NodePtr(unfreed(array).node)->type()); });
}

VALUE free_array(VALUE /*self*/, VALUE array) {
  return guard([&] {
    ArrayHandle::get(array).node.reset();
    return Qnil;
  });
}

VALUE is_freed(VALUE /*self*/, VALUE array) {
  return guard([&] { return ArrayHandle::get(array).node ? Qfalse : Qtrue; });
}

// The symbolic shape if all the arrays have one length that is not known yet, and otherwise nil.
VALUE symbolic_shape(VALUE /*self*/, VALUE arrays) {
  return guard([&] {
    const graph::NodePtr first = unfreed(rb_ary_entry(arrays, 0)).node;
    if (!graph::is_symbolic(first->shape())) return VALUE{Qnil};
    for (long position = 1; position < length_of(arrays); ++position) {
      if (unfreed(rb_ary_entry(arrays, position)).node->extent() != first->extent()) {
        return VALUE{Qnil};
      }
    }
    return integers_to_ruby(graph::Shape{graph::kSymbolicLength});
  });
}

VALUE duplicate(VALUE /*self*/, VALUE array) {
  return guard([&] { return array_to_ruby(unfreed(array)); });
}

VALUE check_dtype(VALUE /*self*/, VALUE dtype) {
  return guard([&] { return dtype_to_ruby(dtype_from_ruby(dtype)); });
}

VALUE reshape(VALUE /*self*/, VALUE array, VALUE shape) {
  return guard([&] {
    Array result{live(array).node, integers_from_ruby(shape)};
    if (graph::size_of(result.shape) != result.node->size()) {
      throw Error(ErrorKind::kShape, "cannot reshape " + graph::to_string(live(array).shape) +
                                         " to " + graph::to_string(result.shape) +
                                         ": the numbers of elements differ");
    }
    return array_to_ruby(std::move(result));
  });
}

VALUE sequence(VALUE /*self*/, VALUE size, VALUE first, VALUE step) {
  return guard([&] {
    const graph::NodePtr node = graph::sequence(
        integer_from_ruby(size), {integer_from_ruby(first), integer_from_ruby(step)});
    return array_to_ruby({node, node->shape()});
  });
}

// The block takes an element of each operand and then, if `with_index`, its index along each axis.
VALUE map(VALUE /*self*/, VALUE block, VALUE captures, VALUE operands, VALUE ruby_shape,
          VALUE with_index, VALUE dtype, VALUE blame) {
  return guard([&] {
    graph::Shape shape = integers_from_ruby(ruby_shape);
    std::vector<graph::NodePtr> nodes = nodes_from_ruby(operands, shape);
    std::vector<frontend::ElementType> arguments;
    arguments.reserve(nodes.size() + shape.size());
    for (const graph::NodePtr& node : nodes) arguments.push_back(node->type());
    if (RTEST(with_index) && !shape.empty()) {
      nodes.push_back(graph::coordinates(shape));
      arguments.insert(arguments.end(), shape.size(), {v1::DTYPE_INT64});
    }
    std::optional<frontend::ElementType> result;
    if (!NIL_P(dtype)) result = dtype_from_ruby(dtype);
    std::optional<std::uint32_t> site;
    if (!NIL_P(blame)) site = integer_from_ruby(blame);

    const graph::Captures captured = captures_from_ruby(captures);
    graph::Recipe call;
    try {
      call = graph::bind(BlockHandle::get(block).compile(arguments, captured.values, result),
                         captured);
    } catch (const frontend::CompileError& refusal) {
      throw frontend::CompileError(site.value_or(refusal.site()), refusal.what());
    }
    std::get<graph::Call>(call.operation).blame = site;
    return pending_to_ruby(graph::map(shape, std::move(call), std::move(nodes)), shape);
  });
}

VALUE zip(VALUE self, VALUE arrays) {
  const bool is_symbolic = !NIL_P(symbolic_shape(self, arrays));
  return guard([&] {
    const graph::Shape shape = (is_symbolic ? unfreed : live)(rb_ary_entry(arrays, 0)).shape;
    return pending_to_ruby(graph::zip(shape, nodes_from_ruby(arrays, shape)), shape);
  });
}

VALUE member(VALUE /*self*/, VALUE array, VALUE which) {
  return guard([&] {
    const Array tuples = unfreed(array);
    return pending_to_ruby(graph::member(tuples.node, integer_from_ruby(which)), tuples.shape);
  });
}

VALUE view(VALUE /*self*/, VALUE array, VALUE ruby_shape, VALUE offset, VALUE strides) {
  return guard([&] {
    const graph::Shape shape = integers_from_ruby(ruby_shape);
    return pending_to_ruby(graph::view(live(array).node, shape, integer_from_ruby(offset),
                                       integers_from_ruby(strides)),
                           shape);
  });
}

VALUE concatenate(VALUE /*self*/, VALUE arrays, VALUE ruby_shape, VALUE rows) {
  return guard([&] {
    const graph::Shape shape = integers_from_ruby(ruby_shape);
    return pending_to_ruby(
        graph::concatenate(shape, integer_from_ruby(rows), nodes_from_ruby(arrays, shape)), shape);
  });
}

}  // namespace

Array array_from_ruby(VALUE array) { return live(array); }

Array symbolic_array_from_ruby(VALUE array) { return unfreed(array); }

VALUE array_to_ruby(Array array) { return ArrayHandle::wrap(std::move(array)); }

VALUE pending_to_ruby(const graph::NodePtr& node, graph::Shape shape) {
  if (graph::is_heavy(*node)) {
    run_with_settings([&](const cluster::Job& job) {
      graph::resolve(node, job);
      graph::lighten(node, job);
    });
  }
  return array_to_ruby({node, std::move(shape)});
}

graph::Captures captures_from_ruby(VALUE list) {
  graph::Captures captures;
  for (long position = 0; position < length_of(list); ++position) {
    const VALUE value = rb_ary_entry(list, position);
    const bool is_tagged = RB_TYPE_P(value, T_ARRAY);
    if (!is_tagged && !ArrayHandle::is(value)) {
      captures.values.push_back(number_capture(value));
      captures.nodes.emplace_back();
      continue;
    }
    const Array& array = live(is_tagged ? rb_ary_entry(value, 1) : value);
    const auto kind = is_tagged ? array_kind(rb_ary_entry(value, 0)) : Capture::Kind::kNdArray;
    captures.values.push_back({kind, 0, array.node->type(), array.shape});
    captures.nodes.push_back(array.node);
  }
  return captures;
}

void define_arrays(VALUE native) {
  const VALUE library = rb_const_get(rb_cObject, rb_intern("ParaRuby"));
  ArrayHandle::define(rb_const_get(library, rb_intern("NDArray")), "ParaRuby::NDArray");
  const VALUE block =
      BlockHandle::define(rb_define_class_under(native, "Block", rb_cObject), "block");
  rb_define_singleton_method(block, "new", new_block, 1);

  rb_define_singleton_method(native, "shape", shape_of, 1);
  rb_define_singleton_method(native, "size", size_of, 1);
  rb_define_singleton_method(native, "dtype", dtype_of, 1);
  rb_define_singleton_method(native, "free", free_array, 1);
  rb_define_singleton_method(native, "freed?", is_freed, 1);
  rb_define_singleton_method(native, "symbolic_shape", symbolic_shape, 1);
  rb_define_singleton_method(native, "duplicate", duplicate, 1);
  rb_define_singleton_method(native, "check_dtype", check_dtype, 1);
  rb_define_singleton_method(native, "reshape", reshape, 2);
  rb_define_singleton_method(native, "sequence", sequence, 3);
  rb_define_singleton_method(native, "map", map, 7);
  rb_define_singleton_method(native, "zip", zip, 1);
  rb_define_singleton_method(native, "member", member, 2);
  rb_define_singleton_method(native, "view", view, 4);
  rb_define_singleton_method(native, "concatenate", concatenate, 3);
}

}  // namespace pararuby::binding
