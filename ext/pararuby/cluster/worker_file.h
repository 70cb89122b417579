// .npy files in the workers' --data-dir. Their elements do not pass through this process.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "ext/pararuby/cluster/data/column.h"
#include "support/npy/header.h"

namespace pararuby::cluster {

struct FilePlace {
  std::string path;
  std::string worker;  // its address, or empty for any
};

struct LoadedFile {
  npy::Header header;
  Columns columns;
};

// Each worker that has the file reads its own share when that is needed. Throws kFormat if two have
// different files.
LoadedFile load_from_workers(const FilePlace& place, const Job& job);

// A file that one worker writes. Unless it gets all its elements, any old one stays.
class FileWriter {
 public:
  FileWriter(const FilePlace& place, const std::string& header, const Job& job);

  // All of the columns' elements, which come next.
  void append(const Columns& columns);

 private:
  const Job& job_;
  std::shared_ptr<Worker> worker_;
  std::unique_ptr<Holding> file_;
  std::int64_t written_ = 0;
};

}  // namespace pararuby::cluster
