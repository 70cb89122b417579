#include "test/native/worker/comparison.h"

#include <cmath>

#include "proto/dtypes.h"
#include "test/native/worker/interpreter.h"

namespace pararuby::test {
namespace {

std::vector<std::uint8_t> bytes_of(const Words& words, Dtype dtype) {
  std::vector<std::uint8_t> bytes;
  for (Word word : words) {
    if (dtype == DTYPE_FLOAT32) {
      word = std::bit_cast<std::uint32_t>(static_cast<float>(float_of(word)));
    }
    for (std::size_t i = 0; i < entry_size(dtype); ++i) bytes.push_back(word >> (8 * i));
  }
  return bytes;
}

bool is_nan(const std::uint8_t* entry, Dtype dtype) {
  float narrow = 0;
  double wide = 0;
  if (dtype == DTYPE_FLOAT32) std::memcpy(&narrow, entry, sizeof narrow);
  if (dtype == DTYPE_FLOAT64) std::memcpy(&wide, entry, sizeof wide);
  return std::isnan(narrow) || std::isnan(wide);
}

}  // namespace

Task task_for(Client& client, const Stage& stage, const Given& given) {
  const Word end = given.begin + std::ssize(given.inputs.at(0));
  Task task = task_over(given.begin, end, end, given.parameters);
  for (int i = 0; i < stage.inputs_size(); ++i) {
    task.add_inputs()->set_chunk(client.store(bytes_of(given.inputs[i], stage.inputs(i))));
  }
  for (int i = 0; i < stage.tables_size(); ++i) {
    task.add_tables(client.store(bytes_of(given.tables[i], stage.tables(i))));
  }
  return task;
}

int expect_store_as_interpreted(Client& client, const Stage& stage, const Given& given) {
  Task task = task_for(client, stage, given);
  const TaskResult strict = client.run(stage, task);
  task.set_defer_faults(true);
  const TaskResult result = client.run(stage, task);

  const Word count = task.end() - task.begin();
  std::vector<Outcome> outcomes;
  std::optional<Fault> first_fault;
  int faults = 0;
  for (Word i = 0; i < count; ++i) {
    Words inputs;
    for (const Words& column : given.inputs) inputs.push_back(column[i]);
    outcomes.push_back(
        interpret(stage.element(), {given.begin + i, inputs, given.parameters, given.tables}));
    if (!first_fault) first_fault = outcomes.back().fault;
    if (outcomes.back().fault) ++faults;
  }
  EXPECT_EQ(strict.fault().DebugString(), first_fault.value_or(Fault{}).DebugString());

  for (int column = 0; column < stage.store().outputs_size(); ++column) {
    const Dtype dtype = stage.store().outputs(column);
    const std::size_t width = entry_size(dtype);
    const auto stored = client.fetch<std::uint8_t>(result.chunks(column), count * width);
    for (Word i = 0; i < count; ++i) {
      if (outcomes[i].fault) continue;
      const auto expected = bytes_of({outcomes[i].results[column]}, dtype);
      const std::uint8_t* entry = &stored[i * width];
      if (std::equal(expected.begin(), expected.end(), entry)) continue;
      if (is_nan(entry, dtype) && is_nan(expected.data(), dtype)) continue;
      ADD_FAILURE() << "column " << column << ", element " << i;
      break;
    }
  }
  return faults;
}

std::string listing_of(Client& client, const Stage& stage) {
  return client.worker().explain(SealedStage(stage), v1::DEVICE_KIND_CPU, true, {});
}

std::string source_of(Client& client, const Stage& stage) {
  return client.worker().explain(SealedStage(stage), v1::DEVICE_KIND_CPU, false, {});
}

Stage with_columns(Stage stage, const std::vector<Dtype>& inputs,
                   const std::vector<Dtype>& tables) {
  for (const Dtype dtype : inputs) stage.add_inputs(dtype);
  for (const Dtype dtype : tables) stage.add_tables(dtype);
  stage.set_short_indices(true);
  return stage;
}

}  // namespace pararuby::test
