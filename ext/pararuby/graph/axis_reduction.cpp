#include <algorithm>
#include <utility>

#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/primitives.h"
#include "proto/dtypes.h"

namespace pararuby::graph {
namespace {

using frontend::ElementType;

// The runs of a partial level have from this many elements to twice as many.
constexpr std::int64_t kFanIn = 32;
// How many lanes should read side by side: a CPU's group, or a warp's if the axis is long.
constexpr std::int64_t kFewLanes = 16;
constexpr std::int64_t kManyLanes = 32;
constexpr std::int64_t kLongAxis = 512;

// Each block's reach is exact if the slabs are made of whole blocks. Otherwise each slab's odd rows
// add to it, until the whole slab is the tighter bound.
Reach reach_of(const Runs::Columns& columns, std::int64_t slabs) {
  const std::int64_t lanes = columns.ways * columns.width;
  const std::int64_t slab = columns.rows * columns.width;
  const std::int64_t block = columns.block_rows * columns.width;
  const std::int64_t odd = slab - columns.blocks * block;
  if (columns.blocks > 1 && odd * slabs < slab - block)
    return {lanes, block, 0, block + odd * slabs};
  return {columns.blocks * lanes, slab, 0, slab};
}

std::int64_t ways_for(const Runs& runs, std::int64_t rows, std::int64_t width) {
  if (runs.combining == Combining::kBlock) return 1;
  return ((rows < kLongAxis ? kFewLanes : kManyLanes) - 1) / width + 1;
}

ElementType type_of_level(const Runs& runs, const ElementType& leaf) {
  if (runs.combining == Combining::kBlock) return runs.combiner.kernel->result;
  if (runs.combining == Combining::kCompensatedSum) return type_of_compensated_sum();
  if (runs.combining != Combining::kSum) return leaf;
  if (holds_floats(leaf.dtype)) return {v1::DTYPE_FLOAT64};
  if (runs.is_partial && !sum_fits_one_word(leaf.dtype, runs.most_leaves)) {
    return {.members = {{v1::DTYPE_INT64}, {v1::DTYPE_INT64}}};
  }
  return {leaf.dtype == v1::DTYPE_UINT64 ? v1::DTYPE_UINT64 : v1::DTYPE_INT64};
}

// The recipe of a first level, as yet without operands or a layout.
Recipe recipe_for(const Node& source, Combining combining, const Recipe* combiner) {
  Runs runs{.layout = Runs::Columns{}, .combining = combining, .leaf_dtypes = source.dtypes()};
  if (combiner == nullptr) return {std::move(runs)};
  runs.combiner = std::get<Call>(combiner->operation);
  return {std::move(runs), {}, combiner->captured};
}

NodePtr reduce_columns(NodePtr node, Shape shape, std::size_t axis, Recipe recipe) {
  const ElementType leaf = node->type();
  const std::int64_t width = size_of({shape.begin() + 1 + static_cast<int>(axis), shape.end()});
  Runs& runs = std::get<Runs>(recipe.operation);
  runs.most_leaves = shape[axis];
  do {
    const std::int64_t rows = shape[axis];
    runs.is_partial = rows >= 2 * kFanIn && node->size() > 0;
    if (runs.is_partial) {
      const std::int64_t ways = ways_for(runs, rows, width);
      const std::int64_t blocks = std::max<std::int64_t>(rows / (kFanIn * ways), 1);
      runs.layout = Runs::Columns{rows, width, blocks, kFanIn * ways, ways};
      shape[axis] = blocks * ways;
    } else {
      runs.layout = Runs::Columns{rows, width, 1, rows, 1};
      shape.erase(shape.begin() + static_cast<int>(axis));
    }
    recipe.operands = {node};
    node = pending(type_of_level(runs, leaf), shape, Recipe(recipe));
    runs.follows_level = true;
  } while (runs.is_partial);
  return node;
}

}  // namespace

// Writes a loop over one run. It has the operand's code once, so levels nest without doubling.
class Fusion::RunsWriter {
 public:
  RunsWriter(Fusion& fusion, const Step& step, Demand demand)
      : fusion_(fusion),
        code_(fusion.element()),
        step_(step),
        recipe_(*step.state.recipe),
        runs_(std::get<Runs>(recipe_.operation)),
        demand_(demand),
        reduction_{runs_.combining, step.state.recipe},
        combination_(reduction_, runs_.leaf_dtypes, runs_.most_leaves) {}

