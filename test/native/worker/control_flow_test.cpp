#include <cstdlib>
#include <random>

#include "test/native/worker/harness.h"
#include "test/native/worker/interpreter.h"
#include "test/native/worker/random_function.h"

namespace pararuby::test {
namespace {

// Gives the stage's inputs, runs it and compares every element with the interpreter's.
void expect_as_interpreted(Client& client, const Stage& stage, std::mt19937_64& random) {
  constexpr Word kBegin = 3;
  constexpr int kCount = 203;
  std::vector<std::int8_t> bytes;
  Words words;
  const bool in_runs = random() % 2 == 0;  // so that whole groups go one way too
  for (int i = 0; i < kCount; ++i) {
    const bool repeats = in_runs && i % 40 != 0;
    bytes.push_back(
        repeats ? bytes.back()
                : static_cast<std::int8_t>(random() % 16 == 0 ? random() : random() % 9 - 2));
    words.push_back(repeats
                        ? words.back()
                        : static_cast<Word>(random()) >> (random() % 8 == 0 ? random() % 64 : 59));
  }
  const Words table{7, -1, 0, 1 << 30, 2, 3, 5, 4, 1};
  const Words parameters{static_cast<Word>(random() % 8), static_cast<Word>(random() % 9) - 4};

  Task task = task_over(kBegin, kBegin + kCount, 1000, parameters);
  task.add_inputs()->set_chunk(client.store(bytes));
  task.add_inputs()->set_chunk(client.store(words));
  task.add_tables(client.store(std::vector<std::int32_t>(table.begin(), table.end())));
  const TaskResult strict = client.run(stage, task);
  task.set_defer_faults(true);
  const TaskResult result = client.run(stage, task);

  const Words faults =
      result.fault_chunk() == 0 ? Words(kCount) : client.fetch(result.fault_chunk(), kCount);
  std::vector<Words> columns;
  for (const ChunkId chunk : result.chunks()) columns.push_back(client.fetch(chunk, kCount));
  std::optional<Fault> first_fault;
  for (int i = 0; i < kCount; ++i) {
    const Outcome expected =
        interpret(stage.element(), {kBegin + i, {bytes[i], words[i]}, parameters, {table}});
    ASSERT_EQ(faults[i], expected.fault ? entry_of(*expected.fault) : 0) << "element " << i;
    if (!first_fault) first_fault = expected.fault;
    for (std::size_t column = 0; column < expected.results.size(); ++column) {
      ASSERT_EQ(columns[column][i], expected.results[column])
          << "element " << i << ", column " << column;
    }
  }
  ASSERT_EQ(strict.fault().DebugString(), first_fault.value_or(Fault{}).DebugString());
}

// TEST_RANDOM_STAGES asks for a longer run.
TEST(ControlFlow, RandomStagesAgreeWithTheInterpreter) {
  const char* const asked = std::getenv("TEST_RANDOM_STAGES");
  const unsigned stages = asked == nullptr ? 36 : std::stoul(asked);
  const std::vector<Toolchain> choices = toolchains();
  unsigned packed = 0;
  for (unsigned seed = 0; seed < stages; ++seed) {
    const Toolchain& toolchain = choices[seed / 2 % choices.size()];
    SCOPED_TRACE("seed " + std::to_string(seed) + " on " + toolchain.name());
    Client client(toolchain.settings());
    Stage stage = random_stage(seed);
    for (int pass = 1; seed % 5 == 4 && pass <= Pass_MAX; ++pass) {
      if ((seed / 5 * 0x9e37 >> pass) % 2 == 1) stage.add_disabled_passes(static_cast<Pass>(pass));
    }
    const std::string source =
        client.worker().explain(SealedStage(stage), v1::DEVICE_KIND_CPU, false, {});
    if (mentions(source, "PARARUBY_USE_PACKED_LANES")) ++packed;
    std::mt19937_64 random(seed);
    for (int round = 0; round < 8; ++round) {
      ASSERT_NO_FATAL_FAILURE(expect_as_interpreted(client, stage, random)) << source;
    }
  }
  EXPECT_GE(packed, stages / 12);
}

}  // namespace
}  // namespace pararuby::test
