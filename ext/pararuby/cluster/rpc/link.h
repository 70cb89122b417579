#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "ext/pararuby/cluster/rpc/target.h"
#include "worker/interface/worker.h"
#include "worker/rpc/wire.h"

namespace pararuby::remote {

template <class Message, class Reply>
using Method = grpc::Status (v1::Worker::Stub::*)(grpc::ClientContext*, const Message&, Reply*);

// What one try of a call has to work with.
struct Attempt {
  grpc::Channel& channel;
  v1::Worker::Stub& stub;
  grpc::ClientContext& context;
  const v1::Client& client;

  // Sends a request in this client's name.
  template <class Message, class Reply>
  grpc::Status send(Method<Message, Reply> method, Message& request, Reply& reply) const {
    *request.mutable_client() = client;
    return (stub.*method)(&context, request, &reply);
  }
};

using Request = std::function<grpc::Status(const Attempt&)>;

// One process's session with one daemon, over a connection that is replaced whenever it fails. Its
// thread, the keeper, renews the lease, sends releases and closes the session.
class Link {
 public:
  explicit Link(std::shared_ptr<const Target> target);

  // Throws Error. It may try the request more than once, and opens a session if there is none.
  void call(const CallContext& caller, const Request& request);

  // These two only leave word for the keeper.
  void release(ChunkId chunk);
  void close();
  // Whether the keeper has done with a closed link by then.
  bool wait_until_finished(std::chrono::steady_clock::time_point deadline);

  // Between `suspend` and `resume` a link with no call in flight has no thread and no gRPC object.
  void suspend();
  void resume();

 private:
  struct Connection;
  struct Outcome;

  std::shared_ptr<Connection> connect(const CallContext& caller);
  Outcome attempt(const CallContext& caller, const Request& request);
  Outcome attempt_with_session(const CallContext& caller, const Request& request);
  Outcome open_session(const CallContext& caller);
  std::string find_mismatch(const CallContext& caller);
  [[noreturn]] void throw_for(const Outcome& outcome, const CallContext& caller);
  void keep(const std::stop_token& stop);
  void renew(const CallContext& caller);
  bool is_closed();

  std::shared_ptr<const Target> target_;
  std::string token_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::shared_ptr<Connection> connection_;
  std::chrono::milliseconds renewal_interval_;
  std::chrono::steady_clock::time_point last_attempt_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_answer_ = last_attempt_;
  // Every call carries these until one has been answered, so none can overtake a release.
  std::deque<ChunkId> releases_;
  std::uint64_t releases_answered_ = 0;
  bool closed_ = false;
  bool finished_ = false;
  std::jthread keeper_;
};

}  // namespace pararuby::remote
