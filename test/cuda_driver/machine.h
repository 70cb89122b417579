#pragma once

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <functional>

#include "test/cuda_driver/memory.h"
#include "test/cuda_driver/simulator.h"

namespace simulator {

using Lock = std::unique_lock<std::mutex>;

// A stream's work. To make a missing wait show, none of it begins until something waits for it.
struct Queue {
  // It is called with the machine locked, and may unlock it meanwhile.
  using Work = std::function<void(Lock&)>;

  std::deque<Work> waiting;
  // Counts of work, from the start of the stream.
  std::uint64_t submitted = 0;
  std::uint64_t demanded = 0;
  std::uint64_t completed = 0;
  bool has_thread = false;
};

// The point in a queue up to which something waits. With no queue, it has been reached.
struct Mark {
  std::shared_ptr<Queue> queue;
  std::uint64_t position = 0;
};

// What the GPUs of one driver share. One lock guards it and its queues.
class Machine : public std::enable_shared_from_this<Machine> {
 public:
  explicit Machine(const Settings& settings)
      : settings(settings),
        memory(settings.gpus, settings.memory),
        next_seed_(settings.seed << 32) {}

  // Begins a call of the driver's, or throws what that call must.
  Lock enter(std::string_view call);

  // Both set the work before the mark going, and throw the machine's fault if it has one.
  bool poll(const Mark& mark);
  void wait(Lock& lock, const Mark& mark);

  std::uint64_t take_seed() { return next_seed_++; }
  [[nodiscard]] const std::atomic<bool>& faulted() const { return faulted_; }
  [[nodiscard]] bool inherited() const { return getpid() != process_; }

  const Settings settings;
  Memory memory;

 private:
  void serve(Queue& queue);
  void set_fault(const std::string& reason);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> faulted_ = false;
  std::string fault_;
  std::uint64_t next_seed_;
  pid_t process_ = getpid();
};

}  // namespace simulator
