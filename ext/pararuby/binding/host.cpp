#include "ext/pararuby/binding/host.h"

#include <numeric>
#include <utility>
#include <vector>

#include "ext/pararuby/binding/guard.h"
#include "ext/pararuby/binding/values.h"
#include "ext/pararuby/graph/plan/stage_cache.h"
#include "ir/printer.h"
#include "support/system_limits.h"
#include "worker/interface/host.h"

namespace pararuby::binding {
namespace {

VALUE compiler_path(VALUE /*self*/) {
  return guard([] { return string_to_ruby(host::compiler_path().string()); });
}

// Empty if there is none.
VALUE cache_folder(VALUE /*self*/) {
  return guard([] { return string_to_ruby(host::cache_folder().string()); });
}

// [name, bits] of the one in use, and of the best that runs here.
VALUE instruction_sets(VALUE /*self*/) {
  return guard([] {
    return list_to_ruby(host::vectors(), [](const auto& set) {
      const VALUE name = string_to_ruby(set.name);
      return protect([&] { return rb_assoc_new(name, INT2FIX(set.bits)); });
    });
  });
}

VALUE has_gpu_driver(VALUE /*self*/) {
  return guard([] { return host::has_gpu_driver() ? Qtrue : Qfalse; });
}

// [cores, bytes] that work on this host uses by default.
VALUE host_limits(VALUE /*self*/) {
  return guard([] {
    return integers_to_ruby(std::vector<std::int64_t>{
        system_core_limit(), static_cast<std::int64_t>(default_memory_limit())});
  });
}

// The name of each pass, in the order of their numbers from 1.
VALUE passes(VALUE /*self*/) {
  return guard([] {
    std::vector<int> numbers(v1::Pass_MAX);
    std::iota(numbers.begin(), numbers.end(), 1);
    return list_to_ruby(
        numbers, [](int number) { return string_to_ruby(ir::word_for(v1::Pass_Name(number))); });
  });
}

VALUE disable_passes(VALUE /*self*/, VALUE numbers) {
  return guard([&] {
    std::vector<v1::Pass> chosen;
    for (const std::int64_t number : integers_from_ruby(numbers))
      chosen.push_back(static_cast<v1::Pass>(number));
    graph::disable_passes(std::move(chosen));
    return Qnil;
  });
}

}  // namespace

void define_host(VALUE native) {
  rb_define_singleton_method(native, "compiler_path", compiler_path, 0);
  rb_define_singleton_method(native, "cache_folder", cache_folder, 0);
  rb_define_singleton_method(native, "instruction_sets", instruction_sets, 0);
  rb_define_singleton_method(native, "gpu_driver?", has_gpu_driver, 0);
  rb_define_singleton_method(native, "host_limits", host_limits, 0);
  rb_define_singleton_method(native, "passes", passes, 0);
  rb_define_singleton_method(native, "disable_passes", disable_passes, 1);
}

}  // namespace pararuby::binding
