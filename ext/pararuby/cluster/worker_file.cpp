#include "ext/pararuby/cluster/worker_file.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "ext/pararuby/cluster/data/transfer.h"
#include "ext/pararuby/cluster/data/worker_set.h"
#include "ext/pararuby/cluster/recovery/evacuation.h"
#include "ext/pararuby/cluster/recovery/recovery.h"
#include "proto/dtypes.h"
#include "support/npy/descriptor.h"
#include "support/parallel.h"
#include "worker/interface/worker_files.h"

namespace pararuby::cluster {
namespace {

WorkerFiles& files_of(Worker& worker) {
  if (auto* files = dynamic_cast<WorkerFiles*>(&worker)) return *files;
  throw Error(ErrorKind::kArgument, "worker: needs a daemon with --data-dir; connect to one first");
}

// Offers `take` the workers in turn. If it takes none, this throws the first failure.
void offer_workers(const FilePlace& place, const Job& job, bool one_is_enough,
                   const std::function<bool(const std::shared_ptr<Worker>&)>& take) {
  job.caller.before_waiting();
  const WorkerSet& worker_set = *job.context.worker_set;
  bool is_taken = false;
  std::exception_ptr failure;
  for (const auto& member :
       place.worker.empty() ? worker_set.require(job.caller) : worker_set.members()) {
    if (!place.worker.empty() && member->worker->address() != place.worker) continue;
    try {
      is_taken = take(member->worker) || is_taken;
    } catch (const npy::FileError&) {
      if (!failure) failure = std::current_exception();
    } catch (const Error& error) {
      if (!is_absence(error)) throw;
      if (!failure) failure = std::current_exception();
    }
    if (is_taken && one_is_enough) return;
  }
  if (is_taken) return;
  if (failure) std::rethrow_exception(failure);
  throw Error(ErrorKind::kArgument, "no worker" +
                                        (place.worker.empty() ? "" : " at " + place.worker) +
                                        " in this cluster was started with --data-dir");
}

// A worker, and the file that it has under some path.
struct FileReader {
  std::weak_ptr<Worker> worker;
  std::string address;
  WorkerFiles::File file;
};

// Workers that share a file system have one stamp. Any others must read their files to compare
// them.
void require_same_file(std::vector<FileReader>& readers, const std::string& path,
                       const CallContext& caller) {
  const auto first_with_other = [&](std::string WorkerFiles::File::*part) {
    return std::ranges::find_if(readers, [&](const FileReader& reader) {
      return reader.file.*part != readers.front().file.*part;
    });
  };
  if (first_with_other(&WorkerFiles::File::stamp) == readers.end()) return;
  auto other = first_with_other(&WorkerFiles::File::header);
  if (other == readers.end()) {
    in_parallel(readers.size(), [&](std::size_t i) {
      const std::shared_ptr<Worker> worker = readers[i].worker.lock();
      try {
        if (auto file = worker ? files_of(*worker).open_file(path, true, caller) : std::nullopt) {
          readers[i].file = std::move(*file);
        }
      } catch (const Error& error) {
        if (!is_absence(error)) throw;
      }
    });
    std::erase_if(readers, [](const FileReader& reader) { return reader.file.digest.empty(); });
    if (readers.empty()) throw Error(ErrorKind::kConnection, "lost every worker that has " + path);
    other = first_with_other(&WorkerFiles::File::digest);
  }
  if (other == readers.end()) return;
  throw Error(ErrorKind::kFormat, "the workers at " + readers.front().address + " and " +
                                      other->address + " have different files named " + path +
                                      "; make them the same, or choose one with worker: ADDRESS");
}

// One file, and the workers that have it. Any thread may call it.
class SharedFile {
 public:
  SharedFile(std::string path, std::vector<FileReader> readers,
             const std::shared_ptr<WorkerSet>& worker_set)
      : path_(std::move(path)),
        worker_set_(worker_set),
        loaded_(readers.front().file),
        readers_(std::move(readers)) {}

  [[nodiscard]] std::vector<FileReader> readers() const {
    const std::lock_guard lock(mutex_);
    return readers_;
  }

  // A reader that does not answer stays one.
  void find_readers(const CallContext& caller) {
    std::vector<FileReader> candidates = readers();
    const std::size_t known = candidates.size();
    const std::shared_ptr<WorkerSet> worker_set = worker_set_.lock();
    for (const auto& member : worker_set ? worker_set->in_reach() : Members{}) {
      const auto is_it = [&](const auto& reader) { return reader.worker.lock() == member->worker; };
      if (std::ranges::any_of(candidates, is_it)) continue;
      candidates.push_back({member->worker, member->worker->address(), loaded_});
    }
    std::vector<FileReader> found;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (has_file(candidates[i], caller).value_or(i < known)) found.push_back(candidates[i]);
    }
    const std::lock_guard lock(mutex_);
    readers_ = std::move(found);
  }

  std::shared_ptr<Holding> load(std::size_t column, IndexRange entries, std::size_t bytes,
                                const Worker* preferred, const CallContext& caller) {
    std::shared_ptr<Worker> chosen;
    std::string stamp;
    const auto choose = [&] {
      for (const FileReader& reader : readers()) {
        std::shared_ptr<Worker> worker = reader.worker.lock();
        if (!worker || !worker->is_in_reach() || (chosen && worker.get() != preferred)) continue;
        chosen = std::move(worker);
        stamp = reader.file.stamp;
      }
      return chosen != nullptr;
    };
    if (!choose()) find_readers(caller);
    if (!chosen && !choose()) throw_lost();
    const ChunkId id =
        files_of(*chosen).read_file(path_, stamp, column, entries.begin, entries.end, caller);
    return std::make_shared<Holding>(chosen, id, bytes);
  }

