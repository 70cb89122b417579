#include "ir/passes/rewriter.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/effects.h"
#include "proto/dtypes.h"

namespace pararuby::ir {

Rewriter::Rewriter(const Tree& tree)
    : Builder(result_), tree_(tree), names_(tree.function->values_size()) {
  *result_.mutable_arguments() = tree.function->arguments();
  *result_.mutable_results() = tree.function->results();
  *result_.mutable_scratch() = tree.function->scratch();
}

v1::Function Rewriter::run() {
  rewrite(tree_.body);
  link();
  return std::move(result_);
}

Rewritten Rewriter::run_if_changed() {
  v1::Function function = run();
  return has_changed_ ? std::move(function) : Rewritten();
}

Value Rewriter::known(std::int64_t word, v1::Type type) {
  const Value value = constant(word, type);
  if (!is_float(type)) constants_[value] = word;
  return value;
}

std::optional<std::int64_t> Rewriter::constant_of(Value value) const {
  const auto found = constants_.find(value);
  return found == constants_.end() ? std::nullopt : std::optional(found->second);
}

Values Rewriter::now(const google::protobuf::RepeatedField<Value>& old) const {
  Values values;
  for (const Value value : old) values.push_back(now(value));
  return values;
}

bool Rewriter::rewrite(const Scope& scope) {
  return std::ranges::all_of(scope.statements, [&](const Statement& statement) {
    site = statement.origin;
    return rewrite(statement);
  });
}

bool Rewriter::copy(const Statement& statement) {
  const v1::Instruction& instruction = *statement.instruction;
  switch (statement.opcode()) {
    case v1::OPCODE_BLOCK:
      return copy_block(statement);
    case v1::OPCODE_LOOP:
      copy_loop(statement);
      return false;
    case v1::OPCODE_IF:
      return branch(
          now(instruction.operands(0)), [&] { return rewrite(statement.arm(true)); },
          [&] { return rewrite(statement.arm(false)); });
    case v1::OPCODE_BREAK: {
      const auto [block, owner] = blocks_.at(statement.target);
      leave(block, handed_over(*owner, instruction));
      return false;
    }
    case v1::OPCODE_FAIL:
    case v1::OPCODE_RETURN:
      clone(instruction);
      return false;
    default:
      copy_plain(statement);
      return true;
  }
}

bool Rewriter::copy_block(const Statement& block) {
  const auto& old = block.instruction->results();
  std::vector<v1::Type> types;
  for (const Value value : old) types.push_back(tree_.type_of(value));
  const int position = open_block(types);
  blocks_[block.scopes[0].label] = {position, block.instruction};
  const std::optional<Values> results = close_block(position, rewrite(block.scopes[0]));
  for (int i = 0; results && i < old.size(); ++i) receive(old[i], (*results)[i]);
  return results.has_value();
}

void Rewriter::copy_loop(const Statement& loop) {
  const v1::Instruction& old = *loop.instruction;
  v1::Instruction& opener = add(v1::OPCODE_LOOP, handed_over(old, old));
  opener.set_proven(old.proven());
  for (const Value value : old.results()) receive(value, define(opener, tree_.type_of(value)));
  const bool repeats = rewrite(loop.scopes[0]);
  add(v1::OPCODE_END, repeats ? handed_over(old, *loop.scopes[0].end) : Values{});
}

Values Rewriter::handed_over(const v1::Instruction& owner, const v1::Instruction& giver) {
  Values values;
  for (int i = 0; i < giver.operands_size(); ++i) {
    values.push_back(hand_over(owner.results(i), giver.operands(i)));
  }
  return values;
}

void Rewriter::copy_plain(const Statement& statement) {
  const v1::Instruction& instruction = *statement.instruction;
  if (instruction.results().empty()) {
    const bool passes =
        statement.opcode() == v1::OPCODE_CHECK && constant_of(now(instruction.operands(0))) == 0;
    if (!passes) clone(instruction);
    return;
  }
  const Value result = instruction.results(0);
  const v1::Type type = tree_.type_of(result);
  if (statement.is_constant) return rename(result, known(statement.range.low, type));
  if (statement.opcode() == v1::OPCODE_CONSTANT) {
    return rename(result, known(instruction.immediate(), type));
  }
  const std::optional<Value> simpler =
      simplified(statement.opcode(), type, now(instruction.operands()));
  if (simpler) return rename(result, *simpler);
  clone(instruction);
}

std::optional<Value> Rewriter::simplified(v1::Opcode opcode, v1::Type type,
                                          const Values& operands) {
  if (operands.empty()) return std::nullopt;
  const auto a = constant_of(operands.front());
  const auto b = constant_of(operands.back());
  if (opcode == v1::OPCODE_SELECT && a) return operands[*a != 0 ? 1 : 2];
  const bool adds = wrapping_form(opcode) == v1::OPCODE_WRAPPING_ADD;
  if (adds || wrapping_form(opcode) == v1::OPCODE_WRAPPING_MULTIPLY) {
    const std::int64_t identity = adds ? 0 : 1;
    if (a == identity || b == identity) return operands[a == identity ? 1 : 0];
    if (a == 0 || b == 0) return operands[a == 0 ? 0 : 1];
  }
  if (!a || !b || operands.size() > 2) return std::nullopt;
  const std::array ranges{Interval{*a, *a}, Interval{*b, *b}};
  const auto word = fold(opcode, type, std::span(ranges).first(operands.size()));
  return word ? std::optional(known(*word, type)) : std::nullopt;
}

v1::Instruction& Rewriter::clone(const v1::Instruction& instruction) {
  v1::Instruction& added =
      add(instruction.opcode(), now(instruction.operands()), instruction.immediate());
  if (!instruction.name().empty()) added.set_name(instruction.name());
  added.set_proven(instruction.proven());
  for (const Value old : instruction.results()) rename(old, define(added, tree_.type_of(old)));
  return added;
}

int Rewriter::open_block(const std::vector<v1::Type>& types) {
  v1::Instruction& opener = add(v1::OPCODE_BLOCK);
  for (const v1::Type type : types) define(opener, type);
  return size() - 1;
}

// Until `link`, its immediate is the BLOCK's position.
void Rewriter::leave(int block, const Values& results) {
  breaks_.push_back(size());
  add(v1::OPCODE_BREAK, results, block);
}

std::optional<Values> Rewriter::close_block(int block, bool falls_through) {
  const auto leaves = [&](int position) { return result_.body(position).immediate() == block; };
  const bool ends_with_own = !breaks_.empty() && breaks_.back() == size() - 1 && leaves(size() - 1);
  const auto own = std::remove_if(std::ranges::upper_bound(breaks_, block), breaks_.end(), leaves);
  const auto count = breaks_.end() - own;
  breaks_.erase(own, breaks_.end());

  v1::Instruction& opener = *result_.mutable_body(block);
  if (count > (ends_with_own ? 1 : 0)) {
    add(v1::OPCODE_END);
    return Values(opener.results().begin(), opener.results().end());
  }
  opener.Clear();
  if (!ends_with_own) return falls_through ? std::optional(Values{}) : std::nullopt;
  const auto& operands = result_.body(size() - 1).operands();
  Values results(operands.begin(), operands.end());
  undo(size() - 1);
  return results;
}

void Rewriter::undo(int position) {
  result_.mutable_body()->DeleteSubrange(position, size() - position);
  breaks_.erase(std::ranges::lower_bound(breaks_, position), breaks_.end());
}

// Leaves out the BLOCKs that were dropped, gives each BREAK its depth, and numbers the values in
// order.
void Rewriter::link() {
  v1::Function draft;
  draft.mutable_body()->Swap(result_.mutable_body());
  draft.mutable_values()->Swap(result_.mutable_values());
  Values numbers(draft.values_size());
  std::vector<v1::Opcode> open;
  std::vector<int> blocks;
  for (int position = 0; position < draft.body_size(); ++position) {
    v1::Instruction& instruction = *draft.mutable_body(position);
    const v1::Opcode opcode = instruction.opcode();
    if (opcode == v1::OPCODE_UNSPECIFIED) continue;
    if (opens_scope(opcode)) open.push_back(opcode);
    if (opcode == v1::OPCODE_BLOCK) blocks.push_back(position);
    if (opcode == v1::OPCODE_END) {
      if (open.back() == v1::OPCODE_BLOCK) blocks.pop_back();
      open.pop_back();
    }
    if (opcode == v1::OPCODE_BREAK) {
      instruction.set_immediate(blocks.end() -
                                std::ranges::upper_bound(blocks, instruction.immediate()));
    }
    for (Value& value : *instruction.mutable_operands()) value = numbers[value];
    for (Value& value : *instruction.mutable_results()) {
      result_.add_values(draft.values(static_cast<int>(value)));
      value = numbers[value] = result_.values_size() - 1;
    }
    result_.add_body()->Swap(&instruction);
  }
}

}  // namespace pararuby::ir
