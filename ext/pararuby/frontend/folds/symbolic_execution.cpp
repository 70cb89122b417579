#include "ext/pararuby/frontend/folds/symbolic_execution.h"

#include <set>
#include <string>
#include <utility>

namespace pararuby::frontend {
namespace {

// A loop is unrolled if constants decide its turns, as in a small matrix product.
constexpr int kMostUnrolledTurns = 16;
constexpr int kMostSteps = 200'000;

class Executor {
 public:
  Executor(Terms& terms, const v1::Function& function, const std::vector<Term>& arguments)
      : terms_(terms), function_(function), arguments_(arguments), values_(function.values_size()) {
    for (int array = 0; array < function.scratch_size(); ++array) {
      now_.memory.push_back(terms.make({v1::OPCODE_SCRATCH_STORE, v1::TYPE_INTEGER, {}, array}));
    }
  }

  SymbolicCall run() {
    run_scope(0);
    if (results_.empty()) throw Unproved{};
    return {results_, now_.fails};
  }

 private:
  struct Arrival {
    Term path;
    std::vector<Term> values;
  };

  struct OpenBlock {
    Term entry;  // the path to it, from the start of the BLOCK around it
    std::vector<Arrival> arrivals{};
    bool is_escaped = false;  // by a BREAK to an outer one
  };

  struct Progress {
    Term path = Terms::kTrue;  // to this point, from the start of the innermost BLOCK
    Term fails = Terms::kFalse;
    std::vector<OpenBlock> blocks{};
    std::vector<Term> memory{};  // the chain of stores to each scratch array
  };

  // Runs up to the ELSE or END that closes the scope, and gives its position.
  int run_scope(int position) {
    for (; position < function_.body_size(); ++position) {
      if (++steps_ > kMostSteps) throw Unproved{};
      const v1::Opcode opcode = function_.body(position).opcode();
      if (opcode == v1::OPCODE_ELSE || opcode == v1::OPCODE_END) break;
      if (opcode == v1::OPCODE_BLOCK) {
        position = run_block(position);
      } else if (opcode == v1::OPCODE_IF) {
        position = run_if(position);
      } else if (opcode == v1::OPCODE_LOOP) {
        position = run_loop(position);
      } else {
        run_instruction(function_.body(position));
      }
    }
    return position;
  }

  int run_block(int position) {
    const auto& results = function_.body(position).results();
    now_.blocks.push_back({now_.path});
    if (now_.path != Terms::kFalse) now_.path = Terms::kTrue;
    const int end = run_scope(position + 1);
    const OpenBlock block = std::move(now_.blocks.back());
    now_.blocks.pop_back();

    Term arrived = now_.path;
    for (const std::uint32_t result : results)
      values_[result] = terms_.constant(type_of(result), 0);
    for (auto arrival = block.arrivals.rbegin(); arrival != block.arrivals.rend(); ++arrival) {
      const Term path = arrival == block.arrivals.rbegin() ? Terms::kTrue : arrival->path;
      for (int i = 0; i < results.size(); ++i) {
        Term& value = values_[results[i]];
        value = terms_.apply(v1::OPCODE_SELECT, {path, arrival->values[i], value});
      }
      arrived = terms_.any(arrival->path, arrived);
    }
    now_.path = block.is_escaped ? terms_.both(block.entry, arrived) : block.entry;
    return end;
  }

  int run_if(int position) {
    const Term condition = values_[function_.body(position).operands(0)];
    const Term entry = now_.path;
    now_.path = terms_.both(entry, condition);
    int end = run_scope(position + 1);
    const Term after_first = std::exchange(now_.path, terms_.both(entry, terms_.invert(condition)));
    if (function_.body(end).opcode() == v1::OPCODE_ELSE) end = run_scope(end + 1);
    now_.path = terms_.any(after_first, now_.path);
    return end;
  }

  int run_loop(int position) {
    const v1::Instruction& loop = function_.body(position);
    const Progress before = now_;
    std::vector<Term> carried = operands_of(loop);
    int end = position;
    for (int turn = 0; turn <= kMostUnrolledTurns && now_.path == before.path; ++turn) {
      for (int i = 0; i < loop.results_size(); ++i) values_[loop.results(i)] = carried[i];
      end = run_scope(position + 1);
      carried = operands_of(function_.body(end));
      // An END that cannot be reached carries nothing.
      if (std::ssize(carried) < loop.results_size()) now_.path = Terms::kFalse;
      if (now_.path == Terms::kFalse) return end;
    }
    now_ = before;
    skip_to_last_turn(position, end);
    run_scope(position + 1);
    now_.path = Terms::kFalse;
    return end;
  }

  // All that a loop's earlier turns leave behind is some function of what the loop reads.
  void skip_to_last_turn(int position, int end) {
    std::set<std::uint32_t> own;
    std::set<std::int64_t> arrays;
    std::vector<Term> inputs;
    for (int inner = position; inner <= end; ++inner) {
      const v1::Instruction& instruction = function_.body(inner);
      for (const std::uint32_t operand : instruction.operands()) {
        if (!own.contains(operand)) inputs.push_back(values_[operand]);
      }
      own.insert(instruction.results().begin(), instruction.results().end());
      const bool uses_memory = instruction.opcode() == v1::OPCODE_SCRATCH_LOAD ||
                               instruction.opcode() == v1::OPCODE_SCRATCH_STORE;
      if (uses_memory && arrays.insert(instruction.immediate()).second) {
        inputs.push_back(now_.memory[instruction.immediate()]);
      }
    }
    int number = 0;
    const auto outcome = [&](v1::Type type) {
      return terms_.make({v1::OPCODE_LOOP, type, inputs, position, std::to_string(number++)});
    };
    for (const std::uint32_t value : function_.body(position).results()) {
      values_[value] = outcome(type_of(value));
    }
    for (const std::int64_t array : arrays) now_.memory[array] = outcome(v1::TYPE_INTEGER);
    fail_if(outcome(v1::TYPE_BOOL));
  }

