#include <algorithm>
#include <string>

#include "test/native/cuda/rig.h"
#include "worker/cuda/run/band.h"

namespace pararuby::test::windows {
namespace {

enum Parameter : std::uint8_t { kPeriod, kLow, kHigh, kOffset };

// Three times the entry before, plus the one that is kOffset away. Outside the band, those are
// clamped to the row of kPeriod entries.
Stage stencil_stage(bool counts) {
  Stage stage;
  stage.add_windows(DTYPE_INT32);
  for (int i = 0; i <= kOffset; ++i) stage.add_parameters(TYPE_INTEGER);
  Builder code(stage.mutable_element());
  const auto leave_with = [&](const std::function<Value(Value)>& read) {
    const Value before = code.op(OPCODE_MULTIPLY, {read(code.integer(-1)), code.integer(3)});
    code.leave(0, {code.op(OPCODE_ADD, {before, read(code.parameter(kOffset))})});
  };
  const auto read_clamped = [&](Value offset) {
    const Value period = code.parameter(kPeriod);
    const Value column = code.op(OPCODE_MODULO, {code.index(), period});
    const Value is_inside =
        code.op(OPCODE_LESS_UNSIGNED, {code.op(OPCODE_WRAPPING_ADD, {column, offset}), period});
    const Value step = code.op(OPCODE_SELECT, {is_inside, offset, code.integer(0)});
    return code.op(OPCODE_WINDOW_LOAD, {code.op(OPCODE_WRAPPING_ADD, {code.index(), step})});
  };
  code.give(code.block({TYPE_INTEGER}, [&] {
    code.branch(
        code.make(TYPE_BOOL, OPCODE_IN_BAND, {}, kPeriod),
        [&] { leave_with([&](Value offset) { return code.op(OPCODE_NEIGHBOUR, {offset}); }); },
        [&] { leave_with(read_clamped); });
  }));
  if (counts) {
    stage.mutable_count();
  } else {
    stage.mutable_store()->add_outputs(DTYPE_INT64);
  }
  return stage;
}

class WindowTest : public CudaTest {
 protected:
  static std::int32_t entry(Word index) { return static_cast<std::uint8_t>(scramble(index)); }

  // The window has the entries first...last, and element i reaches i - 1..i + reach.
  Task task_for(Word begin, Word end, const Words& parameters, Word first, Word last, Word reach) {
    Task task = task_over(begin, end, parameters);
    std::vector<std::int32_t> entries;
    for (Word index = first; index < last; ++index) entries.push_back(entry(index));
    Task::Window& window = *task.add_windows();
    window.set_first(first);
    window.set_period(1);
    window.set_step(1);
    window.set_low(-1);
    window.set_high(reach + 1);
    Task::Window::Part& part = *window.add_parts();
    part.set_chunk(store(entries));
    part.set_count(last - first);
    return task;
  }

  // The window has just the rows that the elements are in.
  Task stencil_task(Word begin, Word end, Word period, Word offset) {
    return task_for(begin, end, {period, 1, period - offset, offset},
                    std::max(begin / period * period, begin - 1),
                    std::min((end + period - 1) / period * period, end + offset), offset);
  }

  static Words outputs(Word begin, Word end, Word period, Word offset) {
    Words expected;
    for (Word i = begin; i < end; ++i) {
      expected.push_back(3L * entry(i % period == 0 ? i : i - 1) +
                         entry(i % period + offset < period ? i + offset : i));
    }
    return expected;
  }

  void check(Word begin, Word end, Word period, Word offset) {
    SCOPED_TRACE(std::to_string(begin) + "..." + std::to_string(end) + " in rows of " +
                 std::to_string(period));
    const TaskResult result = run(stage_, stencil_task(begin, end, period, offset));
    ASSERT_FALSE(result.has_fault()) << result.fault().DebugString();
    EXPECT_TRUE(same(fetch(result.chunks(0), end - begin), outputs(begin, end, period, offset)));
  }

