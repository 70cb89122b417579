#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "pararuby/v1/raw.pb.h"
#include "worker/daemon/server.h"
#include "worker/interface/engine.h"

namespace pararuby::daemon {

// Waits for something that another thread is about to do.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

inline testing::AssertionResult throws(ErrorKind kind, const std::string& part,
                                       const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.kind() == kind && message.find(part) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "kind " << static_cast<int>(error.kind()) << ": " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = testing::TempDir() + "pararuby-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no temporary folder");
    path_ = pattern;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The real engine, except that a test can step in when a task arrives and can count the chunks
// held.
class WatchedEngine : public Engine {
 public:
  using Hook = std::function<void(const CallContext&)>;

  std::atomic<int> workers_opened = 0;
  std::atomic<int> workers_closed = 0;
  std::atomic<int> chunks_made = 0;
  std::atomic<int> chunks_released = 0;

  void before_run(Hook hook) {
    const std::lock_guard lock(mutex_);
    hook_ = std::move(hook);
  }

  std::shared_ptr<Worker> open_worker() override {
    ++workers_opened;
    return std::make_shared<WatchedWorker>(*this, real_->open_worker());
  }

 private:
  Hook hook() {
    const std::lock_guard lock(mutex_);
    return hook_;
  }

  std::mutex mutex_;
  Hook hook_ = [](const CallContext& /*caller*/) {};

  class WatchedWorker : public Worker {
   public:
    WatchedWorker(WatchedEngine& engine, std::shared_ptr<Worker> real)
        : engine_(engine), real_(std::move(real)) {}

    [[nodiscard]] std::string address() const override { return real_->address(); }
    v1::Description describe(const CallContext& caller) override { return real_->describe(caller); }
    ChunkId store(Bytes bytes, const CallContext& caller) override {
      const ChunkId chunk = real_->store(std::move(bytes), caller);
      ++engine_.chunks_made;
      return chunk;
    }
    Bytes fetch(ChunkId chunk, std::size_t offset, std::size_t size,
                const CallContext& caller) override {
      return real_->fetch(chunk, offset, size, caller);
    }
    ChunkId join(std::span<const ChunkId> chunks, const CallContext& caller) override {
      const ChunkId chunk = real_->join(chunks, caller);
      ++engine_.chunks_made;
      return chunk;
    }
    void release(ChunkId chunk) noexcept override {
      real_->release(chunk);
      ++engine_.chunks_released;
    }
    // The task runs even if it was cancelled meanwhile, as one that is about to finish does.
    v1::TaskResult run(const SealedStage& stage, const v1::Task& task,
                       const CallContext& caller) override {
      engine_.hook()(caller);
      v1::TaskResult result = real_->run(stage, task, {});
      engine_.chunks_made += result.chunks_size();
      return result;
    }
    v1::RawResult run_raw(const v1::RawTask& task, const CallContext& caller) override {
      return real_->run_raw(task, caller);
    }
    std::string explain(const SealedStage& stage, v1::DeviceKind device, bool as_ir,
                        const CallContext& caller) override {
      return real_->explain(stage, device, as_ir, caller);
    }
    void close() noexcept override {
      real_->close();
      ++engine_.workers_closed;
    }

   private:
    WatchedEngine& engine_;
    std::shared_ptr<Worker> real_;
  };

  std::shared_ptr<Engine> real_ = Engine::create({});
};

inline ServerOptions on_loopback() {
  ServerOptions options;
  options.host = "127.0.0.1";
  return options;
}

// Copies one column of bytes.
inline v1::Stage copy_stage() {
  v1::Stage stage;
  stage.add_inputs(v1::DTYPE_UINT8);
  stage.mutable_store()->add_outputs(v1::DTYPE_UINT8);
  v1::Function& element = *stage.mutable_element();
  element.add_results(v1::TYPE_INTEGER);
  element.add_values(v1::TYPE_INTEGER);
  v1::Instruction& input = *element.add_body();
  input.set_opcode(v1::OPCODE_INPUT);
  input.add_results(0);
  v1::Instruction& result = *element.add_body();
  result.set_opcode(v1::OPCODE_RETURN);
  result.add_operands(0);
  return stage;
}

inline v1::Task task_over(ChunkId chunk, std::int64_t size) {
  v1::Task task;
  task.set_end(size);
  task.set_array_size(size);
  task.add_inputs()->set_chunk(chunk);
  return task;
}

}  // namespace pararuby::daemon
