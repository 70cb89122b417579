#include "ext/pararuby/cluster/dispatch/memory_pressure.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace pararuby::cluster {
namespace {

// How much of a worker's free memory counts, by how often it has run out. The first time it was
// dealt its share blindly. After that its elements must need more room than the others' do.
constexpr std::array kTrustAfterShortages{1.0, 1.0, 0.25, 0.0};

}  // namespace

void MemoryPressure::note(const Member& member, std::exception_ptr error) {
  std::size_t& count = counts_[&member];
  count = std::min(count + 1, kTrustAfterShortages.size() - 1);
  last_ = std::move(error);
}

Partitioner MemoryPressure::plan(const Pass& pass, IndexRange elements, const Job& job) const {
  const Members able = job.context.worker_set->with_device(job.context.device, job.caller);
  if (able.size() == 1 && counts_.contains(able.front().get())) std::rethrow_exception(last_);
  Members members;
  std::vector<double> rooms;
  for (const auto& member : able) {
    const auto found = counts_.find(member.get());
    const double trust = kTrustAfterShortages.at(found == counts_.end() ? 0 : found->second);
    const v1::Description memory = member->describe(job.caller);
    if (trust == 0 || memory.memory_used() >= memory.memory_limit()) continue;
    members.push_back(member);
    rooms.push_back(trust * static_cast<double>(memory.memory_limit() - memory.memory_used()));
  }
  if (members.empty()) std::rethrow_exception(last_);
  if (pass.cuts.empty()) return {members, split::deal_by_weight(elements, rooms)};
  // What lies between two cuts cannot be shared, so the roomiest takes it, one at a time.
  elements.end = split::end_at_cut(elements, pass.cuts);
  const auto roomiest = std::max_element(rooms.begin(), rooms.end()) - rooms.begin();
  return {members, Deals{{elements, static_cast<std::size_t>(roomiest)}}};
}

}  // namespace pararuby::cluster
