#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "worker/interface/worker.h"

namespace pararuby {

// A Worker that is a daemon is also this: the .npy files in its --data-dir. Paths are relative to
// that folder. A failure of the daemon's system is an npy::FileError.
class WorkerFiles {
 public:
  struct File {
    std::string header;  // for its elements as plain columns: see npy::write_header
    std::string stamp;   // changes when the file does, and differs between two copies of it
    std::string digest;  // of its contents, if that was asked for
    std::int64_t chunk_size = 0;
  };

  struct Entries {
    ChunkId chunk = 0;
    std::size_t offset = 0;  // in bytes
  };

  WorkerFiles() = default;
  WorkerFiles(const WorkerFiles&) = delete;
  WorkerFiles& operator=(const WorkerFiles&) = delete;
  virtual ~WorkerFiles() = default;

  // These two give nothing if the daemon has no such folder.
  virtual std::optional<File> open_file(const std::string& path, bool with_digest,
                                        const CallContext& caller) = 0;
  // It is released like a chunk, and leaves nothing behind unless it has been filled.
  virtual std::optional<ChunkId> create_file(const std::string& path, const std::string& header,
                                             const CallContext& caller) = 0;

  // A new chunk with those elements of a column. Throws kFormat if the file has changed.
  virtual ChunkId read_file(const std::string& path, const std::string& stamp, std::size_t column,
                            std::int64_t begin, std::int64_t end, const CallContext& caller) = 0;
  // Adds the next elements. With the last, the file takes the place of any old one.
  virtual void write_file(ChunkId file, std::int64_t begin, std::int64_t end,
                          std::span<const Entries> columns, const CallContext& caller) = 0;
};

}  // namespace pararuby
