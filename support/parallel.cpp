#include "support/parallel.h"

#include <algorithm>
#include <exception>
#include <system_error>

namespace pararuby {

void ParallelRounds::run(std::size_t count, const std::function<void(std::size_t)>& work) {
  if (count == 0) return;
  try {
    while (threads_.size() + 1 < count) {
      threads_.emplace_back([this, number = threads_.size() + 1, last_round = round_](
                                const std::stop_token& stop) { serve(number, last_round, stop); });
    }
  } catch (const std::system_error&) {
    // The process may have no more threads, so this one does the rest in turn.
  }
  std::vector<std::exception_ptr> errors(count);
  std::unique_lock lock(mutex_);
  attempt_ = [&](std::size_t which) {
    try {
      work(which);
    } catch (...) {
      errors[which] = std::current_exception();
    }
  };
  count_ = std::min(count, threads_.size() + 1);
  running_ = count_ - 1;
  ++round_;
  lock.unlock();
  changed_.notify_all();
  attempt_(0);
  for (std::size_t which = count_; which < count; ++which) attempt_(which);
  lock.lock();
  changed_.wait(lock, [&] { return running_ == 0; });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void ParallelRounds::serve(std::size_t number, std::uint64_t last_round,
                           const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return round_ != last_round; })) {
    last_round = round_;
    if (number >= count_) continue;
    lock.unlock();
    attempt_(number);
    lock.lock();
    if (--running_ == 0) changed_.notify_all();
  }
}

}  // namespace pararuby