  Values write() {
    const auto* columns = std::get_if<Runs::Columns>(&runs_.layout);
    const Run run = columns != nullptr ? run_in(*columns) : segment();
    Values start{run.begin, code_.constant(1, v1::TYPE_BOOL)};
    for (const Value value : first_total()) start.push_back(value);
    const Values carried = code_.new_values_like(start);
    const Value position = carried[0];
    const Values total(carried.begin() + 2, carried.end());
    Values results = code_.new_values_like(total);

    code_.lines.push_back({v1::OPCODE_BLOCK, results});
    code_.lines.push_back({v1::OPCODE_LOOP, carried, start});
    code_.perform(v1::OPCODE_IF, {code_.test(v1::OPCODE_LESS_EQUAL, {run.end, position})});
    code_.perform(v1::OPCODE_BREAK, total);
    code_.perform(v1::OPCODE_END);
    Values next{code_.add(position, run.stride), code_.constant(0, v1::TYPE_BOOL)};
    for (const Value value : take_in(total, operand_at(position, run.reach), carried[1])) {
      next.push_back(value);
    }
    code_.perform(v1::OPCODE_END, std::move(next));
    code_.perform(v1::OPCODE_END);
    return results.size() > step_.node->dtypes().size() ? narrow(results) : results;
  }

 private:
  struct Run {
    Value begin = 0;
    Value end = 0;
    Value stride = 0;
    Reach reach;
  };

  Run run_in(const Runs::Columns& columns) {
    const std::int64_t lanes = columns.ways * columns.width;
    const std::int64_t slabs = step_.node->size() / (columns.blocks * lanes);
    const bool is_contiguous = !runs_.is_partial && lanes == 1;
    Shape lengths{slabs};
    if (runs_.is_partial) lengths.push_back(columns.blocks);
    if (!is_contiguous) lengths.push_back(lanes);
    const Values coordinates = fusion_.split(fusion_.places_[step_.place].value, lengths);

    const Value slab = fusion_.extent(columns.rows * columns.width);
    Run run{code_.multiply(coordinates[0], slab), 0, fusion_.extent(lanes),
            reach_of(columns, slabs)};
    run.end = code_.add(run.begin, slab);
    if (runs_.is_partial) {
      const Value block = fusion_.extent(columns.block_rows * columns.width);
      run.begin = code_.add(run.begin, code_.multiply(coordinates[1], block));
      run.end = code_.select(code_.less(coordinates[1], fusion_.extent(columns.blocks - 1)),
                             code_.add(run.begin, block), run.end);
    }
    if (!is_contiguous) run.begin = code_.add(run.begin, coordinates.back());
    return run;
  }

  Run segment() {
    const auto& [reach, width] = std::get<Runs::Segments>(runs_.layout);
    const Value begin = fusion_.visit(recipe_.operands[1], demand_).front();
    const Value end = fusion_.visit(recipe_.operands[2], demand_).front();
    if (width == 1) return {begin, end, code_.constant(1), reach};

    const Value stride = fusion_.extent(width);
    const Value column =
        fusion_.split(fusion_.places_[step_.place].value, {step_.node->size() / width, width})[1];
    return {code_.add(code_.multiply(begin, stride), column),
            code_.multiply(end, stride),
            stride,
            {reach.period * width, reach.step * width, reach.low * width, reach.high * width}};
  }

  [[nodiscard]] bool has_init() const { return recipe_.operands.size() == 4; }

  // Without an init it is only a stand-in, which the first operand replaces.
  Values first_total() {
    if (has_init()) return fusion_.visit(recipe_.operands.back(), demand_);
    if (runs_.combining == Combining::kSum &&
        !sum_fits_one_word(runs_.leaf_dtypes[0], runs_.most_leaves)) {
      return {code_.constant(0), code_.constant(0)};
    }
    Values zeros;
    for (const v1::Dtype dtype : step_.node->dtypes()) {
      zeros.push_back(code_.constant(0, traits_of(dtype).type));
    }
    return zeros;
  }

