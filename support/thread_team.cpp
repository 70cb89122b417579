#include "support/thread_team.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "support/fork_safe_mutex.h"
#include "support/sanitizers.h"

namespace pararuby {
namespace {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;

constexpr auto kTurn = 10ms;
// Longer than Ruby usually takes between two steps, and than a sleeper takes to wake.
constexpr auto kLingering = 250us;

// A thread of the pool, while it helps.
struct Turn {
  unsigned place = 0;
  Clock::time_point end{};
  bool was_cut_short = false;
};

thread_local Turn* current_turn = nullptr;

bool pool_is_shared();

// Waits without sleeping, and says whether `holds` came true in time. Other threads that want this
// core get it.
bool spin_until(Clock::duration patience, FunctionRef<bool()> holds) {
  constexpr int kEagerLooks = 2000;
  const auto give_up = Clock::now() + patience;
  do {
    for (int look = 0; look < kEagerLooks; ++look) {
      if (holds()) return true;
    }
    std::this_thread::yield();
  } while (Clock::now() < give_up);
  return false;
}

// Lets helpers into a piece of work until its owner has finished. Helpers linger at it, so that it
// can offer them the next piece without waking anyone.
class Invitation {
 public:
  // Gives the number of helpers to send for.
  unsigned offer(const FunctionRef<void()>& work, unsigned helpers) {
    work_ = &work;
    helpers_ = helpers;
    state_ = ++offers_ * kOffer + kOpen;
    const unsigned lacking = helpers - std::min(helpers, attending_.load());
    if (lacking > 0) attending_ += lacking;
    return lacking;
  }

  // For a helper that was sent for. Returns true if the work would have it back after others.
  bool attend() {
    Turn turn{.place = take_place()};
    std::uint64_t finished = 0;
    const auto has_news = [&] {
      const std::uint64_t state = state_;
      return (state & kOpen) != 0 && state / kOffer != finished;
    };
    for (;;) {
      if (has_news()) help(turn, finished);
      if (turn.was_cut_short) break;
      if (!pool_is_shared() && spin_until(kLingering, has_news)) continue;
      // An owner that has just counted on this helper must not be left without it.
      --attending_;
      if (!has_news()) break;
      ++attending_;
    }
    const std::lock_guard lock(mutex_);
    places_.erase(turn.place);
    return turn.was_cut_short;
  }

  void withdraw() {
    const auto all_have_left = [&] { return state_ % kOpen == 0; };
    // The helpers are on their last tiles, which often end sooner than a sleeper would wake.
    if ((state_ -= kOpen) % kOpen == 0 || spin_until(100us, all_have_left)) return;
    std::unique_lock lock(mutex_);
    is_awaited_ = true;
    all_left_.wait(lock, all_have_left);
    is_awaited_ = false;
  }

 private:
  static constexpr std::uint64_t kOpen = 1 << 16;
  static constexpr std::uint64_t kOffer = 2 * kOpen;

  unsigned take_place() {
    const std::lock_guard lock(mutex_);
    unsigned place = 1;
    while (!places_.insert(place).second) ++place;
    return place;
  }

  void help(Turn& turn, std::uint64_t& offer) {
    std::uint64_t seen = state_;
    do {
      if ((seen & kOpen) == 0) return;
    } while (!state_.compare_exchange_weak(seen, seen + 1));
    offer = seen / kOffer;
    if (seen % kOpen < helpers_) {
      turn.end = Clock::now() + kTurn;
      Turn* const outer = std::exchange(current_turn, &turn);
      (*work_)();
      current_turn = outer;
    }
    if (--state_ % kOpen == 0 && is_awaited_) {
      const std::lock_guard lock(mutex_);
      all_left_.notify_one();
    }
  }

  // The offer's number times kOffer, plus kOpen until it is withdrawn, plus the helpers inside.
  std::atomic<std::uint64_t> state_ = 0;
  const FunctionRef<void()>* work_ = nullptr;
  unsigned helpers_ = 0;
  std::uint64_t offers_ = 0;
  std::atomic<unsigned> attending_ = 0;  // sent for, at work or lingering
  std::atomic<bool> is_awaited_ = false;
  std::mutex mutex_;
  std::set<unsigned> places_;
  std::condition_variable all_left_;
};

// A task of oneTBB's. ThreadSanitizer cannot see how those change threads, so this holds nothing
// but a pointer, and says itself that what lies behind it is handed over.
class Visit {
 public:
  explicit Visit(std::shared_ptr<Invitation> invitation)
      : invitation_(new std::shared_ptr(std::move(invitation))) {
    sanitizers::hand_over(invitation_);
  }

  // It runs once. After a turn it joins the back of the queue.
  __attribute__((no_sanitize("thread"))) void operator()() const {
    sanitizers::take_over(invitation_);
    const std::unique_ptr<std::shared_ptr<Invitation>> invitation(invitation_);
    if ((*invitation)->attend()) tbb::this_task_arena::enqueue(Visit(*invitation));
  }

