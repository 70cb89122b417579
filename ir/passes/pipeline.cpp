#include "ir/passes/pipeline.h"

#include "ir/analysis/interval_analysis.h"
#include "ir/analysis/loop_invariants.h"
#include "ir/analysis/uniformity.h"
#include "ir/passes/cse.h"
#include "ir/passes/dce.h"

namespace pararuby::ir {

Tree analyse_for_cpu(const v1::Function& function, const v1::Stage& stage, bool one_lane,
                     std::span<const Interval> arguments) {
  return analyse_for_cpu(build_tree(function), stage, one_lane, arguments);
}

Tree analyse_for_cpu(Tree tree, const v1::Stage& stage, bool one_lane,
                     std::span<const Interval> arguments) {
  tree.is_for_cpu = true;
  analyse_intervals(tree, stage, arguments);
  analyse_uniformity(tree, one_lane);
  eliminate_dead_code(tree);
  find_common_subexpressions(tree);
  find_loop_invariants(tree);
  return tree;
}

}  // namespace pararuby::ir
