#pragma once

#include <sys/stat.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "support/npy/descriptor.h"

namespace pararuby::npy {

// A regular file as it was when it was opened. Every read gives those bytes or throws. Any thread
// may use it.
//
// A small file is copied at once. A larger one is held open, so that it outlives its name, while
// snapshots take under half of the process's descriptors. The rest are opened for each use.
class Snapshot {
 public:
  // Keeps the file open for several reads.
  class Use {
   public:
    explicit Use(const Snapshot& snapshot);

    // Throws kFormat with the cause, as `confirm` does.
    void read(std::int64_t offset, std::span<std::byte> into) const;
    // Comes after the reads, which may have met a change.
    void confirm() const;

   private:
    const Snapshot& snapshot_;
    std::shared_ptr<const Descriptor> descriptor_;
  };

  // Throws FileError, or kFormat if it is not a regular file.
  explicit Snapshot(const std::string& path);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  [[nodiscard]] std::int64_t size() const { return status_.st_size; }
  // The same on all hosts that share the file. It differs for a copy, and after any later change.
  [[nodiscard]] std::string stamp() const;

  // Has the snapshots of a file that is about to lose its name hold it open.
  static void hold(const std::string& path, const struct stat& status);
  // How many are not copies.
  static std::size_t count();

 private:
  // A file's ctime moves when it is written, and cannot be set back. It also moves with these.
  struct Links {
    std::chrono::nanoseconds ctime{};
    nlink_t count = 0;
    std::string name;
  };

  static Links links_of(const Descriptor& file);
  [[nodiscard]] std::size_t sample(const Descriptor& file) const;
  [[nodiscard]] bool is_only_relinked(const Descriptor& file) const;

  std::string path_;
  struct stat status_ {};
  std::size_t sample_ = 0;
  mutable Links links_;  // as last seen; the registry's lock guards it
  std::string copy_;
  bool is_copy_ = false;
  std::shared_ptr<const Descriptor> descriptor_;  // the registry's lock guards it
};

}  // namespace pararuby::npy
