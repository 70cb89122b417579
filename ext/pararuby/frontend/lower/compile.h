#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ext/pararuby/frontend/values/captures.h"
#include "ext/pararuby/frontend/values/program.h"

namespace pararuby::frontend {

struct Context;

// A kernel, and the captures that it is good for.
struct Compiled {
  std::shared_ptr<const Kernel> kernel;
  std::vector<Assumption> assumptions;
};

// A kernel while it is written.
struct Draft {
  Context& context;
  std::function<Id(v1::Dtype)> argument;  // takes the next column
  std::function<Value(const std::vector<Value>&)> call_block;
  std::vector<Id> results{};
};

// The whole compiler. `write` may be called several times, and gives the result's type, or nothing
// if no kernel is wanted. Both throw CompileError.
using WriteKernel = std::function<std::optional<ElementType>(Draft&)>;
Compiled compile_with(const Program& program, std::span<const Capture> captured,
                      const WriteKernel& write);

// See Block::compile.
Compiled compile_block(const Program& program, std::span<const ElementType> arguments,
                       std::span<const Capture> captures, const std::optional<ElementType>& result);

}  // namespace pararuby::frontend
