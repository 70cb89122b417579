// Writes the IR fuzzer's first inputs to the folder that it is given: each sink, source and
// operation, and random control flow.

#include <cstdio>

#include "ir/opcodes.h"
#include "proto/dtypes.h"
#include "support/files.h"
#include "test/libfuzzer/request.h"
#include "test/native/worker/harness.h"
#include "test/native/worker/random_function.h"

namespace pararuby::test {
namespace {

using fuzz::Request;

constexpr Word kElements = 100;
constexpr Word kChunkBytes = 8192;
constexpr std::array kTypes{TYPE_BOOL, TYPE_INTEGER, TYPE_FLOAT32, TYPE_FLOAT64};

// With what the stage reads.
Request request_for(const Stage& stage, Word elements = kElements) {
  Request request{stage, task_of(elements, Words(stage.parameters_size(), 3))};
  for (int i = 0; i < stage.inputs_size(); ++i) request.task.add_inputs()->set_chunk(kChunkBytes);
  for (int i = 0; i < stage.tables_size(); ++i) request.task.add_tables(kChunkBytes);
  for (int i = 0; i < stage.windows_size(); ++i) {
    Task::Window& window = *request.task.add_windows();
    window.set_first(-2);
    window.set_period(1);
    window.set_step(1);
    window.set_low(-2);
    window.set_high(3);
    for (const Word count : {elements / 2, elements}) {
      Task::Window::Part& part = *window.add_parts();
      part.set_chunk(kChunkBytes);
      part.set_count(count);
    }
  }
  return request;
}

// The operation in every signature that it has.
Stage operation_stage(Opcode opcode) {
  Stage stage = store_stage([&](Builder& b) {
    Values inputs;
    Values results;
    for (const Type type : kTypes) inputs.push_back(b.input(static_cast<int>(inputs.size()), type));
    for (const Value x : inputs) {
      const Value flag = inputs[0];
      for (const Values& operands : {Values{x}, {x, x}, {x, flag}, {flag, x, x}, {x, x, x, x}}) {
        ir::Types types;
        for (const Value operand : operands) types.push_back(b.type_of(operand));
        for (const Type type : kTypes) {
          if (ir::fits_signature(opcode, types, type))
            results.push_back(b.make(type, opcode, operands));
        }
      }
    }
    return results;
  });
  for (const Dtype dtype : {DTYPE_BOOL, DTYPE_INT64, DTYPE_FLOAT32, DTYPE_FLOAT64}) {
    stage.add_inputs(dtype);
  }
  return stage;
}

Stage memory_stage(Dtype dtype) {
  const Type type = traits_of(dtype).type;
  Stage stage = store_stage(
      [&](Builder& b) {
        b.scratch(type, 8);
        const Value place = b.op(OPCODE_AND, {b.index(), b.integer(7)});
        const Value length = b.make(TYPE_INTEGER, OPCODE_TABLE_LENGTH);
        const Value loaded = b.make(type, OPCODE_LOAD, {b.op(OPCODE_WRAP_INDEX, {place, length})});
        b.add(OPCODE_SCRATCH_STORE, {place, loaded});
        const Values near = b.block({type}, [&] {
          b.branch(
              b.make(TYPE_BOOL, OPCODE_IN_BAND),
              [&] { b.leave(0, {b.make(type, OPCODE_NEIGHBOUR, {b.integer(-1)})}); },
              [&] { b.leave(0, {b.make(type, OPCODE_WINDOW_LOAD, {b.index()})}); });
        });
        return Values{near[0], b.make(type, OPCODE_SCRATCH_LOAD, {b.parameter(0)}),
                      b.math("exp", {b.real(1)})};
      },
      3);
  stage.add_tables(dtype);
  stage.add_windows(dtype);
  stage.mutable_store()->set_outputs(0, dtype);
  return stage;
}

void write_sum(Function* function, Type type) {
  Builder b(function);
  const Value left = b.argument(type);
  b.give({b.op(OPCODE_ADD, {left, b.argument(type)})});
}

Request with_earlier_node(Request request) {
  request.task.set_begin(64);
  TreeNode& node = *request.task.add_earlier_nodes();
  node.set_level(6);
  node.add_value(1);
  return request;
}

void add_sinks(Dtype dtype, std::vector<Request>& requests) {
  const Type type = traits_of(dtype).type;
  Stage copy = store_stage([&](Builder& b) { return Values{b.input(0, type)}; });
  copy.add_inputs(dtype);
  requests.emplace_back(request_for(copy, 1000)).task.set_sort(true);

  Stage stage = copy;
  write_sum(stage.mutable_reduce()->mutable_combine(), type);
  requests.push_back(with_earlier_node(request_for(stage)));

  write_sum(stage.mutable_scan()->mutable_combine(), type);
  Builder finish(stage.mutable_scan()->mutable_finish());
  finish.give({finish.argument(type)});
  stage.mutable_scan()->add_outputs(dtype);
  requests.push_back(with_earlier_node(request_for(stage)));

  write_sum(stage.mutable_fold()->mutable_step(), type);
  stage.mutable_fold()->add_outputs(dtype);
  stage.add_tables(dtype);
  for (const auto keeps : {Stage::Fold::KEEPS_EACH, Stage::Fold::KEEPS_LAST}) {
    stage.mutable_fold()->set_keeps(keeps);
    Task& task = requests.emplace_back(request_for(stage)).task;
    task.set_tables(0, entry_size(dtype));
    task.add_restarts(kElements / 2);
  }

  stage = store_stage([&](Builder& b) {
    return Values{b.op(OPCODE_LESS, {b.index(), b.integer(50)}), b.input(0, type)};
  });
  stage.add_inputs(dtype);
  stage.mutable_select()->add_outputs(dtype);
  requests.push_back(request_for(stage));

  if (type != TYPE_INTEGER) return;
  copy.mutable_count();
  requests.emplace_back(request_for(copy)).task.set_bins(5);
}

// Of 4 by 4 matrices of float64.
Request matrix_request(bool is_solve, bool has_whole_a) {
  constexpr Word kSide = 4;
  Stage stage;
  stage.add_tables(DTYPE_FLOAT64);
  has_whole_a ? stage.add_tables(DTYPE_FLOAT64) : stage.add_windows(DTYPE_FLOAT64);
  if (is_solve) {
    stage.mutable_solve()->set_mixed(true);
  } else {
    stage.add_inputs(DTYPE_FLOAT64);
    stage.mutable_gemm()->set_dtype(DTYPE_FLOAT64);
    stage.mutable_gemm()->set_transpose_a(has_whole_a);
  }
  Request request = request_for(stage, kSide * kSide);
  for (auto& table : *request.task.mutable_tables()) table = kSide * kSide * sizeof(double);
  for (Task::Window& window : *request.task.mutable_windows()) {
    window.set_first(0);
    window.set_period(kSide);
    window.set_step(kSide);
    window.set_low(0);
    window.set_high(kSide);
  }
  Task::Matrices& sizes = *request.task.mutable_matrices();
  sizes.set_rows(kSide);
  sizes.set_columns(kSide);
  sizes.set_depth(kSide);
  sizes.set_alpha(1);
  sizes.set_beta(is_solve ? 0 : 1);
  return request;
}

std::vector<Request> seeds() {
  std::vector<Request> requests{matrix_request(false, false), matrix_request(false, true),
                                matrix_request(true, true)};
  for (const Dtype dtype : {DTYPE_UINT8, DTYPE_INT32, DTYPE_INT64, DTYPE_FLOAT32, DTYPE_FLOAT64}) {
    add_sinks(dtype, requests);
    requests.emplace_back(request_for(memory_stage(dtype))).task.set_parameters(0, 20);
    requests.back().task.set_parameters(2, 18);
    requests.back().task.set_defer_faults(true);
  }
  for (int opcode = 0; opcode <= Opcode_MAX; ++opcode) {
    const Stage stage = operation_stage(static_cast<Opcode>(opcode));
    if (!stage.element().results().empty()) requests.push_back(request_for(stage));
  }
  for (unsigned seed = 0; seed < 12; ++seed) requests.push_back(request_for(random_stage(seed)));
  return requests;
}

}  // namespace
}  // namespace pararuby::test

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: ir_seeds FOLDER\n", stderr);
    return 2;
  }
  int number = 0;
  for (const pararuby::fuzz::Request& request : pararuby::test::seeds()) {
    const auto file = std::filesystem::path(arguments[1]) / ("seed-" + std::to_string(++number));
    if (!pararuby::write_file(file, request.bytes())) return 1;
  }
}
