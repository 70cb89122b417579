#include "ir/analysis/affine.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "ir/opcodes.h"

namespace pararuby::ir {
namespace {

constexpr int kMostStridePasses = 16;
constexpr Interval kFactors{-(1L << 31), 1L << 31};
constexpr std::size_t kMostStrideParameters = 4;
// Too many groups would straddle a multiple of anything shorter.
constexpr std::int64_t kShortestPeriod = 64;
constexpr std::int64_t kWideMask = (1L << 31) - 1;

using MaybeStride = std::optional<Stride>;

MaybeStride stride_of_sum(Stride a, const Stride& b, int sign) {
  if (b.is_zero()) return a;
  if (!a.is_zero() && a.parameters != b.parameters) return std::nullopt;
  const std::int64_t factor = a.factor + sign * b.factor;
  if (!kFactors.contains(factor)) return std::nullopt;
  return factor == 0 ? Stride{} : Stride{factor, b.parameters};
}

bool is_mask_for(const Stride& stride, Interval mask) {
  return mask.is_constant() && std::has_single_bit(static_cast<std::uint64_t>(mask.low) + 1) &&
         mask.low >= (stride.is_one() ? kShortestPeriod - 1 : kWideMask);
}

class StrideFinder {
 public:
  explicit StrideFinder(const Tree& tree)
      : tree_(tree),
        strides_{std::vector<MaybeStride>(tree.varying.size()),
                 std::vector<std::optional<std::int64_t>>(tree.varying.size())},
        makers_(tree.varying.size()),
        sources_(tree.varying.size()),
        is_address_(tree.varying.size(), true),
        is_irregular_(tree.varying.size()) {}

  // A guess that often fails costs the whole function its strides, so only addresses are worth one.
  Strides run() {
    if (!settle()) return {};
    keep_addresses();
    return settle() ? std::move(strides_) : Strides{};
  }

 private:
  bool settle() {
    for (int pass = 0; pass < kMostStridePasses; ++pass) {
      addresses_.clear();
      visit(tree_.body);
      if (!std::exchange(changed_, false)) return true;
    }
    return false;
  }

  void keep_addresses() {
    is_address_.assign(is_address_.size(), false);
    while (!addresses_.empty()) {
      const std::uint32_t value = addresses_.back();
      addresses_.pop_back();
      if (is_address_[value] || !strides_.of[value]) continue;
      is_address_[value] = true;
      addresses_.insert(addresses_.end(), sources_[value].begin(), sources_[value].end());
    }
  }

  void visit(const Scope& scope) {
    for (const Statement& statement : scope.statements) {
      const v1::Instruction& instruction = *statement.instruction;
      for (const std::uint32_t result : instruction.results()) {
        makers_[result] = &instruction;
        sources_[result].clear();
      }
      if (statement.opcode() == v1::OPCODE_BREAK) {
        arrive(*blocks_.at(statement.target), instruction, statement.merges);
      } else if (!statement.scopes.empty()) {
        visit_scopes(statement);
      } else if (!instruction.results().empty()) {
        define(statement);
      }
    }
  }

  void visit_scopes(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const bool is_loop = statement.opcode() == v1::OPCODE_LOOP;
    blocks_[statement.scopes[0].label] = &instruction;
    if (is_loop) arrive(instruction, instruction, false);
    for (const Scope& inner : statement.scopes) visit(inner);
    if (is_loop) arrive(instruction, *statement.scopes[0].end, false);
  }

  // The operands of `giver` become the results of a BLOCK or a LOOP.
  void arrive(const v1::Instruction& owner, const v1::Instruction& giver, bool merges) {
    for (int i = 0; i < giver.operands_size(); ++i) {
      const std::uint32_t result = owner.results(i);
      const MaybeStride given = strides_.of[giver.operands(i)];
      const bool differs = !sources_[result].empty() && strides_.of[result] != given;
      if ((merges || differs) && !is_irregular_[result]) is_irregular_[result] = changed_ = true;
      strides_.of[result] = is_irregular_[result] ? std::nullopt : given;
      sources_[result].push_back(giver.operands(i));
    }
  }

  void define(const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const std::uint32_t result = instruction.results(0);
    strides_.of[result] = tree_.varying[result] ? stride_of(statement) : Stride{};
    sources_[result].assign(instruction.operands().begin(), instruction.operands().end());
    if (statement.opcode() != v1::OPCODE_LOAD && statement.opcode() != v1::OPCODE_WINDOW_LOAD) {
      return;
    }
    // A row that is kept is cheaper than one whose lanes are loaded apart each time.
    const MaybeStride& stride = strides_.of[instruction.operands(0)];
    if (stride && (!statement.row || stride->is_zero() || stride->is_one())) {
      addresses_.push_back(instruction.operands(0));
    }
  }

