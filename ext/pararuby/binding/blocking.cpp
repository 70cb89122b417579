#include "ext/pararuby/binding/blocking.h"

#include <ruby.h>
#include <ruby/fiber/scheduler.h>
#include <ruby/io.h>
#include <ruby/thread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <ctime>
#include <exception>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "ext/pararuby/binding/garbage.h"
#include "ext/pararuby/binding/guard.h"

namespace pararuby::binding {
namespace {

// Unlike the standard one, it may be posted from a signal handler.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;
  ~Semaphore() { sem_destroy(&semaphore_); }

  void post() { sem_post(&semaphore_); }

  void wait() {
    while (sem_wait(&semaphore_) != 0) continue;
  }

  // Waits a tenth of a second at most, unless the clock is set back meanwhile.
  void wait_briefly() {
    constexpr long kSecond = 1'000'000'000;
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    const long nanoseconds = deadline.tv_nsec + kSecond / 10;
    deadline = {deadline.tv_sec + nanoseconds / kSecond, nanoseconds % kSecond};
    sem_timedwait(&semaphore_, &deadline);
  }

 private:
  sem_t semaphore_{};
};

// A thread that works for one Ruby thread at a time.
class WorkThread {
 public:
  WorkThread() : thread_([this] { serve(); }) {}
  WorkThread(const WorkThread&) = delete;
  WorkThread& operator=(const WorkThread&) = delete;

  ~WorkThread() {
    work_ = nullptr;
    request_.post();
    thread_.join();
    if (event_ >= 0) close(event_);
  }

  void start(const Work& work) {
    work_ = &work;
    stop_ = std::stop_source();
    done_ = false;
    request_.post();
  }

  [[nodiscard]] bool done() const { return done_; }
  std::exception_ptr take_error() { return std::exchange(error_, nullptr); }

  // Waits until there may be news, then lets Ruby handle its interrupts.
  void wait_interruptibly() {
    if (!NIL_P(rb_fiber_scheduler_current())) return wait_in_scheduler();
    protect([&] {
      rb_nogvl(wait_for_news, this, wake, this, RB_NOGVL_INTR_FAIL | RB_NOGVL_UBF_ASYNC_SAFE);
      rb_thread_check_ints();
      return Qnil;
    });
  }

  // The work refers to its caller's stack, so it has to end before the caller unwinds.
  void cancel() {
    stop_.request_stop();
    while (!done_) {
      // Ruby keeps its lock, and calls nothing, while another interrupt is pending.
      if (rb_thread_call_without_gvl2(wait_for_news, this, nullptr, nullptr) == nullptr) {
        wait_for_news(this);
      }
    }
    error_ = nullptr;
  }

 private:
  // Other fibers run meanwhile. If the scheduler drops this one, its stack must still outlive the
  // work, so the fiber is kept from the garbage collector.
  void wait_in_scheduler() {
    const auto let_go = [](VALUE* fiber) {
      rb_gc_unregister_address(fiber);
      *fiber = Qnil;
    };
    const std::unique_ptr<VALUE, decltype(let_go)> kept(&fiber_);
    protect([&] {
      rb_gc_register_address(&fiber_);
      fiber_ = rb_fiber_current();
      if (event_ < 0) event_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
      if (event_ < 0) rb_sys_fail("eventfd");
      eventfd_t earlier = 0;
      eventfd_read(event_, &earlier);
      timeval tenth{.tv_sec = 0, .tv_usec = 100'000};
      if (!done_) rb_wait_for_single_fd(event_, RB_WAITFD_IN, &tenth);
      return Qnil;
    });
  }

  static void* wait_for_news(void* self) {
    static_cast<WorkThread*>(self)->news_.wait_briefly();
    return self;
  }

  static void wake(void* self) { static_cast<WorkThread*>(self)->news_.post(); }

  void serve() {
    for (request_.wait(); work_ != nullptr; request_.wait()) {
      try {
        (*work_)(CallContext{stop_.get_token()});
      } catch (...) {
        error_ = std::current_exception();
      }
      done_ = true;
      news_.post();
      if (event_ >= 0) eventfd_write(event_, 1);
    }
  }

  Semaphore request_;
  Semaphore news_;
  std::atomic<int> event_{-1};  // the same news, once a Fiber scheduler has waited for it
  VALUE fiber_ = Qnil;
  const Work* work_ = nullptr;
  std::stop_source stop_;
  std::atomic<bool> done_{false};
  std::exception_ptr error_;
  std::thread thread_;
};

// Ruby's lock guards it.
struct Pool {
  static constexpr std::size_t kMostIdle = 8;

  std::vector<std::unique_ptr<WorkThread>> idle;
  unsigned forks = 0;  // that this process descends from
};

Pool& pool() {
  static auto* const instance = new Pool;
  return *instance;
}

// A thread from the pool, for as long as one piece of work takes.
class Loan {
 public:
  Loan() {
    if (pool().idle.empty()) pool().idle.push_back(std::make_unique<WorkThread>());
    thread_ = std::move(pool().idle.back());
    pool().idle.pop_back();
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    if (lost_in_fork()) {
      std::ignore = thread_.release();  // there is no thread to join
      return;
    }
    if (!thread_->done()) thread_->cancel();
    thread_->take_error();
    if (pool().idle.size() < Pool::kMostIdle) pool().idle.push_back(std::move(thread_));
  }

  // A trap handler that runs during the wait may fork.
  [[nodiscard]] bool lost_in_fork() const { return forks_ != pool().forks; }
  WorkThread* operator->() const { return thread_.get(); }

 private:
  std::unique_ptr<WorkThread> thread_;
  unsigned forks_ = pool().forks;
};

void run_on_our_thread(const Work& work, FunctionRef<void()> on_waiting) {
  for (;;) {
    const Loan thread;
    thread->start(work);
    while (!thread.lost_in_fork() && !thread->done()) {
      on_waiting();
      thread->wait_interruptibly();
    }
    if (thread.lost_in_fork()) continue;
    if (const std::exception_ptr error = thread->take_error()) std::rethrow_exception(error);
    return;
  }
}

bool run_here(const Work& work) {
  try {
    work(CallContext{.stop = {}, .may_wait = false});
    return true;
  } catch (const WouldWait&) {
    return false;
  }
}

}  // namespace

void run_blocking(const Work& work, FunctionRef<void()> on_waiting) {
  collect_garbage_if_due();
  for (bool collected = false;; collected = true) {
    try {
      if (!run_here(work)) run_on_our_thread(work, on_waiting);
      return;
    } catch (const Error& error) {
      if (collected || error.kind() != ErrorKind::kOutOfMemory) throw;
    }
    protect([] { return rb_gc_start(); });
  }
}

void end_idle_threads() { pool().idle.clear(); }

void forget_threads_after_fork(bool in_child) {
  if (!in_child) return;
  ++pool().forks;
  // Another Ruby thread may have handed one back between the hook and the fork itself.
  for (auto& thread : pool().idle) std::ignore = thread.release();
  pool().idle.clear();
}

}  // namespace pararuby::binding
