// How a pending array's elements are made. Everything here is in terms of row-major positions, so
// that reshaping needs no step of its own.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <variant>
#include <vector>

#include "ext/pararuby/frontend/values/kernel.h"
#include "ext/pararuby/graph/nodes/reach.h"
#include "support/small.h"

namespace pararuby::graph {

class Node;
using NodePtr = std::shared_ptr<Node>;
using Operands = SmallVector<NodePtr, 2>;

// The tuple of an element's index along each axis.
struct Coordinates {};

// first + position * step.
struct Sequence {
  std::int64_t first = 0;
  std::int64_t step = 1;
};

// A block called with the columns of all operands.
struct Call {
  struct Table {
    std::size_t captured = 0;  // in Recipe::captured
    std::size_t column = 0;
  };

  std::shared_ptr<const frontend::Kernel> kernel;
  SmallVector<std::int64_t, 2> parameters{};
  std::vector<Table> tables{};
  // For a block of the library's own: the site of the user's call, which takes the blame.
  std::optional<std::uint32_t> blame{};
};

// The tuple of the operands' elements.
struct Zip {};

// One member of the operand's tuples.
struct Member {
  std::size_t first_column = 0;
};

// The operand's element at offset + the sum of each coordinate times its stride. It covers slices,
// steps, reversal and broadcasting.
struct View {
  struct Axis {
    std::int64_t length = 0;
    std::int64_t stride = 0;
  };

  std::int64_t offset = 0;
  SmallVector<Axis, 2> axes{};

  [[nodiscard]] bool is_shift() const { return axes.size() == 1 && axes.front().stride == 1; }
};

// Rows made of widths[k] elements from each operand k in turn.
struct Concatenation {
  std::vector<std::int64_t> widths;

  // Where that part begins in a row. One past the last gives the row's width.
  [[nodiscard]] std::int64_t start_of(std::size_t part) const {
    return std::accumulate(widths.data(), widths.data() + part, std::int64_t{0});
  }
};

// The second operand's element where the first is true. Elsewhere it is not computed, and the
// element has some value that means nothing, or is false if it is a bool.
struct Where {};

// The first operand's element at the view's position, moved along each of these axes by the element
// of one more operand. Those indices count from the end if they are negative.
struct Gather {
  View view;
  std::vector<View::Axis> indexed;
  std::uint32_t site = 0;  // of the user's call
};

// A block called with the neighbourhood of the first operand's element.
struct Stencil {
  // With kKeep, an element that would read past an edge is that of the second operand instead.
  // With kValid it is never asked for.
  enum class Boundary { kClamp, kWrap, kReflect, kKeep, kValid, kConstant };

  struct Edge {
    Boundary boundary = Boundary::kClamp;
    std::vector<std::int64_t> constant{};  // by column, encoded like a CONSTANT's `immediate`
  };

  // The block reads from `low` to `high`, both included, along one axis.
  struct Offsets {
    std::int64_t low = 0;
    std::int64_t high = 0;
  };

  Call block;
  SmallVector<Edge, 3> edges{};       // by axis
  SmallVector<Offsets, 3> offsets{};  // by axis
  std::int64_t reads = 0;             // about how many an element makes
};

// What a reduction makes of elements.
enum class Combining {
  // Of floats: one float64. Of bools and integers: exact, as a signed integer or as the low and
  // the high half of one with 128 bits.
  kSum,
  // Of numbers: three float64s. They are the rounded sum, the sum of its rounding errors, and the
  // sum of the magnitudes times 2^-64, which is finite unless an element is not.
  kCompensatedSum,
  // The first extreme element, or the first NaN. Tuples compare member by member.
  kMinimum,
  kMaximum,
  // The columns of the combiner's result.
  kBlock,
};

// Each element combines a run of the first operand's, from left to right.
struct Runs {
  // The operand is made of slabs with `rows` rows of `width` elements, and a run goes down a
  // column. A slab has `blocks` blocks of `block_rows` rows, the last taking all that are left, and
  // the rows of a block are dealt in turn to `ways` runs.
  struct Columns {
    std::int64_t rows = 0;
    std::int64_t width = 0;
    std::int64_t blocks = 1;
    std::int64_t block_rows = 0;
    std::int64_t ways = 1;
  };

  // The second and the third operand say where each run begins and ends. In the last level, a
  // fourth gives the value that it starts from; no other run is empty. They count rows of `width`
  // elements, and a run goes down a column.
  struct Segments {
    Reach reach;
    std::int64_t width = 1;
  };

  std::variant<Columns, Segments> layout;
  Combining combining = Combining::kSum;
  Call combiner{};
  std::uint32_t site = 0;  // of the user's call

  // Long runs go in levels. Each but the last is partial, and only the next level reads it.
  bool is_partial = false;
  bool follows_level = false;
  std::vector<v1::Dtype> leaf_dtypes{};  // of the first level's operand
  std::int64_t most_leaves = 0;          // under an element of the last level
};

// The operand has pairs of a bool and a value. The element is that value if the bool is true, and
// otherwise the element of `careful`. No pass includes `careful` until one has met such an element.
struct Fallback {
  NodePtr careful;
  std::shared_ptr<std::atomic<bool>> is_needed = std::make_shared<std::atomic<bool>>(false);
};

class Primitive;

// An operation that takes passes of its own, so that what reads it does not fuse with it.
struct Barrier {
  std::shared_ptr<const Primitive> primitive;
};

struct Recipe {
  std::variant<Coordinates, Sequence, Call, Zip, Member, View, Concatenation, Where, Gather,
               Stencil, Runs, Fallback, Barrier>
      operation;
  Operands operands{};
  std::vector<NodePtr> captured{};  // arrays that a block may read anywhere

  // False only if no stencil is pending here, or among the operands at any depth.
  bool may_hold_stencil = false;
  // No less than what is pending here and beneath, as is_heavy weighs it.
  std::uint32_t most_weight = 0;

  // Each part of a concatenation is a branch with reads of its own.
  [[nodiscard]] std::size_t own_weight() const {
    constexpr std::size_t kPartWeight = 4;
    return 1 +
           (std::holds_alternative<Concatenation>(operation) ? kPartWeight * operands.size() : 0);
  }

  // The user's block or the library's, if the operation has one.
  [[nodiscard]] const Call* block() const {
    if (const auto* stencil = std::get_if<Stencil>(&operation)) return &stencil->block;
    const auto* runs = std::get_if<Runs>(&operation);
    if (runs != nullptr && runs->combining == Combining::kBlock) return &runs->combiner;
    return std::get_if<Call>(&operation);
  }
};

}  // namespace pararuby::graph
