// Standard input, for a daemon that a client has started. It reaches through ssh and srun, and it
// ends however the client does.
#pragma once

#include <string>

namespace pararuby::daemon {

// What comes before the first zero byte, or the end.
std::string read_handover();

// From now on the process exits when standard input ends, or has anything more to read. The second
// is for a client whose forked children hold the pipe open.
void exit_when_released();

}  // namespace pararuby::daemon
