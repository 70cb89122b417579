#include "ext/pararuby/binding/garbage.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "ext/pararuby/binding/guard.h"
#include "ext/pararuby/cluster/data/chunk.h"

namespace pararuby::binding {
namespace {

// Collections of the young objects, or of all.
class Collections {
 public:
  // Garbage takes memory that has to be paged in, and is out of the cache by the time it is reused.
  // `break_even` is how many bytes of it cost about as much as a second of collecting.
  Collections(bool is_full, double least_growth, double break_even)
      : is_full_(is_full), least_growth_(least_growth), break_even_(break_even) {}

  // Whenever they take under a fiftieth of the time, and otherwise once the garbage costs more than
  // they do. But a few arrays of any size are let be, since the pool will keep their memory.
  bool is_due() {
    constexpr double kPatience = 50;
    constexpr double kFewArrays = 6;
    const auto held = static_cast<double>(cluster::bytes_held());
    largest_step_ = std::max(largest_step_, held - std::exchange(latest_, held));
    floor_ = std::min(floor_, held);
    const double growth = held - floor_;
    if (growth < least_growth_) return false;
    const auto room = static_cast<double>(std::min(memory_limit() / 16, std::size_t{1} << 30));
    const double most =
        std::min(std::max(cost_.count() * break_even_, kFewArrays * largest_step_), room);
    return growth > std::max(most, is_full_ ? floor_ / 2 : 0) ||
           Clock::now() - ended_ > cost_ * kPatience;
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
    floor_ = latest_ = static_cast<double>(cluster::bytes_held());
    largest_step_ = 0;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_full_;
  double least_growth_;  // these are in bytes
  double break_even_;
  double floor_ = 0;  // the least that has been held since the last collection
  double latest_ = 0;
  double largest_step_ = 0;
  Clock::time_point ended_;
  std::chrono::duration<double> cost_{};
};

}  // namespace

void collect_garbage_if_due() {
  static Collections young(false, 4e6, 40e9);  // Ruby's lock guards them
  static Collections all(true, 32e6, 10e9);
  if (!young.is_due()) return;
  young.run();
  if (all.is_due()) all.run();
}

}  // namespace pararuby::binding
