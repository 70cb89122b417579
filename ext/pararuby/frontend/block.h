#pragma once

#include <memory>
#include <optional>
#include <span>

#include "ext/pararuby/frontend/values/kernel.h"

namespace pararuby::frontend {

struct FoldRequest;
struct LeftFold;
struct Program;

// A translated block and the kernels made from it. Asking again for the same types is a lookup.
// Only the thread that holds Ruby's lock may call it; a Kernel can go anywhere.
class Block {
 public:
  explicit Block(Program program);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  // The block called with `arguments`. Its result is cast to `result` if that is given, where one
  // Dtype also stands for each member of a tuple. Throws CompileError.
  std::shared_ptr<const Kernel> compile(std::span<const ElementType> arguments,
                                        std::span<const Capture> captures,
                                        const std::optional<ElementType>& result);

  // The block as the step of a fold. Throws CompileError.
  std::shared_ptr<const LeftFold> compile_fold(const FoldRequest& request,
                                               std::span<const Capture> captures);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pararuby::frontend
