#include "ext/pararuby/cluster/dispatch/counts.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ext/pararuby/cluster/data/probe.h"
#include "ext/pararuby/cluster/data/transfer.h"
#include "ext/pararuby/cluster/dispatch/stages.h"
#include "support/parallel.h"

namespace pararuby::cluster {
namespace {

// Sending these takes about as long as the calls that would add them up elsewhere.
constexpr std::size_t kFewBinsBytes = 256 << 10;

std::shared_ptr<Column> column_of_bins(const std::shared_ptr<Holding>& bins) {
  return std::make_shared<Column>(v1::DTYPE_INT64, Chunks{std::make_shared<Chunk>(bins)});
}

Bytes download_bins(const std::shared_ptr<Holding>& bins, const Job& job) {
  const std::shared_ptr<Column> column = column_of_bins(bins);
  return download(column->segments(0, column->size()), job);
}

// On the worker that has `own`.
std::shared_ptr<Holding> sum_of_bins(const std::shared_ptr<Holding>& own,
                                     const std::shared_ptr<Holding>& other, const Job& job) {
  const std::shared_ptr<Worker> worker = own->worker_in_reach();
  if (!worker) throw Error(ErrorKind::kDataLost, "a count's bins are out of reach");
  const Pass pass = adding({column_of_bins(own), column_of_bins(other)});
  v1::Task message;
  TaskWriter writer(pass, worker, 1, job, false, message);
  const v1::TaskResult result =
      worker->run(*pass.stage, writer.write({0, pass.array_size}), {job.caller.stop});
  if (result.chunks_size() != 1) {
    throw Error(ErrorKind::kInternal, "the worker " + worker->address() + " added up no bins");
  }
  return std::make_shared<Holding>(worker, result.chunks(0), own->bytes());
}

}  // namespace

void Counts::add(std::shared_ptr<Holding> bins, IndexRange elements, const Job& job) {
  if (bins->is_local() || bins->bytes() <= kFewBinsBytes) {
    return add_at_home(download_bins(bins, job));
  }
  const std::shared_ptr<Worker> worker = bins->worker();
  const auto is_there = [&](const Sum& sum) { return sum.bins->worker() == worker; };
  std::unique_lock lock(mutex_);
  const auto position = std::find_if(sums_.begin(), sums_.end(), is_there) - sums_.begin();
  if (position == std::ssize(sums_)) return sums_.push_back({std::move(bins), {elements}});
  const std::shared_ptr<Holding> earlier = sums_[position].bins;
  lock.unlock();
  bins = sum_of_bins(bins, earlier, job);
  lock.lock();
  sums_[position].bins = std::move(bins);
  sums_[position].tasks.push_back(elements);
}

// The first bins may be a worker's own memory, so they are not added to in place.
void Counts::add_at_home(const Bytes& bins) {
  const std::lock_guard lock(mutex_);
  if (at_home_.size == 0) {
    at_home_ = bins;
    return;
  }
  const Bytes sum = owns_home_ ? at_home_ : allocate_bytes(bins.size);
  const auto first = [](const Bytes& of) { return reinterpret_cast<std::int64_t*>(of.data.get()); };
  std::transform(first(at_home_), first(at_home_) + bins.size / sizeof(std::int64_t), first(bins),
                 first(sum), std::plus());
  at_home_ = sum;
  owns_home_ = true;
}

std::vector<IndexRange> Counts::drop_lost(const CallContext& caller) {
  Probe probe(caller);
  for (const Sum& sum : sums_) probe.check(Chunk(sum.bins));
  const auto is_kept = [](const Sum& sum) { return sum.bins->worker_in_reach() != nullptr; };
  const auto first_lost = std::partition(sums_.begin(), sums_.end(), is_kept);
  std::vector<IndexRange> lost;
  for (auto sum = first_lost; sum != sums_.end(); ++sum) {
    lost.insert(lost.end(), sum->tasks.begin(), sum->tasks.end());
  }
  sums_.erase(first_lost, sums_.end());
  return lost;
}

std::shared_ptr<Holding> Counts::total(const Job& job) {
  try {
    if (!sums_.empty() && at_home_.size == 0) return total_on_workers(job);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
  }
  for (; !sums_.empty(); sums_.pop_back()) add_at_home(download_bins(sums_.back().bins, job));
  return Chunk::at_home(at_home_, job.caller)->copies().front().holding;
}

std::shared_ptr<Holding> Counts::total_on_workers(const Job& job) {
  while (sums_.size() > 1) {
    std::vector<Sum> joined(sums_.begin(), sums_.end() - std::ssize(sums_) / 2);
    in_parallel(sums_.size() / 2, [&](std::size_t pair) {
      const Sum& other = sums_[joined.size() + pair];
      joined[pair].bins = sum_of_bins(joined[pair].bins, other.bins, job);
      joined[pair].tasks.insert(joined[pair].tasks.end(), other.tasks.begin(), other.tasks.end());
    });
    sums_.swap(joined);
  }
  return sums_.front().bins;
}

}  // namespace pararuby::cluster
