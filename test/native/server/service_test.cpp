// The daemon as a client written from worker.proto alone sees it.

#include <vector>

#include "ext/pararuby/cluster/rpc/module.h"
#include "pararuby/version.h"
#include "test/native/server/support.h"
#include "worker/daemon/peers.h"
#include "worker/rpc/wire.h"

namespace pararuby::daemon {
namespace {

using namespace std::chrono_literals;

// Its calls return "OK", the name of the worker's failure, or the transport's status code.
class RawClient {
 public:
  RawClient(const Server& server, char letter,
            const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                grpc::InsecureChannelCredentials())
      : stub_(channel_to(server, credentials)) {
    client.set_token(std::string(wire::kTokenSize, letter));
  }

  std::string open(const std::string& version = kParaRubyVersion) {
    v1::OpenRequest request;
    request.set_version(version);
    v1::OpenReply reply;
    std::string result = call(&Stub::Open, request, reply);
    ticket = reply.ticket();
    return result;
  }

  std::string renew() { return call(&Stub::Renew, v1::RenewRequest()); }
  std::string close() { return call(&Stub::Close, v1::CloseRequest()); }

  std::string store(ChunkId name, std::uint64_t size, const std::vector<std::string>& pieces,
                    bool with_header = true) {
    grpc::ClientContext context;
    v1::StoreReply reply;
    const auto stream = stub_.Store(&context, &reply);
    v1::StoreRequest request;
    *request.mutable_header()->mutable_client() = client;
    request.mutable_header()->set_new_chunk(name);
    request.mutable_header()->set_size(size);
    if (with_header) stream->Write(request);
    for (const std::string& piece : pieces) {
      request.set_data(piece);
      stream->Write(request);
    }
    stream->WritesDone();
    return outcome(stream->Finish(), context);
  }

  // On success, the data.
  std::string fetch(ChunkId name, std::uint64_t offset, std::uint64_t size) {
    v1::FetchRequest request;
    *request.mutable_client() = client;
    request.set_chunk(name);
    request.set_offset(offset);
    request.set_size(size);
    grpc::ClientContext context;
    const auto stream = stub_.Fetch(&context, request);
    std::string data;
    for (v1::FetchReply reply; stream->Read(&reply);) data += reply.data();
    const grpc::Status status = stream->Finish();
    return status.ok() ? data : outcome(status, context);
  }

  std::string join(ChunkId name, const std::vector<ChunkId>& parts) {
    v1::JoinRequest request;
    request.set_new_chunk(name);
    request.mutable_chunks()->Add(parts.begin(), parts.end());
    return call(&Stub::Join, request);
  }

  std::string run(const std::string& stage, const v1::Task& task,
                  const std::vector<ChunkId>& names) {
    v1::RunRequest request;
    request.set_stage(stage);
    *request.mutable_task() = task;
    request.mutable_new_chunks()->Add(names.begin(), names.end());
    return call(&Stub::Run, request);
  }

  // Makes a chunk of this client's own `own`, and then bytes 1...size + 1 of the peer's chunk 1.
  std::string gather(ChunkId name, ChunkId own, const std::string& address,
                     const std::string& peers_ticket, std::uint64_t size, std::uint32_t peer = 1) {
    v1::GatherRequest request;
    request.set_new_chunk(name);
    request.add_peers()->set_address(address);
    request.mutable_peers(0)->set_ticket(peers_ticket);
    request.add_slices()->set_chunk(own);
    request.mutable_slices(0)->set_size(2);
    v1::GatherRequest::Slice& slice = *request.add_slices();
    slice.set_peer(peer);
    slice.set_chunk(1);
    slice.set_offset(1);
    slice.set_size(size);
    v1::GatherReply reply;
    const std::string result = call(&Stub::Gather, request, reply);
    return reply.unreached_peer() == 0 ? result : "unreached";
  }

  v1::Client client;
  std::string ticket;

 private:
  using Stub = v1::Worker::Stub;

  static std::shared_ptr<grpc::Channel> channel_to(
      const Server& server, const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetSslTargetNameOverride(security::kCertificateName);
    return grpc::CreateCustomChannel(server.address(), credentials, arguments);
  }

  static std::string outcome(const grpc::Status& status, const grpc::ClientContext& context) {
    if (status.ok()) return "OK";
    const auto failure = wire::failure_of(context);
    return failure ? v1::Failure_Name(*failure) : std::to_string(status.error_code());
  }

  template <class Request, class Reply>
  std::string call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
                   Request request) {
    Reply reply;
    return call(method, std::move(request), reply);
  }

