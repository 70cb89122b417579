#pragma once

namespace pararuby::daemon {

// The first process of a container inherits every orphan, such as a cancelled compiler's, and the
// kernel drops a signal that would end it. So such a process forks, and only the child returns. The
// parent passes signals on, reaps, and exits as the child does. Call it before any thread starts.
void act_as_init_if_first();

}  // namespace pararuby::daemon
