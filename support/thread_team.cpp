#include "support/thread_team.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "support/fork_safe_mutex.h"
#include "support/sanitizers.h"

namespace pararuby {
namespace {

using namespace std::chrono_literals;

constexpr auto kTurn = 10ms;

// A thread of the pool, while it helps.
struct Turn {
  std::chrono::steady_clock::time_point end = std::chrono::steady_clock::now() + kTurn;
  bool was_cut_short = false;
};

thread_local Turn* current_turn = nullptr;

// Lets helpers into a piece of work until its owner has finished.
class Invitation {
 public:
  explicit Invitation(const std::function<void()>& work) : work_(&work) {}

  // Returns true if the work would have this thread back.
  bool accept() {
    std::unique_lock lock(mutex_);
    const std::function<void()>* const work = work_;
    if (work == nullptr) return false;
    ++helpers_;
    lock.unlock();
    Turn turn;
    Turn* const outer = std::exchange(current_turn, &turn);
    (*work)();
    current_turn = outer;
    lock.lock();
    if (--helpers_ == 0) all_left_.notify_one();
    return turn.was_cut_short;
  }

  void withdraw() {
    std::unique_lock lock(mutex_);
    work_ = nullptr;
    lock.unlock();
    // The helpers are on their last tiles, which often end sooner than a sleeper would wake.
    const auto give_up = std::chrono::steady_clock::now() + 100us;
    while (helpers_ > 0 && std::chrono::steady_clock::now() < give_up) std::this_thread::yield();
    lock.lock();
    all_left_.wait(lock, [&] { return helpers_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable all_left_;
  const std::function<void()>* work_;
  std::atomic<int> helpers_ = 0;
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
    if ((*invitation)->accept()) tbb::this_task_arena::enqueue(Visit(*invitation));
  }

 private:
  std::shared_ptr<Invitation>* invitation_;
};

// All use of oneTBB, which cannot survive a fork while it has threads.
class ThreadPool {
 public:
  // Returns false, and invites nobody, if this process cannot use the pool.
  bool invite(const ThreadTeam& team, unsigned team_size, unsigned helpers,
              const std::shared_ptr<Invitation>& invitation) {
    wait_out_fork();
    const std::lock_guard lock(mutex_);
    if (inherited()) return false;
    if (!scheduler_) scheduler_ = tbb::task_scheduler_handle(tbb::attach{});
    owner_ = getpid();

    const auto most = static_cast<unsigned>(
        tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
    const unsigned slots = std::min(team_size, most) - 1;
    if (slots == 0) return false;
    tbb::task_arena& arena = arenas_.try_emplace(&team, static_cast<int>(slots), 0).first->second;
    for (unsigned i = 0; i < std::min(helpers, slots); ++i) {
      arena.enqueue(Visit(invitation));
    }
    ++users_;
    return true;
  }

  void leave() { --users_; }
  [[nodiscard]] bool is_shared() const { return users_ > 1; }

  void forget(const ThreadTeam& team) {
    const std::lock_guard lock(mutex_);
    if (!inherited()) arenas_.erase(&team);
  }

  void pause() {
    const std::lock_guard lock(mutex_);
    ++forks_;
    if (!scheduler_ || inherited() || users_ > 0) return;
    arenas_.clear();
    // This fails while another thread that has used oneTBB lives.
    if (tbb::finalize(scheduler_, std::nothrow)) {
      owner_ = 0;
    } else {
      scheduler_ = tbb::task_scheduler_handle(tbb::attach{});  // so that a later fork can try again
    }
  }

  void resume(bool in_child) {
    const std::lock_guard lock(mutex_);
    forks_ = in_child ? 0 : forks_ - 1;
  }

 private:
  [[nodiscard]] bool inherited() const { return owner_ != 0 && owner_ != getpid(); }

  // The wait is bounded since the forking thread may itself be the one that needs the pool.
  void wait_out_fork() const {
    const auto give_up = std::chrono::steady_clock::now() + 200ms;
    while (forks_ > 0 && std::chrono::steady_clock::now() < give_up)
      std::this_thread::sleep_for(1ms);
  }

  ForkSafeMutex mutex_;
  tbb::task_scheduler_handle scheduler_;
  std::map<const ThreadTeam*, tbb::task_arena> arenas_;
  pid_t owner_ = 0;  // the process in which oneTBB may have threads
  std::atomic<int> users_ = 0;
  std::atomic<int> forks_ = 0;
};

// Never destroyed, since work may be in flight when the process exits.
ThreadPool& thread_pool() {
  static auto* const pool = new ThreadPool;
  return *pool;
}

}  // namespace

ThreadTeam::~ThreadTeam() { thread_pool().forget(*this); }

void ThreadTeam::run(unsigned threads, const std::function<void()>& work) const {
  if (threads <= 1) return work();
  const auto invitation = std::make_shared<Invitation>(work);
  bool invited = false;
  try {
    invited = thread_pool().invite(*this, size_, threads - 1, invitation);
  } catch (...) {
    invitation->withdraw();
    throw;
  }
  work();
  invitation->withdraw();
  if (invited) thread_pool().leave();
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

bool turn_is_over() {
  if (current_turn == nullptr || !thread_pool().is_shared()) return false;
  return current_turn->was_cut_short = std::chrono::steady_clock::now() > current_turn->end;
}

void pause_threads() { thread_pool().pause(); }

void resume_threads(bool in_child) { thread_pool().resume(in_child); }

}  // namespace pararuby
