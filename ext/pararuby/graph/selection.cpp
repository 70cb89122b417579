#include "ext/pararuby/graph/selection.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"

namespace pararuby::graph {
namespace {

using cluster::Column;
using cluster::Job;

// A search for a few elements goes in ranges that grow from the first size to the second.
constexpr std::int64_t kShortestSearch = std::int64_t{1} << 10;
constexpr std::int64_t kLongestSearch = std::int64_t{1} << 28;

// No place in a program has this number.
constexpr std::uint32_t kFoundSite = std::numeric_limits<std::uint32_t>::max();

cluster::Columns compact(const NodePtr& pairs, IndexRange indices, const Job& job) {
  return run_pass(pairs, indices, &Fusion::select, job).columns;
}

// Gathers the selections of consecutive ranges.
class Search {
 public:
  explicit Search(NodePtr pairs) : pairs_(std::move(pairs)), slices_(pairs_->dtypes().size() - 1) {}

  [[nodiscard]] std::int64_t end() const { return end_; }
  [[nodiscard]] std::int64_t found() const { return found_; }

  void go_on_to(std::int64_t end, const Job& job) {
    if (end == end_) return;
    const cluster::Columns columns = compact(pairs_, {end_, end}, job);
    const std::int64_t count = columns.front()->size();
    for (std::size_t i = 0; i < columns.size() && count > 0; ++i) {
      slices_[i].push_back({columns[i], 0, count});
    }
    found_ += count;
    end_ = end;
  }

  [[nodiscard]] NodePtr finish() const {
    const frontend::ElementType& type = pairs_->type().members.at(1);
    cluster::Columns columns;
    for (const v1::Dtype dtype : type.columns()) {
      columns.push_back(Column::of_slices(dtype, slices_[columns.size()]));
    }
    return from_columns(type, {found_}, std::move(columns));
  }

 private:
  NodePtr pairs_;
  std::vector<std::vector<Column::Slice>> slices_;
  std::int64_t end_ = 0;
  std::int64_t found_ = 0;
};

Selected select_enough(const NodePtr& pairs, std::int64_t enough, const Job& job) {
  Search search(pairs);
  try {
    std::int64_t step = std::clamp(enough, kShortestSearch, kLongestSearch);
    for (; search.found() < enough && search.end() < pairs->size();
         step = std::min(4 * step, kLongestSearch)) {
      search.go_on_to(search.end() + std::min(step, pairs->size() - search.end()), job);
    }
  } catch (const Fault& fault) {
    search.go_on_to(fault.position, job);
    return {search.finish(), fault};
  }
  return {search.finish()};
}

// Finding is a fault, so every device stops just as it does for an error.
void stop_at_true(Fusion& fusion) {
  const Values& leaves = fusion.values();
  fusion.check(fusion.element(), leaves.front(), v1::FAULT_KIND_RAISED, kFoundSite);
  Values left = take_arguments(fusion, fusion.combine(), leaves, 0);
  take_arguments(fusion, fusion.combine(), leaves, 1);
  fusion.reduce(leaves, std::move(left), true);
}

}  // namespace

Selected select(const NodePtr& pairs, std::optional<std::int64_t> enough, const Job& job) {
  if (enough) return select_enough(pairs, *enough, job);
  Search search(pairs);
  search.go_on_to(pairs->size(), job);
  return {search.finish()};
}

std::optional<std::int64_t> find(const NodePtr& bools, const Job& job) {
  if (bools->size() == 0) return std::nullopt;
  try {
    run_pass(bools, {0, bools->size()}, stop_at_true, job);
  } catch (const Fault& fault) {
    if (fault.site != kFoundSite) throw;
    return fault.position;
  }
  return std::nullopt;
}

}  // namespace pararuby::graph
