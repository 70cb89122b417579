// The block of a `reduce` or a `scan`, compiled as a left fold and, where that is proved to give
// the same, as a tree.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ext/pararuby/frontend/folds/state.h"
#include "ext/pararuby/frontend/lower/compile.h"

namespace pararuby::frontend {

struct FoldRequest {
  ElementType element;
  std::optional<StateValue> init{};  // without it, the first element is the first state
  bool is_vouched = false;           // the caller says that the block is associative
  bool gives_array = false;          // of states, which then need a dtype
};

// Kernels take float32 elements as float64.
struct LeftFold {
  using KernelPtr = std::shared_ptr<const Kernel>;

  StateType state{};
  KernelPtr step{};    // takes a state and an element, and gives the next state
  KernelPtr start{};   // without an init: from an element to the first state
  KernelPtr finish{};  // from a state to an element of an array; null if it is one already
  bool changes_members = false;  // the block changes an Array inside its state

  // Set if the fold may be regrouped. Each step is then `combine` of the state and the element's
  // `leaf`, or of the element itself if that is null. Wherever Ruby's answer would be another but
  // for rounding, some call of these two faults, and the fold must then be done in order.
  KernelPtr combine{};
  KernelPtr leaf{};
  std::string_view operation{};  // what `combine` is, if the state is one number; see monoids.h
  bool is_guarded = false;       // `combine` has checks that the block lacks

  std::vector<Assumption> assumptions{};
  std::optional<StateValue> assumed_init{};  // set if its Integers matter, and not just its type
};

// Throws CompileError.
LeftFold compile_fold(const Program& program, const FoldRequest& request,
                      std::span<const Capture> captures);

}  // namespace pararuby::frontend
