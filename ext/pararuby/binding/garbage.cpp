#include "ext/pararuby/binding/garbage.h"

#include <algorithm>
#include <chrono>

#include "ext/pararuby/binding/guard.h"
#include "ext/pararuby/cluster/data/chunk.h"

namespace pararuby::binding {
namespace {

// Collections of the young objects, or of all.
class Collections {
 public:
  Collections(bool is_full, std::int64_t least_growth)
      : is_full_(is_full), least_growth_(least_growth) {}

  // They take a fiftieth of the time, unless that would let too much garbage gather.
  bool is_due() {
    constexpr int kPatience = 50;
    const std::int64_t held = cluster::bytes_held();
    floor_ = std::min(floor_, held);
    if (held - floor_ < least_growth_) return false;
    const auto most =
        static_cast<std::int64_t>(std::min(memory_limit() / 16, std::size_t{1} << 30));
    return Clock::now() - ended_ > cost_ * kPatience ||
           held - floor_ > std::max(most, is_full_ ? floor_ : 0);
  }

  void run() {
    const auto start = Clock::now();
    protect([&] {
      if (RTEST(rb_gc_disable())) return Qnil;  // as the user has it
      rb_gc_enable();
      const VALUE options = rb_hash_new();
      rb_hash_aset(options, ID2SYM(rb_intern("full_mark")), is_full_ ? Qtrue : Qfalse);
      return rb_funcallv_kw(rb_mGC, rb_intern("start"), 1, &options, RB_PASS_KEYWORDS);
    });
    ended_ = Clock::now();
    cost_ = ended_ - start;
    floor_ = cluster::bytes_held();
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_full_;
  std::int64_t least_growth_;
  std::int64_t floor_ = 0;  // the least that has been held since the last
  Clock::time_point ended_;
  Clock::duration cost_{};
};

}  // namespace

void collect_garbage_if_due() {
  static Collections young(false, std::int64_t{4} << 20);  // Ruby's lock guards them
  static Collections all(true, std::int64_t{32} << 20);
  if (!young.is_due()) return;
  young.run();
  if (all.is_due()) all.run();
}

}  // namespace pararuby::binding
