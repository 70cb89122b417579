#include "ir/verify_function.h"

#include <algorithm>
#include <climits>
#include <utility>
#include <vector>

#include "ir/limits.h"
#include "ir/math_functions.h"
#include "proto/dtypes.h"
#include "support/error.h"

namespace pararuby::ir {
namespace {

v1::Type checked_type(int number) {
  if (number == v1::TYPE_UNSPECIFIED || !v1::Type_IsValid(number)) {
    refuse_stage("there is no type " + std::to_string(number));
  }
  return static_cast<v1::Type>(number);
}

class FunctionVerifier {
 public:
  FunctionVerifier(const v1::Function& function, std::string name, const Sources& sources)
      : function_(function),
        name_(std::move(name)),
        sources_(sources),
        arguments_(checked_types(function.arguments(), 2 * kMostColumns, "arguments")),
        results_(checked_types(function.results(), limit(kMostColumns), "results")),
        values_(checked_types(function.values(), limit(kMostValues), "values")),
        states_(values_.size(), State::kUndefined) {}

  Types verify(const Types& arguments) {
    if (arguments_ != arguments) {
      refuse_stage(name_ + " takes " + spell(arguments_) + " but is given " + spell(arguments));
    }
    check_sizes();
    for (; position_ < function_.body_size(); ++position_) visit(function_.body(position_));
    if (!scopes_.empty()) refuse_stage(name_ + " has a scope with no END");
    if (reachable_) refuse_stage(name_ + " ends without a RETURN");
    return results_;
  }

 private:
  enum class State : std::uint8_t { kUndefined, kPromised, kVisible, kGone };

  struct Scope {
    const v1::Instruction* opener;
    Types results;
    std::size_t visible_before;
    bool in_second_arm = false;
    bool reaches_end = false;  // by a BREAK or from the first arm
  };

  [[nodiscard]] int limit(int for_tasks) const {
    return sources_.is_rewritten ? INT_MAX : for_tasks;
  }

  void check_sizes() {
    check_limit(function_.body_size(), limit(kMostInstructions), "instructions");
    std::int64_t operands = 0;
    for (const v1::Instruction& each : function_.body()) operands += each.operands_size();
    check_limit(operands, limit(kMostValues), "operands");

    check_limit(function_.scratch_size(), kMostColumns, "scratch arrays");
    std::int64_t entries = 0;
    for (const v1::Scratch& array : function_.scratch()) {
      scratch_.push_back(checked_type(array.type()));
      entries += array.length();
    }
    check_limit(entries, kMostScratchEntries, "scratch entries");
  }

  void require(bool holds, std::string_view reason) const {
    if (holds) return;
    const v1::Opcode opcode = function_.body(position_).opcode();
    const std::string spelled =
        v1::Opcode_IsValid(opcode) ? v1::Opcode_Name(opcode) : std::to_string(opcode);
    refuse_stage("instruction " + std::to_string(position_) + " of " + name_ + " (" + spelled +
                 ") " + std::string(reason));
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
    require(
        sources_.is_rewritten || !(instruction.proven() || traits_of_opcode(opcode).is_internal),
        "is only for the worker's own use");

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
    if (instruction.opcode() == v1::OPCODE_CHECK_NEIGHBOURS) {
      entry(sources_.windows, number, "window");
      return expect({v1::TYPE_INTEGER}, {});
    }
    if (instruction.opcode() == v1::OPCODE_EACH_GROUP) {
      require(scopes_.empty(), "is inside a scope");
      return expect({}, {});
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
      case v1::OPCODE_ROW:
      case v1::OPCODE_PARAMETER:
        return expect({}, {entry(sources_.parameters, number, "parameter")});
      case v1::OPCODE_TABLE_LENGTH:
        entry(sources_.tables, number, "table");
        return expect({}, {v1::TYPE_INTEGER});
      case v1::OPCODE_LOAD:
        return expect({v1::TYPE_INTEGER}, {entry(sources_.tables, number, "table")});
      case v1::OPCODE_STRIDED_LOAD:
        return expect(Types(3, v1::TYPE_INTEGER), {entry(sources_.tables, number, "table")});
      case v1::OPCODE_STRIDED_WINDOW_LOAD:
        return expect(Types(3, v1::TYPE_INTEGER), {entry(sources_.windows, number, "window")});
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
    check_limit(std::ssize(scopes_), limit(kDeepestNesting), "nested scopes");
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

}  // namespace

Types verify_function(const v1::Function& function, const std::string& name, const Types& arguments,
                      const Sources& sources) {
  return FunctionVerifier(function, name, sources).verify(arguments);
}

void refuse_stage(const std::string& reason) {
  throw Error(ErrorKind::kInvalidRequest, "invalid stage: " + reason);
}

void check_limit(std::int64_t count, std::int64_t limit, const std::string& what) {
  if (count <= limit) return;
  refuse_stage(std::to_string(count) + " " + what + " are more than the limit of " +
               std::to_string(limit));
}

Types checked_types(const google::protobuf::RepeatedField<int>& numbers, int limit,
                    const std::string& what) {
  check_limit(numbers.size(), limit, what);
  Types types;
  for (const int number : numbers) types.push_back(checked_type(number));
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

}  // namespace pararuby::ir
