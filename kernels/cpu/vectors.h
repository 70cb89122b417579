// One native vector of each type. All have the same number of lanes, so one mask fits any of them.
#pragma once

#include "kernels/scalar.h"

#ifndef PARARUBY_LANES
#define PARARUBY_LANES 2
#endif

namespace pararuby::kernels {

constexpr Integer kLanes = PARARUBY_LANES;

using Integers __attribute__((vector_size(8 * kLanes))) = Integer;
using Unsigneds __attribute__((vector_size(8 * kLanes))) = Unsigned;
using Float32s __attribute__((vector_size(4 * kLanes))) = Float32;
using Float64s __attribute__((vector_size(8 * kLanes))) = Float64;

// The types that the x86 builtins are declared with.
using Quadwords __attribute__((vector_size(8 * kLanes))) = long long;
using Doublewords __attribute__((vector_size(8 * kLanes))) = int;

// Lets a function expand an expression once per lane.
template <int... kLane>
struct LaneList {};

#if PARARUBY_LANES == 8
using EveryLane = LaneList<0, 1, 2, 3, 4, 5, 6, 7>;
#define PARARUBY_IN_EVERY_LANE(a) a, a, a, a, a, a, a, a
constexpr Integers kLaneNumbers{0, 1, 2, 3, 4, 5, 6, 7};
#elif PARARUBY_LANES == 4
using EveryLane = LaneList<0, 1, 2, 3>;
#define PARARUBY_IN_EVERY_LANE(a) a, a, a, a
constexpr Integers kLaneNumbers{0, 1, 2, 3};
#else
using EveryLane = LaneList<0, 1>;
#define PARARUBY_IN_EVERY_LANE(a) a, a
constexpr Integers kLaneNumbers{0, 1};
#endif

PARARUBY_INLINE Integers spread(Integer a) { return Integers{PARARUBY_IN_EVERY_LANE(a)}; }
PARARUBY_INLINE Float32s spread(Float32 a) { return Float32s{PARARUBY_IN_EVERY_LANE(a)}; }
PARARUBY_INLINE Float64s spread(Float64 a) { return Float64s{PARARUBY_IN_EVERY_LANE(a)}; }

// Picks lanes by their position in a followed by b.
#ifdef __clang__
#define PARARUBY_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PARARUBY_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, Integers{__VA_ARGS__})
#endif

}  // namespace pararuby::kernels