  Stage stage_ = stencil_stage(false);
};

TEST_F(WindowTest, TellsTheInteriorFromTheBorderAtEveryLengthAndWidth) {
  for (const Word size : sizes_up_to(4096)) {
    check(0, size, std::max<Word>(size, 1), 1);
    check(size, size + 2500, size + 1, size % 40);
  }
}

TEST_F(WindowTest, WorksFarIntoAnArray) {
  for (const Word period : {1000L, 1L << 31, (1L << 31) + 1, 1L << 50}) {
    const Word seam = (1L << 52) / period * period;
    check(seam - 3000, seam + 1000, period, 2);
    check(seam - 1000, seam + 3000, period, 2);
  }
}

TEST_F(WindowTest, ReachesOverSlabsAndBatches) { check(7, 2 * kSlab + 300, 100'003, 5000); }

TEST_F(WindowTest, FeedsOtherSinks) {
  Task task = stencil_task(3, 20'000, 129, 4);
  task.set_bins(1024);
  Words counts(task.bins());
  for (const Word output : outputs(3, 20'000, 129, 4)) ++counts[output];
  EXPECT_TRUE(same(fetch(run(stencil_stage(true), task).chunks(0), counts.size()), counts));
}

// The band says that all is interior, and the test driver would end CUDA on a stray access.
TEST_F(WindowTest, FaultsOnANeighbourThatTheWindowLacks) {
  for (const Word offset : {1L, 40L, 3000L, -5L, 1L << 40, kMin, kMax, kMax - 100}) {
    const TaskResult result =
        run(stage_, task_for(1, 5000, {1, 0, 1, offset}, 0, 5000, std::clamp(offset, 0L, 9000L)));
    ASSERT_TRUE(result.has_fault()) << offset;
    EXPECT_EQ(result.fault().kind(), FAULT_KIND_INDEX);
    EXPECT_EQ(result.fault().index(), offset > 0 && offset < 5000 ? 5000 - offset : 1);
  }
}

// While the first slab runs, the rest of the window's memory holds whatever it held before.
TEST_F(WindowTest, NeverReadsEntriesThatHaveNotArrived) {
  const Task task = task_for(1, kSlab + 2000, {1, 0, 1, 1000}, 0, kSlab + 2000, 1);
  const auto result = run(stage_, task);
  ASSERT_TRUE(result.has_fault());
  EXPECT_LT(result.fault().index(), kSlab);
}

TEST(BandTest, IsNeverTrueOutsideAndIsExactForShortPeriods) {
  constexpr Word kBatch = 1L << kernels::kBatchLevel;
  const Words edges{
      kMin,           -1,       0,        1,   2, 3, 1000, kBatch + 1, 2 * kBatch - 1, 2 * kBatch,
      2 * kBatch + 1, 1L << 45, kMax - 1, kMax};
  for (const Word period : edges) {
    for (const Word begin : {0L, 999L, (1L << 45) - 5, kMax - kBatch}) {
      for (const Word low : edges) {
        for (const Word high : edges) {
          const kernels::Band band = cuda::band_for({begin, begin + kBatch}, period, low, high);
          for (Word turn = 0; turn < 60; ++turn) {
            // Near the band's two ends in the batch's last period, and anywhere.
            const std::uint64_t row = period > 0 ? (begin + kBatch - 1) / period * period : 0;
            const std::uint64_t near = row + (turn % 2 == 0 ? low : high) + turn / 2 - 3;
            const Word step = turn < 12 ? static_cast<Word>(near - begin) : scramble(turn);
            const Word index = begin + (step & (kBatch - 1));
            const bool is_inside = period > 0 && index % period >= low && index % period < high;
            if (period > 2 * kBatch && is_inside) continue;
            ASSERT_EQ(band.has(index), is_inside)
                << index << " modulo " << period << " in " << low << "..." << high;
          }
        }
      }
    }
  }
}

TEST(BandTest, TakesTheInteriorOfAVeryLongLine) {
  constexpr Word kLength = 1L << 40;
  for (const Word begin : {0L, 12'345L, kLength - 1000}) {
    EXPECT_TRUE(cuda::band_for({begin, begin + 1000}, kLength, 1, kLength - 1).has(begin + 500));
  }
}

}  // namespace
}  // namespace pararuby::test::windows
