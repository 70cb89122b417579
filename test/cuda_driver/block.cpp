#include "test/cuda_driver/block.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <sstream>
#include <utility>

namespace simulator {
namespace {

constexpr unsigned kMostAccessesBetweenYields = 4096;
constexpr int kYieldingRoundsPerTurn = 4;

// Every access that a kernel makes reads this, so it gets the quick kind of thread-local storage.
[[gnu::tls_model("initial-exec")]] thread_local Block* running_block = nullptr;

std::string text_of(Triple index) {
  return "(" + std::to_string(index.x) + ", " + std::to_string(index.y) + ", " +
         std::to_string(index.z) + ")";
}

[[gnu::noinline]] std::string illegal_access(std::uintptr_t address, std::size_t bytes,
                                             const char* verb) {
  std::ostringstream text;
  text << "illegal address: it " << verb << " " << bytes << " bytes at " << pointer_to(address)
       << ", which is out of bounds, freed, or not this GPU's";
  return text.str();
}

Triple triple_of(const cuda::Extent& extent) { return {extent[0], extent[1], extent[2]}; }

}  // namespace

Block& Block::current() { return *running_block; }
bool Block::is_running() { return running_block != nullptr; }

void Block::start(Grid& grid, Triple index) {
  grid_ = &grid;
  index_ = index;
  const auto [width, height, depth] = grid.launch.block;
  const unsigned count = width * height * depth;
  while (threads_.size() < count) threads_.push_back(std::make_unique<Thread>());
  warps_.assign((count + kWarpSize - 1) / kWarpSize, {});
  for (unsigned thread = 0; thread < count; ++thread) {
    threads_[thread]->index = {thread % width, thread / width % height, thread / width / height};
    Warp& warp = warps_[thread / kWarpSize];
    warp.ready = warp.live |= 1U << thread % kWarpSize;
  }
  warp_order_.resize(warps_.size());
  std::iota(warp_order_.begin(), warp_order_.end(), 0);
  live_threads_ = static_cast<int>(count);
  arrived_ = {};
  accesses_until_yield_ = grid.random() % kMostAccessesBetweenYields;

  shared_ = {grid.image.static_shared(),
             {address_of(grid.image.exports().dynamic_shared), grid.launch.shared_bytes}};
  for (const int part : {0, 1}) {
    saved_shared_[part].assign(shared_[part].size, static_cast<char>(kPoison));
  }
}

bool Block::run() {
  const std::lock_guard lock(grid_->image.turn());
  take_turn();
  int yielding_rounds = 0;
  while (live_threads_ > 0) {
    if (std::none_of(warps_.begin(), warps_.end(), [](Warp warp) { return warp.ready != 0; })) {
      throw fault("block " + text_of(index_) + " of " + grid_->kernel.lowered_name +
                  " is deadlocked: its threads wait at different barriers or shuffles");
    }
    if (yielding_rounds == kYieldingRoundsPerTurn) {
      end_turn();
      return false;
    }
    std::shuffle(warp_order_.begin(), warp_order_.end(), grid_->random);
    bool any_yielded = false;
    for (const unsigned warp : warp_order_) any_yielded |= run_warp(warp);
    if (any_yielded) ++yielding_rounds;
  }
  return true;
}

void Block::take_turn() {
  running_block = this;
  const Exports& exports = grid_->image.exports();
  *exports.block_index = index_;
  *exports.block_size = triple_of(grid_->launch.block);
  *exports.grid_size = triple_of(grid_->launch.grid);
  for (const int part : {0, 1}) {
    saved_shared_[part].copy(static_cast<char*>(pointer_to(shared_[part].begin)),
                             shared_[part].size);
  }
}

void Block::end_turn() {
  for (const int part : {0, 1}) {
    std::copy_n(static_cast<const char*>(pointer_to(shared_[part].begin)), shared_[part].size,
                saved_shared_[part].data());
  }
}

// Returns whether it stopped because a thread yielded.
bool Block::run_warp(unsigned warp) {
  yielded_ = false;
  while (warps_[warp].ready != 0 && !yielded_) {
    // Any odd stride visits each lane once.
    const std::uint64_t choice = grid_->random();
    const unsigned stride = (choice >> 32) | 1;
    for (unsigned step = 0; step < kWarpSize; ++step) {
      const unsigned lane = (choice + std::uint64_t{step} * stride) % kWarpSize;
      if ((warps_[warp].ready >> lane & 1) == 0) continue;
      running_ = warp * kWarpSize + lane;
      Thread& thread = *threads_[running_];
      *grid_->image.exports().thread_index = thread.index;
      thread.fiber.resume();
      if (failure_) {
        throw fault("thread " + text_of(thread.index) + " in block " + text_of(index_) + " of " +
                    grid_->kernel.lowered_name + " failed: " + *failure_);
      }
    }
  }
  return yielded_;
}

void Block::run_thread() {
  Block& block = current();
  block.grid_->kernel.call(block.grid_->arguments.data());
  block.finish_thread();
}

// Nothing waits for a thread that has ended.
void Block::finish_thread() {
  Warp& warp = this_warp();
  warp.live &= ~(1U << lane());
  warp.ready &= ~(1U << lane());
  --live_threads_;
  for (unsigned other = 0; other < kWarpSize && warp.exchanging != 0; ++other) {
    if ((warp.exchanging >> other & 1) != 0) complete_exchange(in_this_warp(other).mask);
  }
  complete_barrier();
}

void Block::wait() { threads_[running_]->fiber.suspend(); }

void Block::yield() {
  yielded_ = true;
  wait();
}

void Block::fail(const std::string& reason) {
  failure_ = reason;
  wait();
  __builtin_unreachable();
}

Exchange Block::exchange(unsigned mask, unsigned long value, unsigned source_lane) {
  const unsigned own = 1U << lane();
  if ((mask & own) == 0) fail("its own lane is not in the mask of a shuffle or vote");
  Thread& thread = *threads_[running_];
  thread.mask = mask;
  thread.value = value;
  thread.source_lane = source_lane % kWarpSize;
  this_warp().ready &= ~own;
  this_warp().exchanging |= own;
  complete_exchange(mask);
  wait();
  return thread.received;
}

void Block::complete_exchange(unsigned mask) {
  Warp& warp = this_warp();
  const unsigned lanes = mask & warp.live;
  if ((lanes & ~warp.exchanging) != 0) return;
  unsigned ballot = 0;
  for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
    const Thread& thread = in_this_warp(std::countr_zero(rest));
    if (thread.mask != mask) return;  // it has an exchange with others to finish first
    if (thread.value != 0) ballot |= rest & -rest;
  }
  constexpr unsigned long kUndefined = ~0UL / 0xff * kPoison;
  for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
    Thread& thread = in_this_warp(std::countr_zero(rest));
    const bool took_part = (lanes >> thread.source_lane & 1) != 0;
    thread.received = {took_part ? in_this_warp(thread.source_lane).value : kUndefined, ballot};
  }
  warp.exchanging &= ~lanes;
  warp.ready |= lanes;
}