 private:
  std::shared_ptr<Invitation>* invitation_;
};

// All use of oneTBB, which cannot survive a fork while it has threads.
class ThreadPool {
 public:
  // Null, and it invites nobody, if this process cannot use the pool.
  std::shared_ptr<Invitation> invite(const ThreadTeam& team, unsigned team_size, unsigned helpers,
                                     const FunctionRef<void()>& work) {
    if (forks_ > 0) wait_out_fork();
    const std::lock_guard lock(mutex_);
    if (is_inherited_) return nullptr;
    if (!scheduler_) scheduler_ = tbb::task_scheduler_handle(tbb::attach{});
    may_have_threads_ = true;

    Arena& own = arenas_.try_emplace(&team, team_size).first->second;
    if (own.slots == 0) return nullptr;
    std::shared_ptr<Invitation> invitation = std::move(own.latest);
    if (!invitation) invitation = std::make_shared<Invitation>();
    try {
      for (unsigned i = invitation->offer(work, std::min(helpers, own.slots)); i > 0; --i) {
        own.arena.enqueue(Visit(invitation));
      }
    } catch (...) {
      invitation->withdraw();
      throw;
    }
    ++users_;
    return invitation;
  }

  void leave(const ThreadTeam& team, std::shared_ptr<Invitation> invitation) {
    const std::lock_guard lock(mutex_);
    arenas_.at(&team).latest = std::move(invitation);
    --users_;
  }
  [[nodiscard]] bool is_shared() const { return users_ > 1; }

  void forget(const ThreadTeam& team) {
    const std::lock_guard lock(mutex_);
    if (!is_inherited_) arenas_.erase(&team);
  }

  void pause() {
    const std::lock_guard lock(mutex_);
    ++forks_;
    if (!scheduler_ || is_inherited_ || users_ > 0) return;
    arenas_.clear();
    // This fails while another thread that has used oneTBB lives.
    if (tbb::finalize(scheduler_, std::nothrow)) {
      may_have_threads_ = false;
    } else {
      scheduler_ = tbb::task_scheduler_handle(tbb::attach{});  // so that a later fork can try again
    }
  }

  // For the child of any fork, even one that was not announced.
  void inherit() { is_inherited_ = may_have_threads_; }

  void resume(bool in_child) {
    const std::lock_guard lock(mutex_);
    forks_ = in_child ? 0 : forks_ - 1;
  }

 private:
  struct Arena {
    explicit Arena(unsigned team_size)
        : slots(std::min<unsigned>(team_size, tbb::global_control::active_value(
                                                  tbb::global_control::max_allowed_parallelism)) -
                1),
          arena(static_cast<int>(std::max(slots, 1U)), 0) {}

    unsigned slots;
    tbb::task_arena arena;
    std::shared_ptr<Invitation> latest;  // at which helpers may still linger
  };

  // The wait is bounded since the forking thread may itself be the one that needs the pool.
  void wait_out_fork() const {
    const auto give_up = std::chrono::steady_clock::now() + 200ms;
    while (forks_ > 0 && std::chrono::steady_clock::now() < give_up)
      std::this_thread::sleep_for(1ms);
  }

  ForkSafeMutex mutex_;
  tbb::task_scheduler_handle scheduler_;
  std::map<const ThreadTeam*, Arena> arenas_;
  bool may_have_threads_ = false;
  bool is_inherited_ = false;  // from a process in which oneTBB may have had threads
  std::atomic<int> users_ = 0;
  std::atomic<int> forks_ = 0;
};

// Never destroyed, since work may be in flight when the process exits.
ThreadPool& thread_pool() {
  static auto* const pool = [] {
    pthread_atfork(nullptr, nullptr, [] { thread_pool().inherit(); });
    return new ThreadPool;
  }();
  return *pool;
}

bool pool_is_shared() { return thread_pool().is_shared(); }

}  // namespace

ThreadTeam::~ThreadTeam() { thread_pool().forget(*this); }

void ThreadTeam::run(unsigned threads, FunctionRef<void()> work) const {
  std::shared_ptr<Invitation> invitation =
      threads > 1 ? thread_pool().invite(*this, size_, threads - 1, work) : nullptr;
  work();
  if (!invitation) return;
  invitation->withdraw();
  thread_pool().leave(*this, std::move(invitation));
}

void ThreadTeam::for_each(unsigned threads, std::int64_t count,
                          const std::function<void(std::int64_t)>& work) const {
  std::atomic<std::int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  // The owner may be helping an outer call, but has nobody to leave the rest to.
  const std::thread::id owner = std::this_thread::get_id();
  const auto stays = [&] { return std::this_thread::get_id() == owner || !turn_is_over(); };
  run(std::min<std::int64_t>(threads, count), [&] {
    try {
      for (std::int64_t item = 0; !failed && stays() && (item = next++) < count;) work(item);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

unsigned place_in_team() { return current_turn != nullptr ? current_turn->place : 0; }

bool turn_is_over() {
  if (current_turn == nullptr || !thread_pool().is_shared()) return false;
  return current_turn->was_cut_short = std::chrono::steady_clock::now() > current_turn->end;
}

void pause_threads() { thread_pool().pause(); }

void resume_threads(bool in_child) { thread_pool().resume(in_child); }

}  // namespace pararuby
