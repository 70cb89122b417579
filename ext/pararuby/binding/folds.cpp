#include "ext/pararuby/binding/folds.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/frontend/block.h"
#include "ext/pararuby/frontend/folds/left_fold.h"
#include "ext/pararuby/graph/in_order.h"
#include "ext/pararuby/graph/nodes/tuple_limits.h"
#include "ext/pararuby/graph/scan.h"
#include "proto/dtypes.h"

namespace pararuby::binding {
namespace {

using frontend::LeftFold;
using frontend::StateValue;

struct BoundFold {
  std::shared_ptr<const LeftFold> kernels;
  graph::Captures captures;
  std::optional<StateValue> init;

  [[nodiscard]] graph::Recipe bind(LeftFold::KernelPtr LeftFold::*which) const {
    graph::require((*kernels).*which != nullptr, "a fold lacks that kernel");
    return graph::bind((*kernels).*which, captures);
  }
};

using FoldHandle = Handle<BoundFold>;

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
VALUE words_to_ruby(const std::vector<std::int64_t>& words, const LeftFold& fold) {
  const frontend::ElementType type = fold.state.layout();
  std::vector<Bytes> columns;
  for (const v1::Dtype dtype : type.columns()) {
    const std::int64_t word = words.at(columns.size());
    const Bytes& column = columns.emplace_back(allocate_bytes(entry_size(dtype)));
    std::memcpy(column.data.get(), &word, column.size);
  }
  return array_to_ruby({graph::from_bytes(type, {1}, std::move(columns)), {1}});
}

// `init` has one member or none.
VALUE new_fold(VALUE /*self*/, VALUE block, VALUE ruby_captures, VALUE dtype, VALUE init,
               VALUE is_vouched, VALUE gives_array) {
  return guard([&] {
    frontend::FoldRequest request{
        dtype_from_ruby(dtype), {}, RTEST(is_vouched), RTEST(gives_array)};
    std::size_t scalars = 0;
    if (length_of(init) > 0) request.init = state_from_ruby(rb_ary_entry(init, 0), 0, scalars);
    graph::Captures captures = captures_from_ruby(ruby_captures);
    auto kernels = Handle<frontend::Block>::get(block).compile_fold(request, captures.values);
    return FoldHandle::wrap(BoundFold{std::move(kernels), std::move(captures), request.init});
  });
}

// [whether it can be regrouped, whether it has a leaf, whether it has guards, whether its step
// has a loop, its operation, whether it changes an Array inside its state]
VALUE traits(VALUE self) {
  return guard([&] {
    const LeftFold& fold = *FoldHandle::get(self).kernels;
    const auto truth = [](bool holds) { return holds ? Qtrue : Qfalse; };
    const bool loops = std::ranges::any_of(fold.step->function.body(), [](const auto& instruction) {
      return instruction.opcode() == v1::OPCODE_LOOP;
    });
    return protect([&] {
      const VALUE operation = rb_str_new(fold.operation.data(), std::ssize(fold.operation));
      return rb_ary_new_from_args(6, truth(fold.combine != nullptr), truth(fold.leaf != nullptr),
                                  truth(fold.is_guarded), truth(loops), operation,
                                  truth(fold.changes_members));
    });
  });
}

VALUE initial(VALUE self) {
  return guard([&] {
    const BoundFold& fold = FoldHandle::get(self);
    std::vector<std::int64_t> words;
    fold.kernels->state.encode(fold.init.value_or(StateValue{}), words);
    return words_to_ruby(words, *fold.kernels);
  });
}

// Maps arrays of one size with a kernel. One that the fold lacks leaves its operand as it is.
template <LeftFold::KernelPtr LeftFold::*kWhich>
VALUE map_with(VALUE self, VALUE arrays) {
  return guard([&] {
    const BoundFold& fold = FoldHandle::get(self);
    if ((*fold.kernels).*kWhich == nullptr) return rb_ary_entry(arrays, 0);
    std::vector<graph::NodePtr> nodes(length_of(arrays));
    long position = 0;
    for (graph::NodePtr& node : nodes)
      node = array_from_ruby(rb_ary_entry(arrays, position++)).node;
    const graph::Shape shape = array_from_ruby(rb_ary_entry(arrays, 0)).shape;
    return pending_to_ruby(graph::map(shape, fold.bind(kWhich), std::move(nodes)), shape);
  });
}

// The first state of an array, as Ruby has it.
VALUE state_value(VALUE self, VALUE states, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(states).node;
    graph::Elements columns;
    run_job(context, [&](const cluster::Job& job) { columns = graph::read(node, {0, 1}, job); });
    std::vector<std::int64_t> words;
    for (const Bytes& column : columns) {
      std::memcpy(&words.emplace_back(), column.data.get(), column.size);
    }
    std::span<const std::int64_t> rest = words;
    const StateValue value = FoldHandle::get(self).kernels->state.decode(rest);
    return protect([&] { return state_to_ruby(value); });
  });
}

