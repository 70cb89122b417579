#pragma once

#include <vector>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

using Types = std::vector<v1::Type>;

// Whether an instruction that only computes, such as ADD, can take and give these types. False for
// every other opcode.
bool fits_signature(v1::Opcode opcode, const Types& operands, v1::Type result);

}  // namespace pararuby::ir