  template <class Request, class Reply>
  std::string call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
                   Request request, Reply& reply) {
    *request.mutable_client() = client;
    grpc::ClientContext context;
    return outcome((stub_.*method)(&context, request, &reply), context);
  }

  Stub stub_;
};

class Service : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(alice_.open(), "OK");
    ASSERT_EQ(alice_.store(1, 5, {"he", "", "llo"}), "OK");
  }

  std::shared_ptr<WatchedEngine> engine_ = std::make_shared<WatchedEngine>();
  Server server_{engine_, on_loopback()};
  RawClient alice_{server_, 'a'};
  std::string copy_ = copy_stage().SerializeAsString();
};

TEST_F(Service, GathersFromAPeerWithATicket) {
  const Server other(engine_, on_loopback());
  RawClient bob(other, 'b');
  ASSERT_EQ(bob.open(), "OK");
  ASSERT_EQ(bob.store(1, 5, {"world"}), "OK");
  EXPECT_EQ(alice_.gather(2, 1, other.address(), bob.ticket, 3), "OK");
  EXPECT_EQ(alice_.fetch(2, 0, 5), "heorl");

  EXPECT_EQ(alice_.gather(3, 1, other.address(), bob.ticket, 5), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.gather(3, 1, other.address(), bob.ticket, 3, 2), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.gather(3, 1, other.address(), bob.ticket, UINT64_MAX), "FAILURE_OUT_OF_MEMORY");
  EXPECT_EQ(alice_.gather(3, 9, other.address(), bob.ticket, 3), "FAILURE_DATA_LOST");
  EXPECT_EQ(alice_.gather(3, 1, other.address(), alice_.ticket, 3), "unreached");

  bob.client.set_token(bob.ticket);
  EXPECT_EQ(bob.renew(), "FAILURE_NO_SESSION") << "a ticket is no token";
  ASSERT_EQ(RawClient(other, 'b').close(), "OK");
  EXPECT_EQ(alice_.gather(3, 1, other.address(), bob.ticket, 3), "unreached");
}

// Nothing here connects.
TEST(Peers, CallsOnlyWhatAClientMayName) {
  const std::string far = "ipv4:192.0.2.1:5000";
  const std::string near = "ipv4:127.0.0.1:5000";
  const Peers keyed(security::Key{}, 7117);
  for (const char* address : {"node.test:9", "192.0.2.2:9", "[2001:db8::1]:9"}) {
    EXPECT_TRUE(keyed.may_call(address, far)) << address;
  }
  for (const char* address :
       {"", "node.test", ":9", "node.test:", "a.test:9/b:9", "a.test:9,b.test:9"}) {
    EXPECT_FALSE(keyed.may_call(address, far)) << address;
  }

  const Peers open(std::nullopt, 7117);
  EXPECT_TRUE(open.may_call("node.test:7117", far));
  EXPECT_TRUE(open.may_call("127.0.0.2:9", near));
  EXPECT_FALSE(open.may_call("127.0.0.2:9", far));
  EXPECT_FALSE(open.may_call("127.node.test:9", near));
  EXPECT_FALSE(open.may_call("192.0.2.2:9", near));
}

TEST_F(Service, StoresRunsJoinsAndFetches) {
  EXPECT_EQ(alice_.run(copy_, task_over(1, 4), {2, 3}), "OK");
  EXPECT_EQ(alice_.join(3, {2, 1}), "OK") << "a spare name is free again";
  EXPECT_EQ(alice_.fetch(3, 1, 7), "ellhell");
}

TEST_F(Service, ReleasesComeBeforeTheCallThatCarriesThem) {
  alice_.client.add_released(1);
  alice_.client.add_released(99);
  EXPECT_EQ(alice_.fetch(1, 0, 5), "FAILURE_DATA_LOST");
  EXPECT_EQ(alice_.renew(), "OK");
  EXPECT_EQ(engine_->chunks_released, 1);
}

