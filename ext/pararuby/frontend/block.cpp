#include "ext/pararuby/frontend/block.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <string>
#include <unordered_map>
#include <utility>

#include "ext/pararuby/frontend/folds/left_fold.h"

namespace pararuby::frontend {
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

void describe(const StateValue& value, std::string& key) {
  key += static_cast<char>('0' + (value.kind == kTrue ? kFalse : value.kind));
  if (value.kind == kInteger && (value.is_unsigned || value.bits < 0)) {
    key += value.is_unsigned ? 'u' : '-';
  }
  for (const StateValue& member : value.members) describe(member, key);
  key += ')';
}

bool has_same_integers(const StateValue& a, const StateValue& b) {
  return (a.kind != kInteger || a.bits == b.bits) &&
         std::ranges::equal(a.members, b.members, has_same_integers);
}

// What has been compiled, by the types that it takes.
template <class Variant>
class Variants {
 public:
  template <class Suits, class Compile>
  std::shared_ptr<const Variant> find(std::string key, std::span<const Capture> captures,
                                      const Suits& suits, const Compile& compile) {
    describe(captures, key);
    std::vector<std::shared_ptr<const Variant>>& variants = all_[key];
    const auto holds = [&](const Assumption& assumption) { return assumption.holds(captures); };
    for (const auto& variant : variants) {
      if (suits(*variant) && std::ranges::all_of(variant->assumptions, holds)) return variant;
    }
    if (variants.size() == kMostVariants) variants.erase(variants.begin());
    // The compiler recurses, and the caller may be on a Fiber's small stack.
    return variants.emplace_back(
        std::make_shared<const Variant>(std::async(std::launch::async, compile).get()));
  }

 private:
  std::unordered_map<std::string, std::vector<std::shared_ptr<const Variant>>> all_;
};

}  // namespace

std::uint64_t Kernel::next_id() {
  static std::atomic<std::uint64_t> last_id;
  return ++last_id;
}

struct Block::State {
  Program program;
  Variants<Compiled> kernels{};
  Variants<LeftFold> folds{};
};

Block::Block(Program program) : state_(new State{std::move(program)}) {}

Block::~Block() = default;

std::shared_ptr<const Kernel> Block::compile(std::span<const ElementType> arguments,
                                             std::span<const Capture> captures,
                                             const std::optional<ElementType>& result) {
  std::string key;
  for (const ElementType& argument : arguments) describe(argument, key);
  key += '>';
  if (result) describe(*result, key);
  const auto suits = [](const Compiled&) { return true; };
  const auto compile = [&] { return compile_block(state_->program, arguments, captures, result); };
  return state_->kernels.find(std::move(key), captures, suits, compile)->kernel;
}

std::shared_ptr<const LeftFold> Block::compile_fold(const FoldRequest& request,
                                                    std::span<const Capture> captures) {
  std::string key{request.is_vouched ? 'v' : 'p', request.gives_array ? 'a' : 's'};
  describe(request.element, key);
  if (request.init) describe(*request.init, key);
  const auto suits = [&](const LeftFold& fold) {
    return !fold.assumed_init ||
           (request.init && has_same_integers(*fold.assumed_init, *request.init));
  };
  const auto compile = [&] { return frontend::compile_fold(state_->program, request, captures); };
  return state_->folds.find(std::move(key), captures, suits, compile);
}

}  // namespace pararuby::frontend
