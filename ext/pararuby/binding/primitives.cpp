// The operations that take passes of their own: scans, counts, selections, sorts and products.
#include "ext/pararuby/graph/primitives.h"

#include <bit>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/selection.h"

namespace pararuby::binding {
namespace {

using cluster::Job;
using graph::NodePtr;

Array cumsum(const Array& values, const std::optional<NodePtr>& heads, std::uint32_t blame) {
  return {graph::cumsum(values.node, heads.value_or(nullptr), blame), values.shape};
}

// Both have one length.
Array select(const Untouched& kept, const Untouched& values) {
  return {graph::select(kept.node, values.node), {graph::kSymbolicLength}};
}

std::optional<Untouched> pairs(const Untouched& array, bool is_whole) {
  if (const NodePtr reused = graph::note_pass(array.node, is_whole)) {
    run_job(current_context(), [&](const Job& job) { graph::resolve_if_it_fits(reused, job); });
  }
  const NodePtr node = graph::pairs_of(array.node);
  return node ? std::optional(Untouched{{node, node->shape()}}) : std::nullopt;
}

std::tuple<NodePtr, bool> leading(const NodePtr& pairs, std::int64_t enough, VALUE context) {
  const graph::Leading found =
      job_result(context, [&](const Job& job) { return graph::leading(pairs, enough, job); });
  return {found.node, found.has_failed};
}

// Whether that many seconds were enough to make the array's length known.
bool resolve(const Untouched& array, double seconds, VALUE context) {
  return job_result(context, [&](const Job& job) {
    return graph::within(std::chrono::duration<double>(seconds), job,
                         [&](const Job& limited) { graph::resolve(array.node, limited); });
  });
}

std::optional<std::int64_t> find(const NodePtr& bools, VALUE context) {
  return job_result(context, [&](const Job& job) { return graph::find(bools, job); });
}

Array bits(const Array& floats) { return {graph::bits_of(floats.node), floats.shape}; }

// The same for one Float. The library's blocks may call it.
std::int64_t float_bits(double number) { return std::bit_cast<std::int64_t>(number); }

// There is no `c` if beta is 0.
NodePtr gemm(const Array& a, const Array& b, const std::optional<NodePtr>& c, double alpha,
             double beta, std::string name) {
  graph::require(a.shape.size() == 2 && b.shape.size() == 2, "a product takes matrices");
  v1::Task::Matrices sizes;
  sizes.set_rows(a.shape[0]);
  sizes.set_depth(a.shape[1]);
  sizes.set_columns(b.shape[1]);
  sizes.set_alpha(alpha);
  sizes.set_beta(beta);
  return graph::gemm(a.node, b.node, c.value_or(nullptr), sizes, std::move(name));
}

// The commonest product: of short matrices or vectors of floats of one dtype, which fit and are not
// empty. Nothing for any other operands. That includes two vectors.
std::optional<Array> plain_product(VALUE left, VALUE right, const Symbol& name) {
  if (!Handle<Array>::is(left) || !Handle<Array>::is(right)) return std::nullopt;
  Array a = array_in(left);
  Array b = array_in(right);
  const auto is_plain = [&](const Array& array) {
    const v1::Dtype dtype = array.node->type().dtype;
    return dtype == a.node->type().dtype &&
           (dtype == v1::DTYPE_FLOAT64 || dtype == v1::DTYPE_FLOAT32) && !array.shape.empty() &&
           array.shape.size() <= 2 && !graph::is_symbolic(array.shape) && array.node->size() > 0 &&
           array.node->size() < graph::kShortLimit / 2;
  };
  if (!is_plain(a) || !is_plain(b) || a.shape.back() != b.shape.front()) return std::nullopt;
  graph::Shape shape(a.shape.begin(), a.shape.end() - 1);
  shape.insert(shape.end(), b.shape.begin() + 1, b.shape.end());
  if (shape.empty()) return std::nullopt;
  if (a.shape.size() == 1) a.shape.insert(a.shape.begin(), 1);
  if (b.shape.size() == 1) b.shape.push_back(1);
  return Array{gemm(a, b, std::nullopt, 1, 0, name.name), shape};
}

NodePtr solve(const Array& a, const NodePtr& b, bool mixed, std::uint32_t blame) {
  return graph::solve(a.node, b, a.shape.at(0), mixed, blame);
}

}  // namespace

void define_primitives(VALUE native) {
  define_function<cumsum>(native, "cumsum");
  define_function<graph::count>(native, "count");
  define_function<select>(native, "select");
  define_function<pairs>(native, "pairs");
  define_function<leading>(native, "leading");
  define_function<resolve>(native, "resolve");
  define_function<find>(native, "find");
  define_function<graph::sorted>(native, "sort");
  define_function<bits>(native, "bits");
  define_function<float_bits>(native, "float_bits");
  define_function<plain_product>(native, "plain_product");
  define_function<gemm>(native, "gemm");
  define_function<solve>(native, "solve");
}

}  // namespace pararuby::binding
