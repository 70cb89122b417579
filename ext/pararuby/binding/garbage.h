#pragma once

namespace pararuby::binding {

// Ruby sees an array as a few dozen bytes, and would never find it worth collecting. This collects
// once enough has been allocated to be worth the time that a collection takes. Call it before new
// work, which can then reuse the memory. For use inside `guard`.
void collect_garbage_if_due();

}  // namespace pararuby::binding
