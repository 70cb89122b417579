#include "worker/sort/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "proto/dtypes.h"
#include "test/native/worker/harness.h"
#include "worker/sort/sample_sort.h"

namespace pararuby::test {
namespace {

using Entries = std::vector<std::uint64_t>;  // each entry's, in the low bytes

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// One leaf, the shortest that is split, and enough for an overfull bucket to be split again.
constexpr std::array<std::size_t, 3> kSortSizes{777, 32'768, 100'003};

void sort_in_place(Dtype dtype, const std::vector<std::byte*>& columns, std::size_t count,
                   unsigned threads, const CallContext& caller = {}) {
  Dtypes dtypes;
  dtypes.Resize(static_cast<int>(columns.size()), dtype);
  const ThreadTeam team(threads);
  sort::sort_columns(dtypes, columns, static_cast<Word>(count), {team, threads, caller});
}

std::byte* start_of(Entries& bits) { return reinterpret_cast<std::byte*>(bits.data()); }

// A long double holds every value of every dtype.
long double value_of(Dtype dtype, std::uint64_t bits) {
  if (dtype == DTYPE_FLOAT64) return std::bit_cast<double>(bits);
  if (dtype == DTYPE_FLOAT32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const std::size_t unused = 64 - 8 * traits_of(dtype).bytes;
  if (traits_of(dtype).lowest == 0) return bits << unused >> unused;
  return static_cast<Word>(bits << unused) >> unused;
}

std::uint64_t bits_of(Dtype dtype, double value) {
  if (dtype == DTYPE_FLOAT64) return std::bit_cast<std::uint64_t>(value);
  if (dtype == DTYPE_FLOAT32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::isfinite(value) ? static_cast<Word>(value) : 0;
}

std::string packed(Dtype dtype, const Entries& bits) {
  std::string bytes;
  for (const std::uint64_t& entry : bits) {
    bytes.append(reinterpret_cast<const char*>(&entry), traits_of(dtype).bytes);
  }
  return bytes;
}

// The oracle. All NaNs here are the same.
Entries stably_sorted(Dtype dtype, Entries bits) {
  std::stable_sort(bits.begin(), bits.end(), [&](std::uint64_t one, std::uint64_t other) {
    const long double left = value_of(dtype, one);
    const long double right = value_of(dtype, other);
    return left < right || (std::isnan(right) && !std::isnan(left));
  });
  return bits;
}

testing::AssertionResult sorts(Dtype dtype, const Entries& bits, unsigned threads) {
  std::string column = packed(dtype, bits);
  sort_in_place(dtype, {reinterpret_cast<std::byte*>(column.data())}, bits.size(), threads);
  if (column == packed(dtype, stably_sorted(dtype, bits))) return testing::AssertionSuccess();
  return testing::AssertionFailure() << bits.size() << " of " << traits_of(dtype).name;
}

enum class Spread { kAllBits, kSpecial, kMostlyOne, kPowersOfTwo, kDescending };

Entries make(Dtype dtype, Spread spread, std::size_t size) {
  constexpr std::array kSpecial{0.0, -0.0, 1.0, -1.0, 5e-324, kInfinity, -kInfinity, double{NAN}};
  std::mt19937_64 random(size);
  Entries bits(size);
  for (std::uint64_t& entry : bits) {
    const std::uint64_t word = random();
    switch (spread) {
      case Spread::kAllBits:
        entry = std::isnan(value_of(dtype, word)) ? bits_of(dtype, NAN) : word;
        break;
      case Spread::kSpecial:
        entry = bits_of(dtype, kSpecial[word % kSpecial.size()]);
        break;
      case Spread::kMostlyOne:
        entry = bits_of(dtype, word % 5000 == 0 ? static_cast<double>(word % 99) - 50 : 7);
        break;
      case Spread::kPowersOfTwo:
        entry = bits_of(dtype, std::ldexp(1.0, static_cast<int>(word % 4 == 0 ? word % 61 : 0))) +
                (word >> 56);
        break;
      case Spread::kDescending:
        entry = bits_of(dtype, static_cast<double>(size--));
    }
  }
  return bits;
}

TEST(Sort, EveryDtypeOverItsWholeRange) {
  for (int number = DTYPE_INT8; number <= DTYPE_FLOAT64; ++number) {
    const auto dtype = static_cast<Dtype>(number);
    for (const std::size_t size : {0, 1, 2, 9, 777, 40'000}) {
      EXPECT_TRUE(sorts(dtype, make(dtype, Spread::kAllBits, size), 2));
    }
  }
}

TEST(Sort, ZerosKeepTheirOrderBetweenTheInfinitiesAndNaNComesLast) {
  for (const Dtype dtype : {DTYPE_FLOAT32, DTYPE_FLOAT64}) {
    for (const std::size_t size : kSortSizes) {
      EXPECT_TRUE(sorts(dtype, make(dtype, Spread::kSpecial, size), 2));
    }
  }
}

TEST(Sort, SkewedDataOnAnyNumberOfThreads) {
  for (const Spread spread : {Spread::kMostlyOne, Spread::kPowersOfTwo, Spread::kDescending}) {
    for (const unsigned threads : {1, 5}) {
      const Dtype dtype = threads == 1 ? DTYPE_FLOAT64 : DTYPE_INT64;
      EXPECT_TRUE(sorts(dtype, make(dtype, spread, kSortSizes.back()), threads));
    }
  }
}

TEST(Sort, SortedRunsAreMergedWithTiesInOrder) {
  const Entries all = make(DTYPE_FLOAT64, Spread::kSpecial, 50'000);
  for (const std::size_t runs : {1, 2, 3, 7, 8, 9}) {
    Entries bits;
    for (std::size_t run = 1; run <= runs; ++run) {
      const auto end = static_cast<Word>(all.size() * run * run / (runs * runs));
      const Entries own =
          stably_sorted(DTYPE_FLOAT64, {all.begin() + std::ssize(bits), all.begin() + end});
      bits.insert(bits.end(), own.begin(), own.end());
    }
    EXPECT_TRUE(sorts(DTYPE_FLOAT64, bits, 3)) << runs;
  }
}

TEST(Sort, PairsGoByTheFirstColumnAndThenTheSecond) {
  for (const Spread spread : {Spread::kAllBits, Spread::kSpecial, Spread::kPowersOfTwo}) {
    for (const std::size_t size : kSortSizes) {
      Entries high = make(DTYPE_UINT64, spread, size);
      Entries low = make(DTYPE_UINT64, Spread::kAllBits, size + 1);
      std::vector<std::pair<std::uint64_t, std::uint64_t>> expected(size);
      for (std::size_t i = 0; i < size; ++i) expected[i] = {high[i], low[i] >>= i % 64};
      std::sort(expected.begin(), expected.end());

      sort_in_place(DTYPE_UINT64, {start_of(high), start_of(low)}, size, 2);
      for (std::size_t i = 0; i < size; ++i) {
        ASSERT_EQ(std::pair(high[i], low[i]), expected[i]) << i << " of " << size;
      }
    }
  }
}

TEST(Sort, PairsThatAreCutFirstNeedOnlyAPartOfACopy) {
  constexpr std::size_t kSize = kSortSizes.back();
  const ThreadTeam team(3);
  const std::size_t limit = memory_limit();
  // The last two have many pairs that are the same, and the least of them is the median.
  for (const Spread spread :
       {Spread::kAllBits, Spread::kDescending, Spread::kSpecial, Spread::kMostlyOne}) {
    Entries high = make(DTYPE_UINT64, spread, kSize);
    Entries low = high;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> expected(kSize);
    for (std::size_t i = 0; i < kSize; ++i) {
      if (spread == Spread::kMostlyOne) high[i] = std::max<std::uint64_t>(high[i], 7);
      expected[i] = {high[i], low[i] = ~high[i]};
    }
    std::sort(expected.begin(), expected.end());

    set_memory_limit(memory_used() + 16 * (kSize / 3));
    EXPECT_NO_THROW(
        sort::sort_in_parts({start_of(high), start_of(low)}, kSize, kSize / 3, {team, 3, {}}));
    set_memory_limit(limit);
    for (std::size_t i = 0; i < kSize; ++i) ASSERT_EQ(std::pair(high[i], low[i]), expected[i]) << i;
  }
}

TEST(Sort, OnlyASmallOneRunsOnAThreadThatMayNotWait) {
  const CallContext hurried{.stop = {}, .may_wait = false};
  Entries bits = make(DTYPE_UINT64, Spread::kAllBits, 50'000);
  EXPECT_THROW(sort_in_place(DTYPE_UINT64, {start_of(bits)}, bits.size(), 2, hurried), WouldWait);
  sort_in_place(DTYPE_UINT64, {start_of(bits)}, 1000, 2, hurried);
  EXPECT_TRUE(std::is_sorted(bits.begin(), bits.begin() + 1000));
}

TEST(Sort, ACrewStartsNothingAfterACancellation) {
  std::stop_source source;
  const CallContext caller{source.get_token()};
  const ThreadTeam team(2);
  std::atomic<int> calls = 0;
  error_from(ErrorKind::kCancelled, [&] {
    sort::SortThreads(team, 2, caller).for_each(1000, [&](Word) {
      ++calls;
      source.request_stop();
    });
  });
  EXPECT_LE(calls, 2);
}

TEST(Sort, OneMoreCopyIsEnoughAndLessIsAnError) {
  Entries bits = make(DTYPE_UINT64, Spread::kPowersOfTwo, kSortSizes.back());
  const auto sort = [&] { sort_in_place(DTYPE_UINT64, {start_of(bits)}, bits.size(), 2); };
  const std::size_t limit = memory_limit();
  set_memory_limit(memory_used() + 8 * bits.size() - 1);
  error_from(ErrorKind::kOutOfMemory, sort);
  set_memory_limit(memory_used() + 8 * bits.size());
  EXPECT_NO_THROW(sort());
  set_memory_limit(limit);
  EXPECT_TRUE(std::is_sorted(bits.begin(), bits.end()));
}

TEST(Sort, ATaskGivesOneRunHoweverManyDevicesShareIt) {
  constexpr Word kSize = 300'007;  // a prime, so the products are each index once
  const Stage stage = store_stage([](Builder& b) {
    const Value product = b.op(OPCODE_MULTIPLY, {b.index(), b.integer(7919)});
    return Values{b.op(OPCODE_MODULO, {product, b.integer(kSize)})};
  });
  Task task = task_of(kSize);
  task.set_sort(true);
  for (const std::vector<unsigned>& threads : {std::vector{2U}, std::vector{1U, 1U, 1U}}) {
    Client client(settings_with(), threads);
    const Words sorted = client.fetch(client.run(stage, task).chunks(0), kSize);
    for (Word i = 0; i < kSize; ++i) ASSERT_EQ(sorted[i], i);
  }
}

}  // namespace
}  // namespace pararuby::test
