#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ext/pararuby/compiler/captures.h"
#include "ext/pararuby/compiler/program.h"

namespace pararuby::compiler {

// A kernel, and the captures that it is good for.
struct Compiled {
  std::shared_ptr<const Kernel> kernel;
  std::vector<Assumption> assumptions;
};

// The whole compiler. Both throw Refusal; see Block for what they give.
Compiled compile_block(const Program& program, std::span<const ElementType> arguments,
                       std::span<const Capture> captures, const std::optional<ElementType>& result);
Compiled compile_combining_block(const Program& program, const ElementType& element,
                                 std::span<const Capture> captures);

}  // namespace pararuby::compiler
