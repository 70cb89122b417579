// What a reduction combines, and how.
#pragma once

#include <memory>

#include "ext/pararuby/plan/fusion.h"

namespace pararuby::plan {

struct Reduction {
  enum class Kind {
    // Of floats: one float64. Of bools and integers: exact, as a signed integer or as the low and
    // the high half of one with 128 bits.
    kSum,
    // The first extreme element, or the first NaN. Tuples compare member by member.
    kMinimum,
    kMaximum,
    // The columns of the combiner's result.
    kBlock,
  };

  Kind kind = Kind::kSum;
  std::shared_ptr<const Recipe> combiner{};  // from bind
};

// Finishes the fusion of `root` as a reduction.
void reduce_with(Fusion& fusion, const Node& root, const Reduction& reduction);

}  // namespace pararuby::plan
