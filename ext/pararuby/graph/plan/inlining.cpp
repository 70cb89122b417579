#include "ext/pararuby/graph/plan/stage_key.h"
#include "ir/builder.h"

namespace pararuby::graph {
namespace {

class FunctionWriter : ir::Builder {
 public:
  FunctionWriter(const StageKey& stage_key, v1::Stage& stage, v1::Function& function)
      : Builder(function), stage_key_(stage_key), stage_(stage) {}

  void write(const FunctionKey& outline) {
    values_.resize(outline.types.size());
    if (outline.has_counter) {
      v1::Scratch& counter = *function_.add_scratch();
      counter.set_type(v1::TYPE_INTEGER);
      counter.set_length(1);
    }
    write_lines(outline.lines, outline);
  }

 private:
  void write_lines(const std::vector<FunctionKey::Line>& lines, const FunctionKey& outline) {
    for (const FunctionKey::Line& line : lines) {
      if (line.inlining.kernel) {
        write_kernel(line, outline);
      } else {
        write_line(line, outline);
      }
    }
  }

  void write_line(const FunctionKey::Line& line, const FunctionKey& outline) {
    v1::Instruction& instruction = add(line.opcode, {}, line.immediate);
    instruction.set_site(line.site);
    for (const Value operand : line.operands) {
      instruction.add_operands(values_[operand]);
      if (line.opcode == v1::OPCODE_RETURN) function_.add_results(outline.types[operand]);
    }
    for (const Value result : line.results) {
      values_[result] = define(instruction, outline.types[result]);
      if (line.opcode == v1::OPCODE_ARGUMENT) function_.add_arguments(outline.types[result]);
      if (line.opcode == v1::OPCODE_PARAMETER) {
        stage_.set_parameters(static_cast<int>(line.immediate), outline.types[result]);
      }
    }
  }

  void write_kernel(const FunctionKey::Line& line, const FunctionKey& outline) {
    const v1::Function& source = line.inlining.kernel->function;
    const auto& body = source.body();
    const int first_scratch = function_.scratch_size();
    function_.mutable_scratch()->MergeFrom(source.scratch());

    // Nothing may follow a block that never returns, unless it is made to look conditional.
    const bool returns = !body.empty() && body.rbegin()->opcode() == v1::OPCODE_RETURN;
    if (!returns) add(v1::OPCODE_IF, {constant(1, v1::TYPE_BOOL)});

    Values renamed(source.values_size());
    for (const v1::Instruction& original : body) {
      if (original.opcode() == v1::OPCODE_ARGUMENT) {
        renamed[original.results(0)] = values_[line.operands.at(original.immediate())];
      } else if (original.opcode() == v1::OPCODE_RETURN) {
        for (int result = 0; result < original.operands_size(); ++result) {
          values_[line.results.at(result)] = renamed[original.operands(result)];
        }
      } else if (original.opcode() == v1::OPCODE_NEIGHBOUR) {
        write_read(original, outline.readers.at(line.immediate), outline, renamed);
      } else {
        v1::Instruction& copy = add(original.opcode(), {}, original.immediate());
        copy.set_name(original.name());
        copy.set_site(line.site | line.inlining.blame.value_or(original.site()));
        for (const Value operand : original.operands()) copy.add_operands(renamed[operand]);
        for (const Value result : original.results()) {
          renamed[result] = define(copy, source.values(static_cast<int>(result)));
        }
        relocate(copy, line.inlining, first_scratch);
      }
    }

    if (returns) return;
    add(v1::OPCODE_END, {});
    for (int result = 0; result < source.results_size(); ++result) {
      values_[line.results.at(result)] = constant(0, source.results(result));
    }
  }

  // Each copy of a reader gives its values new numbers.
  void write_read(const v1::Instruction& read, const FunctionKey::Reader& reader,
                  const FunctionKey& outline, Values& renamed) {
    for (int axis = 0; axis < read.operands_size(); ++axis) {
      values_[reader.offsets.at(axis)] = renamed[read.operands(axis)];
    }
    write_lines(reader.lines, outline);
    for (int column = 0; column < read.results_size(); ++column) {
      renamed[read.results(column)] = values_[reader.results.at(column)];
    }
  }

