// What passes between the test driver and a kernel that was compiled for the host. Like all of the
// prelude, it includes no system header, since NVRTC has none.
#pragma once

namespace simulator {

constexpr unsigned kWarpSize = 32;
constexpr unsigned long kMostSharedBytes = 227 << 10;

struct Triple {
  unsigned x, y, z;
};

struct Entry {
  void (*kernel)();
  void (*call)(const void* const* arguments);
  const unsigned long* parameter_sizes;  // ended by 0
};

// A module exports one of these as `simulator_module`.
struct Exports {
  int architecture;
  const Entry* entries;  // ended by one with no kernel
  Triple* thread_index;
  Triple* block_index;
  Triple* block_size;
  Triple* grid_size;
  unsigned char* dynamic_shared;
};

struct Exchange {
  unsigned long value;  // that of the lane asked for
  unsigned ballot;      // the lanes whose own value is not 0
};

struct Vote {
  int yes;
  int no;
};

// These are the test driver's, and act on the calling thread of the running block.
unsigned lane();
Exchange exchange(unsigned mask, unsigned long value, unsigned source_lane);
Vote barrier(bool vote);
void yield();
[[noreturn]] void trap(const char* reason);

}  // namespace simulator
