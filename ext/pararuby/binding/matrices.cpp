#include "ext/pararuby/binding/matrices.h"

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/values.h"
#include "ext/pararuby/graph/matrices.h"

namespace pararuby::binding {
namespace {

// `c` is nil if beta is 0. Alpha and beta are Floats.
VALUE gemm(VALUE /*self*/, VALUE ruby_a, VALUE ruby_b, VALUE c, VALUE alpha, VALUE beta,
           VALUE name) {
  return guard([&] {
    const Array a = array_from_ruby(ruby_a);
    const Array b = array_from_ruby(ruby_b);
    graph::require(a.shape.size() == 2 && b.shape.size() == 2 && RB_FLOAT_TYPE_P(alpha) &&
                       RB_FLOAT_TYPE_P(beta),
                   "a product takes matrices and Floats");
    v1::Task::Matrices sizes;
    sizes.set_rows(a.shape[0]);
    sizes.set_depth(a.shape[1]);
    sizes.set_columns(b.shape[1]);
    sizes.set_alpha(RFLOAT_VALUE(alpha));
    sizes.set_beta(RFLOAT_VALUE(beta));
    const graph::NodePtr node =
        graph::gemm(a.node, b.node, NIL_P(c) ? nullptr : array_from_ruby(c).node, sizes,
                    string_from_ruby(name));
    return pending_to_ruby(node, node->shape());
  });
}

VALUE solve(VALUE /*self*/, VALUE ruby_a, VALUE b, VALUE mixed, VALUE blame) {
  return guard([&] {
    const Array a = array_from_ruby(ruby_a);
    const graph::NodePtr node = graph::solve(a.node, array_from_ruby(b).node, a.shape.at(0),
                                             RTEST(mixed), integer_from_ruby(blame));
    return pending_to_ruby(node, node->shape());
  });
}

}  // namespace

void define_matrices(VALUE native) {
  rb_define_singleton_method(native, "gemm", gemm, 6);
  rb_define_singleton_method(native, "solve", solve, 4);
}

}  // namespace pararuby::binding
