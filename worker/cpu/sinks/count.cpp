#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "worker/cpu/run/group_runner.h"
#include "worker/cpu/run/tile_queue.h"
#include "worker/cpu/sinks/sinks.h"

namespace pararuby::cpu {
namespace {

constexpr std::int64_t kMostOwnBins = std::int64_t{8} << 20;  // of all threads together
// An addition has to wait for the last one to the same entry. So neighbouring lanes get different
// copies of the bins, as far as those fit the first level of the cache.
constexpr std::int64_t kMostCopies = 4;
constexpr std::int64_t kMostCopiedBins = 2048;

// How many copies of the bins each thread has. Clearing them and adding them up must cost less than
// the elements do.
std::int64_t copies_for(const Work& work) {
  const std::int64_t bins = std::max<std::int64_t>(work.job.task().bins(), 1);
  const std::int64_t affordable = std::min(work.indices.size(), kMostOwnBins) / work.threads / bins;
  return std::min(affordable, std::clamp<std::int64_t>(kMostCopiedBins / bins, 1, kMostCopies));
}

class Counter {
 public:
  explicit Counter(const Work& work)
      : totals_(work.job.counts()),
        copies_(copies_for(work)),
        // An odd number of cache lines, so that the copies of a bin fall in different sets.
        stride_(((work.job.task().bins() / 8 + 1) | 1) * 8),
        words_(copies_ == 0 ? 2 * kernels::kRecentBins : copies_ * stride_),
        runner_(work, work.group_size() + words_) {
    std::int64_t* const offsets = runner_.take(work.group_size());
    for (std::int64_t lane = 0; lane < work.group_size(); ++lane) {
      offsets[lane] = copies_ == 0 ? 0 : lane % copies_ * stride_;
    }
    own_ = runner_.take(words_);
    std::fill_n(own_, words_, 0);
    runner_.call().bins = {.count = std::ssize(totals_),
                           .own = copies_ == 0 ? nullptr : own_,
                           .copy_offsets = offsets,
                           .shared = totals_.data(),
                           .recent = own_};
  }

  void count(IndexRange tile) {
    runner_.cover(tile, [this](IndexRange piece) { return runner_.run(piece); });
  }

  void add_to_job() const {
    if (copies_ == 0) {
      for (std::int64_t i = 0; i < words_; i += 2) add(own_[i], own_[i + 1]);
      return;
    }
    for (std::int64_t bin = 0; bin < std::ssize(totals_); ++bin) {
      std::int64_t count = 0;
      for (std::int64_t copy = 0; copy < copies_; ++copy) count += own_[copy * stride_ + bin];
      add(bin, count);
    }
  }

 private:
  void add(std::int64_t bin, std::int64_t count) const {
    if (count != 0) std::atomic_ref(totals_[bin]).fetch_add(count, std::memory_order_relaxed);
  }

  std::span<std::int64_t> totals_;
  std::int64_t copies_;  // with none, the thread has only its recent bins
  std::int64_t stride_;
  std::int64_t words_;
  GroupRunner runner_;
  std::int64_t* own_;
};

// Those of threads whose turn ended. Clearing and adding up many bins can take longer than a turn.
class IdleCounters {
 public:
  // Null if there is none.
  std::unique_ptr<Counter> take() {
    const std::lock_guard lock(mutex_);
    if (counters_.empty()) return nullptr;
    std::unique_ptr<Counter> counter = std::move(counters_.back());
    counters_.pop_back();
    return counter;
  }

  void give(std::unique_ptr<Counter> counter) {
    const std::lock_guard lock(mutex_);
    counters_.push_back(std::move(counter));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Counter>> counters_;
};

}  // namespace

void write_count(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  writer.include("sinks");
  writer.open_run();
  code.line("const Integer bins = call.bins.count;");
  code.line(
      "const Integers limit# = select(real_lanes(lane_offsets#, @), spread(bins), Integers{});");
  code.line("const Integers copy_offsets# = load(call.bins.copy_offsets + @);");
  code.line("alignas(64) Integer ring[Tally::kRing];");
  code.line("Tally tally(call.bins, ring);");
  writer.open_group_loop();
  code.line("store(tally.next() + @, bin_or_spare(result0#, limit#, bins) + copy_offsets#);");
  code.line("tally.advance<", writer.group_size(), ">();");
  code.close();
  writer.close_function();
}

void run_count(const Work& work) {
  TileQueue queue(work, work.indices.begin);
  IdleCounters idle;
  work.on_threads([&] {
    std::unique_ptr<Counter> counter = idle.take();
    if (!counter) counter = std::make_unique<Counter>(work);
    if (queue.drain([&](IndexRange tile) { counter->count(tile); })) return counter->add_to_job();
    idle.give(std::move(counter));
  });
  while (const std::unique_ptr<Counter> counter = idle.take()) counter->add_to_job();
}

}  // namespace pararuby::cpu
