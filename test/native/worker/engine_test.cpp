#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <numeric>
#include <thread>

#include "test/native/worker/harness.h"
#include "worker/execute/kernel_cache.h"

namespace pararuby::test {
namespace {

constexpr Word kNowhere = -1;

// Gives its index after that many turns of a loop as parameter 0 says. The element at parameter 1
// faults, as do all from parameter 2 on, at a later site. The one at parameter 3 never ends.
Stage trial_stage() {
  return store_stage(
      [](Builder& b) {
        const Value i = b.index();
        b.add(OPCODE_CHECK, {b.op(OPCODE_EQUAL, {i, b.parameter(1)}), b.op(OPCODE_NOT, {i})},
              FAULT_KIND_RAISED);
        b.add(OPCODE_CHECK, {b.op(OPCODE_LESS_EQUAL, {b.parameter(2), i}), b.integer(77)},
              FAULT_KIND_DEFERRED);
        const Value step = b.make(TYPE_INTEGER, OPCODE_CONVERT,
                                  {b.op(OPCODE_NOT, {b.op(OPCODE_EQUAL, {i, b.parameter(3)})})});
        b.repeat(
            {b.integer(-1)},
            [&](const Values& n) {
              return b.op(OPCODE_LESS, {n[0], b.parameter(0)});
            },
            [&](const Values& n) {
              return Values{b.op(OPCODE_ADD, {n[0], step})};
            });
        return Values{i};
      },
      4);
}

struct Trial {
  Word turns = 0;
  Word faults_at = kNowhere;
  Word faults_from = kMax;
  Word hangs_at = kNowhere;

