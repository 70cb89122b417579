#include "ext/pararuby/compiler/block.h"

#include <algorithm>
#include <future>
#include <string>
#include <unordered_map>
#include <utility>

#include "ext/pararuby/compiler/compile.h"

namespace pararuby::compiler {
namespace {

// Kernels kept for one set of types. There are several only if a size was fixed.
constexpr std::size_t kMostVariants = 32;

void describe(const ElementType& type, std::string& key) {
  key += static_cast<char>('a' + type.dtype);
  for (const ElementType& member : type.members) describe(member, key);
  if (type.is_tuple()) key += ')';
}

void describe(std::span<const Capture> captures, std::string& key) {
  for (const Capture& capture : captures) {
    key += static_cast<char>('A' + static_cast<int>(capture.kind));
    if (capture.kind < Capture::Kind::kNdArray) continue;
    describe(capture.element, key);
    key.append(capture.shape.size(), ',');
  }
}

}  // namespace

struct Block::State {
  Program program;
  std::unordered_map<std::string, std::vector<Compiled>> kernels;  // by the types they take

  template <class Compile>
  std::shared_ptr<const Kernel> find(std::string key, std::span<const Capture> captures,
                                     const Compile& compile) {
    describe(captures, key);
    std::vector<Compiled>& variants = kernels[key];
    for (const Compiled& variant : variants) {
      if (std::all_of(variant.assumptions.begin(), variant.assumptions.end(),
                      [&](const Assumption& assumption) { return assumption.holds(captures); })) {
        return variant.kernel;
      }
    }
    if (variants.size() == kMostVariants) variants.erase(variants.begin());
    // The compiler recurses, and the caller may be on a Fiber's small stack.
    return variants.emplace_back(std::async(std::launch::async, compile).get()).kernel;
  }
};

Block::Block(Program program) : state_(new State{std::move(program), {}}) {}

Block::~Block() = default;

std::shared_ptr<const Kernel> Block::compile(std::span<const ElementType> arguments,
                                             std::span<const Capture> captures,
                                             const std::optional<ElementType>& result) {
  std::string key;
  for (const ElementType& argument : arguments) describe(argument, key);
  key += '>';
  if (result) describe(*result, key);
  return state_->find(std::move(key), captures,
                      [&] { return compile_block(state_->program, arguments, captures, result); });
}

std::shared_ptr<const Kernel> Block::compile_combiner(const ElementType& element,
                                                      std::span<const Capture> captures) {
  std::string key = "+";
  describe(element, key);
  return state_->find(std::move(key), captures,
                      [&] { return compile_combining_block(state_->program, element, captures); });
}

}  // namespace pararuby::compiler
