#include "ir/passes/pipeline.h"

#include <algorithm>
#include <utility>

#include "ir/analysis/analyses.h"
#include "ir/passes/passes.h"
#include "ir/printer.h"
#include "ir/verify.h"
#include "support/text.h"

namespace pararuby::ir {

Pipeline::Pipeline(const v1::Stage& stage, Role role, Lanes lanes, std::vector<Interval> arguments)
    : stage_(&stage),
      title_(name_of(stage, role)),
      lanes_(lanes),
      arguments_(std::move(arguments)) {
  int first_origin = 0;
  for (int i = 0; i < static_cast<int>(role); ++i)
    first_origin += functions_of(stage)[i]->body_size();
  analyse(build_tree(function_of(stage, role), first_origin));
}

void Pipeline::clean_up() {
  // In this order, so that no unused value comes to stand for one in a branch that is seldom taken.
  run(v1::PASS_DCE, eliminate_dead_code);
  run(v1::PASS_CSE, eliminate_common_subexpressions);
}

Pipeline Pipeline::fork(const char* version) const {
  Pipeline copy = *this;
  copy.title_ = text(version, " ", title_);
  copy.history_.clear();
  return copy;
}

std::string Pipeline::listing() const {
  std::string lines;
  for (const auto& [name, function] : history_) {
    lines += text(title_, " after ", word_for(v1::Pass_Name(name)), "\n", print(*function));
  }
  return lines;
}

bool Pipeline::is_enabled(v1::Pass name) const {
  return std::ranges::count(stage_->disabled_passes(), name) == 0;
}

bool Pipeline::accept(v1::Pass name, Rewritten function) {
  if (!function) return false;
  verify_rewritten(*stage_, *function, text(title_, " after ", word_for(v1::Pass_Name(name))));
  analyse(build_rewritten_tree(std::move(*function)));
  history_.emplace_back(name, tree_->own_function);
  return true;
}

void Pipeline::analyse(Tree tree) {
  const auto analysed = std::make_shared<Tree>(std::move(tree));
  analyse_intervals(*analysed, *stage_, arguments_);
  analyse_uniformity(*analysed, lanes_ == Lanes::kOne);
  find_loop_invariants(*analysed);
  tree_ = analysed;
}

}  // namespace pararuby::ir
