#pragma once

#include "worker/raw/channel.h"
#include "worker/raw/helper/cards.h"

namespace pararuby::raw {

// Tells the worker something, and waits for it to answer.
void tell_worker(const Channel& channel, const Note& note);

// Checks a task and runs it. Its arrays come from the worker, and its outputs go there, a window at
// a time. After kArgument or kInvalidRequest nothing has run.
v1::RawResult execute(const v1::RawTask& task, Cards& cards, const Channel& channel);

}  // namespace pararuby::raw
