#include "worker/cuda/emit/pipeline.h"

#include <utility>

#include "ir/passes/passes.h"
#include "worker/cuda/emit/tuning.h"

namespace pararuby::cuda {

// Only a function with no loop left can have several elements in flight; see choose_layout.
ir::Pipeline optimise(const v1::Stage& stage, Role role, std::vector<ir::Interval> arguments) {
  ir::Pipeline function(stage, role, ir::Lanes::kOne, std::move(arguments));
  function.run(v1::PASS_UNROLLING, ir::unroll_loops, PARARUBY_TUNED(kMostUnrolledInstructions));
  function.clean_up();
  if (role == Role::kElement) function.run(v1::PASS_LOOP_VERSIONING, ir::version_loops);
  return function;
}

std::string listing_of(const v1::Stage& stage) {
  std::string lines;
  for (const Role role : kRoles) lines += optimise(stage, role).listing();
  return lines;
}

}  // namespace pararuby::cuda
