#pragma once

#include "test/native/worker/builder.h"

namespace pararuby::test {

// A stage that ends, with nested loops, branches and early exits over uniform and varying values.
// It reads an int8 and an int64 input, two integer parameters and an int32 table, and stores
// int64 columns.
Stage random_stage(unsigned seed);

}  // namespace pararuby::test
