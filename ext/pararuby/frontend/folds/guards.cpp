#include "ext/pararuby/frontend/folds/guards.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "ext/pararuby/frontend/folds/terms.h"
#include "ir/builder.h"
#include "ir/opcodes.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

// A total so far is made of a few dozen of the tree's parts. With sums below this, none overflows.
constexpr double kLargestTerm = 0x1p1000;
// It takes a large factor to bring back a product that has underflowed, or to make one overflow.
constexpr double kLargestFactor = 0x1p256;

// Comparing a float with itself is only a test for NaN.
bool is_comparison(const v1::Function& function, const v1::Instruction& instruction) {
  return ir::is_in(instruction.opcode(), ir::Family::kComparison) &&
         ir::takes_floats(instruction, function) &&
         instruction.operands(0) != instruction.operands(1);
}

// On floats.
bool uses(const v1::Function& function, v1::Opcode opcode) {
  return std::ranges::any_of(function.body(), [&](const v1::Instruction& instruction) {
    return instruction.opcode() == opcode && ir::takes_floats(instruction, function);
  });
}

class GuardWriter : ir::Builder {
 public:
  GuardWriter(const v1::Function& original, v1::Function& function, bool is_combine)
      : ir::Builder(function),
        original_(original),
        is_combine_(is_combine),
        compares_(compares_floats(original)),
        multiplies_(uses(original, v1::OPCODE_MULTIPLY)),
        computes_(multiplies_ || uses(original, v1::OPCODE_ADD) ||
                  uses(original, v1::OPCODE_SUBTRACT)),
        is_checked_(original.values_size()) {}

  void write() {
    function_.clear_body();
    for (const v1::Instruction& instruction : original_.body()) {
      const v1::Opcode opcode = instruction.opcode();
      if (is_comparison(original_, instruction)) {
        for (const std::uint32_t operand : instruction.operands()) {
          if (!is_checked_[operand]) require_number(operand, false);
        }
      }
      // A product is checked when it becomes an argument.
      if (opcode == v1::OPCODE_RETURN && is_combine_ && computes_ && !multiplies_) {
        for (const std::uint32_t result : instruction.operands()) require_number(result, true);
      }
      // The arguments come first, and share one check.
      if (!ir::is_in(opcode, ir::Family::kSource)) check();
      *function_.add_body() = instruction;
      if (instruction.results_size() != 1) continue;
      const std::uint32_t result = instruction.results(0);
      const bool is_own =
          opcode == v1::OPCODE_ARGUMENT && is_combine_ && (compares_ || multiplies_);
      if (is_own) require_number(result, computes_);
      is_checked_[result] = is_own || opcode == v1::OPCODE_CONSTANT || stays_checked(instruction);
    }
  }

 private:
  [[nodiscard]] bool stays_checked(const v1::Instruction& instruction) const {
    return is_combine_ && keeps_numbers(instruction.opcode()) &&
           std::ranges::all_of(instruction.operands(), [&](std::uint32_t operand) {
             return is_checked_[operand] || !is_float(type_of(operand));
           });
  }

  void require_number(std::uint32_t value, bool is_bounded) {
    const v1::Type type = type_of(value);
    if (!is_float(type)) return;
    std::uint32_t holds = 0;
    if (is_bounded) {
      const std::uint32_t size = compute(v1::OPCODE_ABSOLUTE, type, {value});
      const auto bound = std::bit_cast<std::int64_t>(multiplies_ ? kLargestFactor : kLargestTerm);
      holds = test(v1::OPCODE_LESS, {size, constant(bound, type)});
    } else {
      holds = test(v1::OPCODE_EQUAL, {value, value});
    }
    all_hold_ = all_hold_ ? test(v1::OPCODE_AND, {*all_hold_, holds}) : holds;
  }

  void check() {
    if (!all_hold_) return;
    add(v1::OPCODE_CHECK, {test(v1::OPCODE_NOT, {*all_hold_})}, v1::FAULT_KIND_NOT_FINITE);
    all_hold_.reset();
  }

  [[nodiscard]] v1::Type type_of(std::uint32_t value) const {
    return function_.values(static_cast<int>(value));
  }

  const v1::Function& original_;
  bool is_combine_;
  bool compares_;
  bool multiplies_;
  bool computes_;
  std::vector<bool> is_checked_;  // by value
  std::optional<std::uint32_t> all_hold_;
};

}  // namespace

bool compares_floats(const v1::Function& function) {
  return uses(function, v1::OPCODE_EQUAL) || uses(function, v1::OPCODE_LESS) ||
         uses(function, v1::OPCODE_LESS_EQUAL);
}

std::shared_ptr<const Kernel> with_guards(const std::shared_ptr<const Kernel>& kernel,
                                          bool is_combine) {
  auto guarded = std::make_shared<Kernel>(*kernel);
  GuardWriter(kernel->function, guarded->function, is_combine).write();
  if (guarded->function.body_size() == kernel->function.body_size()) return kernel;
  guarded->id = Kernel::next_id();
  return guarded;
}

}  // namespace pararuby::frontend
