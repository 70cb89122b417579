#include "ext/pararuby/cluster/exchange.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ext/pararuby/cluster/dispatch/stages.h"
#include "ext/pararuby/cluster/run.h"
#include "proto/dtypes.h"
#include "worker/interface/sort_kind.h"

namespace pararuby::cluster {
namespace {

// Each part takes a read from each run.
constexpr std::int64_t kMostParts = 64;

// With its position, no two elements tie, so even constant data is cut evenly.
struct Element {
  unsigned __int128 rank = 0;
  std::int64_t position = 0;

  auto operator<=>(const Element&) const = default;  // NOLINT(modernize-use-nullptr)
};

template <class Signed>
std::uint64_t rank_as(v1::Dtype dtype, const Bytes& bytes, std::int64_t index) {
  const sort::Numbers<Signed> numbers(sort::kind_of(dtype), bytes.data.get());
  return static_cast<std::uint64_t>(numbers.rank(numbers.get(index))) + (std::uint64_t{1} << 63);
}

std::uint64_t rank_of(v1::Dtype dtype, const Bytes& bytes, std::int64_t index) {
  switch (traits_of(dtype).bytes) {
    case 1:
      return rank_as<std::int8_t>(dtype, bytes, index);
    case 2:
      return rank_as<std::int16_t>(dtype, bytes, index);
    case 4:
      return rank_as<std::int32_t>(dtype, bytes, index);
    default:
      return rank_as<std::int64_t>(dtype, bytes, index);
  }
}

// Entries begin...end, each of which stands for the position `step` times its own.
std::vector<Element> read(const Columns& columns, std::int64_t begin, std::int64_t end,
                          std::int64_t step, const Job& job) {
  std::vector<Element> elements(end - begin);
  if (elements.empty()) return elements;
  for (const auto& column : columns) {
    const Bytes bytes = cluster::read(*column, {begin, end}, job);
    for (std::int64_t i = 0; i < end - begin; ++i) {
      elements[i] = {elements[i].rank << 64 | rank_of(column->dtype(), bytes, i),
                     (begin + i) * step};
    }
  }
  return elements;
}

// Finds where an element falls in a run, from evenly spaced samples and a read between two of them.
class Cutter {
 public:
  Cutter(const Columns& runs, std::int64_t searches, const Job& job) : runs_(runs), job_(job) {
    // This step reads as much for the samples as for the searches.
    const std::int64_t size = runs.front()->size();
    while (step_ * step_ * searches < size) step_ *= 2;

    const Pass pass = sampling(runs, step_);
    samples_ = read(run(pass, 0, size, job, true).columns, 0, samples_below(size), step_, job);
  }

  // The elements at which to cut all runs, so that the parts are about equal. They all differ.
  [[nodiscard]] std::vector<Element> splitters(std::int64_t parts) const {
    std::vector<Element> sorted = samples_;
    std::sort(sorted.begin(), sorted.end());
    parts = std::min(parts, std::ssize(sorted));
    std::vector<Element> chosen;
    for (std::int64_t part = 1; part < parts; ++part) {
      chosen.push_back(sorted[sorted.size() * part / parts]);
    }
    return chosen;
  }

  // The first position in begin...end, which is sorted, whose element is not below the splitter.
  [[nodiscard]] std::int64_t cut(std::int64_t begin, std::int64_t end, Element splitter) const {
    const auto first = samples_.begin() + samples_below(begin);
    const auto last = samples_.begin() + samples_below(end);
    const auto above = std::lower_bound(first, last, splitter);
    if (above != first) begin = std::prev(above)->position + 1;
    if (above != last) end = above->position;

    const std::vector<Element> between = read(runs_, begin, end, 1, job_);
    return begin + (std::lower_bound(between.begin(), between.end(), splitter) - between.begin());
  }

 private:
  [[nodiscard]] std::int64_t samples_below(std::int64_t position) const {
    return (position + step_ - 1) / step_;
  }

  const Columns& runs_;
  const Job& job_;
  std::int64_t step_ = 1;
  std::vector<Element> samples_;
};

}  // namespace

Columns exchange(const Columns& runs, const std::vector<std::int64_t>& ends, const Job& job) {
  job.caller.before_waiting();
  const std::int64_t parts = std::min(std::ssize(ends), kMostParts);
  const Cutter cutter(runs, parts * std::ssize(ends), job);
  const std::vector<Element> splitters = cutter.splitters(parts);

  std::vector<std::int64_t> rests{0};  // where each run's elements for the next part begin
  rests.insert(rests.end(), ends.begin(), ends.end() - 1);
  std::vector<Column::Slice> slices;
  std::vector<std::int64_t> cuts;
  std::int64_t taken = 0;
  for (std::size_t part = 0; part <= splitters.size(); ++part) {
    for (std::size_t run = 0; run < ends.size(); ++run) {
      const std::int64_t end =
          part < splitters.size() ? cutter.cut(rests[run], ends[run], splitters[part]) : ends[run];
      slices.push_back({nullptr, std::exchange(rests[run], end), end});
      taken += end - slices.back().begin;
    }
    cuts.push_back(taken);
  }

  Columns dealt;
  for (const auto& column : runs) {
    for (Column::Slice& slice : slices) slice.column = column;
    dealt.push_back(Column::of_slices(column->dtype(), slices));
  }
  Pass pass = copying(dealt);
  pass.sort = true;
  pass.cuts = std::move(cuts);
  return run(pass, 0, taken, job).columns;
}

}  // namespace pararuby::cluster