  void run_instruction(const v1::Instruction& instruction) {
    std::vector<Term> operands = operands_of(instruction);
    const std::int64_t immediate = instruction.immediate();
    switch (instruction.opcode()) {
      case v1::OPCODE_BREAK:
        return leave(immediate, std::move(operands));
      case v1::OPCODE_CHECK:
        return fail_if(operands.front());
      case v1::OPCODE_FAIL:
        fail_if(Terms::kTrue);
        now_.path = Terms::kFalse;
        return;
      case v1::OPCODE_RETURN:
        results_ = std::move(operands);
        return;
      case v1::OPCODE_SCRATCH_STORE: {
        const Term place = checked_place(immediate, operands[0]);
        Term& memory = now_.memory[immediate];
        memory = terms_.make({v1::OPCODE_SCRATCH_STORE,
                              v1::TYPE_INTEGER,
                              {memory, path_from(0), place, operands[1]}});
        return;
      }
      default:
        values_[instruction.results(0)] = value_of(instruction, std::move(operands));
    }
  }

  Term value_of(const v1::Instruction& instruction, std::vector<Term> operands) {
    const std::int64_t immediate = instruction.immediate();
    const v1::Type type = type_of(instruction.results(0));
    switch (instruction.opcode()) {
      case v1::OPCODE_ARGUMENT:
        return arguments_.at(immediate);
      case v1::OPCODE_NARROW: {
        const Term zero = terms_.constant(type, 0);
        const Term sign = terms_.apply(v1::OPCODE_LESS, {operands[0], zero});
        fail_if(terms_.apply(v1::OPCODE_XOR, {sign, operands[1]}));
        return operands[0];
      }
      case v1::OPCODE_WRAP_INDEX:
        return checked_index(operands[0], operands[1]);
      case v1::OPCODE_SCRATCH_LOAD:
        return load(now_.memory[immediate], checked_place(immediate, operands[0]), type);
      case v1::OPCODE_LOAD:
        checked_index(operands[0],
                      terms_.make({v1::OPCODE_TABLE_LENGTH, v1::TYPE_INTEGER, {}, immediate}));
        [[fallthrough]];
      default:
        return terms_.make(
            {instruction.opcode(), type, std::move(operands), immediate, instruction.name()});
    }
  }

  Term checked_index(Term index, Term length) {
    const Term place = terms_.apply(v1::OPCODE_WRAP_INDEX, {index, length});
    if (place != index) {
      fail_if(terms_.make({v1::OPCODE_CHECK, v1::TYPE_BOOL, {index, length}, 0, "outside"}));
    }
    return place;
  }

  Term checked_place(std::int64_t array, Term index) {
    const std::int64_t length = function_.scratch(static_cast<int>(array)).length();
    return checked_index(index, terms_.constant(v1::TYPE_INTEGER, length));
  }

  // Looks back through the stores, for as long as it can tell their places from this one.
  Term load(Term memory, Term place, v1::Type type) {
    const Terms::Node& store = terms_[memory];
    if (store.opcode == v1::OPCODE_SCRATCH_STORE && !store.operands.empty()) {
      const std::vector<Term>& parts = store.operands;
      if (parts[2] == place && parts[1] == Terms::kTrue) return parts[3];
      if (parts[2] == place) {
        return terms_.apply(v1::OPCODE_SELECT, {parts[1], parts[3], load(parts[0], place, type)});
      }
      if (terms_.bits_of(place) && terms_.bits_of(parts[2])) return load(parts[0], place, type);
    }
    return terms_.make({v1::OPCODE_SCRATCH_LOAD, type, {memory, place}, 0, "entry"});
  }

  void leave(std::int64_t depth, std::vector<Term> values) {
    if (now_.path == Terms::kFalse) return;
    const std::size_t target = now_.blocks.size() - 1 - depth;
    now_.blocks[target].arrivals.push_back({path_from(target + 1), std::move(values)});
    for (std::size_t inner = target + 1; inner < now_.blocks.size(); ++inner) {
      now_.blocks[inner].is_escaped = true;
    }
    now_.path = Terms::kFalse;
  }

  // The path to this point from just outside that open BLOCK.
  Term path_from(std::size_t block) {
    Term path = now_.path;
    for (std::size_t inner = now_.blocks.size(); inner-- > block;) {
      path = terms_.both(now_.blocks[inner].entry, path);
    }
    return path;
  }

  void fail_if(Term condition) {
    now_.fails = terms_.any(now_.fails, terms_.both(path_from(0), condition));
  }

  [[nodiscard]] std::vector<Term> operands_of(const v1::Instruction& instruction) const {
    std::vector<Term> operands;
    for (const std::uint32_t operand : instruction.operands()) operands.push_back(values_[operand]);
    return operands;
  }

  [[nodiscard]] v1::Type type_of(std::uint32_t value) const {
    return function_.values(static_cast<int>(value));
  }

  Terms& terms_;
  const v1::Function& function_;
  const std::vector<Term>& arguments_;
  std::vector<Term> values_;
  std::vector<Term> results_;
  Progress now_;
  int steps_ = 0;
};

}  // namespace

SymbolicCall execute(Terms& terms, const Kernel& kernel, const std::vector<Term>& arguments) {
  return Executor(terms, kernel.function, arguments).run();
}

}  // namespace pararuby::frontend