TEST_F(Service, RefusesBadOpenings) {
  RawClient bob(server_, 'b');
  EXPECT_EQ(bob.renew(), "FAILURE_NO_SESSION");
  EXPECT_EQ(bob.open(""), "FAILURE_CONNECTION");
  EXPECT_EQ(bob.open("0.0.1"), "FAILURE_CONNECTION");
  bob.client.set_token("short");
  EXPECT_EQ(bob.open(), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(engine_->workers_opened, 1);
}

TEST_F(Service, RefusesBadStoresAndKeepsNothing) {
  const std::size_t too_long = wire::kPieceSize + 1;
  EXPECT_EQ(alice_.store(2, 3, {}, false), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.store(2, 3, {"abc"}, false), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.store(2, 3, {"ab"}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.store(2, 3, {"ab", "cd"}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.store(2, too_long, {std::string(too_long, 'x')}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.store(2, UINT64_MAX, {"abc"}), "FAILURE_OUT_OF_MEMORY");
  EXPECT_EQ(alice_.store(0, 3, {"abc"}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.store(1, 3, {"abc"}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(engine_->chunks_made, 1);
  EXPECT_EQ(alice_.fetch(1, 0, 5), "hello");
  EXPECT_EQ(alice_.store(2, 3, {"abc"}), "OK");
}

TEST_F(Service, RefusesFetchesBeyondAChunk) {
  EXPECT_EQ(alice_.fetch(1, 0, 6), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.fetch(1, 6, 0), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.fetch(1, 2, UINT64_MAX), "FAILURE_INVALID_REQUEST");
}

TEST_F(Service, RefusesBadRunsAndKeepsNothing) {
  v1::Stage undefined_value = copy_stage();
  undefined_value.mutable_element()->mutable_body(1)->set_operands(0, 7);
  const v1::Task task = task_over(1, 5);
  EXPECT_EQ(alice_.run("\xFF\xFF\xFF", task, {2}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.run("", task, {2}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.run(undefined_value.SerializeAsString(), task, {2}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.run(copy_, task_over(1, 6), {2}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.run(copy_, task_over(2, 5), {2}), "FAILURE_DATA_LOST");
  EXPECT_EQ(alice_.run(copy_, task, {2, 2}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.run(copy_, task, {}), "FAILURE_INVALID_REQUEST");
  EXPECT_EQ(alice_.run(std::string(wire::kLargestMessage, 'x'), task, {2}),
            std::to_string(grpc::RESOURCE_EXHAUSTED));
  EXPECT_EQ(engine_->chunks_made - engine_->chunks_released, 1);
  EXPECT_EQ(alice_.run(copy_, task, {2}), "OK");
}

TEST_F(Service, ClientsSeeOnlyTheirOwnChunks) {
  RawClient bob(server_, 'b');
  ASSERT_EQ(bob.open(), "OK");
  EXPECT_EQ(bob.fetch(1, 0, 5), "FAILURE_DATA_LOST");
  EXPECT_EQ(bob.join(2, {1}), "FAILURE_DATA_LOST");
  EXPECT_EQ(bob.run(copy_, task_over(1, 5), {2}), "FAILURE_DATA_LOST");
  EXPECT_EQ(bob.store(1, 3, {"bob"}), "OK");
  bob.client.add_released(1);
  EXPECT_EQ(bob.renew(), "OK");
  EXPECT_EQ(bob.close(), "OK");
  EXPECT_EQ(alice_.fetch(1, 0, 5), "hello");
}

TEST_F(Service, ASessionBelongsToItsTokenAndNotToAConnection) {
  RawClient again(server_, 'a');
  EXPECT_EQ(again.open(), "OK");
  EXPECT_EQ(again.fetch(1, 0, 5), "hello");
  EXPECT_EQ(again.close(), "OK");
  EXPECT_EQ(alice_.fetch(1, 0, 5), "FAILURE_NO_SESSION");
  EXPECT_EQ(engine_->workers_opened, 1);
  EXPECT_EQ(engine_->workers_closed, 1);
}

TEST_F(Service, AResultReleasedBeforeItIsMadeIsNotKept) {
  engine_->before_run([&](const CallContext& /*caller*/) {
    RawClient again(server_, 'a');
    again.client.add_released(2);
    again.renew();
  });
  EXPECT_EQ(alice_.run(copy_, task_over(1, 5), {2}), "OK");
  EXPECT_EQ(engine_->chunks_released, 1);
}

TEST_F(Service, APortInUseIsAnError) {
  ServerOptions options = on_loopback();
  options.port = server_.port();
  EXPECT_TRUE(throws(ErrorKind::kConnection, server_.address() + ": Address already in use",
                     [&] { const Server second(engine_, options); }));
}

TEST(Lease, ASilentClientsWorkIsStoppedAndItsWorkerClosed) {
  const auto engine = std::make_shared<WatchedEngine>();
  std::atomic<bool> stopped = false;
  engine->before_run([&](const CallContext& caller) {
    stopped = eventually([&] { return caller.stop.stop_requested(); });
    caller.throw_if_stopped();
  });
  ServerOptions options = on_loopback();
  options.lease = 2s;
  const Server server(engine, options);
  RawClient alice(server, 'a');
  ASSERT_EQ(alice.open(), "OK");
  EXPECT_NE(alice.run("", {}, {}), "OK");
  EXPECT_TRUE(eventually([&] { return stopped && engine->workers_closed == 1; }));
  EXPECT_EQ(alice.renew(), "FAILURE_NO_SESSION");
}

// A server with little memory, and a client that has stored most of it and fallen silent.
class LapsedLease : public testing::Test {
 protected:
  static constexpr std::size_t kSize = 500'000;

  LapsedLease() { set_memory_limit(memory_used() + 3 * kSize); }
  ~LapsedLease() override { set_memory_limit(0); }

  void SetUp() override {
    // On a busy host the lease can lapse before the client has anything to keep.
    ASSERT_TRUE(eventually([&] {
      return alice_.open() == "OK" && alice_.store(++name_, data_.size(), {data_}) == "OK";
    }));
    ASSERT_TRUE(eventually([&] { return server_.activity()->sessions == 0; }));
  }

  static ServerOptions with_short_lease() {
    ServerOptions options = on_loopback();
    options.lease = 2s;
    return options;
  }

  [[nodiscard]] std::shared_ptr<Worker> connect() const {
    return remote::module().connect({"127.0.0.1", server_.port(), "", true}, {});
  }

  // The bytes are not counted as the client's, which shares this process's limit.
  static Bytes uncounted(std::size_t size) {
    const auto bytes = std::make_shared<std::vector<std::byte>>(size);
    return {{bytes, bytes->data()}, size};
  }

  const std::string data_ = std::string(2 * kSize, 'a');
  ChunkId name_ = 0;
  Server server_{Engine::create({}), with_short_lease()};
  RawClient alice_{server_, 'a'};
};

TEST_F(LapsedLease, TheChunksStayWhileOthersHaveRoomOrCouldNotBeGivenIt) {
  const std::shared_ptr<Worker> bob = connect();
  const v1::Description memory = bob->describe({});
  EXPECT_EQ(memory.memory_limit() - memory.memory_used(), 3 * kSize);
  bob->store(uncounted(kSize), {});
  EXPECT_TRUE(
      throws(ErrorKind::kOutOfMemory, "limit", [&] { bob->store(uncounted(4 * kSize), {}); }));
  EXPECT_EQ(alice_.fetch(name_, 0, data_.size()), data_);
}

TEST_F(LapsedLease, TheChunksGiveWayToAStore) {
  connect()->store(uncounted(2 * kSize), {});
  EXPECT_EQ(alice_.renew(), "FAILURE_NO_SESSION");
}

TEST_F(LapsedLease, TheChunksGiveWayToATask) {
  const std::shared_ptr<Worker> bob = connect();
  const ChunkId chunk = bob->store(uncounted(kSize), {});
  EXPECT_EQ(bob->run(SealedStage(copy_stage()), task_over(chunk, kSize), {}).chunks_size(), 1);
  EXPECT_EQ(alice_.renew(), "FAILURE_NO_SESSION");
}

TEST_F(LapsedLease, ADrainDoesNotWaitForTheClient) { EXPECT_TRUE(server_.drain(0ms)); }

// Our own client would stop at the daemon's certificate. These trust it, and so test the daemon.
TEST(MutualTls, TheDaemonServesOnlyHoldersOfItsKey) {
  const TemporaryFolder folder;
  const auto new_key = [&](const char* name) {
    security::create_key_file(folder.path() / name);
    return security::read_key_file(folder.path() / name);
  };
  const security::Key key = new_key("ours.pem");
  const security::Key other = new_key("theirs.pem");
  const auto engine = std::make_shared<WatchedEngine>();
  ServerOptions options = on_loopback();
  options.key = key;
  const Server server(engine, options);
  const auto open_as = [&](const security::Key& identity) {
    const auto credentials =
        grpc::SslCredentials({key.certificate, identity.private_key, identity.certificate});
    return RawClient(server, 'a', credentials).open();
  };

  const std::string refused = std::to_string(grpc::UNAVAILABLE);
  EXPECT_EQ(RawClient(server, 'a').open(), refused);
  EXPECT_EQ(open_as({}), refused);
  EXPECT_EQ(open_as(other), refused);
  EXPECT_EQ(engine->workers_opened, 0);
  EXPECT_EQ(open_as(key), "OK");
}

}  // namespace
}  // namespace pararuby::daemon