Vote Block::barrier(bool vote) {
  ++(vote ? arrived_.yes : arrived_.no);
  this_warp().ready &= ~(1U << lane());
  complete_barrier();
  wait();
  return last_vote_;
}

void Block::complete_barrier() {
  if (arrived_.yes + arrived_.no < live_threads_) return;
  last_vote_ = std::exchange(arrived_, {});
  for (Warp& warp : warps_) warp.ready = warp.live;
}

void Block::access(std::uintptr_t address, std::size_t bytes, const char* verb) {
  if (threads_[running_]->fiber.stack().holds(address, bytes)) return;
  if (!may_access(address, bytes)) fail(illegal_access(address, bytes, verb));
  if (accesses_until_yield_-- == 0) {
    accesses_until_yield_ = grid_->random() % kMostAccessesBetweenYields;
    yield();
  }
}

bool Block::may_access(std::uintptr_t address, std::size_t bytes) const {
  if (grid_->image.variables().holds(address, bytes)) {
    const Range all_dynamic{shared_[1].begin, kMostSharedBytes};
    return !all_dynamic.holds(address, 1) || shared_[1].holds(address, bytes);
  }
  const Range pointers{address_of(grid_->arguments.data()),
                       grid_->arguments.size() * sizeof(void*)};
  return shared_[0].holds(address, bytes) || grid_->argument_bytes.holds(address, bytes) ||
         pointers.holds(address, bytes) || grid_->reach.open(address, bytes);
}

}  // namespace simulator
