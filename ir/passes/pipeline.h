#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/passes/rewriter.h"
#include "ir/stage.h"

namespace pararuby::ir {

enum class Lanes { kOne, kMany };

// Takes one function of a stage through passes. What each pass writes is verified and analysed. A
// copy is cheap, so a target can try some passes on one and then decide whether to keep it.
//
// Each target lists its passes in a pipeline.cpp of its own.
class Pipeline {
 public:
  // The stage must outlive it. The arguments may be anything unless their ranges are given.
  Pipeline(const v1::Stage& stage, Role role, Lanes lanes, std::vector<Interval> arguments = {});

  // Says whether the pass is enabled and has changed the function.
  template <class Pass, class... Options>
  bool run(v1::Pass name, const Pass& pass, const Options&... options) {
    return is_enabled(name) && accept(name, pass(tree(), options...));
  }
  // What every target does first, and after any pass that leaves unused code.
  void clean_up();

  // A copy for a second version of the function, whose listing starts here.
  [[nodiscard]] Pipeline fork(const char* version) const;

  [[nodiscard]] const Tree& tree() const { return *tree_; }
  [[nodiscard]] const std::string& title() const { return title_; }
  // The IR after each pass that changed it.
  [[nodiscard]] std::string listing() const;

 private:
  [[nodiscard]] bool is_enabled(v1::Pass name) const;
  bool accept(v1::Pass name, Rewritten function);
  void analyse(Tree tree);

  const v1::Stage* stage_;
  std::string title_;
  Lanes lanes_;
  std::vector<Interval> arguments_;
  std::shared_ptr<const Tree> tree_;
  std::vector<std::pair<v1::Pass, std::shared_ptr<const v1::Function>>> history_;
};

}  // namespace pararuby::ir
