#include "ir/verify.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/limits.h"
#include "ir/math_functions.h"
#include "ir/opcodes.h"
#include "ir/stage.h"
#include "proto/dtypes.h"
#include "support/error.h"

namespace pararuby::ir {
namespace {

using Enums = google::protobuf::RepeatedField<int>;

[[noreturn]] void refuse_stage(const std::string& reason) {
  throw Error(ErrorKind::kInvalidRequest, "invalid stage: " + reason);
}

void check_limit(std::int64_t count, std::int64_t limit, const std::string& what) {
  if (count <= limit) return;
  refuse_stage(std::to_string(count) + " " + what + " are more than the limit of " +
               std::to_string(limit));
}

v1::Type checked_type(int number) {
  if (number == v1::TYPE_UNSPECIFIED || !v1::Type_IsValid(number)) {
    refuse_stage("there is no type " + std::to_string(number));
  }
  return static_cast<v1::Type>(number);
}

Types checked_types(const Enums& numbers, int limit, const std::string& what) {
  check_limit(numbers.size(), limit, what);
  Types types;
  for (const int number : numbers) types.push_back(checked_type(number));
  return types;
}

Types widened_types(const Enums& dtypes, const std::string& what) {
  check_limit(dtypes.size(), kMostColumns, what);
  Types types;
  for (const int number : dtypes) {
    if (number == v1::DTYPE_UNSPECIFIED || !v1::Dtype_IsValid(number)) {
      refuse_stage("there is no dtype " + std::to_string(number));
    }
    types.push_back(traits_of(static_cast<v1::Dtype>(number)).type);
  }
  return types;
}

std::string spell(const Types& types) {
  constexpr std::size_t kMostSpelled = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(types.size(), kMostSpelled); ++i) {
    text += (i == 0 ? "" : ", ") + v1::Type_Name(types[i]);
  }
  return "(" + text + (types.size() > kMostSpelled ? ", ...)" : ")");
}

// What a function may read besides its own values.
struct Sources {
  Types inputs;
  Types tables;
  Types windows;
  Types parameters;
  bool has_index = false;
};

class FunctionVerifier {
 public:
  FunctionVerifier(const v1::Function& function, std::string name, const Sources& sources)
      : function_(function),
        name_(std::move(name)),
        sources_(sources),
        arguments_(checked_types(function.arguments(), 2 * kMostColumns, "arguments")),
        results_(checked_types(function.results(), kMostColumns, "results")),
        values_(checked_types(function.values(), kMostValues, "values")),
        states_(values_.size(), State::kUndefined) {}

  void verify(const Types& arguments) {
    if (arguments_ != arguments) {
      refuse_stage(name_ + " takes " + spell(arguments_) + " but is given " + spell(arguments));
    }
    check_sizes();
    for (; position_ < function_.body_size(); ++position_) visit(function_.body(position_));
    if (!scopes_.empty()) refuse_stage(name_ + " has a scope with no END");
    if (reachable_) refuse_stage(name_ + " ends without a RETURN");
  }

  [[nodiscard]] const Types& results() const { return results_; }

 private:
  enum class State : std::uint8_t { kUndefined, kPromised, kVisible, kGone };

  struct Scope {
    const v1::Instruction* opener;
    Types results;
    std::size_t visible_before;
    bool in_second_arm = false;
    bool reaches_end = false;  // by a BREAK or from the first arm
  };

  void check_sizes() {
    check_limit(function_.body_size(), kMostInstructions, "instructions");
    std::int64_t operands = 0;
    for (const v1::Instruction& each : function_.body()) operands += each.operands_size();
    check_limit(operands, kMostValues, "operands");

    check_limit(function_.scratch_size(), kMostColumns, "scratch arrays");
    std::int64_t entries = 0;
    for (const v1::Scratch& array : function_.scratch()) {
      scratch_.push_back(checked_type(array.type()));
      entries += array.length();
    }
    check_limit(entries, kMostScratchEntries, "scratch entries");
  }

  void require(bool holds, const std::string& reason) const {
    if (holds) return;
    const v1::Opcode opcode = function_.body(position_).opcode();
    const std::string spelled =
        v1::Opcode_IsValid(opcode) ? v1::Opcode_Name(opcode) : std::to_string(opcode);
    refuse_stage("instruction " + std::to_string(position_) + " of " + name_ + " (" + spelled +
                 ") " + reason);
  }

