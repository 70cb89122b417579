#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "ext/pararuby/frontend/lower/lower.h"
#include "ir/limits.h"

namespace pararuby::frontend {
namespace {

class Flattener {
 public:
  Flattener(Context& context, Kernel& kernel)
      : context_(context),
        kernel_(kernel),
        function_(kernel.function),
        scratch_(context.scratch.memory()) {}

  void run() {
    survey(context_.builder.root());
    for (const Id global : globals_) write_global(global);
    write(context_.builder.root());
    std::int64_t scratch_entries = 0;
    for (const v1::Scratch& array : function_.scratch()) scratch_entries += array.length();
    within(function_.body_size(), ir::kMostInstructions, "instructions");
    within(scratch_entries, ir::kMostScratchEntries, "entries in its local Arrays");
    within(std::ssize(kernel_.tables), ir::kMostColumns, "columns of captured arrays");
    within(std::ssize(kernel_.parameters), ir::kMostParameters, "captured numbers");
    within(function_.results_size(), ir::kMostColumns, "values in its result");
  }

 private:
  // Half of a worker's limit is left for the blocks that this one is fused with.
  void within(std::int64_t count, std::int64_t limit, const char* what) const {
    if (count <= limit / 2) return;
    context_.builder.refuse("the block is too large: it has over " + std::to_string(limit / 2) +
                            " " + what);
  }

  void survey(const Body& body) {
    for (const auto& statement : body) {
      for (const std::vector<Id>* uses : {&statement->operands, &statement->next}) {
        for (const Id id : *uses) {
          if (id < kFirstLocal) globals_.insert(id);
        }
      }
      if (statement->opcode == v1::OPCODE_LOAD &&
          tables_.try_emplace(statement->immediate, std::ssize(tables_)).second) {
        kernel_.tables.push_back(context_.captures.tables()[statement->immediate]);
      }
      survey(statement->body);
      survey(statement->otherwise);
    }
  }

  std::uint32_t number_of(Id id) {
    const auto [entry, added] = numbers_.try_emplace(id, function_.values_size());
    if (added) function_.add_values(context_.builder.type_of(id));
    return entry->second;
  }

  v1::Instruction& add(v1::Opcode opcode, const std::vector<Id>& operands = {},
                       const std::vector<Id>& results = {}) {
    v1::Instruction& instruction = *function_.add_body();
    instruction.set_opcode(opcode);
    for (const Id id : operands) instruction.add_operands(number_of(id));
    for (const Id id : results) instruction.add_results(number_of(id));
    return instruction;
  }

  void write_global(Id id) {
    const Builder::Definition& definition = context_.builder.definition(id);
    v1::Instruction& instruction = add(definition.opcode, {}, {id});
    instruction.set_immediate(definition.immediate);
    if (definition.opcode != v1::OPCODE_PARAMETER) return;
    // As a table's own length, the size of a vector lets the worker drop bounds checks.
    const Kernel::Parameter& parameter = context_.captures.parameters()[definition.immediate];
    const auto table =
        std::ranges::find(kernel_.tables, parameter.capture, &Kernel::Table::capture);
    if (table != kernel_.tables.end() && context_.captures[parameter.capture].shape.size() == 1) {
      instruction.set_opcode(v1::OPCODE_TABLE_LENGTH);
      instruction.set_immediate(table - kernel_.tables.begin());
    } else {
      instruction.set_immediate(std::ssize(kernel_.parameters));
      kernel_.parameters.push_back(parameter);
    }
  }

  std::int64_t immediate_of(const Statement& statement) {
    switch (statement.opcode) {
      case v1::OPCODE_BREAK:
        return std::find(blocks_.rbegin(), blocks_.rend(), statement.target) - blocks_.rbegin();
      case v1::OPCODE_LOAD:
        return tables_.at(statement.immediate);
      case v1::OPCODE_SCRATCH_LOAD:
      case v1::OPCODE_SCRATCH_STORE: {
        const auto [entry, added] = arrays_.try_emplace(statement.immediate, std::ssize(arrays_));
        if (added) *function_.add_scratch() = scratch_[statement.immediate];
        return entry->second;
      }
      default:
        return statement.immediate;
    }
  }

  void write(const Body& body) {
    for (const auto& statement : body) {
      const v1::Opcode opcode = statement->opcode;
      if (opcode == v1::OPCODE_BREAK) write(statement->body);
      v1::Instruction& instruction = add(opcode, statement->operands, statement->results);
      instruction.set_immediate(immediate_of(*statement));
      instruction.set_site(statement->site);
      if (!statement->name.empty()) instruction.set_name(std::string(statement->name));
      if (opcode == v1::OPCODE_BLOCK || opcode == v1::OPCODE_LOOP || opcode == v1::OPCODE_IF) {
        write_scope(*statement);
      }
    }
  }

  void write_scope(const Statement& scope) {
    within(++depth_, ir::kDeepestNesting, "levels of branches and loops");
    if (scope.opcode == v1::OPCODE_BLOCK) blocks_.push_back(&scope);
    write(scope.body);
    if (scope.opcode == v1::OPCODE_BLOCK) blocks_.pop_back();
    if (scope.opcode == v1::OPCODE_IF) {
      add(v1::OPCODE_ELSE);
      write(scope.otherwise);
    }
    add(v1::OPCODE_END, scope.next);
    --depth_;
  }

  Context& context_;
  Kernel& kernel_;
  v1::Function& function_;
  std::vector<v1::Scratch> scratch_;
  std::set<Id> globals_;
  std::unordered_map<Id, std::uint32_t> numbers_;
  std::map<std::int64_t, std::int64_t> tables_;  // from the tree's numbers to the kernel's
  std::map<std::int64_t, std::int64_t> arrays_;
  std::vector<const Statement*> blocks_;
  int depth_ = 0;
};

}  // namespace

void flatten(Context& context, Kernel& kernel) { Flattener(context, kernel).run(); }

}  // namespace pararuby::frontend
