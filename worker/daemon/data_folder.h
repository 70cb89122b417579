#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "support/npy/header.h"
#include "support/npy/replacement.h"
#include "worker/rpc/wire.h"

namespace pararuby::daemon {

// A file that a client is saving. Any thread may call it.
class NewFile {
 public:
  NewFile(const std::string& path, const std::string& header);

  // The bytes that this many elements take in each column. Refuses more than the file has.
  [[nodiscard]] std::vector<std::size_t> column_bytes(std::int64_t begin, std::int64_t end) const;
  // Does nothing if it has these elements already, since a client may repeat a call.
  void write(std::int64_t begin, std::int64_t end, std::span<const Bytes> columns,
             const CallContext& caller);

 private:
  npy::Header header_;
  std::mutex mutex_;
  npy::Replacement file_;
  std::int64_t written_ = 0;
  bool is_closed_ = false;
};

// The folder of --data-dir. Its calls throw kArgument for a path that leads outside it, and
// FileError.
class DataFolder {
 public:
  explicit DataFolder(const std::filesystem::path& folder);

  [[nodiscard]] v1::OpenFileReply open(const v1::OpenFileRequest& request,
                                       const CallContext& caller) const;
  [[nodiscard]] Bytes read(const v1::ReadFileRequest& request, const CallContext& caller) const;
  [[nodiscard]] std::shared_ptr<NewFile> create(const v1::CreateFileRequest& request) const;

 private:
  [[nodiscard]] std::string resolve(const std::string& path) const;

  std::filesystem::path folder_;
};

}  // namespace pararuby::daemon