  void require_types(const char* verb, const Types& found, const Types& expected) const {
    if (found != expected) {
      require(false, std::string(verb) + " " + spell(found) + ", not " + spell(expected));
    }
  }

  void visit(const v1::Instruction& instruction) {
    const v1::Opcode opcode = instruction.opcode();
    require(v1::Opcode_IsValid(opcode) && opcode != v1::OPCODE_UNSPECIFIED, "is unknown");
    require(reachable_ || opcode == v1::OPCODE_ELSE || opcode == v1::OPCODE_END, "is unreachable");

    Types operands;
    for (const std::uint32_t value : instruction.operands()) {
      if (value >= states_.size() || states_[value] != State::kVisible) {
        require(false, "uses value " + std::to_string(value) + ", which is not in scope");
      }
      operands.push_back(values_[value]);
    }
    Types results;
    for (const std::uint32_t value : instruction.results()) {
      if (value >= states_.size() || states_[value] != State::kUndefined) {
        require(false,
                "defines value " + std::to_string(value) + ", which is taken or has no type");
      }
      states_[value] = State::kPromised;
      results.push_back(values_[value]);
    }

    if (is_in(opcode, Family::kControl)) {
      visit_control(instruction, operands, results);
    } else {
      visit_operation(instruction, operands, results);
      reveal_results(instruction);
    }
  }

  void visit_control(const v1::Instruction& instruction, const Types& operands,
                     const Types& results) {
    const v1::Opcode opcode = instruction.opcode();
    if (opcode != v1::OPCODE_BLOCK && opcode != v1::OPCODE_LOOP)
      require_types("gives", results, {});

    switch (opcode) {
      case v1::OPCODE_BLOCK:
        require_types("takes", operands, {});
        return open(instruction, results);
      case v1::OPCODE_LOOP:
        require_types("takes", operands, results);
        open(instruction, results);
        return reveal_results(instruction);
      case v1::OPCODE_IF:
        require_types("takes", operands, {v1::TYPE_BOOL});
        return open(instruction, results);
      case v1::OPCODE_ELSE:
        require_types("takes", operands, {});
        return switch_arms();
      case v1::OPCODE_END:
        return close(operands);
      case v1::OPCODE_BREAK: {
        Scope& block = enclosing_block(instruction.immediate());
        require_types("takes", operands, block.results);
        block.reaches_end = true;
        break;
      }
      case v1::OPCODE_CHECK:
        if (operands != Types{v1::TYPE_BOOL}) {
          require_types("takes", operands, {v1::TYPE_BOOL, v1::TYPE_INTEGER});
        }
        return check_fault_kind(instruction.immediate());
      case v1::OPCODE_FAIL:
        require_types("takes", operands, {});
        check_fault_kind(instruction.immediate());
        break;
      default:
        require(scopes_.empty(), "is inside a scope");
        require_types("takes", operands, results_);
    }
    reachable_ = false;
  }

  void visit_operation(const v1::Instruction& instruction, const Types& operands,
                       const Types& results) const {
    const std::int64_t number = instruction.immediate();
    const auto expect = [&](const Types& taken, const Types& given) {
      require_types("takes", operands, taken);
      require_types("gives", results, given);
    };
    if (instruction.opcode() == v1::OPCODE_SCRATCH_STORE) {
      return expect({v1::TYPE_INTEGER, entry(scratch_, number, "scratch array")}, {});
    }
    require(results.size() == 1, "must have one result");
    const v1::Type result = results.front();

    switch (instruction.opcode()) {
      case v1::OPCODE_CONSTANT:
        require(result != v1::TYPE_BOOL || number == 0 || number == 1, "is neither 0 nor 1");
        return expect({}, results);
      case v1::OPCODE_ARGUMENT:
        return expect({}, {entry(arguments_, number, "argument")});
      case v1::OPCODE_INDEX:
        require_index();
        return expect({}, {v1::TYPE_INTEGER});
      case v1::OPCODE_IN_BAND:
        require_index();
        for (int i = 0; i < 3; ++i) {
          require(entry(sources_.parameters, number + i, "parameter") == v1::TYPE_INTEGER,
                  "needs three integer parameters");
        }
        return expect({}, {v1::TYPE_BOOL});
      case v1::OPCODE_WINDOW_LOAD:
      case v1::OPCODE_NEIGHBOUR:
        require_index();
        return expect({v1::TYPE_INTEGER}, {entry(sources_.windows, number, "window")});
      case v1::OPCODE_INPUT:
        require_index();
        return expect({}, {entry(sources_.inputs, number, "input")});
      case v1::OPCODE_PARAMETER:
        return expect({}, {entry(sources_.parameters, number, "parameter")});
      case v1::OPCODE_TABLE_LENGTH:
        entry(sources_.tables, number, "table");
        return expect({}, {v1::TYPE_INTEGER});
      case v1::OPCODE_LOAD:
        return expect({v1::TYPE_INTEGER}, {entry(sources_.tables, number, "table")});
      case v1::OPCODE_SCRATCH_LOAD:
        return expect({v1::TYPE_INTEGER}, {entry(scratch_, number, "scratch array")});
      case v1::OPCODE_MATH: {
        const MathFunction* function = find_math_function(instruction.name());
        require(function != nullptr, "names an unknown function");
        require(is_float(result), "must give a float");
        return expect(Types(function->arity, result), results);
      }
      default:
        if (!fits_signature(instruction.opcode(), operands, result)) {
          require(false, "cannot take " + spell(operands) + " and give " + spell(results));
        }
    }
  }

