#pragma once

#include <vector>

#include "ext/pararuby/frontend/folds/terms.h"
#include "ext/pararuby/frontend/values/kernel.h"

namespace pararuby::frontend {

struct SymbolicCall {
  std::vector<Term> results;
  // Whether Ruby would raise. An Integer that leaves 64 bits does not count: terms are exact.
  Term fails = Terms::kFalse;

  bool operator==(const SymbolicCall&) const = default;
};

// Runs a kernel on terms in place of values, down all its paths at once. Throws Unproved.
SymbolicCall execute(Terms& terms, const Kernel& kernel, const std::vector<Term>& arguments);

}  // namespace pararuby::frontend
