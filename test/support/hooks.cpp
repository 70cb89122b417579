// Native::Testing, which a build with tests adds to the extension.
#include <algorithm>
#include <atomic>
#include <utility>

#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/binding/worker.h"
#include "ext/pararuby/cluster/dispatch/partitioner.h"
#include "worker/cpu/cpu_device.h"

namespace pararuby::binding::testing {
namespace {

using cluster::Deals;

// Cuts each pass into that many uneven tasks, as a cluster would cut it.
class InPieces final : public cluster::Policy {
 public:
  explicit InPieces(std::int64_t pieces) : pieces_(pieces) {}

  Deals deal(const cluster::Pass& pass, IndexRange rest, const cluster::Members& members) override {
    static std::atomic<std::uint64_t> dealt = 0;
    std::uint64_t number = dealt.fetch_add(pieces_);
    Deals deals;
    for (std::int64_t pieces = pieces_; !rest.empty(); --pieces, ++number) {
      const std::uint64_t scattered = (number + 1) * 0x9e3779b97f4a7c15;  // by the golden ratio
      // Each later piece is left an element, as far as they go.
      const std::int64_t longest = std::max<std::int64_t>(rest.size() - (pieces - 1), 1);
      const std::int64_t end =
          pieces == 1 ? rest.end
                      : rest.begin + 1 + static_cast<std::int64_t>((scattered >> 8) % longest);
      deals.push_back({{std::exchange(rest.begin, end), end}, number % members.size()});
    }
    return pass.cuts.empty() ? deals : deal_at_cuts(deals, pass.cuts);
  }

 private:
  std::int64_t pieces_;
};

// Every pass goes to all members, so that a test does not depend on the host's speed.
class Evenly final : public cluster::Policy {
 public:
  Deals deal(const cluster::Pass& pass, IndexRange elements,
             const cluster::Members& members) override {
    const Deals even = split::deal_by_weight(elements, std::vector<double>(members.size(), 1));
    return pass.cuts.empty() ? deal_to_holders(even, placement_of(pass, elements, members))
                             : deal_at_cuts(even, pass.cuts);
  }
};

VALUE in_pieces(std::int64_t pieces) {
  return Handle<PolicyPtr>::wrap(std::make_shared<InPieces>(pieces));
}

void share_evenly(const WorkerSetPtr& workers) { workers->policy = std::make_shared<Evenly>(); }

// Two devices of one thread, the first slowed by portable lanes.
WorkerSetPtr unequal_devices() {
  const cpu::Settings usual = cpu::Settings::from_environment();
  cpu::Settings portable = usual;
  portable.environment.insert(portable.environment.begin(), "PARARUBY_SIMD=portable");
  std::vector<std::unique_ptr<Device>> devices;
  for (const cpu::Settings& settings : {portable, usual}) {
    devices.push_back(cpu::create_device(1, std::make_shared<cpu::Builder>(settings)));
  }
  return std::make_shared<cluster::WorkerSet>(create_engine(std::move(devices))->open_worker());
}

void limit_memory(std::int64_t bytes) { set_memory_limit(bytes); }

}  // namespace
}  // namespace pararuby::binding::testing

void pararuby::binding::define_test_hooks(VALUE native) {
  const VALUE owner = Handle<PolicyPtr>::define(native, "Testing");
  define_function<testing::in_pieces>(owner, "in_pieces");
  define_function<testing::share_evenly>(owner, "share_evenly");
  define_function<testing::unequal_devices>(owner, "unequal_devices");
  define_function<testing::limit_memory>(owner, "limit_memory");
}
