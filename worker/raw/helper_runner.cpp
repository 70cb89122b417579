#include "worker/raw/helper_runner.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <thread>
#include <utility>

#include "worker/interface/raw_kernel.h"
#include "worker/raw/helper_process.h"

namespace pararuby::raw {
namespace {

using Kind = Note::Kind;

constexpr std::chrono::milliseconds kPollInterval{5};

// Whether a call is still wanted.
struct Interest {
  const CallContext& caller;
  const std::atomic<bool>& closed;

  void confirm() const {
    caller.throw_if_stopped();
    if (closed) throw Error(ErrorKind::kConnection, "the worker is closed");
  }
};

// The worker's side of one task. The helper runs a user's code, so nothing it says is trusted.
class Exchange {
 public:
  Exchange(HelperProcess& helper, Worker& worker, const v1::RawTask& task, Interest interest)
      : helper_(helper),
        channel_(helper.channel()),
        worker_(worker),
        task_(task),
        interest_(interest) {}

  // False if the helper had ended before it got the task.
  bool begin() {
    const std::span<std::byte> window = channel_.window(task_.ByteSizeLong());
    std::ignore = task_.SerializeToArray(window.data(), static_cast<int>(window.size()));
    channel_.send({.kind = Kind::kTask, .size = window.size()});
    return next_note().kind == Kind::kBegun;
  }

  // Serves the helper until it has a result, or has refused the arguments. It is then as good as
  // new, which it need not be if this throws.
  std::optional<Error> finish(v1::RawResult& result) {
    for (;;) {
      channel_.send({Kind::kGoOn});
      const Note note = next_note();
      if (note.kind == Kind::kDone) {
        take_result(note, result);
        return std::nullopt;
      }
      if (note.kind == Kind::kFailed) return refusal(note);
      serve(note);
    }
  }

  [[noreturn]] void fail_for_lost_helper() const { fail("its helper process " + helper_.end()); }

 private:
  // A fork may hold the helper's end of the socket open, so its silence proves nothing.
  Note next_note() {
    for (;;) {
      interest_.confirm();
      if (channel_.is_ready_within(kPollInterval)) return channel_.receive();
      if (helper_.has_ended()) return {};
    }
  }

  void serve(const Note& note) {
    switch (note.kind) {
      case Kind::kNeed:
        return supply(note);
      case Kind::kMake:
        filled_.push_back(0);
        return outputs_.push_back(allocate_bytes(note.size));
      case Kind::kGive:
        return accept(note);
      default:
        fail_for_lost_helper();
    }
  }

  void supply(const Note& note) const {
    require(std::cmp_less(note.index, task_.arguments_size()));
    const std::span<std::byte> window = channel_.window(note.size);
    const ChunkId chunk = task_.arguments(static_cast<int>(note.index)).array().chunk();
    const Bytes part = worker_.fetch(chunk, note.offset, note.size, interest_.caller);
    std::copy_n(part.data.get(), part.size, window.data());
  }

  // Each output is filled from its start with no gap, or old memory would show through.
  void accept(const Note& note) {
    require(note.index < outputs_.size() && note.offset == filled_[note.index] &&
            note.size <= outputs_[note.index].size - note.offset);
    std::copy_n(channel_.window(note.size).data(), note.size,
                outputs_[note.index].data.get() + note.offset);
    filled_[note.index] += note.size;
  }

  void take_result(const Note& note, v1::RawResult& result) {
    require(result.ParseFromArray(channel_.window(note.size).data(), static_cast<int>(note.size)));
    require(result.work().chunks().empty());
    for (std::size_t i = 0; i < outputs_.size(); ++i) require(filled_[i] == outputs_[i].size);
    for (Bytes& output : outputs_) {
      result.mutable_work()->add_chunks(worker_.store(std::move(output), interest_.caller));
    }
  }

  [[nodiscard]] Error refusal(const Note& note) const {
    const std::string message(reinterpret_cast<char*>(channel_.window(note.size).data()),
                              note.size);
    const auto kind = static_cast<ErrorKind>(note.index);
    if (kind == ErrorKind::kArgument || kind == ErrorKind::kInvalidRequest) return {kind, message};
    fail(message, kind == ErrorKind::kOutOfMemory ? kind : ErrorKind::kDevice);
  }

  void require(bool is_sound) const {
    if (!is_sound) fail("its helper process sent a malformed reply");
  }

  [[noreturn]] void fail(const std::string& cause, ErrorKind kind = ErrorKind::kDevice) const {
    throw Error(kind, "the CUDA kernel " + task_.kernel().name() + " failed: " + cause);
  }

  HelperProcess& helper_;
  const Channel& channel_;
  Worker& worker_;
  const v1::RawTask& task_;
  Interest interest_;
  std::vector<Bytes> outputs_;
  std::vector<std::size_t> filled_;
};

}  // namespace

// One call's sole use of the runner. Its helper dies with it unless it is known to be sound.
class HelperRunner::Turn {
 public:
  Turn(HelperRunner& runner, Interest interest) : runner_(runner) {
    for (interest.confirm(); !try_to_start(); interest.confirm()) {
      std::this_thread::sleep_for(kPollInterval);
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    if (!helper_is_sound) helper.reset();
    const std::lock_guard lock(runner_.mutex_);
    if (!runner_.closed_) runner_.idle_helper_ = std::move(helper);
    runner_.busy_in_ = 0;
  }

  std::unique_ptr<HelperProcess> helper;
  bool helper_is_sound = false;

 private:
  bool try_to_start() {
    const std::lock_guard lock(runner_.mutex_);
    if (std::exchange(runner_.busy_in_, getpid()) == getpid()) return false;
    helper = std::move(runner_.idle_helper_);
    return true;
  }

  HelperRunner& runner_;
};

HelperRunner::HelperRunner(Worker& worker) : worker_(worker) {}

HelperRunner::~HelperRunner() = default;

v1::RawResult HelperRunner::run(const v1::RawTask& task, const std::vector<Gpu>& gpus,
                                const std::vector<std::string>& environment,
                                const CallContext& caller) {
  caller.before_waiting();
  check_kernel(task.kernel());
  if (task.ByteSizeLong() > kWindowBytes) {
    throw Error(ErrorKind::kArgument, "too many arguments for " + task.kernel().name());
  }
  const Interest interest{caller, closed_};
  Turn turn(*this, interest);
  if (turn.helper && !turn.helper->is_our_child()) turn.helper.reset();
  for (;;) {
    const bool is_new = !turn.helper;
    if (is_new) turn.helper = std::make_unique<HelperProcess>(gpus, environment);
    Exchange exchange(*turn.helper, worker_, task, interest);
    if (exchange.begin()) {
      v1::RawResult result;
      const std::optional<Error> refusal = exchange.finish(result);
      turn.helper_is_sound = true;
      if (refusal) throw Error(*refusal);
      return result;
    }
    if (is_new) exchange.fail_for_lost_helper();
    // It died while it was idle, which is no fault of this kernel.
    turn.helper.reset();
  }
}

void HelperRunner::close() noexcept {
  std::unique_ptr<HelperProcess> helper;  // waited for once the lock is free
  const std::lock_guard lock(mutex_);
  closed_ = true;
  helper = std::move(idle_helper_);
}

}  // namespace pararuby::raw
