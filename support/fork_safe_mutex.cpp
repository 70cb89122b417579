#include "support/fork_safe_mutex.h"

#include <pthread.h>

#include <new>
#include <shared_mutex>

namespace pararuby {
namespace {

// Holders share the gate, and a fork takes it alone.
std::shared_mutex& gate() {
  static std::shared_mutex* const instance = [] {
    // The child's thread has a new id and so cannot unlock the gate. It gets a fresh one.
    pthread_atfork([] { gate().lock(); }, [] { gate().unlock(); },
                   [] { new (&gate()) std::shared_mutex; });
    return new std::shared_mutex;
  }();
  return *instance;
}

thread_local int held_by_this_thread = 0;

}  // namespace

void ForkSafeMutex::lock() {
  if (held_by_this_thread++ == 0) gate().lock_shared();
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  if (--held_by_this_thread == 0) gate().unlock_shared();
}

}  // namespace pararuby
