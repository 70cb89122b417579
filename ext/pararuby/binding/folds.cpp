#include "ext/pararuby/binding/folds.h"

#include <bit>
#include <cstring>
#include <utility>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/frontend/folds/left_fold.h"
#include "ext/pararuby/graph/in_order.h"
#include "ext/pararuby/graph/nodes/tuple_limits.h"
#include "ext/pararuby/graph/primitives.h"
#include "ir/stage.h"
#include "proto/dtypes.h"

namespace pararuby::binding {
namespace {

using cluster::Job;
using frontend::LeftFold;
using frontend::StateValue;
using graph::NodePtr;

struct BoundFold {
  std::shared_ptr<const LeftFold> kernels;
  graph::Captures captures;
  std::optional<StateValue> init;

  [[nodiscard]] graph::Recipe bind(LeftFold::KernelPtr LeftFold::*which) const {
    graph::require((*kernels).*which != nullptr, "a fold lacks that kernel");
    return graph::bind((*kernels).*which, captures);
  }
};

}  // namespace

template <>
struct Convert<BoundFold> : Handle<BoundFold> {};

namespace {

StateValue state_from_ruby(VALUE value, int depth, std::size_t& scalars) {
  if (RB_TYPE_P(value, T_ARRAY) && RARRAY_LEN(value) > 0) {
    graph::check_tuple_limits(depth + 1, scalars + RARRAY_LEN(value));
    StateValue tuple{frontend::kCompound};
    for (long i = 0; i < RARRAY_LEN(value); ++i) {
      tuple.members.push_back(state_from_ruby(rb_ary_entry(value, i), depth + 1, scalars));
    }
    return tuple;
  }
  ++scalars;
  if (NIL_P(value)) return {};
  if (value == Qtrue || value == Qfalse)
    return {value == Qtrue ? frontend::kTrue : frontend::kFalse};
  if (RB_FLOAT_TYPE_P(value)) {
    return {frontend::kFloat, std::bit_cast<std::int64_t>(RFLOAT_VALUE(value))};
  }
  if (!RB_INTEGER_TYPE_P(value)) {
    throw RubyError(rb_eTypeError,
                    "the init of a fold is a number, true, false, nil, or an Array "
                    "of those that is not empty; it cannot have " +
                        describe(value));
  }
  const std::optional<__int128> wide = wide_integer_from_ruby(value);
  if (wide > INT64_MAX) return {frontend::kInteger, static_cast<std::int64_t>(*wide), true};
  return {frontend::kInteger, integer_from_ruby(value)};
}

// It allocates, so it runs within `protect`.
VALUE state_to_ruby(const StateValue& value) {
  if (value.kind == frontend::kNil) return Qnil;
  if (value.kind <= frontend::kTrue) return value.kind == frontend::kTrue ? Qtrue : Qfalse;
  if (value.kind == frontend::kFloat) return DBL2NUM(std::bit_cast<double>(value.bits));
  if (value.kind == frontend::kInteger) {
    return value.is_unsigned ? ULL2NUM(value.bits) : LL2NUM(value.bits);
  }
  const VALUE list = rb_ary_new();
  for (const StateValue& member : value.members) rb_ary_push(list, state_to_ruby(member));
  return list;
}

// An array of one state.
NodePtr state_of(std::span<const std::int64_t> words, const LeftFold& fold) {
  const frontend::ElementType type = fold.state.layout();
  std::vector<Bytes> columns;
  for (const v1::Dtype dtype : type.columns()) {
    const std::int64_t word = words[columns.size()];
    const Bytes& column = columns.emplace_back(allocate_bytes(entry_size(dtype)));
    std::memcpy(column.data.get(), &word, column.size);
  }
  return graph::from_bytes(type, {1}, std::move(columns));
}

// `init` has one member or none.
VALUE new_fold(frontend::Block& block, graph::Captures captures, frontend::ElementType dtype,
               VALUE init, bool is_vouched, bool gives_array) {
  frontend::FoldRequest request{std::move(dtype), {}, is_vouched, gives_array};
  std::size_t scalars = 0;
  if (length_of(init) > 0) request.init = state_from_ruby(rb_ary_entry(init, 0), 0, scalars);
  auto kernels = block.compile_fold(request, captures.values);
  return Handle<BoundFold>::wrap(BoundFold{std::move(kernels), std::move(captures), request.init});
}

// [whether it can be regrouped, whether it has a leaf, whether it has guards, whether its step
// has a loop, its operation, whether it changes an Array inside its state]
VALUE traits(const BoundFold& bound) {
  const LeftFold& fold = *bound.kernels;
  return tuple_to_ruby(fold.combine != nullptr, fold.leaf != nullptr, fold.is_guarded,
                       has_opcode(fold.step->function, v1::OPCODE_LOOP),
                       std::string(fold.operation), fold.changes_members);
}

NodePtr initial(const BoundFold& fold) {
  std::vector<std::int64_t> words;
  fold.kernels->state.encode(fold.init.value_or(StateValue{}), words);
  return state_of(words, *fold.kernels);
}

// Maps arrays of one size with a kernel. One that the fold lacks leaves its operand as it is.
template <LeftFold::KernelPtr LeftFold::*kWhich>
VALUE map_with(const BoundFold& fold, VALUE arrays) {
  if ((*fold.kernels).*kWhich == nullptr) return rb_ary_entry(arrays, 0);
  const graph::Shape shape = from_ruby<Array>(rb_ary_entry(arrays, 0)).shape;
  return to_ruby(
      Array{graph::map(shape, fold.bind(kWhich), from_ruby<graph::Operands>(arrays)), shape});
}

// The first state of an array, as Ruby has it.
VALUE state_value(const BoundFold& fold, const NodePtr& states, VALUE context) {
  graph::Total words;
  const auto read_first = [&](const Job& job) { return graph::read(states, {0, 1}, job); };
  for (const Bytes& column : job_result(context, read_first)) {
    std::memcpy(&words.emplace_back(), column.data.get(), column.size);
  }
  std::span<const std::int64_t> rest = words;
  const StateValue value = fold.kernels->state.decode(rest);
  return protect([&] { return state_to_ruby(value); });
}

// An array of one state.
NodePtr reduce_tree(VALUE fold, const NodePtr& leaves, VALUE context) {
  const graph::Reduction reduction = reduction_from_ruby(fold);
  const auto reduce = [&](const Job& job) { return graph::reduce(leaves, reduction, job); };
  return state_of(job_result(context, reduce), *from_ruby<BoundFold>(fold).kernels);
}

// The state after each range between restarts. With nil for those, the values are pairs of a key
// and an element, and it gives the state of each key. There is at least one value.
NodePtr reduce_in_order(const BoundFold& fold, const NodePtr& values, const NodePtr& states,
                        const std::optional<graph::Shape>& restarts, VALUE context) {
  using Layout = graph::InOrder::Layout;
  const graph::Recipe step = fold.bind(&LeftFold::step);
  graph::require(values->size() > 0 && states->size() > 0, "nothing to fold");
  const cluster::Columns columns = job_result(context, [&](const Job& job) {
    graph::compute(states, job);
    return graph::InOrder(values, restarts ? Layout::kElements : Layout::kKeyed, step,
                          states->stored()->columns, restarts.value_or(graph::Shape{}), job)
        .reduce_each();
  });
  return graph::from_columns(states->type(), {columns.front()->size()}, columns);
}

// See graph::BlockScan. Any of the arrays may be nil, but not both `leaves` and `with_heads`.
Array scan_with(const BoundFold& fold, const std::optional<Array>& leaves,
                const std::optional<NodePtr>& heads, const std::optional<Array>& with_heads,
                std::vector<std::int64_t> restarts) {
  graph::BlockScan ways{.leaves = leaves.value_or(Array{}).node,
                        .heads = heads.value_or(nullptr),
                        .with_heads = with_heads.value_or(Array{}).node,
                        .step = fold.bind(&LeftFold::step),
                        .restarts = std::move(restarts)};
  if (leaves) ways.combine = fold.bind(&LeftFold::combine);
  if (fold.kernels->finish) ways.finish = fold.bind(&LeftFold::finish);
  return {graph::scan(std::move(ways)), leaves.value_or(with_heads.value_or(Array{})).shape};
}

}  // namespace

graph::Reduction reduction_from_ruby(VALUE fold) {
  const graph::Recipe combiner = from_ruby<BoundFold>(fold).bind(&LeftFold::combine);
  return {graph::Reduction::Kind::kBlock, std::make_shared<const graph::Recipe>(combiner)};
}

graph::Recipe step_from_ruby(VALUE fold) {
  return from_ruby<BoundFold>(fold).bind(&LeftFold::step);
}

void define_folds(VALUE native) {
  const VALUE fold = Handle<BoundFold>::define(native, "Fold");
  define_function<new_fold>(fold, "new");
  define_method<traits>(fold, "traits");
  define_method<initial>(fold, "init");
  define_method<map_with<&LeftFold::start>>(fold, "start");
  define_method<map_with<&LeftFold::step>>(fold, "step");
  define_method<map_with<&LeftFold::finish>>(fold, "finish");
  define_method<map_with<&LeftFold::leaf>>(fold, "leaves");
  define_method<map_with<&LeftFold::combine>>(fold, "combine");
  define_method<state_value>(fold, "value");
  define_method<reduce_tree>(fold, "reduce");
  define_method<reduce_in_order>(fold, "reduce_in_order");
  define_method<scan_with>(fold, "scan");
}

}  // namespace pararuby::binding
