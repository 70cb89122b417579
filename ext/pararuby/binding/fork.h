// What the library does around Ruby's forks (Process._fork and Process.daemon).
#pragma once

namespace pararuby::binding {

// Both run on the forking thread, with Ruby's lock, and must not throw. `after` runs in both
// processes, and also if the fork fails.
struct ForkHooks {
  void (*before)() = nullptr;
  void (*after)(bool in_child) = nullptr;
};

void add_fork_hooks(ForkHooks hooks);

}  // namespace pararuby::binding
