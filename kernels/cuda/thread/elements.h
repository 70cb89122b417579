// One thread's elements of a stage.
//
// `Stage` is the struct that worker/cuda/program.cpp generates, and a kernel's parameter. It has:
//   call                   the Call
//   Value                  the columns that `element` gives, with `zip` and conversions to words
//   Inputs<n>, Outputs<n>  a Run of each column, which `read_inputs` and `write_outputs` move
//   element, combine       the IR's functions
//   kRun, kRows            the shape of a thread's share of a tile
//   kUnrolled, kHasLoops, kAnyOrder
#pragma once

#include "kernels/cuda/thread/math.h"
#include "kernels/cuda/thread/memory.h"
#include "kernels/cuda/thread/watch.h"

namespace pararuby::kernels {

// Computes one element, and reports its fault if it has one.
template <class Stage>
PARARUBY_INLINE bool compute_element(const Stage& stage, Watch& watch, Integer index,
                                     typename Stage::Value& value) {
  if (Stage::kHasLoops && !watch.wants(index)) return false;
  typename Stage::template Inputs<1> inputs;
  stage.template read_inputs<true>(inputs, index);
  return stage.element(watch, index, inputs, 0, value);
}

// A thread's runs in a whole tile, kStride elements apart. It computes on past a fault, with zeros
// for what is missing, and notes only that there was one.
template <class Stage, int kStride>
class Share {
 public:
  using Value = typename Stage::Value;

  PARARUBY_INLINE Share(const Stage& stage, Integer first) : stage_(stage), first_(first) {
    if (stage.call.aligned != 0) {
      read_rows<true>();
    } else {
      read_rows<false>();
    }
  }

  [[nodiscard]] PARARUBY_INLINE bool sound() const { return sound_; }
  [[nodiscard]] PARARUBY_INLINE Integer first_of(int row) const {
    return first_ + Integer{row} * kStride;
  }

  PARARUBY_INLINE Value element(int row, int slot) {
    Value value{};
    Glance glance;
    sound_ &= stage_.element(glance, first_of(row) + slot, rows_[row], slot, value);
    return value;
  }

  // If the result does not count, neither does its fault.
  PARARUBY_INLINE Value combine(const Value& left, const Value& right, bool counts = true) {
    Value value{};
    Glance glance;
    sound_ &= stage_.combine(glance, 0, left, right, value) || !counts;
    return value;
  }

  // The tree's node over kCount entries of a run.
  template <int kCount>
  PARARUBY_INLINE Value reduce_run(int row, int slot) {
    if constexpr (kCount == 1) {
      return element(row, slot);
    } else {
      const Value left = reduce_run<kCount / 2>(row, slot);
      return combine(left, reduce_run<kCount / 2>(row, slot + kCount / 2));
    }
  }

 private:
  template <bool kAligned>
  PARARUBY_INLINE void read_rows() {
#pragma unroll
    for (int row = 0; row < Stage::kRows; ++row) {
      stage_.template read_inputs<kAligned>(rows_[row], first_of(row));
    }
  }

  const Stage& stage_;
  Integer first_;
  typename Stage::template Inputs<Stage::kRun> rows_[Stage::kRows];
  bool sound_ = true;
};

}  // namespace pararuby::kernels
