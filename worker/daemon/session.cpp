#include "worker/daemon/session.h"

#include <string>
#include <utility>

namespace pararuby::daemon {

ChunkId Session::find(ChunkName name) const {
  const std::lock_guard lock(mutex_);
  const auto found = chunks_.find(name);
  if (found == chunks_.end() || found->second == kReserved) {
    throw Error(ErrorKind::kDataLost, "it does not hold chunk " + std::to_string(name));
  }
  return found->second;
}

void Session::release(ChunkName name) {
  // Under the lock, so that a second call that releases the name finds the memory free too.
  const std::lock_guard lock(mutex_);
  files_.erase(name);
  const auto entry = chunks_.extract(name);
  if (entry && entry.mapped() != kReserved) worker_->release(entry.mapped());
}

void Session::add_file(ChunkName name, std::shared_ptr<NewFile> file) {
  constexpr std::size_t kMostFiles = 64;  // each takes two descriptors
  const std::lock_guard lock(mutex_);
  if (files_.size() == kMostFiles || !files_.emplace(name, std::move(file)).second) {
    throw Error(ErrorKind::kInvalidRequest,
                "too many files are being saved, or the name is in use");
  }
}

std::shared_ptr<NewFile> Session::find_file(ChunkName name) const {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(name);
  if (found == files_.end()) throw Error(ErrorKind::kDataLost, "it has lost the file being saved");
  return found->second;
}

void Session::abandon_files() {
  const std::lock_guard lock(mutex_);
  files_.clear();
}

bool Session::is_empty() const {
  const std::lock_guard lock(mutex_);
  return chunks_.empty() && files_.empty();
}

void Session::end() {
  ended_ = true;
  const std::lock_guard lock(mutex_);
  chunks_.clear();
  files_.clear();
  worker_->close();
}

NewChunks::NewChunks(Session& session, std::vector<ChunkName> names)
    : session_(session), names_(std::move(names)) {
  const std::lock_guard lock(session_.mutex_);
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (names_[i] != 0 && session_.chunks_.emplace(names_[i], Session::kReserved).second) continue;
    for (std::size_t j = 0; j < i; ++j) session_.chunks_.erase(names_[j]);
    throw Error(ErrorKind::kInvalidRequest,
                "the name " + std::to_string(names_[i]) + " is not free for a new chunk");
  }
}

NewChunks::~NewChunks() {
  for (std::size_t i = kept_; i < names_.size(); ++i) session_.release(names_[i]);
}

std::span<const ChunkName> NewChunks::name(std::span<const ChunkId> chunks) {
  if (chunks.size() > names_.size()) {
    for (const ChunkId chunk : chunks) session_.worker().release(chunk);
    throw Error(ErrorKind::kInvalidRequest, "the task makes " + std::to_string(chunks.size()) +
                                                " chunks but names " +
                                                std::to_string(names_.size()));
  }
  const std::lock_guard lock(session_.mutex_);
  for (const ChunkId chunk : chunks) {
    const auto entry = session_.chunks_.find(names_[named_++]);
    if (entry != session_.chunks_.end() && entry->second == Session::kReserved) {
      entry->second = chunk;
    } else {
      session_.worker().release(chunk);
    }
  }
  return std::span(names_).first(named_);
}

}  // namespace pararuby::daemon
