// The gRPC Worker, against a server in this process.

#include <algorithm>
#include <optional>

#include "ext/pararuby/cluster/rpc/module.h"
#include "test/native/server/support.h"
#include "worker/rpc/wire.h"

namespace pararuby::daemon {
namespace {

Bytes patterned(std::size_t size) {
  Bytes bytes = allocate_bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes.span()[i] = static_cast<std::byte>(i % 251);
  return bytes;
}

bool same_bytes(const Bytes& left, const Bytes& right) {
  return std::ranges::equal(left.span(), right.span());
}

class Client : public testing::Test {
 protected:
  void SetUp() override { start(); }

  void start() {
    options_.port = 0;
    server_.emplace(engine_, options_);
    options_.port = server_->port();
    worker_ = remote::module().connect({options_.host, options_.port, "", true}, {});
    worker_->describe({});
  }

  // Returns once a task has reached the engine, where it waits to be stopped.
  std::jthread start_endless_run(ErrorKind expected) {
    const ChunkId chunk = worker_->store(patterned(8), {});
    engine_->before_run([this](const CallContext& caller) {
      running_ = true;
      stopped_ = eventually([&] { return caller.stop.stop_requested(); });
    });
    std::jthread thread([this, chunk, expected](const std::stop_token& stop) {
      EXPECT_TRUE(throws(expected, "", [&] { worker_->run(copy_, task_over(chunk, 8), {stop}); }));
    });
    EXPECT_TRUE(eventually([this] { return running_.load(); }));
    return thread;
  }

