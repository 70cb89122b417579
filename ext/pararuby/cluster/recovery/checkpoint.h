// A lineage cannot grow for ever. It is cut at a checkpoint: a chunk that no one failure can lose,
// because this process or two workers have it.
#pragma once

#include <memory>

#include "ext/pararuby/cluster/recovery/lineage.h"

namespace pararuby::cluster {

// Gives the chunks of a pass their lineage, or makes them checkpoints if that has grown too costly.
void safeguard(const std::shared_ptr<Lineage>& lineage, const Job& job);

// If the workers have changed, gives each checkpoint two copies again on those that stay.
void mend_checkpoints(const Job& job);

// Makes checkpoints of chunks that are in reach, on the workers that stay or in this process. With
// room for only one copy, that will do. Throws kOutOfMemory if there is room for none.
void relocate(const Chunks& chunks, const Job& job);

// Gives this process all of the column, which then depends on no worker.
void bring_home(const Column& column, const Job& job);

}  // namespace pararuby::cluster
