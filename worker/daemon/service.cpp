#include "worker/daemon/service.h"

#include <algorithm>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pararuby/version.h"
#include "worker/daemon/gather.h"

namespace pararuby::daemon {
namespace {

using grpc::ServerContext;
using grpc::Status;

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(ErrorKind::kInvalidRequest, reason);
}

SealedStage decode_stage(const std::string& bytes) {
  v1::Stage stage;
  if (!stage.ParseFromString(bytes)) refuse("the stage is not a valid message");
  return SealedStage(std::move(stage));
}

// A call that is served again reads its first message only once.
template <class Message>
const Message& first_message(wire::ServerStream& stream, std::optional<Message>& message) {
  if (message) return *message;
  grpc::ByteBuffer buffer;
  if (!stream.Read(&buffer) || !wire::decode(buffer, message.emplace())) {
    refuse("the call does not begin with a " + std::string(Message().GetTypeName()));
  }
  return *message;
}

v1::Task with_chunk_ids(v1::Task task, const Session& session) {
  for (auto& input : *task.mutable_inputs()) input.set_chunk(session.find(input.chunk()));
  for (auto& table : *task.mutable_tables()) table = session.find(table);
  for (auto& window : *task.mutable_windows()) {
    for (auto& part : *window.mutable_parts()) part.set_chunk(session.find(part.chunk()));
  }
  return task;
}

v1::RawTask with_chunk_ids(v1::RawTask task, const Session& session) {
  for (auto& argument : *task.mutable_arguments()) {
    if (!argument.has_array()) continue;
    const ChunkName name = argument.array().chunk();
    argument.mutable_array()->set_chunk(task.check_only() ? 0 : session.find(name));
  }
  return task;
}

void keep_bytes(Bytes bytes, NewChunks& new_chunks, Call& call) {
  new_chunks.name(std::array{call.session().worker().store(std::move(bytes), call.caller())});
  call.confirm_wanted();
  new_chunks.keep();
}

// Also puts the client's names for the chunks into the result.
void keep_results(v1::TaskResult& result, NewChunks& new_chunks, Call& call) {
  std::vector<ChunkId> chunks(result.chunks().begin(), result.chunks().end());
  if (result.fault_chunk() != 0) chunks.push_back(result.fault_chunk());
  const auto names = new_chunks.name(chunks);
  for (int i = 0; i < result.chunks_size(); ++i) result.set_chunks(i, names[i]);
  if (result.fault_chunk() != 0) result.set_fault_chunk(names.back());
  call.confirm_wanted();
  new_chunks.keep();
}

class Service final : public v1::Worker::Service {
 public:
  Service(Sessions& sessions, Peers& peers, const DataFolder* folder, Log log,
          bool allow_raw_kernels)
      : sessions_(sessions),
        activity_(*sessions.activity()),
        peers_(peers),
        folder_(folder),
        log_(std::move(log)),
        allow_raw_kernels_(allow_raw_kernels) {
    serve_as_buffers("Store", &Service::store);
    serve_as_buffers("Fetch", &Service::fetch);
  }

  Status Inspect(ServerContext* context, const v1::InspectRequest* /*request*/,
                 v1::InspectReply* reply) override {
    return serve(*context, [&] {
      reply->set_version(kParaRubyVersion);
      *reply->mutable_description() = sessions_.describe_engine();
      reply->set_sessions(activity_.sessions);
      reply->set_running_tasks(activity_.running_tasks);
      reply->set_finished_tasks(activity_.tasks);
      reply->set_draining(activity_.draining);
    });
  }

  Status Open(ServerContext* context, const v1::OpenRequest* request,
              v1::OpenReply* reply) override {
    return serve(*context, [&] {
      const std::string mismatch = wire::version_mismatch(kParaRubyVersion, request->version());
      if (!mismatch.empty()) throw Error(ErrorKind::kConnection, mismatch);
      reply->set_ticket(sessions_.open(request->client().token(), context->peer()));
      const Call call(sessions_, *context, request->client());
      reply->set_instance(instance_);
      reply->set_lease_milliseconds(static_cast<std::uint32_t>(sessions_.lease().count()));
    });
  }