  MaybeStride stride_of(const Statement& statement) {
    const v1::Opcode opcode = statement.opcode();
    const auto& operands = statement.instruction->operands();
    if (opcode == v1::OPCODE_INDEX) return Stride{1};
    if (operands.empty() || opcode == v1::OPCODE_NEIGHBOUR || opcode == v1::OPCODE_SCRATCH_LOAD) {
      return std::nullopt;
    }
    std::vector<Stride> given;
    for (const std::uint32_t operand : operands) {
      const MaybeStride& stride = strides_.of[operand];
      if (!stride) return std::nullopt;
      given.push_back(*stride);
    }
    if (std::ranges::all_of(given, &Stride::is_zero)) return Stride{};

    const Stride& a = given.front();
    const Stride& b = given.back();
    switch (wrapping_form(opcode)) {
      case v1::OPCODE_WRAPPING_ADD:
        return stride_of_sum(a, b, 1);
      case v1::OPCODE_WRAPPING_SUBTRACT:
        return stride_of_sum(a, b, -1);
      case v1::OPCODE_EQUAL:
      case v1::OPCODE_LESS:
      case v1::OPCODE_LESS_EQUAL:
        return a == b ? MaybeStride(Stride{}) : std::nullopt;
      case v1::OPCODE_SELECT:
        return a.is_zero() && given[1] == b ? MaybeStride(b) : std::nullopt;
      default:
        break;
    }
    const std::uint32_t result = statement.instruction->results(0);
    if (opcode == v1::OPCODE_DIVIDE_UNSIGNED &&
        makers_[operands[0]]->opcode() == v1::OPCODE_INDEX) {
      strides_.row_lengths[result] = parameter_behind(operands[1]);
      if (strides_.row_lengths[result]) return Stride{};
    }
    return is_address_[result] ? guess(statement, a, b) : std::nullopt;
  }

  [[nodiscard]] MaybeStride guess(const Statement& statement, const Stride& a,
                                  const Stride& b) const {
    const Interval right = statement.operand_ranges.back();
    const bool has_period = a.is_one() && b.is_zero() && right.high >= kShortestPeriod;
    switch (wrapping_form(statement.opcode())) {
      case v1::OPCODE_WRAPPING_MULTIPLY:
        if (b.is_zero()) return scaled(a, statement, 1);
        return a.is_zero() ? scaled(b, statement, 0) : std::nullopt;
      case v1::OPCODE_AND:
        return b.is_zero() && is_mask_for(a, right) ? MaybeStride(a) : std::nullopt;
      case v1::OPCODE_WRAP_INDEX:
        return b.is_zero() ? MaybeStride(a) : std::nullopt;
      case v1::OPCODE_DIVIDE:
      case v1::OPCODE_DIVIDE_UNSIGNED:
        return has_period ? MaybeStride(Stride{}) : std::nullopt;
      case v1::OPCODE_MODULO:
      case v1::OPCODE_MODULO_UNSIGNED:
        return has_period ? MaybeStride(a) : std::nullopt;
      default:
        return std::nullopt;
    }
  }

  // Times that operand of the statement.
  [[nodiscard]] MaybeStride scaled(Stride stride, const Statement& statement, int operand) const {
    const std::uint32_t multiplier = statement.instruction->operands(operand);
    if (const std::optional<std::int64_t> number = parameter_behind(multiplier)) {
      stride.parameters.insert(std::ranges::upper_bound(stride.parameters, *number), *number);
      return stride.parameters.size() <= kMostStrideParameters ? MaybeStride(stride) : std::nullopt;
    }
    const Interval range = statement.operand_ranges[operand];
    if (!range.is_constant() || range.low == 0 || !range.within(kFactors)) return std::nullopt;
    stride.factor *= range.low;
    return kFactors.contains(stride.factor) ? MaybeStride(stride) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::int64_t> parameter_behind(std::uint32_t value) const {
    const v1::Instruction& maker = *makers_[value];
    return maker.opcode() == v1::OPCODE_PARAMETER ? std::optional(maker.immediate()) : std::nullopt;
  }

  const Tree& tree_;
  Strides strides_;
  // These four are by value.
  std::vector<const v1::Instruction*> makers_;
  std::vector<std::vector<std::uint32_t>> sources_;
  std::vector<bool> is_address_;    // or goes into one
  std::vector<bool> is_irregular_;  // a BLOCK's or a LOOP's, whose sources disagree
  std::vector<std::uint32_t> addresses_;
  std::unordered_map<Label, const v1::Instruction*> blocks_;
  bool changed_ = false;
};

}  // namespace

Strides find_strides(const Tree& tree) { return StrideFinder(tree).run(); }

}  // namespace pararuby::ir
