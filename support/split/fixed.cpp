// Gives each executor one range, in proportion to a share that the user chose.
#include <algorithm>

#include "support/split/deals.h"
#include "support/split/strategy.h"

namespace pararuby::split {
namespace {

class Fixed final : public Strategy {
 public:
  Fixed(IndexRange whole, const Executors& executors) : Strategy(whole, executors) {
    double total = 0;
    for (const Executor& each : executors) total += shares_.emplace_back(std::max(each.share, 0.0));
    for (double& share : shares_) {
      share = total > 0 ? share / total : 1 / static_cast<double>(shares_.size());
    }
    const std::int64_t finest = std::ranges::min_element(members_, {}, &Member::grain)->grain;
    for (const Deal& deal : deal_by_weight(whole, shares_, std::min(finest, kFinestGrain))) {
      pool_.move_within(deal.elements, members_[deal.member].claim);
    }
  }

  [[nodiscard]] double share(std::size_t executor) const override {
    return executor < shares_.size() ? shares_[executor] : 0;
  }

 private:
  IndexRange choose(Member& member, double /*now_seconds*/) override {
    return claim_or_leftovers(member);
  }

  std::vector<double> shares_;
};

}  // namespace

std::unique_ptr<Splitter> create_fixed(IndexRange whole, const Executors& executors) {
  return std::make_unique<Fixed>(whole, executors);
}

}  // namespace pararuby::split