  Status Renew(ServerContext* context, const v1::RenewRequest* request,
               v1::RenewReply* /*reply*/) override {
    return serve_client(*context, request->client(), [&](Call& call) {
      if (request->dismiss()) call.session().dismiss();
    });
  }

  Status Close(ServerContext* context, const v1::CloseRequest* request,
               v1::CloseReply* /*reply*/) override {
    return serve(*context, [&] { sessions_.close(request->client().token()); });
  }

  Status Describe(ServerContext* context, const v1::DescribeRequest* request,
                  v1::Description* reply) override {
    return serve_client(*context, request->client(), [&](Call& call) {
      *reply = call.session().worker().describe(call.caller());
      const std::uint64_t used = reply->memory_used();
      reply->set_memory_used(used - std::min<std::uint64_t>(used, sessions_.reclaimable_bytes()));
    });
  }

  Status Join(ServerContext* context, const v1::JoinRequest* request,
              v1::JoinReply* /*reply*/) override {
    return serve_client(*context, request->client(), [&](Call& call) {
      NewChunks new_chunks(call.session(), {request->new_chunk()});
      std::vector<ChunkId> parts;
      parts.reserve(request->chunks().size());
      for (const ChunkName name : request->chunks()) parts.push_back(call.session().find(name));
      new_chunks.name(std::array{call.session().worker().join(parts, call.caller())});
      call.confirm_wanted();
      new_chunks.keep();
    });
  }

  Status Gather(ServerContext* context, const v1::GatherRequest* request,
                v1::GatherReply* reply) override {
    return serve_client(*context, request->client(), [&](Call& call) {
      NewChunks new_chunks(call.session(), {request->new_chunk()});
      const Counted running(activity_.running_transfers);
      Gathered gathered = gather(*request, call.session(), peers_, context->peer(), call.caller());
      if (gathered.unreached_peer != 0) {
        reply->set_unreached_peer(gathered.unreached_peer);
        log_("a peer of " + context->peer() +
             " is out of reach, so that client will relay its data");
        return;
      }
      for (const auto& slice : request->slices()) {
        if (slice.peer() != 0) activity_.bytes_received += static_cast<std::int64_t>(slice.size());
      }
      keep_bytes(std::move(gathered.bytes), new_chunks, call);
    });
  }

  Status Run(ServerContext* context, const v1::RunRequest* request,
             v1::TaskResult* reply) override {
    return serve_client(*context, request->client(), [&](Call& call) {
      const auto& names = request->new_chunks();
      NewChunks new_chunks(call.session(), {names.begin(), names.end()});
      v1::Task task = with_chunk_ids(request->task(), call.session());
      if (would_crowd_out_others(call.session())) task.set_threads(1);
      const Counted running(activity_.running_tasks);
      const Counted running_for_client(call.session().running_tasks());
      *reply = call.session().worker().run(decode_stage(request->stage()), task, call.caller());
      count(*reply);
      keep_results(*reply, new_chunks, call);
    });
  }

  Status RunRaw(ServerContext* context, const v1::RunRawRequest* request,
                v1::RawResult* reply) override {
    return serve_client(*context, request->client(), [&](Call& call) {
      if (!allow_raw_kernels_) {
        throw Error(ErrorKind::kDevice,
                    "it runs no CudaKernel unless it is started with --allow-raw-kernels");
      }
      const auto& names = request->new_chunks();
      NewChunks new_chunks(call.session(), {names.begin(), names.end()});
      const v1::RawTask task = with_chunk_ids(request->task(), call.session());
      const Counted running(activity_.running_tasks);
      *reply = call.session().worker().run_raw(task, call.caller());
      count(reply->work());
      keep_results(*reply->mutable_work(), new_chunks, call);
    });
  }