  void require_index() const { require(sources_.has_index, "is only for the element function"); }

  v1::Type entry(const Types& types, std::int64_t number, const char* what) const {
    if (number < 0 || number >= std::ssize(types)) {
      require(false, "names " + std::string(what) + " " + std::to_string(number) + " of " +
                         std::to_string(types.size()));
    }
    return types[number];
  }

  void check_fault_kind(std::int64_t kind) const {
    require(kind > 0 && kind <= v1::FaultKind_MAX && v1::FaultKind_IsValid(static_cast<int>(kind)),
            "has an unknown kind of fault");
  }

  Scope& enclosing_block(std::int64_t depth) {
    auto scope = scopes_.rbegin();
    for (std::int64_t passed = 0; scope != scopes_.rend(); ++scope) {
      if (scope->opener->opcode() == v1::OPCODE_BLOCK && passed++ == depth) break;
    }
    require(scope != scopes_.rend(), "has no BLOCK to leave");
    return *scope;
  }

  void open(const v1::Instruction& opener, const Types& results) {
    scopes_.push_back({&opener, results, visible_.size()});
    if (std::ssize(scopes_) > kDeepestNesting) {
      check_limit(std::ssize(scopes_), kDeepestNesting, "nested scopes");
    }
  }

  void switch_arms() {
    require(!scopes_.empty() && scopes_.back().opener->opcode() == v1::OPCODE_IF &&
                !scopes_.back().in_second_arm,
            "follows no first arm of an IF");
    Scope& scope = scopes_.back();
    hide_values_of(scope);
    scope.in_second_arm = true;
    scope.reaches_end = std::exchange(reachable_, true);
  }

  void close(const Types& operands) {
    require(!scopes_.empty(), "closes no scope");
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    hide_values_of(scope);

    const v1::Opcode kind = scope.opener->opcode();
    const bool repeats = kind == v1::OPCODE_LOOP && reachable_;
    require_types("takes", operands, repeats ? scope.results : Types{});
    if (kind == v1::OPCODE_LOOP) {
      reachable_ = false;
    } else if (kind == v1::OPCODE_IF) {
      reachable_ = reachable_ || scope.reaches_end || !scope.in_second_arm;
    } else {
      require(!reachable_ || scope.results.empty(), "is reachable, but its BLOCK has results");
      reachable_ = reachable_ || scope.reaches_end;
      reveal_results(*scope.opener);
    }
  }

  void reveal_results(const v1::Instruction& instruction) {
    for (const std::uint32_t value : instruction.results()) {
      states_[value] = State::kVisible;
      visible_.push_back(value);
    }
  }

  void hide_values_of(const Scope& scope) {
    for (; visible_.size() > scope.visible_before; visible_.pop_back()) {
      states_[visible_.back()] = State::kGone;
    }
  }

