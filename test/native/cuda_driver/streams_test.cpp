// Memory, streams and failures on the test driver.

#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "test/native/cuda_driver/rig.h"

namespace simulator {
namespace {

using pararuby::ErrorKind;

TEST(Streams, AMissingWaitForTheStreamShows) {
  Rig rig;
  int value = 0;
  rig.stream->download(&value, rig.put({5}), sizeof(value));
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(value, 0);
  rig.stream->synchronize();
  EXPECT_EQ(value, 5);
}

TEST(Streams, AMissingWaitBetweenStreamsShows) {
  Rig rig;
  const cuda::DeviceAddress value = rig.put({5});
  const auto other = rig.context->create_stream();
  const auto filled = rig.context->create_event(false);
  other->fill(value, 0, sizeof(int));
  other->record(*filled);
  EXPECT_EQ(rig.get(value, 1)[0], 5);
  rig.stream->wait(*filled);
  EXPECT_EQ(rig.get(value, 1)[0], 0);
}

TEST(Streams, ReusingAStagingBufferTooSoonShows) {
  Rig rig;
  const cuda::DeviceAddress values = rig.put({0, 0});
  const auto staging = rig.context->allocate_host(sizeof(int));
  for (const int index : {0, 1}) {
    std::memcpy(staging->data(), &index, sizeof(int));
    rig.stream->upload(values + index * sizeof(int), staging->data(), sizeof(int));
  }
  EXPECT_EQ(rig.get(values, 2), (std::vector{1, 1}));
}

TEST(Streams, AWaitIsForTheEventAsItWasThenRecorded) {
  Rig rig;
  const cuda::DeviceAddress values = rig.put({1, 2});
  auto other = rig.context->create_stream();
  auto event = rig.context->create_event(false);
  event->synchronize();  // one that was never recorded is done
  other->copy(values, values + sizeof(int), sizeof(int));
  other->record(*event);
  rig.stream->wait(*event);
  other->fill(values, 0, 2 * sizeof(int));
  other->record(*event);
  other.reset();
  event.reset();
  EXPECT_EQ(rig.get(values, 2), (std::vector{2, 2}));
}

TEST(Streams, OnlyTimedEventsThatAreDoneHaveATime) {
  Rig rig;
  const auto start = rig.context->create_event(true);
  const auto end = rig.context->create_event(true);
  const auto untimed = rig.context->create_event(false);
  for (cuda::Event* event : {start.get(), end.get(), untimed.get()}) rig.stream->record(*event);
  expect_error("done", [&] { return end->seconds_since(*start); });
  untimed->synchronize();
  EXPECT_GE(end->seconds_since(*start), 0);
  expect_error("timed", [&] { return untimed->seconds_since(*start); });
}

TEST(Streams, AnyThreadMayUseAnyGpu) {
  Rig rig;
  std::vector<std::jthread> users;
  for (const int user : {0, 1, 2, 3}) {
    users.emplace_back([&, user] {
      const auto context = rig.driver->open(user % 2);
      const auto stream = context->create_stream();
      for (int round = 0; round < 50; ++round) {
        const auto memory = context->allocate(1);
        std::uint8_t byte = 0xff;
        stream->fill(memory->address(), user, 1);
        stream->download(&byte, memory->address(), 1);
        stream->synchronize();
        EXPECT_EQ(byte, user);
      }
    });
  }
}

TEST(DeviceMemory, EachGpuHasItsOwnAndRunsOut) {
  Rig rig;
  auto all = rig.context->allocate(Rig::kMemory);
  EXPECT_EQ(rig.context->free_memory(), 0);
  const cuda::DriverError error = expect_error("memory", [&] { rig.context->allocate(1); });
  EXPECT_EQ(error.kind(), ErrorKind::kOutOfMemory);
  EXPECT_FALSE(error.sticky());
  EXPECT_EQ(rig.driver->open(1)->free_memory(), Rig::kMemory);
  all.reset();
  EXPECT_EQ(rig.context->free_memory(), Rig::kMemory);
  expect_error("GPU", [&] { rig.driver->open(2); });
}

TEST(DeviceMemory, ItIsNotCleared) {
  Rig rig;
  const auto memory = rig.context->allocate(sizeof(int));
  EXPECT_NE(rig.get(memory->address(), 1)[0], 0);
}

TEST(DeviceMemory, TheHostCannotTouchIt) {
  Rig rig;
  const cuda::DeviceAddress address = rig.put({5});
  int* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), &address, sizeof(address));
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::exit(*pointer), testing::KilledBySignal(SIGSEGV), "");
}

TEST(DeviceMemory, ACopyOutOfBoundsIsRefused) {
  Rig rig;
  const cuda::DeviceAddress values = rig.put({1, 2});
  const auto staging = rig.context->allocate_host(4);
  expect_error("out of bounds", [&] { rig.get(values, 3); });
  expect_error("out of bounds", [&] { rig.stream->upload(values, staging->data(), 8); });
  expect_error("overlaps", [&] { rig.stream->copy(values, values + 2, 4); });
  EXPECT_EQ(rig.get(values, 2), (std::vector{1, 2}));
}

TEST(DeviceMemory, FreeingWhatAQueuedCopyNeedsIsAFault) {
  Rig rig;
  const cuda::DeviceAddress value = rig.put({1});
  rig.stream->download(rig.context->allocate_host(4)->data(), value, 4);
  EXPECT_TRUE(expect_error("freed", [&] { rig.stream->synchronize(); }).sticky());
}

TEST(Failures, TheChosenCallFailsOnce) {
  Rig rig;
  rig.inject("out_of_memory allocate 11");
  for (int call = 1; call < 11; ++call) rig.put({call});
  EXPECT_EQ(expect_error("injected", [&] { rig.put({0}); }).kind(), ErrorKind::kOutOfMemory);
  EXPECT_EQ(rig.get(rig.put({5}), 1)[0], 5);
}

TEST(Failures, AFailureMayLast) {
  Rig rig;
  rig.inject("error any 2 always");
  rig.context->create_stream();
  for (int call = 0; call < 3; ++call) {
    EXPECT_FALSE(expect_error("injected", [&] { rig.context->create_event(false); }).sticky());
  }
}

TEST(Failures, AStickyErrorEndsEveryGpu) {
  Rig rig;
  const auto other = rig.driver->open(1);
  rig.inject("sticky upload 1");
  EXPECT_TRUE(expect_error("injected", [&] { rig.put({1}); }).sticky());
  EXPECT_TRUE(expect_error("injected", [&] { other->allocate(1); }).sticky());
  EXPECT_TRUE(expect_error("injected", [&] { rig.driver->open(0); }).sticky());
}

TEST(Failures, AForkedChildHasNoGpuAndLeavesTheParentsAlone) {
  auto rig = std::make_unique<Rig>();
  const cuda::DeviceAddress value = rig->put({5});
  const pid_t child = fork();
  if (child == 0) {
    const bool sticky = expect_error("forked", [&] { rig->get(value, 1); }).sticky();
    rig.reset();
    _exit(sticky && !HasFailure() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(rig->get(value, 1)[0], 5);
}

}  // namespace
}  // namespace simulator
