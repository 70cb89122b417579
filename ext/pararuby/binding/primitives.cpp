#include "ext/pararuby/binding/primitives.h"

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/values.h"
#include "ext/pararuby/graph/counting.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/scan.h"
#include "ext/pararuby/graph/selection.h"

namespace pararuby::binding {
namespace {

using cluster::Job;

// `heads` may be nil.
VALUE cumsum(VALUE /*self*/, VALUE ruby_values, VALUE heads, VALUE blame) {
  return guard([&] {
    const Array values = array_from_ruby(ruby_values);
    return pending_to_ruby(
        graph::cumsum(values.node, NIL_P(heads) ? nullptr : array_from_ruby(heads).node,
                      integer_from_ruby(blame)),
        values.shape);
  });
}

VALUE count(VALUE /*self*/, VALUE integers, VALUE bins) {
  return guard([&] {
    const graph::NodePtr node =
        graph::count(array_from_ruby(integers).node, integer_from_ruby(bins));
    return pending_to_ruby(node, node->shape());
  });
}

VALUE where(VALUE /*self*/, VALUE wanted, VALUE ruby_values) {
  return guard([&] {
    const Array values = array_from_ruby(ruby_values);
    return pending_to_ruby(graph::where(array_from_ruby(wanted).node, values.node), values.shape);
  });
}

VALUE fallback(VALUE /*self*/, VALUE ruby_pairs, VALUE careful) {
  return guard([&] {
    const Array pairs = array_from_ruby(ruby_pairs);
    return pending_to_ruby(graph::fallback(pairs.node, array_from_ruby(careful).node), pairs.shape);
  });
}

// Both have one length, which may be symbolic.
VALUE select(VALUE /*self*/, VALUE kept, VALUE values) {
  return guard([&] {
    return pending_to_ruby(
        graph::select(symbolic_array_from_ruby(kept).node, symbolic_array_from_ruby(values).node),
        {graph::kSymbolicLength});
  });
}

VALUE pairs(VALUE /*self*/, VALUE array) {
  return guard([&] {
    const graph::NodePtr node = graph::pairs_of(symbolic_array_from_ruby(array).node);
    return node ? array_to_ruby({node, node->shape()}) : VALUE{Qnil};
  });
}

// [array, whether an element failed]
VALUE leading(VALUE /*self*/, VALUE ruby_pairs, VALUE ruby_enough, VALUE context) {
  return guard([&] {
    const graph::NodePtr pairs = array_from_ruby(ruby_pairs).node;
    const std::int64_t enough = integer_from_ruby(ruby_enough);
    graph::Leading found;
    run_job(context, [&](const Job& job) { found = graph::leading(pairs, enough, job); });
    const VALUE array = array_to_ruby({found.node, found.node->shape()});
    return protect([&] { return rb_assoc_new(array, found.has_failed ? Qtrue : Qfalse); });
  });
}

// Whether that many seconds were enough to make the array's length known.
VALUE resolve(VALUE /*self*/, VALUE array, VALUE seconds, VALUE context) {
  return guard([&] {
    const graph::NodePtr node = symbolic_array_from_ruby(array).node;
    const std::chrono::duration<double> patience(RFLOAT_VALUE(seconds));
    run_job(context, [&](const Job& job) {
      graph::within(patience, job, [&](const Job& limited) { graph::resolve(node, limited); });
    });
    return graph::is_symbolic(node->shape()) ? Qfalse : Qtrue;
  });
}

VALUE find(VALUE /*self*/, VALUE ruby_bools, VALUE context) {
  return guard([&] {
    const graph::NodePtr bools = array_from_ruby(ruby_bools).node;
    std::optional<std::int64_t> position;
    run_job(context, [&](const Job& job) { position = graph::find(bools, job); });
    return protect([&] { return position ? LL2NUM(*position) : Qnil; });
  });
}

}  // namespace

void define_primitives(VALUE native) {
  rb_define_singleton_method(native, "cumsum", cumsum, 3);
  rb_define_singleton_method(native, "count", count, 2);
  rb_define_singleton_method(native, "where", where, 2);
  rb_define_singleton_method(native, "fallback", fallback, 2);
  rb_define_singleton_method(native, "select", select, 2);
  rb_define_singleton_method(native, "pairs", pairs, 1);
  rb_define_singleton_method(native, "leading", leading, 3);
  rb_define_singleton_method(native, "resolve", resolve, 3);
  rb_define_singleton_method(native, "find", find, 2);
}

}  // namespace pararuby::binding
