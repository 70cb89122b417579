#include "test/cuda_driver/machine.h"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "test/cuda_driver/faults.h"

namespace simulator {

Settings Settings::from_environment() {
  Settings settings;
  if (const char* gpus = std::getenv("TEST_CUDA_GPUS")) settings.gpus = std::stoi(gpus);
  if (const char* memory = std::getenv("TEST_CUDA_MEMORY")) settings.memory = std::stoull(memory);
  if (const char* seed = std::getenv("TEST_CUDA_SEED")) settings.seed = std::stoull(seed);
  if (const char* file = std::getenv("TEST_CUDA_FAULT")) settings.fault_file = file;
  return settings;
}

Lock Machine::enter(std::string_view call) {
  if (inherited()) throw fault("CUDA was started before this process was forked");
  Lock lock(mutex_);
  if (faulted_) throw fault(fault_);
  try {
    inject_failure(settings.fault_file, call);
  } catch (const cuda::DriverError& error) {
    if (error.sticky()) set_fault(error.what());
    throw;
  }
  return lock;
}

bool Machine::poll(const Mark& mark) {
  if (faulted_) throw fault(fault_);
  if (!mark.queue || mark.queue->completed >= mark.position) return true;
  mark.queue->demanded = std::max(mark.queue->demanded, mark.position);
  if (!std::exchange(mark.queue->has_thread, true)) {
    // Nothing joins it, since a kernel may never end.
    std::thread([self = shared_from_this(), queue = mark.queue] { self->serve(*queue); }).detach();
  }
  return false;
}

void Machine::wait(Lock& lock, const Mark& mark) {
  changed_.wait(lock, [&] { return poll(mark); });
}

void Machine::serve(Queue& queue) {
  Lock lock(mutex_);
  while (!faulted_ && queue.completed < queue.demanded) {
    try {
      const Queue::Work work = std::move(queue.waiting.front());
      queue.waiting.pop_front();
      work(lock);
    } catch (const std::exception& error) {
      if (!lock) lock.lock();
      set_fault(error.what());
    }
    ++queue.completed;
    changed_.notify_all();
  }
  queue.has_thread = false;
}

void Machine::set_fault(const std::string& reason) {
  if (!faulted_) fault_ = reason;
  faulted_ = true;
  changed_.notify_all();
}

}  // namespace simulator
