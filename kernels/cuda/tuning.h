// The numbers that decide how fast the CUDA kernels run. None of them changes a result, and
// PARARUBY_CUDA_TUNING can override each; see worker/cuda/emit/tuning.h.
#pragma once

namespace pararuby::kernels {

// A thread takes a run of consecutive elements from each of several rows. A run is as long as one
// access to the widest column, and all rows are loaded before the first is used.
constexpr int kRunWithoutColumns = 4;
constexpr int kMostStoreRows = 4;
constexpr int kMostStencilRows = 8;
constexpr int kMostReduceRows = 8;
constexpr int kMostScanRows = 8;
constexpr int kMostSelectRows = 16;
constexpr int kMostCountRows = 8;
constexpr int kMostBytesInFlight = 256;  // for a thread, which holds them in registers
// What a thread of a scan or a select holds while its block waits for earlier ones.
constexpr int kMostBytesHeld = 128;
// The leaves of a thread's part of a reduction, which the compiler may make all at once.
constexpr int kMostLeafColumns = 64;
// The most code to unroll, in the units of the cost model. An element that costs this much hides
// its own loads.
constexpr int kMostUnrolledCost = 1024;

// Loops that constants end are written out, if a function grows by no more than this.
constexpr int kMostUnrolledInstructions = 512;

// A reducing block gives each of its warps this many tiles, if they are unrolled.
constexpr int kTilesPerWarp = 4;

// A reduction has a 32-bit version for tiles of small integers if it loads fewer than this many
// bytes for each unit of its block's cost, and if "small" can mean at least this many bits.
constexpr int kBytesPerCombineCost = 2;
constexpr int kFewestSmallBits = 8;
// With at most this many columns, its registers are then held to what lets this many blocks run.
constexpr int kMostLightColumns = 4;
constexpr int kLeastLightBlocks = 3;

// A counting block keeps the lowest bins in shared memory, over this many tiles if they are
// unrolled.
constexpr int kSharedBins = 8192;
constexpr int kTilesPerCount = 8;

// How long a block sleeps before it looks again for what an earlier one is to post.
constexpr int kLookBackNanoseconds = 100;

// A loop asks the GPU's memory whether to go on after this much work, in the units of the cost
// model. Asking the host crosses the bus, so only some polls and some blocks do.
constexpr int kFuelBetweenGpuPolls = 1 << 14;
constexpr int kPollsBetweenHostPolls = 32;
constexpr int kBlocksBetweenHostPolls = 64;
// An inner loop is unrolled into strips of about this cost, and counts its work once for each.
constexpr int kStripCost = 256;
constexpr int kMostTurnsInStrip = 4;
// A loop that is sure to end within this cost never asks.
constexpr int kMostShortLoopCost = 1 << 16;
// An element that may cost more than this asks before it begins.
constexpr int kMostUnwatchedCost = 1 << 11;

}  // namespace pararuby::kernels