  Status Explain(ServerContext* context, const v1::ExplainRequest* request,
                 v1::ExplainReply* reply) override {
    return serve_client(*context, request->client(), [&](Call& call) {
      const SealedStage stage = decode_stage(request->stage());
      reply->set_source(call.session().worker().explain(stage, request->device(), request->as_ir(),
                                                        call.caller()));
    });
  }

  Status OpenFile(ServerContext* context, const v1::OpenFileRequest* request,
                  v1::OpenFileReply* reply) override {
    return serve_file(*context, request->client(), *reply->mutable_outcome(), [&](Call& call) {
      reply->MergeFrom(folder_->open(*request, call.caller()));
    });
  }

  Status ReadFile(ServerContext* context, const v1::ReadFileRequest* request,
                  v1::FileReply* reply) override {
    return serve_file(*context, request->client(), *reply, [&](Call& call) {
      NewChunks new_chunks(call.session(), {request->new_chunk()});
      keep_bytes(folder_->read(*request, call.caller()), new_chunks, call);
    });
  }

  Status CreateFile(ServerContext* context, const v1::CreateFileRequest* request,
                    v1::FileReply* reply) override {
    return serve_file(*context, request->client(), *reply, [&](Call& call) {
      call.session().add_file(request->new_file(), folder_->create(*request));
    });
  }

  Status WriteFile(ServerContext* context, const v1::WriteFileRequest* request,
                   v1::FileReply* reply) override {
    return serve_file(*context, request->client(), *reply, [&](Call& call) {
      const Session& session = call.session();
      const std::shared_ptr<NewFile> file = session.find_file(request->file());
      const std::vector<std::size_t> sizes = file->column_bytes(request->begin(), request->end());
      std::vector<Bytes> columns(sizes.size());
      if (request->begin() < request->end()) {
        if (request->columns_size() != std::ssize(sizes)) refuse("the file has other columns");
        for (int i = 0; i < request->columns_size(); ++i) {
          const auto& column = request->columns(i);
          columns[i] = session.worker().fetch(session.find(column.chunk()), column.offset(),
                                              sizes[i], call.caller());
        }
      }
      file->write(request->begin(), request->end(), columns, call.caller());
    });
  }

 private:
  template <class Body>
  Status serve_client(ServerContext& context, const v1::Client& client, const Body& body) {
    return serve(context, [&] {
      Call call(sessions_, context, client);
      body(call);
    });
  }

  Status serve_file(ServerContext& context, const v1::Client& client, v1::FileReply& reply,
                    const std::function<void(Call&)>& body) {
    return serve_client(context, client, [&](Call& call) {
      if (folder_ == nullptr) return reply.set_has_no_folder(true);
      try {
        body(call);
      } catch (const npy::FileError& error) {
        reply.set_error_number(error.number());
      }
    });
  }

  Status store(ServerContext* context, wire::ServerStream* stream) {
    std::optional<v1::StoreRequest> first;
    return serve(*context, [&] {
      const v1::StoreRequest& request = first_message(*stream, first);
      if (!request.has_header()) refuse("a store begins with a header");
      const auto& header = request.header();
      Call call(sessions_, *context, header.client());
      NewChunks new_chunks(call.session(), {header.new_chunk()});
      const Counted running(activity_.running_transfers);
      Bytes bytes = allocate_bytes(header.size());
      if (wire::read_pieces(*stream, bytes) != wire::Received::kAll) {
        call.confirm_wanted();
        refuse("a store of " + std::to_string(header.size()) +
               " bytes needs exactly that many, in pieces of at most 1 MiB");
      }
      activity_.bytes_received += static_cast<std::int64_t>(bytes.size);
      keep_bytes(std::move(bytes), new_chunks, call);
      stream->WriteLast(wire::encode(v1::StoreReply()), {});
    });
  }

