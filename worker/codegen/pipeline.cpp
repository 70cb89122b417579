#include "worker/codegen/pipeline.h"

#include "worker/codegen/ranges.h"
#include "worker/codegen/uniformity.h"
#include "worker/codegen/unused.h"
#include "worker/codegen/repeats.h"
#include "worker/codegen/reuse.h"

namespace pararuby::codegen {

Tree analyse_for_cpu(const v1::Function& function, const v1::Stage& stage, bool one_lane,
                     std::span<const Range> arguments) {
  return analyse_for_cpu(build_tree(function), stage, one_lane, arguments);
}

Tree analyse_for_cpu(Tree tree, const v1::Stage& stage, bool one_lane,
                     std::span<const Range> arguments) {
  tree.is_for_cpu = true;
  analyse_ranges(tree, stage, arguments);
  analyse_uniformity(tree, one_lane);
  remove_unused(tree);
  find_repeats(tree);
  find_reuse(tree);
  return tree;
}

}  // namespace pararuby::codegen
