// Gives each executor one range, in proportion to a share that the user chose.
#include <algorithm>

#include "support/split/strategy.h"

namespace pararuby::split {
namespace {

class Fixed final : public Strategy {
 public:
  Fixed(IndexRange whole, const Executors& executors) : Strategy(whole, executors) {
    double total = 0;
    std::int64_t grain = Splitter::kFinestGrain;
    for (const Member& member : members_) {
      total += shares_.emplace_back(std::max(executors[member.number].share, 0.0));
      grain = std::min(grain, member.grain);
    }
    for (double& share : shares_) {
      share = total > 0 ? share / total : 1 / static_cast<double>(shares_.size());
    }
    // Each cut is placed by the shares still to come, so rounding does not add up.
    double to_come = 1;
    Member* last = nullptr;
    for (Member& member : members_) {
      if (shares_[member.number] == 0) continue;
      last = &member;
      to_come -= shares_[member.number];
      const double count =
          static_cast<double>(pool_.size()) - to_come * static_cast<double>(whole.size());
      if (count >= static_cast<double>(grain) / 2) move_lowest(pool_, count, grain, member.claim);
    }
    if (last != nullptr) pool_.move_all(last->claim);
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
