// How the daemon keeps its own process.
#pragma once

#include <string>
#include <thread>

namespace pararuby::daemon {

// Sets up malloc for a daemon. The thread gives unused pages back to the system until it is ended.
[[nodiscard]] std::jthread tend_heap();

// The first process of a container inherits every orphan, such as a cancelled compiler's, and the
// kernel drops a signal that would end it. So such a process forks, and only the child returns. The
// parent passes signals on, reaps, and exits as the child does. Call it before any thread starts.
void act_as_init_if_first();

// Standard input reaches through ssh and srun, and ends however the client does. This gives what
// comes before its first zero byte.
std::string read_handover();

// From now on the process exits when standard input ends, or has anything more to read. The second
// is for a client whose forked children hold the pipe open.
void exit_when_released();

}  // namespace pararuby::daemon