  [[noreturn]] void throw_lost() const {
    if (readers().empty()) {
      throw Error(ErrorKind::kFormat, path_ + " has been changed or deleted since it was loaded");
    }
    std::string message = path_ + " is only on workers that are closed or out of reach:";
    for (const FileReader& reader : readers()) message += " " + reader.address;
    throw Error(ErrorKind::kDataLost, message);
  }

 private:
  // Nothing if the worker does not answer. Another copy of the file gives the reader its stamp.
  std::optional<bool> has_file(FileReader& reader, const CallContext& caller) const {
    const std::shared_ptr<Worker> worker = reader.worker.lock();
    if (!worker || !worker->is_in_reach()) return std::nullopt;
    try {
      std::optional<WorkerFiles::File> file = files_of(*worker).open_file(path_, false, caller);
      if (file && file->stamp == reader.file.stamp) return true;
      if (!file || loaded_.digest.empty()) return false;
      file = files_of(*worker).open_file(path_, true, caller);
      if (!file || file->digest != loaded_.digest) return false;
      reader.file = std::move(*file);
      return true;
    } catch (const npy::FileError&) {
      return false;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      return is_absence(error) ? std::nullopt : std::optional(false);
    }
  }

  std::string path_;
  std::weak_ptr<WorkerSet> worker_set_;
  WorkerFiles::File loaded_;
  mutable ForkSafeMutex mutex_;
  std::vector<FileReader> readers_;
};

class FileColumn final : public Origin {
 public:
  FileColumn(std::shared_ptr<SharedFile> file, std::size_t column, std::size_t element_bytes)
      : file_(std::move(file)), column_(column), element_bytes_(element_bytes) {}

  [[nodiscard]] Bytes read(std::size_t offset, std::size_t size,
                           const CallContext& caller) const override {
    const std::shared_ptr<Holding> holding = load(offset, size, nullptr, caller);
    const std::shared_ptr<Worker> worker = holding->worker();
    if (!worker) file_->throw_lost();
    return worker->fetch(holding->id(), 0, size, caller);
  }

  [[nodiscard]] std::shared_ptr<Holding> load(std::size_t offset, std::size_t size,
                                              const Worker* preferred,
                                              const CallContext& caller) const override {
    const auto position = [&](std::size_t bytes) {
      return static_cast<std::int64_t>(bytes / element_bytes_);
    };
    return file_->load(column_, {position(offset), position(offset + size)}, size, preferred,
                       caller);
  }

  [[nodiscard]] std::vector<std::shared_ptr<Worker>> readers() const override {
    std::vector<std::shared_ptr<Worker>> workers;
    for (const FileReader& reader : file_->readers()) {
      if (auto worker = reader.worker.lock()) workers.push_back(std::move(worker));
    }
    return workers;
  }

  void find_readers(const CallContext& caller) const override { file_->find_readers(caller); }

 private:
  std::shared_ptr<SharedFile> file_;
  std::size_t column_;
  std::size_t element_bytes_;
};

}  // namespace

LoadedFile load_from_workers(const FilePlace& place, const Job& job) {
  std::vector<FileReader> readers;
  offer_workers(place, job, false, [&](const std::shared_ptr<Worker>& worker) {
    const auto file = files_of(*worker).open_file(place.path, false, job.caller);
    if (file) readers.push_back({worker, worker->address(), *file});
    return file.has_value();
  });
  require_same_file(readers, place.path, job.caller);
  const WorkerFiles::File file = readers.front().file;
  const auto shared =
      std::make_shared<SharedFile>(place.path, std::move(readers), job.context.worker_set);

  LoadedFile loaded{npy::parse_header(file.header), {}};
  const std::size_t size = loaded.header.size;
  const std::size_t step = std::max<std::int64_t>(file.chunk_size, 1);
  for (const npy::Field& field : loaded.header.element.columns()) {
    const std::size_t bytes = traits_of(field.dtype).bytes;
    const auto origin = std::make_shared<const FileColumn>(shared, loaded.columns.size(), bytes);
    Chunks chunks;
    for (std::size_t begin = 0; begin < size; begin += step) {
      chunks.push_back(
          std::make_shared<Chunk>(origin, begin * bytes, std::min(step, size - begin) * bytes));
    }
    track(chunks, job);
    loaded.columns.push_back(std::make_shared<Column>(field.dtype, std::move(chunks)));
  }
  return loaded;
}

FileWriter::FileWriter(const FilePlace& place, const std::string& header, const Job& job)
    : job_(job) {
  offer_workers(place, job, true, [&](const std::shared_ptr<Worker>& worker) {
    const std::optional<ChunkId> file =
        files_of(*worker).create_file(place.path, header, job.caller);
    if (!file) return false;
    worker_ = worker;
    file_ = std::make_unique<Holding>(worker, *file, 0);
    return true;
  });
}

void FileWriter::append(const Columns& columns) {
  const std::int64_t count = columns.empty() ? 0 : columns.front()->size();
  std::vector<Need> needs;
  for (const auto& column : columns) needs.push_back({column.get(), {0, count}});
  std::vector<Copy> copies;
  for (Setbacks setbacks(job_); copies.size() < columns.size();) {
    try {
      copies.push_back(place(*columns[copies.size()], 0, count, worker_, job_));
    } catch (const Error& error) {
      if (!worker_->is_in_reach()) throw;
      setbacks.overcome(error, needs);
    }
  }
  std::vector<WorkerFiles::Entries> entries;
  entries.reserve(copies.size());
  for (const Copy& copy : copies) entries.push_back({copy.holding->id(), copy.offset});
  files_of(*worker_).write_file(file_->id(), written_, written_ + count, entries, job_.caller);
  written_ += count;
}

}  // namespace pararuby::cluster
