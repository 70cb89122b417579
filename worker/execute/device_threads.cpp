#include "worker/execute/device_threads.h"

namespace pararuby::execute {

void DeviceThreads::run(std::size_t count, const std::function<void(std::size_t)>& part) {
  if (count == 0) return;
  if (count == 1) return part(0);
  while (threads_.size() + 1 < count) {
    threads_.emplace_back([this, number = threads_.size() + 1, last_round = round_](
                              const std::stop_token& stop) { serve(number, last_round, stop); });
  }
  std::unique_lock lock(mutex_);
  part_ = &part;
  count_ = count;
  running_ = count - 1;
  ++round_;
  lock.unlock();
  changed_.notify_all();
  part(0);
  lock.lock();
  changed_.wait(lock, [&] { return running_ == 0; });
}

void DeviceThreads::serve(std::size_t number, std::uint64_t last_round,
                          const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return round_ != last_round; })) {
    last_round = round_;
    if (number >= count_) continue;
    lock.unlock();
    (*part_)(number);
    lock.lock();
    if (--running_ == 0) changed_.notify_all();
  }
}

}  // namespace pararuby::execute
