#pragma once

#include <string>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby::test {

// Reads a stage as ir::print writes it, but for its outputs: a store has the widest dtype for each
// result. The indices are short. It throws unless the stage verifies.
v1::Stage parse(const std::string& text);

}  // namespace pararuby::test
