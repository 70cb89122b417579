#include <gtest/gtest.h>

#include <random>
#include <string>

#include "support/interval_set.h"
#include "support/lru_cache.h"

namespace pararuby {
namespace {

// A letter for each position of `whole`: '#' in the parts, which must be in order and apart.
std::string picture_of(const std::vector<IndexRange>& parts, IndexRange whole) {
  std::string picture(whole.size(), '.');
  std::int64_t end = -1;
  for (const IndexRange part : parts) {
    EXPECT_TRUE(end < part.begin && part.begin < part.end);
    picture.replace(part.begin - whole.begin, part.size(), part.size(), '#');
    end = part.end;
  }
  return picture;
}

TEST(IntervalSet, AgreesWithAFlagForEachPosition) {
  std::mt19937 random(1);
  const auto any_range = [&] {
    const auto begin = static_cast<std::int64_t>(random() % 60);
    return IndexRange{begin, begin + static_cast<std::int64_t>(random() % 9)};
  };
  IndexSet set;
  std::string flags(70, '.');
  for (int step = 0; step < 2000; ++step) {
    const IndexRange range = any_range();
    const bool adds = random() % 2 == 0;
    adds ? set.add(range) : set.remove(range);
    flags.replace(range.begin, range.size(), range.size(), adds ? '#' : '.');
    ASSERT_EQ(picture_of(set.ranges(), {0, 70}), flags);
    ASSERT_EQ(set.size(), std::ranges::count(flags, '#'));

    const IndexRange asked = any_range();
    std::string expected = flags.substr(asked.begin, asked.size());
    ASSERT_EQ(picture_of(set.ranges_in(asked), asked), expected);
    ASSERT_EQ(set.count_in(asked), std::ranges::count(expected, '#'));
    for (char& flag : expected) flag = flag == '#' ? '.' : '#';
    ASSERT_EQ(picture_of(set.gaps_in(asked), asked), expected);
  }
}

TEST(LruCache, DropsWhatWasUsedLongestAgo) {
  LruCache<int, char> cache(2);
  cache.add(1, 'a');
  cache.add(2, 'b');
  EXPECT_EQ(*cache.find(1), 'a');
  EXPECT_EQ(cache.add(3, 'c'), std::vector{'b'});
  EXPECT_EQ(cache.find(2), nullptr);
  EXPECT_EQ(cache.add(3, 'd'), std::vector{'c'});
  EXPECT_EQ(cache.erase(1), std::vector{'a'});
  EXPECT_EQ(*cache.find(3), 'd');
}

TEST(LruCache, StaysWithinItsWeightButKeepsTheNewest) {
  LruCache<int, char> cache(9, 10);
  cache.add(1, 'a', 4);
  EXPECT_TRUE(cache.add(2, 'b', 6).empty());
  EXPECT_EQ(cache.add(3, 'c', 4), std::vector{'a'});
  EXPECT_EQ(cache.add(4, 'd', 11), (std::vector{'b', 'c'}));
  EXPECT_EQ(*cache.find(4), 'd');
}

}  // namespace
}  // namespace pararuby
