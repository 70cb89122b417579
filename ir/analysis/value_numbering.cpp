#include "ir/analysis/value_numbering.h"

#include <map>
#include <numeric>
#include <string_view>
#include <tuple>

namespace pararuby::ir {

Values number_values(const Tree& tree) {
  Values numbers(tree.function->values_size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::map<std::tuple<v1::Opcode, v1::Type, std::int64_t, Values, std::string_view>, Value> firsts;
  for_each_statement(tree.body, [&](const Statement& statement) {
    const v1::Instruction& instruction = *statement.instruction;
    const v1::Opcode opcode = statement.opcode();
    const bool may_change = opcode == v1::OPCODE_SCRATCH_LOAD || opcode == v1::OPCODE_IN_BAND ||
                            opcode == v1::OPCODE_SETS_ASIDE;
    if (may_change || !statement.scopes.empty() || instruction.results().empty()) return;
    const Value result = instruction.results(0);
    Values operands;
    for (const Value value : instruction.operands()) operands.push_back(numbers[value]);
    numbers[result] = firsts
                          .try_emplace({opcode, tree.type_of(result), instruction.immediate(),
                                        std::move(operands), instruction.name()},
                                       result)
                          .first->second;
  });
  return numbers;
}

}  // namespace pararuby::ir
