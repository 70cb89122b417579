#include "ext/pararuby/cluster/data/transfer.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "ext/pararuby/cluster/context/recorder.h"
#include "ext/pararuby/cluster/data/local_worker.h"
#include "ext/pararuby/cluster/data/worker_set.h"

namespace pararuby::cluster {
namespace {

using Segment = Column::Segment;

constexpr std::size_t kLongCopyBytes = std::size_t{1} << 20;
// The most that is in this process's memory merely on its way somewhere.
constexpr std::size_t kPassingBytes = std::size_t{32} << 20;
// What an origin gives is kept if its whole column would take no more of the free memory than this.
constexpr double kPlentifulShare = 0.25;

std::size_t bytes_in(Segments segments) {
  std::size_t size = 0;
  for (const Segment& segment : segments) size += segment.copy.size();
  return size;
}

std::shared_ptr<Worker> holder_of(const Segment& segment) {
  auto worker = segment.copy.holding ? segment.copy.holding->worker_in_reach() : nullptr;
  if (!worker) throw Error(ErrorKind::kDataLost, "an array's data is out of reach");
  return worker;
}

bool is_here(const Segment& segment) {
  return segment.copy.holding ? segment.copy.holding->is_local() : segment.chunk->has_origin();
}

bool is_on(const Segment& segment, const std::shared_ptr<Worker>& worker) {
  return segment.copy.holding && segment.copy.holding->worker() == worker;
}

Bytes read(const Segment& segment, std::size_t offset, std::size_t size, const Job& job) {
  const Copy& copy = segment.copy;
  if (!copy.holding && segment.chunk->has_origin()) {
    return segment.chunk->read_origin(copy.begin + offset, size, job.caller);
  }
  const std::shared_ptr<Worker> worker = holder_of(segment);
  const auto start = Recorder::Clock::now();
  Bytes bytes = recording_gpu_copies(*worker, job, [&](const CallContext& caller) {
    return worker->fetch(copy.holding->id(), copy.offset + offset, size, caller);
  });
  if (!copy.holding->is_local()) note_transfer(*worker, size, start, job);
  return bytes;
}

std::shared_ptr<Holding> upload(Bytes bytes, const std::shared_ptr<Worker>& worker,
                                const Job& job) {
  const std::size_t size = bytes.size;
  const auto start = Recorder::Clock::now();
  auto holding =
      std::make_shared<Holding>(worker, worker->store(std::move(bytes), job.caller), size);
  if (!holding->is_local()) note_transfer(*worker, size, start, job);
  return holding;
}

// Has a daemon fetch what its peers hold. This process sends what it holds itself, and also the
// rest if it must `relay`. Null if the daemon cannot reach a peer.
std::shared_ptr<Holding> gather(Segments segments, const std::shared_ptr<Worker>& worker,
                                bool relay, const Job& job) {
  std::vector<Worker::Slice> slices;
  std::vector<std::shared_ptr<Holding>> uploads;
  std::size_t from_peers = 0;
  for (const Segment& segment : segments) {
    const std::size_t size = segment.copy.size();
    const bool is_own = is_on(segment, worker);
    if (is_own || !(relay || is_here(segment))) {
      slices.push_back({holder_of(segment), segment.copy.holding->id(), segment.copy.offset, size});
      if (!is_own) from_peers += size;
      continue;
    }
    for (std::size_t done = 0; done < size; done += kPassingBytes) {
      const std::size_t part = std::min(kPassingBytes, size - done);
      uploads.push_back(upload(read(segment, done, part, job), worker, job));
      slices.push_back({worker, uploads.back()->id(), 0, part});
    }
  }
  if (slices.size() == 1 && uploads.size() == 1) return uploads.front();

  const auto start = Recorder::Clock::now();
  const ChunkId id = worker->gather(slices, job.caller);
  if (id == 0) return nullptr;
  auto holding = std::make_shared<Holding>(worker, id, bytes_in(segments));
  if (from_peers > 0) note_transfer(*worker, from_peers, start, job);
  return holding;
}

std::shared_ptr<Holding> assemble(std::vector<Segment> segments,
                                  const std::shared_ptr<Worker>& worker, const Job& job) {
  for (Segment& segment : segments) {
    Copy& copy = segment.copy;
    if (copy.holding || !segment.chunk->has_origin()) continue;
    copy.holding = segment.chunk->load_origin(copy.begin, copy.size(), worker.get(), job.caller);
  }
  const auto is_whole_holding = [&](const Segment& segment) {
    return is_on(segment, worker) && segment.copy.size() == segment.copy.holding->bytes();
  };
  if (!segments.empty() && std::all_of(segments.begin(), segments.end(), is_whole_holding)) {
    if (segments.size() == 1) return segments.front().copy.holding;
    std::vector<ChunkId> ids;
    ids.reserve(segments.size());
    for (const Segment& segment : segments) ids.push_back(segment.copy.holding->id());
    const auto join = [&](const CallContext& caller) { return worker->join(ids, caller); };
    return std::make_shared<Holding>(worker, recording_gpu_copies(*worker, job, join),
                                     bytes_in(segments));
  }
  if (!is_remote(*worker)) return upload(download(segments, job), worker, job);

  job.caller.before_waiting();
  const bool takes_no_room = segments.size() == 1 && segments.front().copy.holding;
  if (std::all_of(segments.begin(), segments.end(), is_here) &&
      (takes_no_room || bytes_in(segments) <= kPassingBytes)) {
    return upload(download(segments, job), worker, job);
  }
  if (auto holding = gather(segments, worker, false, job)) return holding;
  if (auto holding = gather(segments, worker, true, job)) return holding;
  throw Error(ErrorKind::kInternal, "the worker " + worker->address() + " joined no chunks");
}

bool is_plentiful(const Column& column, const Job& job) {
  const v1::Description memory = job.context.worker_set->memory(job.caller);
  const double free =
      static_cast<double>(memory.memory_limit()) - static_cast<double>(memory.memory_used());
  return static_cast<double>(column.size() * column.element_bytes()) <= kPlentifulShare * free;
}

}  // namespace

Bytes download(Segments segments, const Job& job) {
  const std::size_t size = bytes_in(segments);
  if (segments.size() == 1) return read(segments.front(), 0, size, job);
  if (size > kLongCopyBytes) job.caller.before_waiting();
  Bytes all = allocate_bytes(size);
  std::byte* next = all.data.get();
  for (const Segment& segment : segments) {
    for (std::size_t done = 0; done < segment.copy.size(); done += kPassingBytes) {
      job.caller.throw_if_stopped();
      const Bytes part =
          read(segment, done, std::min(kPassingBytes, segment.copy.size() - done), job);
      std::memcpy(next, part.data.get(), part.size);
      next += part.size;
    }
  }
  return all;
}

Copy place(const Column& column, std::int64_t begin, std::int64_t end,
           const std::shared_ptr<Worker>& worker, const Job& job) {
  Segment first = column.segment(begin, end, worker.get());
  if (first.end == end && is_on(first, worker)) return std::move(first.copy);

  const std::vector<Segment> segments = column.segments(begin, end, worker.get());
  const std::size_t size = bytes_in(segments);
  Copy copy{first.copy.begin, first.copy.begin + size, assemble(segments, worker, job)};
  const bool is_one_part = end <= column.part_at(begin)->end;
  if (is_one_part && (!first.chunk->has_origin() || is_plentiful(column, job))) {
    first.chunk->add(copy);
  }
  return copy;
}

std::shared_ptr<Holding> place_whole(const Column& column, const std::shared_ptr<Worker>& worker,
                                     const Job& job) {
  const std::shared_ptr<Chunk> joined = column.joined();
  if (auto holding = joined->whole_on(*worker)) return holding;
  auto holding = assemble(column.segments(0, column.size(), worker.get()), worker, job);
  joined->add({0, joined->bytes(), holding});
  return holding;
}

std::shared_ptr<Holding> place_whole(const std::shared_ptr<Chunk>& chunk,
                                     const std::shared_ptr<Worker>& worker, const Job& job) {
  return place_whole(Column(v1::DTYPE_UINT8, {chunk}), worker, job);
}

}  // namespace pararuby::cluster
