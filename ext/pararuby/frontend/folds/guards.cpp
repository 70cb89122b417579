#include "ext/pararuby/frontend/folds/guards.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "ext/pararuby/frontend/folds/terms.h"
#include "ir/opcodes.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {
namespace {

// A total so far is made of a few dozen of the tree's parts. With sums below this, none overflows.
constexpr double kLargestTerm = 0x1p1000;
// It takes a large factor to bring back a product that has underflowed, or to make one overflow.
constexpr double kLargestFactor = 0x1p256;

bool takes_floats(const v1::Function& function, const v1::Instruction& instruction) {
  return !instruction.operands().empty() &&
         is_float(function.values(static_cast<int>(instruction.operands(0))));
}

// Comparing a float with itself is only a test for NaN.
bool is_comparison(const v1::Function& function, const v1::Instruction& instruction) {
  return ir::is_in(instruction.opcode(), ir::Family::kComparison) &&
         takes_floats(function, instruction) && instruction.operands(0) != instruction.operands(1);
}

// On floats.
bool uses(const v1::Function& function, v1::Opcode opcode) {
  return std::ranges::any_of(function.body(), [&](const v1::Instruction& instruction) {
    return instruction.opcode() == opcode && takes_floats(function, instruction);
  });
}

bool tests_floats(const v1::Function& function) {
  return uses(function, v1::OPCODE_EQUAL) || uses(function, v1::OPCODE_LESS) ||
         uses(function, v1::OPCODE_LESS_EQUAL);
}

class GuardWriter {
 public:
  GuardWriter(const v1::Function& original, v1::Function& function, bool is_combine)
      : original_(original),
        function_(function),
        is_combine_(is_combine),
        compares_(tests_floats(original)),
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
      const std::uint32_t size = add(v1::OPCODE_ABSOLUTE, type, {value});
      const auto bound = std::bit_cast<std::int64_t>(multiplies_ ? kLargestFactor : kLargestTerm);
      holds =
          add(v1::OPCODE_LESS, v1::TYPE_BOOL, {size, add(v1::OPCODE_CONSTANT, type, {}, bound)});
    } else {
      holds = add(v1::OPCODE_EQUAL, v1::TYPE_BOOL, {value, value});
    }
    all_hold_ = all_hold_ ? add(v1::OPCODE_AND, v1::TYPE_BOOL, {*all_hold_, holds}) : holds;
  }

  void check() {
    if (!all_hold_) return;
    const std::uint32_t failed = add(v1::OPCODE_NOT, v1::TYPE_BOOL, {*all_hold_});
    v1::Instruction& instruction = *function_.add_body();
    instruction.set_opcode(v1::OPCODE_CHECK);
    instruction.set_immediate(v1::FAULT_KIND_NOT_FINITE);
    instruction.add_operands(failed);
    all_hold_.reset();
  }

  std::uint32_t add(v1::Opcode opcode, v1::Type type, const std::vector<std::uint32_t>& operands,
                    std::int64_t immediate = 0) {
    v1::Instruction& instruction = *function_.add_body();
    instruction.set_opcode(opcode);
    instruction.set_immediate(immediate);
    instruction.mutable_operands()->Add(operands.begin(), operands.end());
    instruction.add_results(function_.values_size());
    function_.add_values(type);
    return instruction.results(0);
  }

  [[nodiscard]] v1::Type type_of(std::uint32_t value) const {
    return function_.values(static_cast<int>(value));
  }

  const v1::Function& original_;
  v1::Function& function_;
  bool is_combine_;
  bool compares_;
  bool multiplies_;
  bool computes_;
  std::vector<bool> is_checked_;  // by value
  std::optional<std::uint32_t> all_hold_;
};

}  // namespace

bool compares_floats(const Kernel& kernel) { return tests_floats(kernel.function); }

std::shared_ptr<const Kernel> with_guards(const std::shared_ptr<const Kernel>& kernel,
                                          bool is_combine) {
  auto guarded = std::make_shared<Kernel>(*kernel);
  GuardWriter(kernel->function, guarded->function, is_combine).write();
  if (guarded->function.body_size() == kernel->function.body_size()) return kernel;
  guarded->id = Kernel::next_id();
  return guarded;
}

}  // namespace pararuby::frontend
