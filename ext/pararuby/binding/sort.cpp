#include "ext/pararuby/binding/sort.h"

#include <bit>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/values.h"
#include "ext/pararuby/graph/sort.h"

namespace pararuby::binding {
namespace {

VALUE sort(VALUE /*self*/, VALUE array, VALUE name) {
  return guard([&] {
    const graph::NodePtr node = graph::sorted(array_from_ruby(array).node, string_from_ruby(name));
    return pending_to_ruby(node, node->shape());
  });
}

VALUE bits(VALUE /*self*/, VALUE array) {
  return guard([&] {
    const Array floats = array_from_ruby(array);
    return pending_to_ruby(graph::bits_of(floats.node), floats.shape);
  });
}

// The same for one Float. The library's blocks may call it.
VALUE float_bits(VALUE /*self*/, VALUE number) {
  return LL2NUM(std::bit_cast<long long>(NUM2DBL(number)));
}

}  // namespace

void define_sort(VALUE native) {
  rb_define_singleton_method(native, "sort", sort, 2);
  rb_define_singleton_method(native, "bits", bits, 1);
  rb_define_singleton_method(native, "float_bits", float_bits, 1);
}

}  // namespace pararuby::binding