  std::atomic<bool> running_ = false;
  std::atomic<bool> stopped_ = false;
  std::shared_ptr<WatchedEngine> engine_ = std::make_shared<WatchedEngine>();
  ServerOptions options_ = on_loopback();
  std::optional<Server> server_;
  std::shared_ptr<Worker> worker_;
  SealedStage copy_{copy_stage()};
};

TEST_F(Client, BytesComeBackAtEverySizeAroundAPiece) {
  constexpr std::size_t kPiece = wire::kPieceSize;
  for (const std::size_t size : {0UL, 1UL, kPiece - 1, kPiece, kPiece + 1, 17 * kPiece + 1}) {
    const Bytes bytes = patterned(size);
    const ChunkId chunk = worker_->store(bytes, {});
    EXPECT_TRUE(same_bytes(worker_->fetch(chunk, 0, size, {}), bytes)) << size;
    EXPECT_TRUE(
        same_bytes(worker_->fetch(chunk, size / 3, size / 2, {}), bytes.slice(size / 3, size / 2)));
  }
}

TEST_F(Client, RunsJoinsAndExplains) {
  const Bytes bytes = patterned(100);
  const std::array parts{worker_->store(bytes.slice(0, 30), {}),
                         worker_->store(bytes.slice(30, 70), {})};
  v1::Task task = task_over(worker_->join(parts, {}), 100);
  task.set_defer_faults(true);
  const v1::TaskResult result = worker_->run(copy_, task, {});
  ASSERT_EQ(result.chunks_size(), 1);
  EXPECT_TRUE(same_bytes(worker_->fetch(result.chunks(0), 0, 100, {}), bytes));
  EXPECT_EQ(worker_->explain(copy_, v1::DEVICE_KIND_CPU, false, {}),
            engine_->open_worker()->explain(copy_, v1::DEVICE_KIND_CPU, false, {}));
}

TEST_F(Client, EveryKindOfErrorCrossesTheWire) {
  const std::string message =
      "first line\nzweite Zeile: größer " + std::string(20'000, '\n') + "end";
  for (int number = 0; number <= static_cast<int>(ErrorKind::kInternal); ++number) {
    const auto kind = static_cast<ErrorKind>(number);
    engine_->before_run([=](const CallContext& /*caller*/) { throw Error(kind, message); });
    const auto run = [&] { worker_->run(copy_, {}, {}); };
    // A cancellation that the client did not ask for means that the worker is going.
    EXPECT_TRUE(kind == ErrorKind::kCancelled
                    ? throws(ErrorKind::kConnection, "stopped serving", run)
                    : throws(kind, server_->address() + ": " + message, run));
  }
}

TEST_F(Client, AnOversizedStageIsRefusedAndTheSessionGoesOn) {
  v1::Stage stage = copy_stage();
  stage.mutable_element()->mutable_body(0)->mutable_name()->resize(wire::kLargestMessage, 'x');
  EXPECT_TRUE(throws(ErrorKind::kInvalidRequest, "too large",
                     [&] { worker_->run(SealedStage(stage), {}, {}); }));
  EXPECT_GT(worker_->describe({}).devices_size(), 0);
}

TEST_F(Client, ACallerThatMayNotWaitSendsNothing) {
  const CallContext hurried{{}, false};
  EXPECT_THROW(worker_->store(patterned(8), hurried), WouldWait);
  EXPECT_THROW(worker_->run(copy_, {}, hurried), WouldWait);
  EXPECT_EQ(engine_->chunks_made, 0);
}

TEST_F(Client, StoppingACallStopsItsTaskAndFreesALateResult) {
  start_endless_run(ErrorKind::kCancelled).request_stop();
  EXPECT_TRUE(eventually([&] { return engine_->chunks_released == 1; }));
  EXPECT_TRUE(stopped_);
  EXPECT_EQ(engine_->chunks_made, 2);
}

TEST_F(Client, AServerThatStopsEndsTheCallInFlight) {
  std::jthread thread = start_endless_run(ErrorKind::kConnection);
  server_.reset();
  thread.join();
  EXPECT_TRUE(stopped_);
}

TEST_F(Client, ADrainGivesUpOnATaskThatOutlastsItsLimit) {
  std::jthread thread = start_endless_run(ErrorKind::kConnection);
  EXPECT_FALSE(server_->drain(std::chrono::milliseconds(50)));
  const remote::Inspection found =
      remote::module().inspect({options_.host, options_.port, "", true}, {});
  EXPECT_TRUE(found.is_draining);
  EXPECT_EQ(found.running_tasks, 1);
  server_.reset();
  thread.join();
  EXPECT_TRUE(stopped_);
}

TEST_F(Client, ADrainEndsWithTheLastClient) {
  worker_->close();
  EXPECT_TRUE(server_->drain(std::chrono::minutes(1)));
}

TEST_F(Client, ADrainWaitsForAnIdleClientThatHasChunksUntilItIsDismissed) {
  worker_->store(patterned(8), {});
  EXPECT_FALSE(server_->drain(std::chrono::milliseconds(1200)));
  worker_->describe({});
  EXPECT_TRUE(worker_->awaits_dismissal());
  worker_->dismiss({});
  EXPECT_FALSE(worker_->awaits_dismissal());
  EXPECT_TRUE(server_->drain(std::chrono::minutes(1)));

  server_.emplace(engine_, options_);
  worker_->describe({});
  EXPECT_FALSE(worker_->is_draining());
}

TEST_F(Client, ReleasesArriveWithNoFurtherCall) {
  std::vector<ChunkId> chunks(200);
  for (ChunkId& chunk : chunks) chunk = worker_->store(patterned(8), {});
  for (const ChunkId chunk : chunks) worker_->release(chunk);
  EXPECT_TRUE(eventually([&] { return engine_->chunks_released == 200; }));
}

TEST_F(Client, NoCallOvertakesARelease) {
  for (int i = 1; i <= 100; ++i) {
    worker_->release(worker_->store(patterned(8), {}));
    worker_->describe({});
    ASSERT_EQ(engine_->chunks_released, i);
  }
}

TEST_F(Client, AnIdleClientOutlastsItsLease) {
  options_.lease = std::chrono::milliseconds(2000);
  start();
  const ChunkId chunk = worker_->store(patterned(8), {});
  std::this_thread::sleep_for(2 * options_.lease);
  EXPECT_TRUE(same_bytes(worker_->fetch(chunk, 0, 8, {}), patterned(8)));
}

TEST_F(Client, AfterARestartOldChunksAreLostAndNewOnesWork) {
  const ChunkId old_chunk = worker_->store(patterned(8), {});
  server_.emplace(engine_, options_);
  const ChunkId new_chunk = worker_->store(patterned(8), {});
  EXPECT_TRUE(
      throws(ErrorKind::kDataLost, "restarts", [&] { worker_->fetch(old_chunk, 0, 8, {}); }));
  worker_->release(old_chunk);
  EXPECT_TRUE(same_bytes(worker_->fetch(new_chunk, 0, 8, {}), patterned(8)));
}

TEST_F(Client, ClosingEndsTheSession) {
  const ChunkId chunk = worker_->store(patterned(8), {});
  worker_->close();
  EXPECT_TRUE(eventually([&] { return engine_->workers_closed == 1; }));
  EXPECT_TRUE(throws(ErrorKind::kConnection, "closed", [&] { worker_->describe({}); }));
  EXPECT_TRUE(throws(ErrorKind::kDataLost, "closed", [&] { worker_->fetch(chunk, 0, 8, {}); }));
}

}  // namespace
}  // namespace pararuby::daemon
