#pragma once

#include <array>

#include "test/cuda_driver/memory.h"

namespace simulator {

// A stack on which `body` runs again and again, taking turns with the thread that resumes it.
class Fiber {
 public:
  explicit Fiber(void (*body)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  void resume();
  void suspend();

  [[nodiscard]] const Range& stack() const { return stack_; }

 private:
  using Place = std::array<void*, 5>;  // what __builtin_setjmp fills

  [[noreturn]] static void start();

  void (*body_)();
  void* mapping_;
  Range stack_;
  Place inside_{};
  Place outside_{};
};

}  // namespace simulator
