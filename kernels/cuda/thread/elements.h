// One thread's elements of a stage.
//
// `Stage` is the struct that worker/cuda/emit/program.cpp generates, and a kernel's parameter. It has:
//   call                   the Call
//   Value                  the columns that `element` gives, with `zip` and conversions to words
//   Inputs<n>, Outputs<n>  a Run of each column, which `read_inputs` and `write_outputs` move
//   Result                 what `finish` gives, or else the Value; `Outputs::set` takes one
//   element, combine, finish  the IR's functions
//   combine_bounded        for the nodes in a reduction's tile; see worker/cuda/emit/tile_combine.h
//   Small, combine_small   the same with 32-bit integers, for elements whose `excess_of` is 0
//   in_all_bands           whether every IN_BAND is true of an index
//   kRun, kRows            the shape of a thread's share of a tile
//   kUnrolled, kPolls, kAnyOrder, kScans, kHasBounded, kHasSmall
#pragma once

#include "kernels/cuda/thread/divisor.h"
#include "kernels/cuda/thread/math.h"
#include "kernels/cuda/thread/memory.h"
#include "kernels/cuda/thread/watch.h"

namespace pararuby::kernels {

// Computes one element, and reports its fault if it has one.
template <class Stage>
PARARUBY_INLINE bool compute_element(const Stage& stage, Watch& watch, Integer index,
                                     typename Stage::Value& value) {
  if (Stage::kPolls && !watch.wants(index)) return false;
  typename Stage::template Inputs<1> inputs;
  stage.template read_inputs<true>(inputs, index);
  return stage.element(watch, index, inputs, 0, value);
}

template <class Stage>
PARARUBY_INLINE void write_result(const Stage& stage, const typename Stage::Result& result,
                                  Integer index) {
  typename Stage::template Outputs<1> outputs;
  outputs.set(0, result);
  stage.template write_outputs<true>(outputs, index);
}

// An element that faults stores zeros.
template <class Stage>
PARARUBY_INLINE void store_element(const Stage& stage, Watch& watch, Integer index) {
  typename Stage::Value value{};
  compute_element(stage, watch, index, value);
  write_result(stage, value, index);
}

// Visits the indices of a thread's runs one by one, as far as the batch has them. The runs are
// kStride elements apart, and the first is `own` elements into the tile that begins at `first`.
template <class Stage, int kStride, class Visit>
PARARUBY_INLINE void visit_share(const Stage& stage, Integer first, int own, const Visit& visit) {
  const Integer left = stage.call.end - first;
#pragma unroll 1
  for (int turn = 0; turn < Stage::kRows * Stage::kRun; ++turn) {
    const int offset = own + turn / Stage::kRun * kStride + turn % Stage::kRun;
    if (offset < left) visit(first + offset);
  }
}

// What is known of two nodes: nothing, that they lie in a warp's tile, or also that all of its
// elements are small, and they are then of that type.
enum class Operands { kAny, kInTile, kSmall };

// A stage's functions for unrolled code. It computes on past a fault, with values that
// mean nothing, and notes only that there was one.
template <class Stage>
class Unwatched {
 public:
  using Value = typename Stage::Value;

  PARARUBY_INLINE explicit Unwatched(const Stage& stage) : stage_(stage) {}

  [[nodiscard]] PARARUBY_INLINE bool sound() const { return sound_; }

  template <class Inputs>
  PARARUBY_INLINE Value element(Integer index, const Inputs& inputs, int slot) {
    Value value{};
    Glance glance;
    sound_ &= stage_.element(glance, index, inputs, slot, value);
    return value;
  }

  // If the result does not count, neither does its fault.
  template <Operands kOperands = Operands::kAny, class Either>
  PARARUBY_INLINE Either combine(const Either& left, const Either& right, bool counts = true) {
    Either value{};
    Glance glance;
    if constexpr (kOperands == Operands::kSmall) {
      sound_ &= stage_.combine_small(glance, 0, left, right, value) || !counts;
    } else if constexpr (kOperands == Operands::kInTile && Stage::kHasBounded) {
      sound_ &= stage_.combine_bounded(glance, 0, left, right, value) || !counts;
    } else {
      sound_ &= stage_.combine(glance, 0, left, right, value) || !counts;
    }
    return value;
  }

  PARARUBY_INLINE typename Stage::Result finish(const Value& prefix) {
    typename Stage::Result result{};
    Glance glance;
    sound_ &= stage_.finish(glance, 0, prefix, result);
    return result;
  }

 private:
  const Stage& stage_;
  bool sound_ = true;
};

// A thread's runs in a whole tile, kStride elements apart.
template <class Stage, int kStride>
class Share : public Unwatched<Stage> {
 public:
  using Value = typename Stage::Value;

  PARARUBY_INLINE Share(const Stage& stage, Integer first)
      : Unwatched<Stage>(stage), first_(first) {
    if (stage.call.aligned_inputs != 0) {
      read_rows<true>(stage);
    } else {
      read_rows<false>(stage);
    }
  }

  [[nodiscard]] PARARUBY_INLINE Integer first_of(int row) const {
    return first_ + Integer{row} * kStride;
  }

  PARARUBY_INLINE Value element(int row, int slot) {
    return Unwatched<Stage>::element(first_of(row) + slot, rows_[row], slot);
  }

 private:
  template <bool kAligned>
  PARARUBY_INLINE void read_rows(const Stage& stage) {
#pragma unroll
    for (int row = 0; row < Stage::kRows; ++row) {
      stage.template read_inputs<kAligned>(rows_[row], first_of(row));
    }
  }

  Integer first_;
  typename Stage::template Inputs<Stage::kRun> rows_[Stage::kRows];
};

}  // namespace pararuby::kernels
