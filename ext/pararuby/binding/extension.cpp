// The extension's entry point. It defines ParaRuby::Native, which only lib/ calls.
#include <ruby.h>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/cuda_kernel.h"
#include "ext/pararuby/binding/files.h"
#include "ext/pararuby/binding/folds.h"
#include "ext/pararuby/binding/fork.h"
#include "ext/pararuby/binding/fused.h"
#include "ext/pararuby/binding/host.h"
#include "ext/pararuby/binding/import.h"
#include "ext/pararuby/binding/matrices.h"
#include "ext/pararuby/binding/memory_view.h"
#include "ext/pararuby/binding/primitives.h"
#include "ext/pararuby/binding/remote.h"
#include "ext/pararuby/binding/results.h"
#include "ext/pararuby/binding/sort.h"
#include "ext/pararuby/binding/worker.h"

extern "C" void Init_pararuby() {
  using namespace pararuby::binding;
  const VALUE native = rb_define_module_under(rb_define_module("ParaRuby"), "Native");
  define_worker(native);
  define_context(native);
  define_arrays(native);
  define_import(native);
  define_files(native);
  define_memory_view();
  define_sort(native);
  define_matrices(native);
  define_results(native);
  define_primitives(native);
  define_fused(native);
  define_folds(native);
  define_cuda_kernel(native);
  define_fork(native);
  define_remote(native);
  define_host(native);
}
