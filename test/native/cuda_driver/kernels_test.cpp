// Kernels run on the test driver as they do on a GPU, and their mistakes show.

#include <atomic>
#include <numeric>
#include <set>
#include <utility>

#include "test/native/cuda_driver/rig.h"

namespace simulator {
namespace {

using Integers = std::vector<int>;

constexpr const char* kSource = R"(
extern "C" __global__ void places(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const int place = block * blockDim.x * blockDim.y * blockDim.z + thread;
  out[place] = place;
}

template <bool kWaitForWrites, bool kWaitForReads>
__global__ void reverse_twice(int* values) {
  __shared__ int tile[64];
  int value = values[threadIdx.x];
  for (int round = 0; round < 2; ++round) {
    tile[threadIdx.x] = value + 1;
    if (kWaitForWrites) __syncthreads();
    value = tile[63 - threadIdx.x];
    if (kWaitForReads) __syncthreads();
  }
  values[threadIdx.x] = value;
}

__global__ void trust_lockstep(int* values) {
  volatile __shared__ int tile[32];
  tile[threadIdx.x] = threadIdx.x;
  values[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void shuffles(int* out) {
  if (threadIdx.x >= 40) return;
  const int own = threadIdx.x;
  int* row = out + 9 * own;
  row[0] = __shfl_sync(~0u, own, 3, 8);
  row[1] = __shfl_up_sync(~0u, own + 0.5, 2, 8);
  row[2] = __shfl_down_sync(~0u, (long long)own << 32, 2, 8) >> 32;
  row[3] = __shfl_xor_sync(~0u, float(own), 5);
  row[4] = __ballot_sync(own % 2 ? 0xaaaaaaaa : 0x55555555, own % 32 < 4);
  row[5] = __any_sync(~0u, own == 33) + 2 * __all_sync(~0u, own < 32);
  row[6] = __syncthreads_count(own % 4 == 0);
  row[7] = __syncthreads_or(own == 39);
  row[8] = __syncthreads_and(own != 39);
}

namespace space {
template <class T>
__global__ void total(const T* __restrict__ values, T* sum) {
  extern __shared__ T partial[];
  partial[threadIdx.x] = __ldg(values + blockIdx.x * blockDim.x + threadIdx.x);
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(sum, partial[0]);
}
}

__global__ void arrivals(int* order) { order[1 + atomicAdd(order, 1)] = blockIdx.x * 64 + threadIdx.x; }

__global__ void relay(volatile int* turn) {
  __shared__ int own;
  own = blockIdx.x;
  while (*turn != blockIdx.x) __nanosleep(100);
  *turn = own + 1;
}

__global__ void spin(volatile int* flags) {
  flags[1] = 1;
  while (flags[0] == 0) {}
}

struct Scale { char unused; double by; };
static __global__ void roots(int* out, char add, const __grid_constant__ Scale scale) {
  const int4 in = *reinterpret_cast<const int4*>(out);
  *reinterpret_cast<int4*>(out) = make_int4(sqrt(in.x) * scale.by, sqrtf(in.y) + add, max(in.z, 7), __popc(in.w));
}

__global__ void poke(int* values, int index) { values[index] = 1; }
__global__ void poke_shared(int* out, int fixed_index, int dynamic_index) {
  volatile __shared__ int fixed[4];
  extern __shared__ int dynamic[];
  *out = fixed[fixed_index] + dynamic[dynamic_index];
}
__global__ void deadlock() { if (threadIdx.x == 0) __syncwarp(); else __syncthreads(); }
__global__ void give_up() { __trap(); }
)";

class KernelRig : public Rig {
 public:
  explicit KernelRig(int seed = 1) : Rig(seed) {
    load(kSource,
         {"places", "reverse_twice<true, true>", "reverse_twice<false, true>",
          "reverse_twice<true, false>", "trust_lockstep", "shuffles", "space::total<int>",
          "arrivals", "relay", "spin", "roots", "poke", "poke_shared", "deadlock", "give_up"});
  }

  template <class... Arguments>
  Integers run(const std::string& name, const cuda::Launch& shape, const Integers& values,
               const Arguments&... arguments) {
    const cuda::DeviceAddress address = put(values);
    launch(name, shape, address, arguments...);
    return get(address, values.size());
  }

  void expect_fault(const std::string& words) {
    EXPECT_TRUE(expect_error(words, [&] { stream->synchronize(); }).sticky());
  }
};

Integers counting(int count, int from = 0) {
  Integers values(count);
  std::iota(values.begin(), values.end(), from);
  return values;
}

TEST(Kernels, EveryThreadOfThreeDimensionsRunsOnce) {
  EXPECT_EQ(KernelRig().run("places", {{3, 2, 5}, {7, 3, 2}}, Integers(1260)), counting(1260));
}

TEST(Kernels, AMissingBarrierShowsWithEverySeed) {
  for (int seed = 1; seed <= 10; ++seed) {
    KernelRig rig(seed);
    const Integers right = counting(64, 2);
    EXPECT_EQ(rig.run("reverse_twice<true, true>", threads(1, 64), counting(64)), right);
    EXPECT_NE(rig.run("reverse_twice<false, true>", threads(1, 64), counting(64)), right);
    EXPECT_NE(rig.run("reverse_twice<true, false>", threads(1, 64), counting(64)), right);
  }
}

TEST(Kernels, TheLanesOfAWarpAreNotInStep) {
  const Integers seen = KernelRig().run("trust_lockstep", threads(1, 32), Integers(32));
  EXPECT_EQ(std::count_if(seen.begin(), seen.end(), [](int value) { return value < 0; }), 16);
}

TEST(Kernels, TheSeedDecidesTheOrderOfThreadsAndBlocks) {
  const auto order = [](int seed) {
    return KernelRig(seed).run("arrivals", threads(8, 64), Integers(513));
  };
  EXPECT_EQ(order(1), order(1));
  std::set<int> blocks;
  std::set<int> warps;
  std::set<int> lanes;
  for (int seed = 1; seed <= 10; ++seed) {
    const int first = order(seed)[1];
    blocks.insert(first / 64);
    warps.insert(first / 32 % 2);
    lanes.insert(first % 32);
  }
  EXPECT_GT(blocks.size(), 2);
  EXPECT_EQ(warps.size(), 2);
  EXPECT_GT(lanes.size(), 2);
}

TEST(Kernels, ShufflesAndVotesLeaveOutThreadsThatHaveEnded) {
  const Integers rows = KernelRig().run("shuffles", threads(1, 96), Integers(360));
  for (int own = 0; own < 40; ++own) {
    const Integers row(rows.begin() + 9L * own, rows.begin() + 9L * (own + 1));
    EXPECT_EQ(row,
              (Integers{own / 8 * 8 + 3, own % 8 < 2 ? own : own - 2, own % 8 < 6 ? own + 2 : own,
                        own ^ 5, own % 2 == 1 ? 0b1010 : 0b0101, own < 32 ? 2 : 1, 10, 1, 0}));
  }
}

TEST(Kernels, DynamicSharedMemoryGoesUpToTheLimit) {
  KernelRig rig;
  const std::size_t most = rig.driver->devices()[0].shared_bytes_per_block -
                           rig.functions["space::total<int>"]->attributes().static_shared_bytes;
  const cuda::DeviceAddress values = rig.put(counting(4096));
  const cuda::DeviceAddress sum = rig.put({0});
  rig.launch("space::total<int>", threads(4, 1024, most), values, sum);
  EXPECT_EQ(rig.get(sum, 1)[0], 4096 * 4095 / 2);
  expect_error("shared memory",
               [&] { rig.launch("space::total<int>", threads(4, 1024, most + 1), values, sum); });
}

TEST(Kernels, ABlockMayWaitForAnEarlierOneAndKeepsItsSharedMemory) {
  EXPECT_EQ(KernelRig().run("relay", threads(50, 1), {0})[0], 50);
}

TEST(Kernels, ASpinningKernelSeesTheHostsFlagAndLetsOtherStreamsRun) {
  KernelRig rig;
  const auto memory = rig.context->allocate_host(2 * sizeof(int));
  auto* flags = new (memory->data()) std::atomic<int>[2] {};
  rig.launch("spin", threads(2, 64), memory->address());
  const auto spinning = std::exchange(rig.stream, rig.context->create_stream());
  while (flags[1] == 0) EXPECT_FALSE(spinning->done());

  EXPECT_EQ(rig.run("places", threads(1, 4), Integers(4)), counting(4));
  EXPECT_FALSE(spinning->done());
  flags[0] = 1;
  spinning->synchronize();
}

TEST(Kernels, ArgumentsOfAnySizeAreCopiedAtTheLaunch) {
  KernelRig rig;
  const cuda::DeviceAddress values = rig.put({16, 81, 5, 7});
  std::array<double, 2> scale{0, 2.5};
  rig.launch("roots", threads(1, 1), values, char{3}, scale);
  scale = {};
  EXPECT_EQ(rig.get(values, 4), (Integers{10, 12, 7, 3}));
}

TEST(Kernels, ABadLaunchIsRefusedAndDoesNoHarm) {
  KernelRig rig;
  const cuda::DeviceAddress out = rig.put({7});
  for (const cuda::Launch& shape : {threads(0, 1), threads(1, 1025), cuda::Launch{{1, 65536, 1}},
                                    cuda::Launch{{1, 1, 1}, {32, 32, 2}}}) {
    EXPECT_FALSE(expect_error("block", [&] { rig.launch("places", shape, out); }).sticky());
  }
  expect_error("no kernel absent", [&] { rig.module->function("absent"); });
  EXPECT_EQ(rig.get(out, 1)[0], 7);
}

TEST(Kernels, AnAccessOneElementOutOfBoundsIsAFault) {
  for (const int index : {-1, 3}) {
    KernelRig rig;
    rig.launch("poke", threads(1, 1), rig.put({0, 0, 0}), index);
    rig.expect_fault("illegal address: it wrote 4 bytes");
  }
}

TEST(Kernels, AnAccessBeyondSharedMemoryIsAFault) {
  for (const auto& [fixed, dynamic] : {std::pair{1000, 0}, std::pair{0, 2}}) {
    KernelRig rig;
    rig.run("poke_shared", threads(1, 1, 8), {0}, 3, 1);
    rig.launch("poke_shared", threads(1, 1, 8), rig.put({0}), fixed, dynamic);
    rig.expect_fault("illegal address: it read 4 bytes");
  }
}

TEST(Kernels, AnAccessToTheHostOrAnotherGpuIsAFault) {
  int host = 0;
  KernelRig rig;
  rig.launch("poke", threads(1, 1), &host, 0);
  rig.expect_fault("illegal address");

  KernelRig another;
  const auto elsewhere = another.driver->open(1)->allocate(4);
  another.launch("poke", threads(1, 1), elsewhere->address(), 0);
  another.expect_fault("illegal address");
}

TEST(Kernels, FreeingWhatAQueuedKernelNeedsIsAFault) {
  KernelRig rig;
  rig.launch("poke", threads(1, 1), rig.context->allocate(4)->address(), 0);
  rig.expect_fault("illegal address");

  KernelRig another;
  another.launch("poke", threads(1, 1), another.put({0}), 0);
  another.module.reset();
  another.expect_fault("unloaded");
}

TEST(Kernels, AMisalignedVectorLoadIsAFault) {
  KernelRig rig;
  rig.launch("roots", threads(1, 1), rig.put(Integers(8)) + 8, char{}, std::array<double, 2>{});
  rig.expect_fault("misaligned address");
}

TEST(Kernels, ADeadlockOrATrapIsAFault) {
  KernelRig rig;
  rig.launch("deadlock", threads(1, 32));
  rig.expect_fault("deadlocked");

  KernelRig another;
  another.launch("give_up", threads(1, 1));
  another.expect_fault("__trap");
}

TEST(HostCompiler, AMistakeComesBackInTheLog) {
  const auto log_of = [](const std::string& text, const std::string& kernel) {
    const cuda::Compilation compilation = create_compiler()->compile(
        {.main = {"user.cu", text}, .kernels = {kernel}, .architecture = 90});
    EXPECT_FALSE(compilation.succeeded);
    return compilation.log;
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "user.cu:2",
                      log_of("\n__global__ void k() { x; }", "k"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "absent", log_of("__global__ void k() {}", "absent"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "declared",
                      log_of("void declared(); __global__ void k() { declared(); }", "k"));
}

TEST(HostCompiler, LoweredNamesTellASignatureAsNvrtcsDo) {
  const cuda::Source source{.main = {"user.cu", R"(#include "sizes.h"
        extern "C" __global__ void plain(const float* __restrict__, Size) {}
        namespace n { template <class T, int N> __global__ void fancy(T*) {} }
        template <class F> __global__ void sig() {})"},
                            .headers = {{"sizes.h", "using Size = long long;"}},
                            .kernels = {"&plain", "n::fancy<char, 4>", "sig<decltype(&plain)>"},
                            .architecture = 90};
  const std::vector<std::string> names{"plain", "_ZN1n5fancyIcLi4EEEvPT_", "_Z3sigIPFvPKfxEEvv"};
  EXPECT_EQ(create_compiler()->compile(source).lowered_names, names);
  if (const auto toolkit = real_toolkit()) {
    EXPECT_EQ(cuda::nvidia::load_compiler(*toolkit)->compile(source).lowered_names, names);
  }
}

}  // namespace
}  // namespace simulator
