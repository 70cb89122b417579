#include <array>
#include <string>
#include <utility>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/methods.h"
#include "proto/dtypes.h"

// The argument of a stencil's block.
namespace pararuby::frontend {
namespace {

Value neighbour(const Call& call) {
  Context& context = call.context;
  Builder& builder = context.builder;
  const Capture& array = context.captures[call.self.compound->identity];
  if (call.arguments.size() != array.shape.size()) {
    builder.refuse("a stencil needs one offset for each axis of its array, which has " +
                   std::to_string(array.shape.size()) + ", not " +
                   std::to_string(call.arguments.size()));
  }
  Statement read{v1::OPCODE_NEIGHBOUR, builder.site};
  for (const Value& offset : call.arguments) {
    read.operands.push_back(context.integers.narrow(to_integer(call, offset)));
  }
  if (!builder.reachable) return {};
  Value element = read_element(context, array.element, nullptr, [&](v1::Dtype dtype) {
    return read.results.emplace_back(builder.meeting(traits_of(dtype).type));
  });
  builder.append(std::move(read));
  return element;
}

constexpr std::array kNeighbourhoodMethods{
    Method{"[]", kNeighbourhood, 0, kMostItems, Method::Takes::kAny, neighbour},
};

}  // namespace

std::span<const Method> neighbourhood_methods() { return kNeighbourhoodMethods; }

}  // namespace pararuby::frontend