// An array of one state. There is at least one leaf.
VALUE reduce_tree(VALUE self, VALUE leaves, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = array_from_ruby(leaves).node;
    const graph::Reduction reduction = reduction_from_ruby(self);
    graph::require(node->size() > 0, "an empty array has no total");
    graph::Total total;
    run_job(context, [&](const cluster::Job& job) { total = graph::reduce(node, reduction, job); });
    return words_to_ruby(total, *FoldHandle::get(self).kernels);
  });
}

// The state after each range between restarts. With nil for those, the values are pairs of a key
// and an element, and it gives the state of each key. There is at least one value.
VALUE reduce_in_order(VALUE self, VALUE ruby_values, VALUE ruby_states, VALUE ruby_restarts,
                      VALUE context) {
  return guard([&] {
    using Layout = graph::InOrder::Layout;
    const graph::NodePtr values = array_from_ruby(ruby_values).node;
    const graph::NodePtr states = array_from_ruby(ruby_states).node;
    const Layout layout = NIL_P(ruby_restarts) ? Layout::kKeyed : Layout::kElements;
    std::vector<std::int64_t> restarts;
    if (layout == Layout::kElements) restarts = integers_from_ruby(ruby_restarts);
    const graph::Recipe step = step_from_ruby(self);
    graph::require(values->size() > 0 && states->size() > 0, "nothing to fold");
    cluster::Columns columns;
    run_job(context, [&](const cluster::Job& job) {
      graph::compute(states, job);
      columns = graph::InOrder(values, layout, step, states->state().stored->columns, restarts, job)
                    .reduce_each();
    });
    const graph::Shape shape{columns.front()->size()};
    return array_to_ruby({graph::from_columns(states->type(), shape, std::move(columns)), shape});
  });
}

// See plan::BlockScan. Any of the arrays may be nil, but not both `leaves` and `with_heads`.
VALUE scan_with(VALUE self, VALUE leaves, VALUE heads, VALUE with_heads, VALUE restarts) {
  return guard([&] {
    const BoundFold& fold = FoldHandle::get(self);
    const auto node_of = [](VALUE array) {
      return NIL_P(array) ? nullptr : array_from_ruby(array).node;
    };
    graph::BlockScan ways{.leaves = node_of(leaves),
                          .heads = node_of(heads),
                          .with_heads = node_of(with_heads),
                          .step = fold.bind(&LeftFold::step),
                          .restarts = integers_from_ruby(restarts)};
    if (ways.leaves) ways.combine = fold.bind(&LeftFold::combine);
    if (fold.kernels->finish) ways.finish = fold.bind(&LeftFold::finish);
    const graph::Shape shape = array_from_ruby(ways.leaves ? leaves : with_heads).shape;
    return pending_to_ruby(graph::scan(std::move(ways)), shape);
  });
}

}  // namespace

graph::Reduction reduction_from_ruby(VALUE fold) {
  return {graph::Reduction::Kind::kBlock,
          std::make_shared<const graph::Recipe>(FoldHandle::get(fold).bind(&LeftFold::combine))};
}

graph::Recipe step_from_ruby(VALUE fold) { return FoldHandle::get(fold).bind(&LeftFold::step); }

void define_folds(VALUE native) {
  const VALUE fold = FoldHandle::define(rb_define_class_under(native, "Fold", rb_cObject), "fold");
  rb_define_singleton_method(fold, "new", new_fold, 6);
  rb_define_method(fold, "traits", traits, 0);
  rb_define_method(fold, "init", initial, 0);
  rb_define_method(fold, "start", &map_with<&LeftFold::start>, 1);
  rb_define_method(fold, "step", &map_with<&LeftFold::step>, 1);
  rb_define_method(fold, "finish", &map_with<&LeftFold::finish>, 1);
  rb_define_method(fold, "leaves", &map_with<&LeftFold::leaf>, 1);
  rb_define_method(fold, "combine", &map_with<&LeftFold::combine>, 1);
  rb_define_method(fold, "value", state_value, 2);
  rb_define_method(fold, "reduce", reduce_tree, 2);
  rb_define_method(fold, "reduce_in_order", reduce_in_order, 4);
  rb_define_method(fold, "scan", scan_with, 4);
}

}  // namespace pararuby::binding
