#pragma once

namespace pararuby {

// True on a thread of the pool that has helped one piece of work for a while, if others are running
// too. The work should then return. The thread helps the others, and calls it again in its turn.
bool turn_is_over();

}  // namespace pararuby
