#pragma once

#include <memory>

#include "support/thread_team.h"
#include "worker/cpu/compile/library.h"
#include "worker/cpu/emit/program.h"
#include "worker/execute/device.h"

namespace pararuby::cpu {

// The library is the stage's compiled program. The team must outlive the kernel.
std::shared_ptr<const Kernel> create_kernel(const v1::Stage& stage,
                                            std::shared_ptr<const Library> library,
                                            const GroupLayout& layout, const ThreadTeam& team);

}  // namespace pararuby::cpu
