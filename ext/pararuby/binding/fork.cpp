#include "ext/pararuby/binding/fork.h"

#include <ruby/vm.h>

#include <vector>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/guard.h"
#include "support/background.h"
#include "worker/interface/engine.h"

namespace pararuby::binding {
namespace {

std::vector<ForkHooks>& added_hooks() {
  static auto* const hooks = new std::vector<ForkHooks>;
  return *hooks;
}

VALUE before_fork(VALUE /*self*/) {
  return guard([] {
    for (const ForkHooks& hooks : added_hooks()) hooks.before();
    end_idle_threads();
    prepare_engines_for_fork();
    return Qnil;
  });
}

VALUE after_fork(VALUE /*self*/, VALUE in_child) {
  return guard([&] {
    resume_engines_after_fork(RTEST(in_child));
    forget_threads_after_fork(RTEST(in_child));
    for (const ForkHooks& hooks : added_hooks()) hooks.after(RTEST(in_child));
    return Qnil;
  });
}

}  // namespace

void add_fork_hooks(ForkHooks hooks) { added_hooks().push_back(hooks); }

void define_fork(VALUE native) {
  rb_define_singleton_method(native, "before_fork", before_fork, 0);
  rb_define_singleton_method(native, "after_fork", after_fork, 1);
  ruby_vm_at_exit([](ruby_vm_t* /*vm*/) { wait_for_background(); });
}

}  // namespace pararuby::binding