  Status fetch(ServerContext* context, wire::ServerStream* stream) {
    std::optional<v1::FetchRequest> first;
    return serve(*context, [&] {
      const v1::FetchRequest& request = first_message(*stream, first);
      const Call call = request.ticket().empty() ? Call(sessions_, *context, request.client())
                                                 : Call(sessions_, *context, request.ticket());
      const Counted running(activity_.running_transfers);
      const Bytes bytes = call.session().worker().fetch(
          call.session().find(request.chunk()), request.offset(), request.size(), call.caller());
      if (!wire::write_pieces(*stream, bytes)) throw Error(ErrorKind::kCancelled, "cancelled");
      activity_.bytes_sent += static_cast<std::int64_t>(bytes.size);
    });
  }

  // Tasks take equal turns of the threads, so a client must not get more by sending more at once.
  bool would_crowd_out_others(Session& session) const {
    const std::int64_t own = session.running_tasks();
    return own > 0 && activity_.running_tasks > own;
  }

  void count(const v1::TaskResult& result) {
    ++activity_.tasks;
    activity_.compilations += result.compilations();
    activity_.compile_seconds += result.compile_seconds();
    for (const v1::Span& span : result.spans()) {
      activity_.elements += span.elements();
      activity_.task_seconds += span.seconds();
    }
  }

  // gRPC's generator offers raw buffers only to asynchronous handlers. This is what its output does
  // for a blocking stream, with another message type.
  void serve_as_buffers(const std::string& name,
                        Status (Service::*handler)(ServerContext*, wire::ServerStream*)) {
    const auto* service = v1::Client::descriptor()->file()->FindServiceByName("Worker");
    MarkMethodStreamed(
        service->FindMethodByName(name)->index(),
        new grpc::internal::BidiStreamingHandler<Service, grpc::ByteBuffer, grpc::ByteBuffer>(
            handler, this));
  }

  Status serve(ServerContext& context, const std::function<void()>& body) {
    Status status = status_of(context, body);
    if (activity_.draining) wire::announce_drain(context);
    return status;
  }

  // A body that runs out of memory has changed nothing, so it can start again. The room may also
  // have been made by another call meanwhile.
  void run_making_room(const std::function<void()>& body) {
    for (;;) {
      const std::size_t reclaimable = sessions_.reclaimable_bytes();
      try {
        return body();
      } catch (const Shortfall& shortfall) {
        if (!sessions_.reclaim(shortfall.bytes()) && shortfall.bytes() > reclaimable) throw;
      }
    }
  }

  Status status_of(ServerContext& context, const std::function<void()>& body) {
    try {
      run_making_room(body);
      return Status::OK;
    } catch (const NoSession& error) {
      return wire::fail(context, v1::FAILURE_NO_SESSION, error.what());
    } catch (const Error& error) {
      return fail(context, error.kind(), error.what());
    } catch (const std::bad_alloc&) {
      return fail(context, ErrorKind::kOutOfMemory, "out of memory");
    } catch (const std::exception& error) {
      return fail(context, ErrorKind::kInternal, error.what());
    }
  }

  Status fail(ServerContext& context, ErrorKind kind, const std::string& message) {
    if (kind != ErrorKind::kCancelled) {
      ++activity_.failed_calls;
      log_("a call from " + context.peer() + " failed: " + message);
    }
    return wire::fail(context, wire::failure_for(kind), message);
  }

  Sessions& sessions_;
  Activity& activity_;
  Peers& peers_;
  const DataFolder* folder_;  // null if there is none
  std::string instance_ = wire::random_secret();
  Log log_;
  bool allow_raw_kernels_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_service(Sessions& sessions, Peers& peers,
                                            const DataFolder* folder, Log log,
                                            bool allow_raw_kernels) {
  return std::make_unique<Service>(sessions, peers, folder, std::move(log), allow_raw_kernels);
}

}  // namespace pararuby::daemon