  Values operand_at(Value position, const Reach& reach) {
    const NodePtr& source = recipe_.operands.front();
    Demand demand = demand_.times(static_cast<double>(source->size()) /
                                  static_cast<double>(step_.node->size()));
    demand.place = fusion_.add_place(fusion_.place_beneath(step_, position, reach));
    const Values columns = fusion_.visit(source, demand);
    return runs_.follows_level ? columns : combination_.leaves(code_, columns);
  }

  Values take_in(const Values& total, const Values& operand, Value is_first) {
    const auto combine = [&] {
      if (runs_.combining != Combining::kBlock) {
        return combination_.combine(fusion_, code_, total, operand);
      }
      Values arguments = total;
      arguments.insert(arguments.end(), operand.begin(), operand.end());
      return fusion_.call(code_, recipe_, std::move(arguments));
    };
    if (has_init()) return combine();
    return code_.branch(
        is_first, [&] { return operand; }, combine);
  }

  // The low half of a sum, if that is all of it.
  Values narrow(const Values& halves) {
    const Value is_too_big = overflows(code_, halves, runs_.leaf_dtypes[0]);
    code_.check({is_too_big}, v1::FAULT_KIND_OVERFLOW,
                site_of_step(fusion_.steps_.size()) | runs_.site);
    return {halves[0]};
  }

  Fusion& fusion_;
  FunctionKey& code_;
  const Step& step_;
  const Recipe& recipe_;
  const Runs& runs_;
  Demand demand_;
  Reduction reduction_;
  Combination combination_;
};

Values Fusion::make_runs(const Step& step, Demand demand) {
  return RunsWriter(*this, step, demand).write();
}

NodePtr reduce_axis(const NodePtr& source, const Shape& shape, std::size_t axis,
                    const Reduction& reduction, std::uint32_t site) {
  require(size_of(shape) == source->size(), "sizes differ");
  require(axis < shape.size() && shape[axis] > 0, "nothing to reduce");
  const bool is_sum =
      reduction.kind == Combining::kSum || reduction.kind == Combining::kCompensatedSum;
  require(!is_sum || !source->type().is_tuple(), "tuples have no sum");
  const auto reduce = [&](const NodePtr& leaves) {
    Recipe recipe = recipe_for(*leaves, reduction.kind, reduction.combiner.get());
    std::get<Runs>(recipe.operation).site = site;
    return reduce_columns(leaves, shape, axis, std::move(recipe));
  };

  // Dealing rows to several runs loses their order. Only 0.0 and -0.0 tie and yet differ, so for
  // floats the position breaks ties.
  const bool is_extreme =
      reduction.kind == Combining::kMinimum || reduction.kind == Combining::kMaximum;
  const std::int64_t width = size_of({shape.begin() + 1 + static_cast<int>(axis), shape.end()});
  if (!is_extreme || shape[axis] < 2 * kFanIn || width >= kManyLanes ||
      std::ranges::none_of(source->dtypes(), holds_floats)) {
    return reduce(source);
  }
  const NodePtr ranks =
      sequence(source->size(), {0, reduction.kind == Combining::kMinimum ? 1 : -1});
  return member(reduce(zip(shape, {source, ranks})), 0);
}

NodePtr reduce_segments(const NodePtr& source, std::int64_t width,
                        const std::vector<Segmentation>& levels, const Recipe& combiner,
                        const NodePtr& init) {
  Recipe recipe = recipe_for(*source, Combining::kBlock, &combiner);
  Runs& runs = std::get<Runs>(recipe.operation);
  const ElementType type = runs.combiner.kernel->result;
  require(width > 0 && source->size() % width == 0, "no whole rows");
  require(init->type() == type && init->size() == (levels.back().offsets->size() - 1) * width,
          "each run needs an init");
  NodePtr node = source;
  for (const auto& [offsets, reach] : levels) {
    require(offsets->size() > 0 && holds_integers(*offsets), "no offsets");
    require(reach.period > 0 && reach.low < reach.high, "a reach is empty");
    const Shape shape{offsets->size() - 1, width};
    runs.layout = Runs::Segments{reach, width};
    runs.is_partial = &offsets != &levels.back().offsets;
    recipe.operands = {node, view(offsets, shape, 0, Shape{1, 0}),
                       view(offsets, shape, 1, Shape{1, 0})};
    if (!runs.is_partial) recipe.operands.push_back(init);
    node = pending(type, {size_of(shape)}, Recipe(recipe));
    runs.follows_level = true;
  }
  return node;
}

}  // namespace pararuby::graph
