#include "ext/pararuby/binding/arrays.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/binding/program.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/selection.h"

namespace pararuby::binding {
namespace {

using frontend::Capture;
using frontend::ElementType;
using graph::NodePtr;
using graph::Shape;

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

Capture::Kind array_kind(const Symbol& kind) {
  if (kind.name == "string") return Capture::Kind::kString;
  return kind.name == "ruby_array" ? Capture::Kind::kRubyArray : Capture::Kind::kMixedRubyArray;
}

VALUE new_block(VALUE program) { return Handle<frontend::Block>::wrap(program_from_ruby(program)); }

Shape shape_of(VALUE array) {
  refuse_block_and_keywords("shape");
  return from_ruby<Array>(array).shape;
}

std::int64_t size_of(const NodePtr& node) { return node->size(); }

std::optional<std::int64_t> known_size(VALUE array) {
  const graph::Node& node = *array_in(array).node;
  return graph::is_symbolic(node.shape()) ? std::nullopt : std::optional(node.size());
}

std::int64_t ndim_of(VALUE array) {
  refuse_block_and_keywords("ndim");
  return std::ssize(array_in(array).shape);
}

// Whether its nested Arrays would have rows of scalars.
bool has_rows(VALUE array) {
  return array_in(array).shape.size() > 1 && !array_in(array).node->type().is_tuple();
}

VALUE dtype_of(VALUE array) {
  refuse_block_and_keywords("dtype");
  return to_ruby(array_in(array).node->type());
}

void free_array(VALUE array) { Handle<Array>::from(array).node.reset(); }

bool is_freed(VALUE array) { return !Handle<Array>::from(array).node; }

// The symbolic shape if all the arrays have one length that is not known yet.
std::optional<Shape> symbolic_shape(const std::vector<Untouched>& arrays) {
  const graph::Node& first = *arrays.at(0).node;
  const auto shares = [&](const Array& array) { return array.node->extent() == first.extent(); };
  if (!graph::is_symbolic(first.shape()) || !std::ranges::all_of(arrays, shares)) return {};
  return Shape{graph::kSymbolicLength};
}

// The operands of a result of that shape.
graph::Operands operands_for(const Shape& shape, VALUE arrays) {
  if (!graph::is_symbolic(shape)) return from_ruby<graph::Operands>(arrays);
  graph::Operands nodes;
  for (const Array& array : from_ruby<std::vector<Untouched>>(arrays)) nodes.push_back(array.node);
  return nodes;
}

Untouched duplicate(Untouched array) { return array; }

ElementType check_dtype(ElementType dtype) { return dtype; }

Untouched reshape(const Array& array, const Shape& shape) {
  if (graph::size_of(shape) != array.node->size()) {
    throw Error(ErrorKind::kShape, "cannot reshape " + graph::to_string(array.shape) + " to " +
                                       graph::to_string(shape) +
                                       ": the numbers of elements differ");
  }
  return {{array.node, shape}};
}

NodePtr sequence(std::int64_t size, std::int64_t first, std::int64_t step) {
  return graph::sequence(size, {first, step});
}

// With no shape, it has that of the first operand.
Array map(frontend::Block& block, const graph::Captures& captures, VALUE operands,
          std::optional<Shape> shape, bool with_index, const std::optional<ElementType>& dtype,
          std::optional<std::uint32_t> blame) {
  if (!shape) shape = open_shape(array_in(rb_ary_entry(operands, 0)));
  return map_nodes(block, captures, operands_for(*shape, operands), *shape, with_index, dtype,
                   blame);
}

Array zip(VALUE arrays) {
  const std::optional<Shape> symbolic = symbolic_shape(from_ruby<std::vector<Untouched>>(arrays));
  const Shape shape = symbolic ? *symbolic : from_ruby<Array>(rb_ary_entry(arrays, 0)).shape;
  return {graph::zip(shape, operands_for(shape, arrays)), shape};
}

Array member(const Untouched& tuples, std::int64_t which) {
  return {graph::member(tuples.node, which), tuples.shape};
}

Array view(const NodePtr& source, const Shape& shape, std::int64_t offset, const Shape& strides) {
  return {graph::view(source, shape, offset, strides), shape};
}

Array concatenate(const std::vector<NodePtr>& parts, const Shape& shape, std::int64_t rows) {
  return {graph::concatenate(shape, rows, parts), shape};
}

}  // namespace

const Array& array_in(VALUE array) {
  const Array& own = Handle<Array>::from(array);
  if (!own.node) throw RubyError(library_constant("Error"), "the array has been freed");
  return own;
}

const Shape& open_shape(const Array& array) {
  return graph::is_symbolic(array.shape) ? array.node->shape() : array.shape;
}

Array stretch(const Array& array, const Shape& shape) {
  if (array.shape == shape) return array;
  return view(array.node, shape, 0, graph::stretched_strides(array.shape, std::ssize(shape)));
}

void add_number(VALUE number, graph::Captures& captures) {
  captures.values.push_back(number_capture(number));
  captures.nodes.emplace_back();
}

Array map_nodes(frontend::Block& block, const graph::Captures& captures, graph::Operands nodes,
                const Shape& shape, bool with_index, const std::optional<ElementType>& dtype,
                std::optional<std::uint32_t> blame) {
  SmallVector<ElementType> arguments;
  for (const NodePtr& node : nodes) arguments.push_back(node->type());
  if (with_index && !shape.empty()) {
    nodes.push_back(graph::coordinates(shape));
    arguments.insert(arguments.end(), shape.size(), {v1::DTYPE_INT64});
  }
  graph::Recipe call;
  try {
    call = graph::bind(block.compile(arguments, captures.values, dtype), captures);
  } catch (const frontend::CompileError& refusal) {
    throw frontend::CompileError(blame.value_or(refusal.site()), refusal.what());
  }
  std::get<graph::Call>(call.operation).blame = blame;
  return {graph::map(shape, std::move(call), std::move(nodes)), shape};
}

Untouched Convert<Untouched>::from(VALUE array) { return {array_in(array)}; }

Array Convert<Array>::from(VALUE array) {
  Array own = array_in(array);
  if (graph::is_symbolic(own.shape)) {
    run_job(current_context(), [&](const cluster::Job& job) { graph::resolve(own.node, job); });
    Handle<Array>::from(array).shape = own.shape = own.node->shape();
  }
  return own;
}

VALUE Convert<Array>::to(Array array) {
  if (graph::is_heavy(*array.node)) {
    run_job(current_context(), [&](const cluster::Job& job) {
      graph::resolve(array.node, job);
      graph::lighten(array.node, job);
    });
  }
  return Handle<Array>::wrap(std::move(array));
}

graph::Captures Convert<graph::Captures>::from(VALUE list) {
  graph::Captures captures;
  for (long position = 0; position < length_of(list); ++position) {
    const VALUE value = rb_ary_entry(list, position);
    const bool is_tagged = RB_TYPE_P(value, T_ARRAY);
    if (!is_tagged && !Handle<Array>::is(value)) {
      add_number(value, captures);
      continue;
    }
    const Array array = from_ruby<Array>(is_tagged ? rb_ary_entry(value, 1) : value);
    const auto kind =
        is_tagged ? array_kind(from_ruby<Symbol>(rb_ary_entry(value, 0))) : Capture::Kind::kNdArray;
    captures.values.push_back({kind, 0, array.node->type(), array.shape});
    captures.nodes.push_back(array.node);
  }
  return captures;
}

void define_arrays(VALUE native) {
  const VALUE ndarray = Handle<Array>::define(rb_define_module("ParaRuby"), "NDArray");
  define_method<shape_of>(ndarray, "shape");
  define_method<ndim_of>(ndarray, "ndim");
  define_method<dtype_of>(ndarray, "dtype");
  define_function<new_block>(Handle<frontend::Block>::define(native, "Block"), "new");
  define_function<size_of>(native, "size");
  define_function<known_size>(native, "known_size");
  define_function<has_rows>(native, "rows?");
  define_function<graph::broadcast>(native, "broadcast");
  define_function<graph::stretched_strides>(native, "stretched_strides");
  define_function<stretch>(native, "stretch");
  define_function<free_array>(native, "free");
  define_function<is_freed>(native, "freed?");
  define_function<symbolic_shape>(native, "symbolic_shape");
  define_function<duplicate>(native, "duplicate");
  define_function<check_dtype>(native, "check_dtype");
  define_function<reshape>(native, "reshape");
  define_function<sequence>(native, "sequence");
  define_function<map>(native, "map");
  define_function<zip>(native, "zip");
  define_function<member>(native, "member");
  define_function<view>(native, "view");
  define_function<concatenate>(native, "concatenate");
}

}  // namespace pararuby::binding
