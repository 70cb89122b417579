#pragma once

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

// Throws kInvalidRequest unless the stage follows every rule of kernel.proto. The rest of the
// worker relies on that and checks nothing again.
void verify_stage(const v1::Stage& stage);

}  // namespace pararuby::ir
