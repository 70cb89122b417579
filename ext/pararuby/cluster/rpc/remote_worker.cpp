#include "ext/pararuby/cluster/rpc/remote_worker.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <system_error>
#include <utility>
#include <vector>

#include "ext/pararuby/cluster/rpc/links.h"
#include "ir/stage.h"
#include "pararuby/version.h"
#include "support/npy/descriptor.h"
#include "worker/interface/worker_files.h"

namespace pararuby::remote {
namespace {

using grpc::Status;
using Stub = v1::Worker::Stub;

Status send_chunk(const Attempt& attempt, ChunkId name, const Bytes& bytes) {
  v1::StoreRequest request;
  *request.mutable_header()->mutable_client() = attempt.client;
  request.mutable_header()->set_new_chunk(name);
  request.mutable_header()->set_size(bytes.size);
  const auto stream =
      wire::start_stream(attempt.channel, attempt.context, "/pararuby.v1.Worker/Store");
  // If a write fails, the status says why.
  if (stream->Write(wire::encode(request)) && wire::write_pieces(*stream, bytes)) {
    stream->WritesDone();
  }
  for (grpc::ByteBuffer reply; stream->Read(&reply);) reply.Clear();
  return stream->Finish();
}

int error_number_of(const v1::FileReply& reply) {
  return reply.has_no_folder() ? ENOENT : reply.error_number();
}

// The peers that a daemon has failed to reach, so that it need not wait for each of them again.
class Detours {
 public:
  // Unless the peer has been out of this process's reach too, or has restarted, since then.
  bool has(const std::string& address) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) {
      return entry.second.contact.stop_requested() || Clock::now() > entry.second.expiry;
    });
    return entries_.contains(address);
  }

  void add(const std::string& address, std::stop_token contact) {
    constexpr std::chrono::minutes kLifetime{5};
    const std::lock_guard lock(mutex_);
    entries_[address] = {std::move(contact), Clock::now() + kLifetime};
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::stop_token contact;
    Clock::time_point expiry;
  };

  ForkSafeMutex mutex_;
  std::map<std::string, Entry> entries_;
};

class RemoteWorker final : public Worker, public WorkerFiles {
 public:
  explicit RemoteWorker(Target target) : target_(std::make_shared<Target>(std::move(target))) {}
  ~RemoteWorker() override { close(); }

  [[nodiscard]] std::string address() const override { return target_->address; }

  [[nodiscard]] std::string instance() const override {
    return target_->contact->session().instance;
  }
  [[nodiscard]] bool is_in_reach() const override {
    return !closed_ && target_->contact->is_in_reach();
  }
  [[nodiscard]] std::stop_token contact() const override { return target_->contact->token(); }

  [[nodiscard]] bool is_draining() const override {
    return !closed_ && target_->contact->is_draining();
  }
  [[nodiscard]] bool awaits_dismissal() const override {
    return is_draining() && is_in_reach() && !target_->contact->is_dismissed();
  }

  // If the daemon has restarted meanwhile, the new one is not dismissed.
  void dismiss(const CallContext& caller) override {
    v1::RenewRequest request;
    v1::RenewReply reply;
    call(caller, [&](const Attempt& attempt) {
      request.set_dismiss(is_draining());
      return attempt.send(&Stub::Renew, request, reply);
    });
    if (request.dismiss()) target_->contact->dismiss();
  }

  v1::InspectReply inspect(const CallContext& caller) {
    v1::InspectReply reply;
    call(caller, [&](const Attempt& attempt) {
      return attempt.stub.Inspect(&attempt.context, {}, &reply);
    });
    return reply;
  }

  v1::Description describe(const CallContext& caller) override {
    return ask(&Stub::Describe, v1::DescribeRequest(), caller);
  }

  ChunkId store(Bytes bytes, const CallContext& caller) override {
    return call_making(1, caller, [&](const Attempt& attempt, ChunkId name) {
      return send_chunk(attempt, name, bytes);
    });
  }

  Bytes fetch(ChunkId chunk, std::size_t offset, std::size_t size,
              const CallContext& caller) override {
    before_naming_chunks(caller);
    v1::FetchRequest request;
    request.set_chunk(chunk);
    request.set_offset(offset);
    request.set_size(size);
    Bytes bytes = allocate_bytes(size);
    call(caller, [&](const Attempt& attempt) {
      *request.mutable_client() = attempt.client;
      return wire::fetch(attempt.channel, attempt.context, request, bytes);
    });
    return bytes;
  }

  ChunkId join(std::span<const ChunkId> chunks, const CallContext& caller) override {
    if (!chunks.empty()) before_naming_chunks(caller);
    v1::JoinRequest request;
    request.mutable_chunks()->Add(chunks.begin(), chunks.end());
    v1::JoinReply reply;
    return ask_for_chunk(&Stub::Join, request, reply, caller);
  }

