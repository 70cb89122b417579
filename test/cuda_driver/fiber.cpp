// ucontext only starts a fiber, since it makes a system call at every switch.

#include "test/cuda_driver/fiber.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <new>

namespace simulator {
namespace {

// A GPU thread may have 512 KiB of local memory.
constexpr std::size_t kStackBytes = std::size_t{640} << 10;

thread_local Fiber* starting = nullptr;

// GCC requires the jump to be in another function than its target.
[[noreturn, gnu::noinline]] void jump_to(void** place) { __builtin_longjmp(place, 1); }

[[gnu::noinline]] void switch_between(void** from, void** to) {
  if (__builtin_setjmp(from) == 0) jump_to(to);
}

[[gnu::noinline]] void enter(void** from, const ucontext_t& context) {
  if (__builtin_setjmp(from) == 0) setcontext(&context);
}

}  // namespace

Fiber::Fiber(void (*body)())
    : body_(body),
      mapping_(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  madvise(mapping_, kStackBytes, MADV_NOHUGEPAGE);
  // Stacks that all began at one offset in their pages would fight over a few lines of the cache.
  static std::atomic<std::size_t> count = 0;
  stack_ = {address_of(mapping_), kStackBytes - count++ % 127 * 448};

  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {.ss_sp = mapping_, .ss_flags = 0, .ss_size = stack_.size};
  makecontext(&context, &Fiber::start, 0);
  starting = this;
  enter(outside_.data(), context);
}

Fiber::~Fiber() { munmap(mapping_, kStackBytes); }

void Fiber::resume() { switch_between(outside_.data(), inside_.data()); }
void Fiber::suspend() { switch_between(inside_.data(), outside_.data()); }

void Fiber::start() {
  Fiber& self = *starting;
  for (;;) {
    self.suspend();
    self.body_();
  }
}

}  // namespace simulator