  // Turns a kernel's own numbers for parameters, tables and scratch arrays into the stage's.
  void relocate(v1::Instruction& instruction, const Inlining& inlining, int first_scratch) {
    const std::int64_t own = instruction.immediate();
    switch (instruction.opcode()) {
      case v1::OPCODE_PARAMETER:
        instruction.set_immediate(own + static_cast<std::int64_t>(inlining.first_parameter));
        stage_.set_parameters(static_cast<int>(instruction.immediate()),
                              function_.values(static_cast<int>(instruction.results(0))));
        break;
      case v1::OPCODE_TABLE_LENGTH:
      case v1::OPCODE_LOAD: {
        const Inlining::Table& table = inlining.tables.at(own);
        instruction.set_immediate(static_cast<std::int64_t>(table.number));
        if (instruction.opcode() == v1::OPCODE_LOAD && table.faults) {
          check_deferred(*table.faults, table.step, instruction.operands(0));
        }
        break;
      }
      case v1::OPCODE_SCRATCH_LOAD:
      case v1::OPCODE_SCRATCH_STORE:
        instruction.set_immediate(own + first_scratch);
        break;
      default:
        break;
    }
  }

  void check_deferred(std::size_t faults, std::size_t step, Value position) {
    const Value entry = integer(v1::OPCODE_LOAD, {position}, static_cast<std::int64_t>(faults));
    const Value failed = test(v1::OPCODE_LESS, {constant(0), entry});
    add(v1::OPCODE_CHECK, {failed, stage_key_.defers_faults ? entry : position},
        v1::FAULT_KIND_DEFERRED)
        .set_site(site_of_step(step));
  }

  const StageKey& stage_key_;
  v1::Stage& stage_;
  Values values_;  // the function's number for each value of the key
};

void write_sink(const StageKey& stage_key, v1::Stage& stage) {
  const auto write_outputs = [&](auto& sink) {
    for (const v1::Dtype dtype : stage_key.outputs) sink.add_outputs(dtype);
  };
  const auto write_combine = [&](auto& sink) {
    FunctionWriter(stage_key, stage, *sink.mutable_combine()).write(stage_key.combine);
    sink.set_any_order(stage_key.any_order);
  };
  switch (stage_key.sink) {
    case v1::Stage::kReduce:
      return write_combine(*stage.mutable_reduce());
    case v1::Stage::kScan:
      write_combine(*stage.mutable_scan());
      FunctionWriter(stage_key, stage, *stage.mutable_scan()->mutable_finish())
          .write(stage_key.finish);
      return write_outputs(*stage.mutable_scan());
    case v1::Stage::kSelect:
      return write_outputs(*stage.mutable_select());
    case v1::Stage::kFold:
      FunctionWriter(stage_key, stage, *stage.mutable_fold()->mutable_step())
          .write(stage_key.combine);
      stage.mutable_fold()->set_keeps(stage_key.keeps);
      return write_outputs(*stage.mutable_fold());
    case v1::Stage::kCount:
      stage.mutable_count();
      return;
    default:
      return write_outputs(*stage.mutable_store());
  }
}

}  // namespace

v1::Stage inline_kernels(const StageKey& stage_key) {
  v1::Stage stage;
  for (const v1::Dtype dtype : stage_key.inputs) stage.add_inputs(dtype);
  for (const v1::Dtype dtype : stage_key.tables) stage.add_tables(dtype);
  for (const v1::Dtype dtype : stage_key.windows) stage.add_windows(dtype);
  for (std::size_t i = 0; i < stage_key.parameters; ++i) stage.add_parameters(v1::TYPE_INTEGER);
  stage.set_short_indices(stage_key.short_indices);
  for (const std::uint32_t number : stage_key.short_parameters) stage.add_short_parameters(number);
  FunctionWriter(stage_key, stage, *stage.mutable_element()).write(stage_key.element);
  write_sink(stage_key, stage);
  return stage;
}

}  // namespace pararuby::graph
