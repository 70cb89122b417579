// The extension's entry point.
#include "ext/pararuby/binding/definitions.h"

extern "C" void Init_pararuby() {
  using namespace pararuby::binding;
  const VALUE native = rb_define_module_under(rb_define_module("ParaRuby"), "Native");
  define_worker(native);
  define_context(native);
  define_arrays(native);
  define_sites(native);
  define_operators(native);
  define_indexing(native);
  define_import(native);
  define_files(native);
  define_memory_view();
  define_results(native);
  define_primitives(native);
  define_fused(native);
  define_folds(native);
  define_cuda_kernel(native);
  define_fork(native);
  define_remote(native);
  define_host(native);
  if (define_test_hooks != nullptr) define_test_hooks(native);
}
