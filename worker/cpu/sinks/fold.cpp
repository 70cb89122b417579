// A fold computes a group of elements in lanes, and then takes them into its state one by one.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ir/stage.h"
#include "proto/dtypes.h"
#include "support/thread_team.h"
#include "worker/cpu/run/group_runner.h"
#include "worker/cpu/sinks/sinks.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

constexpr int kLongestUnrolledStep = 32;

// The float64 constants that a SELECT may give, as they are spelled.
std::set<std::string> selected_constants(const v1::Function& function) {
  std::map<std::uint32_t, std::string> constants;
  std::set<std::string> selected;
  for (const v1::Instruction& instruction : function.body()) {
    if (instruction.opcode() == v1::OPCODE_CONSTANT &&
        function.values(static_cast<int>(instruction.results(0))) == v1::TYPE_FLOAT64) {
      constants[instruction.results(0)] =
          emit::spell_constant(v1::TYPE_FLOAT64, instruction.immediate());
    }
    if (instruction.opcode() != v1::OPCODE_SELECT) continue;
    for (const std::uint32_t operand : instruction.operands()) {
      if (constants.contains(operand)) selected.insert(constants[operand]);
    }
  }
  return selected;
}

class StepDialect : public GroupDialect {
 public:
  StepDialect(const v1::Stage& stage, int group_size)
      : GroupDialect(stage, Role::kCombine, group_size),
        is_keyed_(folds_by_key(stage)),
        bounds_(selected_constants(function_)) {}

  // GCC clamps in one instruction only if it cannot see the bound, and each step waits for that.
  [[nodiscard]] std::string definition(const std::string& type, const std::string& name,
                                       const std::string& value) const override {
    const bool is_bound = type == "Float64" && bounds_.contains(value);
    return GroupDialect::definition(
        type, name, is_bound ? text("word_to_float64(to_word(", value, ") | zero)") : value);
  }

  [[nodiscard]] std::string source(const v1::Instruction& instruction) const override {
    const auto number = static_cast<int>(instruction.immediate());
    if (number < function_.results_size()) return text("state", number);
    const int column = number - function_.results_size() + (is_keyed_ ? 1 : 0);
    return emit::spell_from_word(function_.arguments(number), text("items", column, "[lane]"));
  }

  [[nodiscard]] std::string result(int column, const std::string& value) const override {
    return text("state", column, " = ", value, ";");
  }

  // The runner goes on from `done`. A key's state is in memory after each element, and any other
  // only after each group.
  [[nodiscard]] std::string fault(int position, const std::string& detail) const override {
    const std::string fault = GroupDialect::fault(position, detail);
    return is_keyed_ ? text("{ done += lane; ", fault, " }") : fault;
  }

 private:
  bool is_keyed_;
  std::set<std::string> bounds_;
};

// The state is untouched until the last line, so the step as it was written can begin again.
class ConvertedStepDialect final : public StepDialect {
 public:
  using StepDialect::StepDialect;

  [[nodiscard]] std::string fault(int /*position*/, const std::string& /*detail*/) const override {
    return "goto as_written;";
  }
};

void write_step(ProgramWriter& writer) {
  const v1::Stage& stage = writer.stage();
  const std::optional<ir::Pipeline>& converted = writer.lowered().fast_step;
  if (converted) {
    writer.include("branchless");
    writer.write_scalar(converted->tree(), "converted",
                        ConvertedStepDialect(stage, writer.group_size()));
    writer.code().open("if (false)");
    writer.code().line("as_written:;");
  }
  writer.write_scalar(writer.lowered().combine.tree(), "step",
                      StepDialect(stage, writer.group_size()));
  if (converted) writer.code().close();
}

void write_state_loads(ProgramWriter& writer, const char* place) {
  const v1::Stage::Fold& fold = writer.stage().fold();
  for (int i = 0; i < fold.outputs_size(); ++i) {
    writer.code().line(emit::spell_type(fold.step().results(i), false), " state", i, " = ",
                       emit::spell_from_entry(fold.outputs(i), text("states", i, place)), ";");
  }
}

void write_state_stores(ProgramWriter& writer, const char* name, const char* place) {
  for (int i = 0; i < writer.stage().fold().outputs_size(); ++i) {
    writer.code().line(name, i, place, " = state", i, ";");
  }
}

