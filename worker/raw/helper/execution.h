#pragma once

#include "pararuby/v1/raw.pb.h"
#include "worker/cuda/driver/driver.h"
#include "worker/raw/channel.h"
#include "worker/raw/helper/cards.h"

namespace pararuby::raw {

// Tells the worker something, and waits for it to answer.
void tell_worker(const Channel& channel, const Note& note);

// Checks a task and runs it. Its arrays come from the worker, and its outputs go there, a window at
// a time. After kArgument or kInvalidRequest nothing has run.
v1::RawResult execute(const v1::RawTask& task, Cards& cards, const Channel& channel);

// The launch that a task asks for; a tabulation's grid is left to each chunk. Throws kArgument,
// naming the limit, if that card cannot run that kernel so.
cuda::Launch checked_launch(const v1::RawTask& task, const cuda::DeviceProperties& card,
                            const cuda::Function::Attributes& kernel);

}  // namespace pararuby::raw