  const v1::Function& function_;
  std::string name_;
  const Sources& sources_;
  Types arguments_;
  Types results_;
  Types values_;
  Types scratch_;
  std::vector<State> states_;
  std::vector<std::uint32_t> visible_;
  std::vector<Scope> scopes_;
  int position_ = 0;
  bool reachable_ = true;
};

void verify_matrix_stage(const v1::Stage& stage) {
  const int dtype = stage.has_gemm() ? stage.gemm().dtype() : v1::DTYPE_FLOAT64;
  if (dtype != v1::DTYPE_FLOAT32 && dtype != v1::DTYPE_FLOAT64) {
    refuse_stage("a product is of float32 or float64");
  }
  if (stage.has_element() || !stage.parameters().empty()) {
    refuse_stage("matrices take no element and no parameters");
  }
  const int tables = has_a_as_table(stage) ? 2 : 1;
  if (stage.tables_size() != tables || stage.windows_size() != 2 - tables ||
      stage.inputs_size() > (stage.has_gemm() ? 1 : 0)) {
    refuse_stage("it has the wrong number of tables, windows or inputs for its matrices");
  }
  for (const Dtypes* columns : {&stage.inputs(), &stage.tables(), &stage.windows()}) {
    if (std::ranges::count(*columns, dtype) != columns->size()) {
      refuse_stage("its matrices differ in dtype");
    }
  }
}

void verify_combine(const v1::Function& function, const Types& columns, const Sources& sources) {
  if (columns.empty()) refuse_stage("a reduction needs a column");
  Types both = columns;
  both.insert(both.end(), columns.begin(), columns.end());
  FunctionVerifier combine(function, "combine", sources);
  combine.verify(both);
  if (combine.results() != columns) {
    refuse_stage("combine gives " + spell(combine.results()) + ", not " + spell(columns));
  }
}

void check_outputs(const v1::Stage& stage, const std::string& giver, const Types& given) {
  const Types outputs = widened_types(outputs_of(stage), "outputs");
  if (outputs != given) {
    refuse_stage(giver + " gives " + spell(given) + " but the outputs hold " + spell(outputs));
  }
}

void verify_fold(const v1::Stage& stage, std::span<const v1::Type> columns,
                 const Sources& sources) {
  if (!v1::Stage::Fold::Keeps_IsValid(stage.fold().keeps())) refuse_stage("its fold keeps nothing");
  if (folds_by_key(stage)) {
    if (columns.empty() || columns.front() != v1::TYPE_INTEGER) {
      refuse_stage("a fold by key needs an integer first");
    }
    columns = columns.subspan(1);
  }
  const Dtypes& states = outputs_of(stage);
  if (states.empty() || stage.tables_size() < states.size() ||
      !std::equal(states.begin(), states.end(), stage.tables().end() - states.size())) {
    refuse_stage("its last tables do not hold its fold's state");
  }
  Types arguments = widened_types(states, "outputs");
  arguments.insert(arguments.end(), columns.begin(), columns.end());
  FunctionVerifier step(stage.fold().step(), "step", sources);
  step.verify(arguments);
  check_outputs(stage, "step", step.results());
}

void check_short_parameters(const v1::Stage& stage) {
  std::int64_t before = -1;
  for (const std::int64_t number : stage.short_parameters()) {
    if (number <= before || number >= stage.parameters_size() ||
        stage.parameters(static_cast<int>(number)) != v1::TYPE_INTEGER) {
      refuse_stage("its short parameters are not integer ones in ascending order");
    }
    before = number;
  }
}

}  // namespace

void verify_stage(const v1::Stage& stage) {
  check_short_parameters(stage);
  if (has_matrices(stage)) return verify_matrix_stage(stage);
  Sources sources{widened_types(stage.inputs(), "inputs"), widened_types(stage.tables(), "tables"),
                  widened_types(stage.windows(), "windows"),
                  checked_types(stage.parameters(), kMostParameters, "parameters"), true};
  FunctionVerifier element(stage.element(), "element", sources);
  element.verify({});
  const Types& columns = element.results();
  sources.has_index = false;

  if (has_tree(stage)) verify_combine(combine_of(stage), columns, sources);
  switch (stage.sink_case()) {
    case v1::Stage::kReduce:
      return;
    case v1::Stage::kStore:
    case v1::Stage::kCount:
      return check_outputs(stage, "element", columns);
    case v1::Stage::kScan: {
      FunctionVerifier finish(stage.scan().finish(), "finish", sources);
      finish.verify(columns);
      return check_outputs(stage, "finish", finish.results());
    }
    case v1::Stage::kSelect:
      if (columns.empty() || columns.front() != v1::TYPE_BOOL) {
        refuse_stage("element gives " + spell(columns) + " but a select needs a bool first");
      }
      return check_outputs(stage, "after its bool, element", {columns.begin() + 1, columns.end()});
    case v1::Stage::kFold:
      return verify_fold(stage, columns, sources);
    default:
      refuse_stage("it has no sink");
  }
}

}  // namespace pararuby::ir
