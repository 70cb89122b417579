#pragma once

#include <string>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

// Throws kInvalidRequest unless the stage follows every rule of kernel.proto. The rest of the
// worker relies on that and checks nothing again.
void verify_stage(const v1::Stage& stage);

// Checks what a pass has made of one of a verified stage's functions. Throws kInternal.
void verify_rewritten(const v1::Stage& stage, const v1::Function& function,
                      const std::string& name);

}  // namespace pararuby::ir
