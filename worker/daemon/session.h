#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "worker/interface/worker.h"

namespace pararuby::daemon {

class NewFile;

// What a client calls a chunk. The Worker's own ChunkId never leaves the daemon.
using ChunkName = std::uint64_t;

// One client's Worker, and that client's names for its chunks. Any thread may call it.
class Session {
 public:
  explicit Session(std::shared_ptr<Worker> worker) : worker_(std::move(worker)) {}

  [[nodiscard]] Worker& worker() const { return *worker_; }

  std::atomic<std::int64_t>& running_tasks() { return running_tasks_; }

  // Throws kDataLost.
  [[nodiscard]] ChunkId find(ChunkName name) const;
  void release(ChunkName name);

  // A file that is being saved goes by a name too, and is released like a chunk.
  void add_file(ChunkName name, std::shared_ptr<NewFile> file);
  [[nodiscard]] std::shared_ptr<NewFile> find_file(ChunkName name) const;
  void abandon_files();

  [[nodiscard]] bool is_empty() const;
  // Its client has said that it can do without this daemon.
  void dismiss() { dismissed_ = true; }
  [[nodiscard]] bool is_dismissed() const { return dismissed_; }

  void end();
  [[nodiscard]] bool has_ended() const { return ended_; }

 private:
  friend class NewChunks;
  static constexpr ChunkId kReserved = 0;

  std::shared_ptr<Worker> worker_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> dismissed_ = false;
  std::atomic<std::int64_t> running_tasks_ = 0;
  mutable std::mutex mutex_;
  std::unordered_map<ChunkName, ChunkId> chunks_;
  std::unordered_map<ChunkName, std::shared_ptr<NewFile>> files_;
};

// The names for what one call will make. They are reserved from the start, so that a client that
// gives up on the call and releases them leaves nothing behind when it finishes after all.
class NewChunks {
 public:
  // Throws kInvalidRequest for a name that is zero or in use.
  NewChunks(Session& session, std::vector<ChunkName> names);
  NewChunks(const NewChunks&) = delete;
  NewChunks& operator=(const NewChunks&) = delete;
  ~NewChunks();

  // Takes over the chunks and gives them the first names, which it returns.
  std::span<const ChunkName> name(std::span<const ChunkId> chunks);
  // Without this, the destructor frees them.
  void keep() { kept_ = named_; }

 private:
  Session& session_;
  std::vector<ChunkName> names_;
  std::size_t named_ = 0;
  std::size_t kept_ = 0;
};

}  // namespace pararuby::daemon
