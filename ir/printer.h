// The IR as text, for people and for tests. An instruction reads
//
//   results = opcode #immediate "name" operands
//
// with only the parts that it has, as in `v4: float64 = math "sin" v3`.
#pragma once

#include <string>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

// These take only what would pass the verifier.
std::string print(const v1::Function& function);
std::string print(const v1::Stage& stage);

}  // namespace pararuby::ir