  ChunkId gather(std::span<const Slice> slices, const CallContext& caller) override {
    before_naming_chunks(caller);
    v1::GatherRequest request;
    std::vector<std::stop_token> contacts;
    if (!describe_slices(slices, request, contacts)) return 0;

    // The daemon may have begun to wait for a frozen peer long after this process did.
    std::stop_source stop;
    std::list<std::stop_callback<std::function<void()>>> watches;
    for (const std::stop_token& token : contacts)
      watches.emplace_back(token, [&] { stop.request_stop(); });
    watches.emplace_back(caller.stop, [&] { stop.request_stop(); });
    v1::GatherReply reply;
    try {
      const ChunkId id = ask_for_chunk(&Stub::Gather, request, reply, {stop.get_token()});
      if (reply.unreached_peer() == 0) return id;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCancelled || caller.stop.stop_requested()) throw;
      throw Error(ErrorKind::kConnection, "lost a peer of the worker at " + address());
    }
    if (const std::size_t peer = reply.unreached_peer() - 1; peer < contacts.size()) {
      detours_.add(request.peers(static_cast<int>(peer)).address(), contacts[peer]);
    }
    return 0;
  }

  void release(ChunkId chunk) noexcept override {
    try {
      Links::of_this_process().release(link_, chunk);
    } catch (const std::exception&) {
      // With no memory to note it in, the chunk stays until the session ends.
    }
  }

  v1::TaskResult run(const SealedStage& stage, const v1::Task& task,
                     const CallContext& caller) override {
    caller.before_waiting();
    if (task.inputs_size() + task.tables_size() + task.windows_size() > 0)
      before_naming_chunks(caller);
    v1::RunRequest request;
    request.set_stage(stage.bytes());
    *request.mutable_task() = task;
    const std::size_t most = outputs_of(stage.message()).size() + (task.defer_faults() ? 1 : 0);
    v1::TaskResult reply = ask_for_chunks(&Stub::Run, request, most, caller);
    if (caller.elements_done != nullptr) *caller.elements_done += task.end() - task.begin();
    return reply;
  }

  v1::RawResult run_raw(const v1::RawTask& task, const CallContext& caller) override {
    v1::RunRawRequest request;
    *request.mutable_task() = task;
    const std::size_t most = task.has_launch() ? task.arguments_size() : 1;
    return ask_for_chunks(&Stub::RunRaw, request, most, caller);
  }

  std::string explain(const SealedStage& stage, v1::DeviceKind device, bool as_ir,
                      const CallContext& caller) override {
    v1::ExplainRequest request;
    request.set_stage(stage.bytes());
    request.set_device(device);
    request.set_as_ir(as_ir);
    return ask(&Stub::Explain, std::move(request), caller).source();
  }

  std::optional<File> open_file(const std::string& path, bool with_digest,
                                const CallContext& caller) override {
    v1::OpenFileRequest request;
    request.set_with_digest(with_digest);
    request.set_path(path);
    const v1::OpenFileReply reply = ask(&Stub::OpenFile, std::move(request), caller);
    if (reply.outcome().has_no_folder()) return std::nullopt;
    check(reply.outcome(), path);
    return File{reply.header(), reply.stamp(), reply.digest(), reply.chunk_size()};
  }

  ChunkId read_file(const std::string& path, const std::string& stamp, std::size_t column,
                    std::int64_t begin, std::int64_t end, const CallContext& caller) override {
    v1::ReadFileRequest request;
    request.set_path(path);
    request.set_stamp(stamp);
    request.set_column(column);
    request.set_begin(begin);
    request.set_end(end);
    v1::FileReply reply;
    const ChunkId id = ask_for_chunk(&Stub::ReadFile, request, reply, caller);
    const int number = error_number_of(reply);
    if (number == 0) return id;
    throw Error(ErrorKind::kFormat, "the worker at " + address() + " can no longer read " + path +
                                        ": " + std::generic_category().message(number));
  }

  std::optional<ChunkId> create_file(const std::string& path, const std::string& header,
                                     const CallContext& caller) override {
    v1::CreateFileRequest request;
    request.set_path(path);
    request.set_header(header);
    v1::FileReply reply;
    const ChunkId id = call_making(1, caller, [&](const Attempt& attempt, ChunkId name) {
      request.set_new_file(name);
      return attempt.send(&Stub::CreateFile, request, reply);
    });
    if (reply.has_no_folder()) return std::nullopt;
    check(reply, path);
    return id;
  }

  void write_file(ChunkId file, std::int64_t begin, std::int64_t end,
                  std::span<const Entries> columns, const CallContext& caller) override {
    v1::WriteFileRequest request;
    request.set_file(file);
    request.set_begin(begin);
    request.set_end(end);
    for (const Entries& entries : columns) {
      v1::WriteFileRequest::Column& column = *request.add_columns();
      column.set_chunk(entries.chunk);
      column.set_offset(entries.offset);
    }
    check(ask(&Stub::WriteFile, std::move(request), caller), "the file being saved");
  }

  void close() noexcept override {
    closed_ = true;
    try {
      Links::of_this_process().close(link_);
    } catch (const std::exception&) {
      // With no memory to note it in, the session stays until its memory is needed.
    }
  }

 private:
  // False if a holder is not to be tried. A daemon with another key must not learn its ticket.
  bool describe_slices(std::span<const Slice> slices, v1::GatherRequest& request,
                       std::vector<std::stop_token>& contacts) {
    const auto certificate = [](const Target& target) {
      return target.key ? target.key->certificate : "";
    };
    std::map<const Worker*, std::uint32_t> numbers{{this, 0}};
    for (const Slice& slice : slices) {
      const auto [number, is_new] = numbers.emplace(slice.holder.get(), numbers.size());
      if (is_new) {
        const auto* holder = dynamic_cast<const RemoteWorker*>(slice.holder.get());
        if (holder == nullptr || certificate(*holder->target_) != certificate(*target_))
          return false;
        contacts.push_back(holder->contact());
        if (!holder->is_in_reach() || detours_.has(holder->address())) return false;
        v1::GatherRequest::Peer& peer = *request.add_peers();
        peer.set_address(holder->address());
        peer.set_ticket(holder->target_->contact->session().ticket);
      }
      v1::GatherRequest::Slice& message = *request.add_slices();
      message.set_peer(number->second);
      message.set_chunk(slice.chunk);
      message.set_offset(slice.offset);
      message.set_size(slice.size);
    }
    return true;
  }

  void check(const v1::FileReply& reply, const std::string& path) const {
    const int number = error_number_of(reply);
    if (number != 0) throw npy::FileError(path + " on " + address(), number);
  }

  void throw_if_closed(ErrorKind kind) const {
    if (closed_) throw Error(kind, "the connection to the worker at " + address() + " is closed");
  }

  void before_naming_chunks(const CallContext& caller) const {
    caller.before_waiting();
    throw_if_closed(ErrorKind::kDataLost);
  }

  void call(const CallContext& caller, const Request& request) {
    caller.before_waiting();
    throw_if_closed(ErrorKind::kConnection);
    try {
      Links::of_this_process().call(link_, target_, caller, request);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kConnection || error.kind() == ErrorKind::kAuthentication) {
        target_->contact->lose();
      }
      throw;
    }
  }

  // Gives each attempt `count` new names in a row, and returns the first of those that worked. An
  // attempt that failed here may have worked on the daemon, so its names are released.
  ChunkId call_making(std::size_t count, const CallContext& caller,
                      const std::function<Status(const Attempt&, ChunkId)>& request) {
    ChunkId first = 0;
    call(caller, [&](const Attempt& attempt) {
      first = next_name_.fetch_add(count);
      Status status = request(attempt, first);
      for (std::size_t i = 0; i < count && !status.ok(); ++i) release(first + i);
      return status;
    });
    return first;
  }

  template <class Message, class Reply>
  Reply ask(Method<Message, Reply> method, Message request, const CallContext& caller) {
    Reply reply;
    call(caller, [&](const Attempt& attempt) { return attempt.send(method, request, reply); });
    return reply;
  }

  // Returns the name of the new chunk.
  template <class Message, class Reply>
  ChunkId ask_for_chunk(Method<Message, Reply> method, Message& request, Reply& reply,
                        const CallContext& caller) {
    return call_making(1, caller, [&](const Attempt& attempt, ChunkId name) {
      request.set_new_chunk(name);
      return attempt.send(method, request, reply);
    });
  }

  // The reply says which of the `most` names were used.
  template <class Message, class Reply>
  Reply ask_for_chunks(Method<Message, Reply> method, Message& request, std::size_t most,
                       const CallContext& caller) {
    Reply reply;
    call_making(most, caller, [&](const Attempt& attempt, ChunkId first) {
      request.clear_new_chunks();
      for (std::size_t i = 0; i < most; ++i) request.add_new_chunks(first + i);
      return attempt.send(method, request, reply);
    });
    return reply;
  }

  static inline std::atomic<LinkId> next_link_ = 1;

  std::shared_ptr<const Target> target_;
  LinkId link_ = next_link_++;
  // Counting on across restarts and forks keeps an old name from ever meaning a new chunk.
  std::atomic<ChunkId> next_name_ = 1;
  std::atomic<bool> closed_ = false;
  Detours detours_;
};

}  // namespace

std::shared_ptr<Worker> make_remote_worker(Target target) {
  return std::make_shared<RemoteWorker>(std::move(target));
}

Inspection inspect_daemon(Target target, const CallContext& caller) {
  const v1::InspectReply reply = RemoteWorker(std::move(target)).inspect(caller);
  return {reply.version(),       wire::version_mismatch(reply.version(), kParaRubyVersion),
          reply.description(),   reply.sessions(),
          reply.running_tasks(), reply.finished_tasks(),
          reply.draining()};
}

}  // namespace pararuby::remote