  [[nodiscard]] Task task(Word size) const {
    return task_of(size, {turns, faults_at, faults_from, hangs_at});
  }
};

bool counts_up(Client& client, const TaskResult& result, Word size) {
  Words expected(size);
  std::iota(expected.begin(), expected.end(), 0);
  return client.fetch(result.chunks(0), size) == expected;
}

bool counts_up(Client& client, Word size) {
  return counts_up(client, client.run(trial_stage(), Trial{}.task(size)), size);
}

// A task that never ends, on a thread of its own, until this goes.
class EndlessTask {
 public:
  explicit EndlessTask(Client& client) {
    EXPECT_TRUE(counts_up(client, 1));
    thread_ = std::jthread([&](const std::stop_token& stop) {
      error_from(ErrorKind::kCancelled,
                 [&] { client.run(trial_stage(), Trial{.turns = kMax}.task(1000), {stop}); });
    });
    // Only the kernel itself takes this much of the thread's own time.
    clockid_t clock{};
    pthread_getcpuclockid(thread_.native_handle(), &clock);
    for (timespec used{}; clock_gettime(clock, &used) == 0 && used.tv_nsec < 20'000'000;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  std::jthread thread_;
};

TEST(Chunks, AreSharedJoinedAndReleased) {
  Client client;
  Worker& worker = client.worker();
  const Bytes bytes = allocate_bytes(24);
  EXPECT_EQ(worker.fetch(worker.store(bytes, {}), 8, 16, {}).data.get(), bytes.data.get() + 8);

  const std::vector<ChunkId> parts{client.store(Words{1, 2}), worker.store({}, {}),
                                   client.store(Words{3})};
  const ChunkId joined = worker.join(parts, {});
  worker.release(parts[0]);
  EXPECT_EQ(client.fetch(joined, 3), (Words{1, 2, 3}));
  error_from(ErrorKind::kDataLost, [&] { worker.fetch(parts[0], 0, 0, {}); });
  error_from(ErrorKind::kInvalidRequest, [&] { worker.fetch(joined, 8, SIZE_MAX, {}); });
}

TEST(Chunks, BelongToOneClientUntilItCloses) {
  Client client;
  const std::size_t before = memory_used();
  const ChunkId chunk = client.store(Words(100));
  error_from(ErrorKind::kDataLost, [&] { client.engine().open_worker()->fetch(chunk, 0, 0, {}); });
  client.worker().close();
  EXPECT_EQ(memory_used(), before);
  error_from(ErrorKind::kDataLost, [&] { client.fetch(chunk, 1); });
  error_from(ErrorKind::kConnection, [&] { client.store(Words{}); });
  error_from(ErrorKind::kConnection, [&] { counts_up(client, 1); });
}

TEST(Memory, LargeBuffersAreAlignedAndReused) {
  constexpr std::size_t kSize = 37 << 20;
  Bytes bytes = allocate_bytes(kSize);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data.get()) % (2 << 20), 0U);
  bytes.span().back() = std::byte{42};
  bytes = {};
  EXPECT_EQ(allocate_bytes(kSize).span().back(), std::byte{42});
}

TEST(Memory, TheLimitRefusesWhatWouldPassIt) {
  Client client;
  const std::size_t limit = memory_limit();
  set_memory_limit(memory_used() + (1 << 20));
  EXPECT_TRUE(mentions(error_from(ErrorKind::kOutOfMemory, [&] { counts_up(client, 1 << 18); }),
                       "memory limit"));
  EXPECT_TRUE(counts_up(client, 1000));
  set_memory_limit(limit);
  error_from(ErrorKind::kOutOfMemory, [&] { client.run(trial_stage(), Trial{}.task(kMax)); });
}

TEST(Engine, EveryTailIsComputed) {
  Client client;
  for (Word size = 0; size < 70; ++size) EXPECT_TRUE(counts_up(client, size)) << size;
}

TEST(Engine, TwoDevicesShareATaskUnlessItAllowsOneThread) {
  constexpr Word kSize = 1'000'003;
  // They are new, so they know of no reason not to share. A later task would go by their speeds.
  Client client(settings_with(), {1, 1});
  Task task = Trial{}.task(kSize);
  const auto elements_by_device = [&] {
    Words elements(2);
    const TaskResult result = client.run(trial_stage(), task);
    EXPECT_TRUE(counts_up(client, result, kSize));
    for (const Span& span : result.spans()) elements.at(span.device()) += span.elements();
    return elements;
  };
  const Words shared = elements_by_device();
  EXPECT_GT(std::min(shared[0], shared[1]), 0);
  EXPECT_EQ(shared[0] + shared[1], kSize);
  task.set_threads(1);
  EXPECT_EQ(elements_by_device(), (Words{kSize, 0}));
}

TEST(Engine, SaysWhyThereIsNoGpu) {
  Task task = Trial{}.task(1);
  task.set_device(DEVICE_KIND_GPU);
  EXPECT_TRUE(mentions(error_from(ErrorKind::kDevice, [&] { Client().run(trial_stage(), task); }),
                       "no GPU"));
}

TEST(Faults, TheLowestIndexWinsAndThenTheEarliestSite) {
  Client client(settings_with(), {2, 1});
  const auto fault_of = [&](const Trial& trial) {
    const TaskResult result = client.run(trial_stage(), trial.task(1'000'001));
    EXPECT_EQ(result.chunks_size(), 0);
    return Words{result.fault().index(), result.fault().kind(), result.fault().detail(),
                 static_cast<Word>(result.fault().site())};
  };
  EXPECT_EQ(fault_of({.faults_at = 1'000'000}),
            (Words{1'000'000, FAULT_KIND_RAISED, ~1'000'000, 1004}));
  EXPECT_EQ(fault_of({.faults_at = 500'003, .faults_from = 500'003}),
            (Words{500'003, FAULT_KIND_RAISED, ~500'003, 1004}));
  EXPECT_EQ(fault_of({.faults_at = 500'003, .faults_from = 500'002}),
            (Words{500'002, FAULT_KIND_DEFERRED, 77, 1008}));
}

TEST(Faults, StopEndlessWorkAtHigherIndices) {
  const Trial trial{.turns = 20'000, .faults_at = 60, .hangs_at = 64};
  EXPECT_EQ(Client(settings_with(), {1, 1}).run(trial_stage(), trial.task(1000)).fault().index(),
            60);
}

TEST(Faults, CanBeDeferred) {
  Client client;
  Task task = Trial{.faults_at = 1, .faults_from = 4}.task(5);
  task.set_defer_faults(true);
  const TaskResult result = client.run(trial_stage(), task);
  EXPECT_FALSE(result.has_fault());
  EXPECT_EQ(client.fetch(result.chunks(0), 5), (Words{0, 0, 2, 3, 0}));
  EXPECT_EQ(client.fetch(result.fault_chunk(), 5),
            (Words{0, 1004 * 256 + FAULT_KIND_RAISED, 0, 0, 77}));
  task.set_end(1);
  EXPECT_EQ(client.run(trial_stage(), task).fault_chunk(), 0U);
}

TEST(Cancellation, EndsEndlessLoopsWhichHoldUpNoOtherTask) {
  for (const std::vector<unsigned>& threads : {std::vector{2U}, std::vector{1U, 1U}}) {
    Client client(settings_with(), threads);
    const EndlessTask first(client);
    { const EndlessTask second(client); }
    EXPECT_TRUE(counts_up(client, 100'000));
  }
}

TEST(CallerThatMayNotWait, RunsOnlyWhatIsLoadedSmallAndShort) {
  const CallContext hurried{{}, false};
  const Stage stage = trial_stage();
  Client client;
  EXPECT_THROW(client.run(stage, Trial{}.task(10), hurried), WouldWait);
  client.run(stage, Trial{}.task(0));
  EXPECT_EQ(
      client.fetch(client.run(stage, Trial{.turns = 9}.task(1000), hurried).chunks(0), 1000)[999],
      999);
  const std::size_t before = memory_used();
  EXPECT_THROW(client.run(stage, Trial{}.task(10'000'000), hurried), WouldWait);
  EXPECT_THROW(client.run(stage, Trial{.hangs_at = 5}.task(10), hurried), WouldWait);
  EXPECT_EQ(memory_used(), before);
}

TEST(KernelCache, ForgetsWhatWasUsedLongestAgo) {
  struct IdleKernel : Kernel {
    [[nodiscard]] double seconds_for(std::int64_t /*elements*/) const override { return 0; }
    void run(execute::Job& /*job*/, IndexRange /*indices*/, unsigned /*threads*/) const override {}
    void merge_earlier_nodes(execute::Job& /*job*/) const override {}
    bool scan(execute::Job& /*job*/, IndexRange /*indices*/, execute::NodeStack& /*nodes*/,
              bool /*with_outputs*/, unsigned /*threads*/) const override {
      return true;
    }
    bool append_nodes(execute::Job& /*job*/, execute::NodeStack& /*nodes*/,
                      const execute::NodeStack& /*later*/) const override {
      return true;
    }
  };
  const auto stage = [](Word number) {
    return SealedStage(store_stage([&](Builder& b) { return Values{b.integer(number)}; }));
  };
  KernelCache cache;
  for (Word number = 0; number <= static_cast<Word>(KernelCache::kMostKernels); ++number) {
    cache.add(stage(number), std::make_shared<IdleKernel>());
    ASSERT_NE(cache.find(stage(0)), nullptr);
  }
  EXPECT_EQ(cache.find(stage(1)), nullptr);
  EXPECT_NE(cache.find(stage(2)), nullptr);
}

// How many threads a forked child has after computing, or 0 if its answer is wrong.
int threads_in_child(Client& client, bool with_hooks) {
  if (with_hooks) prepare_engines_for_fork();
  const pid_t child = fork();
  if (with_hooks) resume_engines_after_fork(child == 0);
  if (child == 0) {
    const bool is_right = counts_up(client, 1'000'000);
    const auto threads = std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    _exit(is_right ? static_cast<int>(std::min<Word>(threads, 2)) : 0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

TEST(Fork, AChildUsesAllCoresOnlyIfThePoolWasEnded) {
  Client client;
  const bool has_two_cores =
      Engine::create({})->open_worker()->describe({}).devices(0).threads() > 1;
  std::async(std::launch::async, [&] { EXPECT_TRUE(counts_up(client, 1'000'000)); }).get();
  EXPECT_EQ(threads_in_child(client, false), 1);
  EXPECT_GE(threads_in_child(client, true), has_two_cores ? 2 : 1);
  {
    const EndlessTask endless(client);
    EXPECT_EQ(threads_in_child(client, true), 1);
  }
  EXPECT_TRUE(counts_up(client, 1'000'000));
}

TEST(ExitDeathTest, WorkInFlightDoesNotKeepTheProcessFromEnding) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto exit_while_busy = [] {
    Client client;
    const EndlessTask endless(client);
    std::exit(7);
  };
  EXPECT_EXIT(exit_while_busy(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace pararuby::test