// One thread's work on a fold.
class Folder {
 public:
  explicit Folder(const Work& work)
      : work_(work),
        fold_(work.stage.fold()),
        runner_(work, fold_.outputs_size()),
        room_(runner_.take(fold_.outputs_size())),
        states_(fold_.outputs_size()) {
    runner_.call().states = states_.data();
    runner_.call().bins.count = work.job.task().bins();
  }

  // The range that ends at this restart, or at the task's end.
  void fold(int number) {
    const v1::Task& task = work_.job.task();
    IndexRange rest{number == 0 ? task.begin() : task.restarts(number - 1),
                    number == task.restarts_size() ? task.end() : task.restarts(number)};
    start();
    while (!rest.empty()) {
      const IndexRange tile{rest.begin, rest.begin + std::min(rest.size(), work_.largest_tile)};
      if (!runner_.cover(tile, [this](IndexRange piece) { return run(piece); })) return;
      work_.job.note_progress(tile.size());
      rest.begin = tile.end;
    }
    if (fold_.keeps() != v1::Stage::Fold::KEEPS_LAST) return;
    for (int i = 0; i < fold_.outputs_size(); ++i) {
      std::memcpy(work_.job.output(i, task.begin() + number), states_[i],
                  entry_size(fold_.outputs(i)));
    }
  }

 private:
  void start() {
    const auto tables = work_.job.tables().end() - fold_.outputs_size();
    for (int i = 0; i < fold_.outputs_size(); ++i) {
      states_[i] = room_ + i;
      if (folds_by_key(work_.stage)) states_[i] = work_.job.outputs()[i].data.get();
      std::copy_n(tables[i].data.get(), tables[i].size, static_cast<std::byte*>(states_[i]));
    }
  }

  kernels::Status run(IndexRange piece) {
    if (fold_.keeps() == v1::Stage::Fold::KEEPS_EACH) runner_.aim_at_job(piece.begin);
    return runner_.run(piece);
  }

  const Work& work_;
  const v1::Stage::Fold& fold_;
  GroupRunner runner_;
  std::int64_t* room_;
  std::vector<void*> states_;
};

}  // namespace

void write_fold(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  const v1::Stage::Fold& fold = writer.stage().fold();
  const bool is_keyed = folds_by_key(writer.stage());
  const bool keeps_each = fold.keeps() == v1::Stage::Fold::KEEPS_EACH;

  writer.open_run();
  if (keeps_each) writer.write_output_pointers();
  for (int i = 0; i < fold.outputs_size(); ++i) {
    code.line("auto* const states", i, " = static_cast<", emit::spell_dtype(fold.outputs(i)),
              "*>(call.states[", i, "]);");
  }
  if (!is_keyed) write_state_loads(writer, "[0]");
  code.line("const Integer keys = call.bins.count, zero = call.lane_offsets[0];");
  code.line("const Integer lanes = call.lane_offsets[", writer.group_size() - 1, "] + 1;");

  writer.open_group_loop();
  for (int i = 0; i < writer.columns(); ++i) {
    code.line("Integer items", i, "[", writer.group_size(), "];");
    code.line("store(items", i, " + @, result", i, "#);");
  }
  // The processor cannot look far ahead through so many steps, as it does through a map.
  for (int i = 0; writer.stage().inputs_size() > 1 && i < writer.stage().inputs_size(); ++i) {
    code.line("fetch_ahead<", writer.group_size(), ">(input", i, " + done);");
  }
  if (fold.step().body_size() <= kLongestUnrolledStep) code.line("_Pragma(\"GCC unroll 4\")");
  code.open("for (Integer lane = 0; lane < lanes; ++lane)");
  if (is_keyed) {
    code.line("const Integer key = items0[lane];");
    code.line("if (PARARUBY_UNLIKELY(!less_unsigned(key, keys))) continue;");
    write_state_loads(writer, "[key]");
  }
  write_step(writer);
  if (is_keyed) write_state_stores(writer, "states", "[key]");
  if (keeps_each) write_state_stores(writer, "output", "[done + lane]");
  code.close();
  if (!is_keyed) write_state_stores(writer, "states", "[0]");
  code.close();
  writer.close_function();
}

void run_fold(const Work& work) {
  const int last = work.job.task().restarts_size();
  if (last == 0) return Folder(work).fold(0);
  std::atomic<int> next = 0;
  work.on_threads([&] {
    Folder folder(work);
    for (int number = 0; !turn_is_over() && (number = next++) <= last;) folder.fold(number);
  });
}

}  // namespace pararuby::cpu
