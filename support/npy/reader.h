#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/call_context.h"
#include "support/memory/bytes.h"
#include "support/npy/header.h"
#include "support/npy/snapshot.h"

namespace pararuby::npy {

// A .npy file, as columns of plain elements in row-major order, however it stores them. Any thread
// may read from it. It throws kFormat, with the path and the cause, if the file is damaged, is of
// an unsupported kind or has changed.
class Reader {
 public:
  // Also throws FileError.
  explicit Reader(std::string path);

  [[nodiscard]] const Snapshot& snapshot() const { return *file_; }
  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] const std::vector<Field>& columns() const { return columns_; }
  // How many elements are best read at a time.
  [[nodiscard]] std::int64_t chunk_size() const;

  [[nodiscard]] Bytes read(std::size_t column, std::int64_t begin, std::int64_t end,
                           const CallContext& caller) const;

 private:
  [[noreturn]] void blame_file(const Error& error) const;

  std::string path_;
  std::unique_ptr<const Snapshot> file_;
  Header header_;
  std::vector<Field> columns_;
  // The lengths, from the axis that is contiguous in the file. For row-major data there is one.
  SmallVector<std::int64_t> lengths_;
};

}  // namespace pararuby::npy
