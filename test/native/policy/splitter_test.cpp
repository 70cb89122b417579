// The Splitter's promises, whatever the speeds and whatever happens to its executors.
#include "support/split/splitter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <utility>

#include "support/split/grains.h"

namespace pararuby::split {
namespace {

using Mode = Splitter::Mode;
constexpr std::int64_t kTop = std::numeric_limits<std::int64_t>::max();

// Executors that fail at random, under a clock that stalls and leaps.
class Chaos {
 public:
  Chaos(Mode mode, unsigned seed)
      : random_(seed),
        whole_(any_whole()),
        executors_(any_executors()),
        splitter_(Splitter::create(whole_, executors_, mode)),
        end_(whole_.end),
        pieces_(executors_.size()),
        failed_(executors_.size()) {
    wake_all();
  }

  void run() {
    for (int turn = 0; !askers_.empty(); ++turn) {
      ASSERT_LT(turn, 100'000);
      if (turn < 200 && below(20) == 0) disturb();
      ask(askers_[below(static_cast<std::int64_t>(askers_.size()))]);
    }
    EXPECT_EQ(done_.count_in({whole_.begin, end_}), end_ - whole_.begin);
    EXPECT_EQ(done_.count_in(whole_), done_.size());
  }

 private:
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }
  std::int64_t any_index() { return whole_.begin + below(whole_.size()); }
  double any_scale() { return std::pow(10.0, static_cast<double>(-below(10))); }

  IndexRange any_whole() {
    const std::int64_t begin = below(3) * 77;
    return {begin, below(10) == 0 ? kTop : begin + 1 + below(std::int64_t{1} << below(40))};
  }

  Splitter::Executor any_executor() {
    Splitter::Executor executor{.grain = std::int64_t{64} << below(12),
                                .share = static_cast<double>(below(3)),
                                .fixed_seconds = any_scale() / 100,
                                .moving_seconds = below(2) == 0 ? 0 : any_scale()};
    if (below(2) == 0) executor.held = {{whole_.begin + below(whole_.size()) / 2, whole_.end}};
    if (below(2) == 0) executor.speed.in_place = {1 / any_scale(), any_scale()};
    return executor;
  }

  std::vector<Splitter::Executor> any_executors() {
    std::vector<Splitter::Executor> executors(1 + below(below(4) == 0 ? 20 : 3));
    for (auto& executor : executors) executor = any_executor();
    return executors;
  }

  void wake_all() {
    askers_.clear();
    for (std::size_t i = 0; i < executors_.size(); ++i) {
      if (!failed_[i]) askers_.push_back(i);
    }
  }

  void ask(std::size_t executor) {
    if (below(4) != 0) now_ += any_scale();
    done_.add(pieces_[executor]);
    const IndexRange piece = pieces_[executor] = splitter_->next(executor, now_);
    EXPECT_EQ(given_.count_in(piece), 0);
    EXPECT_LE(piece.end, end_);
    EXPECT_TRUE(splitter_->share(executor) >= 0 && splitter_->share(executor) <= 1);
    given_.add(piece);
    if (piece.empty()) std::erase(askers_, executor);
  }

  void disturb() {
    const auto executor = static_cast<std::size_t>(below(std::ssize(executors_)));
    if (below(2) == 0 && std::count(failed_.begin(), failed_.end(), false) > 1) {
      splitter_->fail(executor);
      failed_[executor] = true;
      given_.remove(std::exchange(pieces_[executor], {}));
    } else {
      end_ = std::min(end_, any_index());
      return splitter_->stop_at(end_);
    }
    wake_all();
  }

  std::mt19937_64 random_;
  IndexRange whole_;
  std::vector<Splitter::Executor> executors_;
  std::unique_ptr<Splitter> splitter_;
  std::int64_t end_;
  std::vector<IndexRange> pieces_;
  std::vector<bool> failed_;
  std::vector<std::size_t> askers_;
  IndexSet given_;
  IndexSet done_;
  double now_ = 0;
};

TEST(Splitter, HandsOutEveryIndexOnceWhateverHappens) {
  for (const Mode mode : {Mode::kAdaptive, Mode::kSampled, Mode::kFixed}) {
    for (unsigned seed = 0; seed < 1000 && !HasFailure(); ++seed) {
      SCOPED_TRACE(testing::Message() << "mode " << static_cast<int>(mode) << ", seed " << seed);
      Chaos(mode, seed).run();
    }
  }
}

TEST(IndexSet, AgreesWithAnArrayOfFlags) {
  std::mt19937_64 random(1);
  IndexSet set;
  std::vector<bool> flags(100);
  for (int turn = 0; turn < 2000; ++turn) {
    const auto begin = static_cast<std::int64_t>(random() % 80);
    const IndexRange indices{begin, begin + static_cast<std::int64_t>(random() % 20)};
    const auto first = flags.begin() + indices.begin;
    ASSERT_EQ(set.count_in(indices), std::count(first, first + indices.size(), true));
    const bool adding = random() % 2 == 0;
    adding ? set.add(indices) : set.remove(indices);
    std::fill_n(first, indices.size(), adding);
    ASSERT_EQ(set.size(), std::count(flags.begin(), flags.end(), true));
    const auto run = std::find(first, flags.end(), true);
    ASSERT_EQ(set.first(begin).size(), std::find(run, flags.end(), false) - run);
  }
}

}  // namespace
}  // namespace pararuby::split
