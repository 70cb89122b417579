#include <numeric>
#include <random>

#include "test/native/worker/harness.h"
#include "worker/execute/window.h"

namespace pararuby::test {
namespace {

using execute::Window;

TEST(ByteBuffer, KeepsItsStartAndGivesBackTheRest) {
  const std::size_t before = memory_used();
  for (const std::size_t size : {std::size_t{1}, std::size_t{3} << 20, std::size_t{9} << 20}) {
    ByteBuffer buffer(std::size_t{9} << 20);
    buffer.data()[size - 1] = std::byte{42};
    const Bytes kept = std::move(buffer).shrink_to(size);
    EXPECT_EQ(kept.span().back(), std::byte{42});
    EXPECT_EQ(memory_used(), before + size);
  }
  EXPECT_EQ(memory_used(), before);
}

// Each entry holds its own number. The parts lie one entry into chunks of their own.
store::Chunks add_parts(Task::Window& message, const Words& counts) {
  store::Chunks chunks;
  Word next = message.first();
  for (const Word count : counts) {
    const Bytes bytes = allocate_bytes((count + 1) * sizeof(Word));
    std::iota(reinterpret_cast<Word*>(bytes.data.get()),
              reinterpret_cast<Word*>(bytes.data.get()) + count + 1, next - 1);
    chunks.push_back(std::make_shared<store::Chunk>(bytes));
    Task::Window::Part& part = *message.add_parts();
    part.set_offset(1);
    part.set_count(count);
    next += count;
  }
  return chunks;
}

Words contents_of(const Window::Entries& entries) {
  const Bytes bytes = entries.chunk->read(entries.begin, entries.end - entries.begin, {});
  const auto* words = reinterpret_cast<const Word*>(bytes.data.get());
  return {words, words + bytes.size / sizeof(Word)};
}

TEST(Window, GivesEachRangeAllThatItReaches) {
  std::mt19937 random(2);
  const auto between = [&](Word low, Word high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int trial = 0; trial < 2000; ++trial) {
    Task::Window message;
    message.set_first(between(-9, 9));
    message.set_period(between(1, 4));
    message.set_step(between(-3, 5));
    message.set_low(between(-9, 30));
    message.set_high(message.low() + between(0, 12));
    Words counts(between(0, 6));
    for (Word& count : counts) count = between(0, 14);
    const Word end = std::accumulate(counts.begin(), counts.end(), message.first());
    const Window window(message, DTYPE_INT64, add_parts(message, counts));

    for (IndexRange cut{0, between(0, 9)}; cut.end < 50;) {
      cut = {cut.end, window.next_seam({cut.end, 50})};
      ASSERT_GT(cut.size(), 0) << trial;
      const Window::Entries entries = window.entries_for(cut, {});
      const Words contents = contents_of(entries);
      for (Word i = cut.begin; i < cut.end; ++i) {
        const Word shift = i / message.period() * message.step();
        for (Word entry = std::max(message.low() + shift, message.first());
             entry < std::min(message.high() + shift, end); ++entry) {
          ASSERT_EQ(contents.at(entry - entries.first), entry) << trial;
        }
      }
    }
  }
}

TEST(Window, CopiesOnlyWhatTheElementsAtASeamReach) {
  for (const Word step : {1, -1}) {
    Task::Window message;
    message.set_period(1);
    message.set_step(step);
    message.set_low(step > 0 ? -2 : 1997);
    message.set_high(message.low() + 5);
    const Window window(message, DTYPE_INT64, add_parts(message, {1000, 1000}));
    EXPECT_EQ(window.next_seam({0, 2000}), 998);
    EXPECT_EQ(window.next_seam({998, 2000}), 1002);
    EXPECT_EQ(window.next_seam({1002, 2000}), 2000);
    EXPECT_EQ(window.entries_for({0, 998}, {}).chunk->size(), 1001 * sizeof(Word));
    EXPECT_EQ(window.entries_for({998, 1002}, {}).chunk->size(), 8 * sizeof(Word));
  }
}

}  // namespace
}  // namespace pararuby::test
