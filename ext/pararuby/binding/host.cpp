// What the engine would choose on this host, for `pararuby doctor` and `Cluster.local`.
#include "worker/interface/host.h"

#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/graph/plan/stage_cache.h"
#include "ir/printer.h"
#include "support/system_limits.h"

namespace pararuby::binding {
namespace {

std::string compiler_path() { return host::compiler_path(); }

std::string cache_folder() { return host::cache_folder(); }

VALUE instruction_sets() {
  return list_to_ruby(host::vectors(),
                      [](const auto& it) { return tuple_to_ruby(it.name, it.bits); });
}

// The cores and the bytes that work on this host uses by default.
VALUE host_limits() { return tuple_to_ruby(system_core_limit(), default_memory_limit()); }

// The name of each pass, in the order of their numbers from 1.
std::vector<std::string> passes() {
  std::vector<std::string> names;
  for (int pass = 1; pass <= v1::Pass_MAX; ++pass)
    names.push_back(ir::word_for(v1::Pass_Name(pass)));
  return names;
}

// Takes a class and a name for each method.
bool are_core_methods(VALUE list) {
  for (long i = 0; i + 1 < length_of(list); i += 2) {
    const ID name = rb_sym2id(rb_ary_entry(list, i + 1));
    if (rb_method_basic_definition_p(rb_ary_entry(list, i), name) == 0) return false;
  }
  return true;
}

}  // namespace

void define_host(VALUE native) {
  define_function<are_core_methods>(native, "core_methods?");
  define_function<compiler_path>(native, "compiler_path");
  define_function<cache_folder>(native, "cache_folder");
  define_function<instruction_sets>(native, "instruction_sets");
  define_function<host::has_gpu_driver>(native, "gpu_driver?");
  define_function<host_limits>(native, "host_limits");
  define_function<passes>(native, "passes");
  define_function<graph::disable_passes>(native, "disable_passes");
}

}  // namespace pararuby::binding
