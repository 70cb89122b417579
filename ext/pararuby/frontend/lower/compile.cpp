#include "ext/pararuby/frontend/lower/compile.h"

#include "ext/pararuby/frontend/lower/lower.h"
#include "ext/pararuby/frontend/methods/arrays.h"
#include "ir/stage.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

// Each attempt learns at least one thing about a scratch array or a captured size.
constexpr int kMostAttempts = 500;

// The passes, in order.
std::shared_ptr<Kernel> attempt(Context& context, const std::vector<Structure>& structures,
                                const WriteKernel& write) {
  Builder& builder = context.builder;
  builder.site = context.program.functions.back().site;
  auto kernel = std::make_shared<Kernel>();
  v1::Function& function = kernel->function;
  const auto argument = [&](v1::Dtype dtype) {
    function.add_arguments(traits_of(dtype).type);
    return builder.global(v1::OPCODE_ARGUMENT, traits_of(dtype).type, function.arguments_size() - 1,
                          traits_of(dtype).lowest == 0 && dtype != v1::DTYPE_UINT64);
  };
  Draft draft{context, argument,
              [&](const std::vector<Value>& values) { return lower(context, structures, values); }};
  const std::optional<ElementType> type = write(draft);
  if (context.scratch.is_stale()) throw StartOver{};
  if (!type) return nullptr;
  if (builder.reachable) builder.append({.opcode = v1::OPCODE_RETURN, .operands = draft.results});
  for (const v1::Dtype dtype : type->columns()) function.add_results(traits_of(dtype).type);
  prune(builder.root());
  flatten(context, *kernel);
  if (has_opcode(function, v1::OPCODE_NEIGHBOUR)) kernel->tree = ir::build_tree(function);

  kernel->id = Kernel::next_id();
  kernel->result = *type;
  return kernel;
}

std::vector<Value> take_arguments(Draft& draft, std::span<const ElementType> types) {
  std::vector<Value> arguments;
  if (const auto around = draft.context.captures.neighbourhood()) arguments.push_back(*around);
  for (const ElementType& type : types) {
    arguments.push_back(read_element(draft.context, type, &type, draft.argument));
  }
  return arguments;
}

}  // namespace

Compiled compile_with(const Program& program, std::span<const Capture> captured,
                      const WriteKernel& write) {
  std::vector<Structure> structures;
  structures.reserve(program.functions.size());
  for (const Function& function : program.functions)
    structures.push_back(recover_structure(function));
  Builder builder;
  Captures captures(builder, captured);
  Scratch::Plan plan;
  for (int attempts = 0; attempts < kMostAttempts; ++attempts, builder.restart()) {
    Context context(builder, captures, plan, program);
    try {
      auto kernel = attempt(context, structures, write);
      return {std::move(kernel), captures.assumptions()};
    } catch (const StartOver&) {
      continue;
    } catch (const CompileError&) {
      if (!context.scratch.is_stale()) throw;
    }
  }
  builder.refuse("the types in this block's Arrays never settle; does one contain itself?");
}

Compiled compile_block(const Program& program, std::span<const ElementType> arguments,
                       std::span<const Capture> captures,
                       const std::optional<ElementType>& result) {
  return compile_with(program, captures, [&](Draft& draft) {
    const Value value = draft.call_block(take_arguments(draft, arguments));
    ElementType type = result_type(draft.context, value, result ? &*result : nullptr);
    deliver(draft.context, value, type, draft.results);
    return type;
  });
}

}  // namespace pararuby::frontend
