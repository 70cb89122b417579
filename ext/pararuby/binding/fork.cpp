#include "ext/pararuby/binding/fork.h"

#include <ruby/vm.h>

#include <vector>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/definitions.h"
#include "support/background.h"
#include "worker/interface/engine.h"

namespace pararuby::binding {
namespace {

std::vector<ForkHooks>& added_hooks() {
  static auto* const hooks = new std::vector<ForkHooks>;
  return *hooks;
}

void before_fork() {
  for (const ForkHooks& hooks : added_hooks()) hooks.before();
  end_idle_threads();
  prepare_engines_for_fork();
}

void after_fork(bool in_child) {
  resume_engines_after_fork(in_child);
  forget_threads_after_fork(in_child);
  for (const ForkHooks& hooks : added_hooks()) hooks.after(in_child);
}

}  // namespace

void add_fork_hooks(ForkHooks hooks) { added_hooks().push_back(hooks); }

void define_fork(VALUE native) {
  define_function<before_fork>(native, "before_fork");
  define_function<after_fork>(native, "after_fork");
  ruby_vm_at_exit([](ruby_vm_t* /*vm*/) { wait_for_background(); });
}

}  // namespace pararuby::binding
