#pragma once

#include <array>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "test/cuda_driver/fiber.h"
#include "test/cuda_driver/image.h"
#include "test/cuda_driver/memory.h"
#include "test/cuda_driver/simulator.h"

namespace simulator {

// What the blocks of one launch have in common.
struct Grid {
  Image& image;
  const Image::Kernel& kernel;
  cuda::Launch launch;
  std::vector<const void*> arguments;
  Range argument_bytes;  // holds their values
  Reach& reach;
  std::mt19937_64 random;
};

// A thread block, each of its threads on a fiber. To make a missing barrier show, it runs one warp
// as far as that can go before the next, in a new order each time, and likewise the lanes of a
// warp. Now and then it interrupts a thread between two accesses to memory.
class Block {
 public:
  // The one that this thread is running.
  static Block& current();
  static bool is_running();

  void start(Grid& grid, Triple index);

  // Returns true at its end, and false to let other blocks go on, for which it may be waiting.
  // After it has thrown a fault, it cannot be started again.
  bool run();

  // For its threads.
  [[nodiscard]] unsigned lane() const { return running_ % kWarpSize; }
  Exchange exchange(unsigned mask, unsigned long value, unsigned source_lane);
  Vote barrier(bool vote);
  void yield();
  void access(std::uintptr_t address, std::size_t bytes, const char* verb);
  [[noreturn]] void fail(const std::string& reason);

 private:
  struct Thread {
    Thread() : fiber(&Block::run_thread) {}

    Fiber fiber;
    Triple index{};
    // Its part in an exchange.
    unsigned mask = 0;
    unsigned source_lane = 0;
    unsigned long value = 0;
    Exchange received{};
  };

  // Each is a set of lanes.
  struct Warp {
    unsigned live = 0;
    unsigned ready = 0;
    unsigned exchanging = 0;
  };

  static void run_thread();
  bool run_warp(unsigned warp);
  void take_turn();
  void end_turn();
  void wait();
  void finish_thread();
  void complete_exchange(unsigned mask);
  void complete_barrier();
  [[nodiscard]] bool may_access(std::uintptr_t address, std::size_t bytes) const;
  [[nodiscard]] Thread& in_this_warp(unsigned lane) {
    return *threads_[running_ - this->lane() + lane];
  }
  [[nodiscard]] Warp& this_warp() { return warps_[running_ / kWarpSize]; }

  Grid* grid_ = nullptr;
  Triple index_{};
  std::vector<std::unique_ptr<Thread>> threads_;  // kept from one start to the next
  std::vector<Warp> warps_;
  std::vector<unsigned> warp_order_;
  unsigned running_ = 0;
  int live_threads_ = 0;
  Vote arrived_{};
  Vote last_vote_{};
  bool yielded_ = false;
  unsigned accesses_until_yield_ = 0;
  std::array<Range, 2> shared_{};  // static and dynamic
  std::array<std::string, 2> saved_shared_;
  std::optional<std::string> failure_;
};

// Runs a launch to its end, or until `abandoned` is set. Throws a fault.
void run_grid(Grid& grid, const std::atomic<bool>& abandoned);

// How many blocks are under way at once, and so may wait for each other.
constexpr int kMultiprocessors = 4;
constexpr int kBlocksPerMultiprocessor = 2;

}  // namespace simulator
