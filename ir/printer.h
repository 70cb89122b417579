// The IR as text, for people and for tests. An instruction reads
//
//   results = proven opcode #immediate "name" operands
//
// with only the parts that it has, as in `v4: float64 = math "sin" v3`.
#pragma once

#include <string>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::ir {

// "wrapping_add" for OPCODE_WRAPPING_ADD.
std::string word_for(std::string_view enumerator);

// These take only what would pass the verifier.
std::string print(const v1::Function& function);
std::string print(const v1::Stage& stage);

}  // namespace pararuby::ir
