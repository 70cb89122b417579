#include "ext/pararuby/cluster/recovery/checkpoint.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "ext/pararuby/cluster/data/local_worker.h"
#include "ext/pararuby/cluster/data/probe.h"
#include "ext/pararuby/cluster/data/transfer.h"
#include "ext/pararuby/cluster/data/worker_set.h"
#include "ext/pararuby/cluster/recovery/evacuation.h"
#include "ext/pararuby/cluster/recovery/recovery.h"
#include "support/parallel.h"

namespace pararuby::cluster {
namespace {

// A copy takes as long as about ten light passes on a CPU, and a hundred on a GPU.
constexpr std::size_t kLongestOnDaemons = 128;
constexpr std::size_t kLongestOnGpus = 1024;
// Beyond this, a history for which no checkpoint has had room is forgotten.
constexpr std::size_t kLongestOfAll = 2048;
// Work that would take this long to do again is saved if a copy takes much less.
constexpr double kLongSeconds = 60;
constexpr double kLeastBytesPerSecondOfWork = 20e6;

constexpr double kTinyBytes = 256 << 10;  // these go to this process
constexpr double kLargeAnchorBytes = 16 << 20;
constexpr double kMostPinnedBytes = 256 << 20;
constexpr double kMostPinnedPerByte = 8;
constexpr double kShareOfHome = 0.25;
constexpr double kShareOfHomeInNeed = 0.75;  // for what would otherwise be lost

bool is_due(Lineage& lineage, double bytes, bool is_local) {
  if (lineage.depth >= (is_local ? kLongestOnGpus : kLongestOnDaemons)) return true;
  if (bytes <= kTinyBytes && lineage.own_anchor_bytes >= kLargeAnchorBytes) return true;
  if (lineage.seconds > std::max(kLongSeconds, bytes / kLeastBytesPerSecondOfWork)) return true;
  const double most = std::max(kMostPinnedBytes, kMostPinnedPerByte * bytes);
  if (lineage.pinned_bytes > most) lineage.pinned_bytes = lineage.count_pinned_bytes();
  return lineage.pinned_bytes > most;
}

// Reading all of a chunk that is on a GPU leaves a copy in the host's memory.
void copy_home(const std::shared_ptr<Chunk>& chunk, const Job& job) {
  const Column bytes(v1::DTYPE_UINT8, {chunk});
  despite_setbacks({&bytes, {0, bytes.size()}}, job, [&] {
    place_whole(chunk, home(), job);
    download(bytes.segments(0, bytes.size(), home().get()), job);
    chunk->make_anchor();
  });
}

bool has_room_at_home(double bytes, double share) {
  return bytes <=
         share * (static_cast<double>(memory_limit()) - static_cast<double>(memory_used()));
}

// A further copy goes to the next worker that has room, so that each has one neighbour's.
void copy_to(std::ptrdiff_t wanted, const std::shared_ptr<Chunk>& chunk, const Members& members,
             const Job& job) {
  const auto has_all = [&](const auto& member) {
    return chunk->whole_on(*member->worker) != nullptr;
  };
  auto copies = std::count_if(members.begin(), members.end(), has_all);
  std::size_t next = std::find_if(members.begin(), members.end(), has_all) - members.begin();
  if (copies == 0) next = chunk->serial();
  for (std::size_t tried = 0; copies < wanted && tried < members.size(); ++tried) {
    const auto& member = members[++next % members.size()];
    if (has_all(member)) continue;
    try {
      place_whole(chunk, member->worker, job);
      ++copies;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kOutOfMemory) throw;
    }
  }
  if (copies < wanted) throw Error(ErrorKind::kOutOfMemory, "no room for a checkpoint");
}

// Throws kOutOfMemory if there is no room.
void copy_twice(const Chunks& chunks, const Job& job) {
  const Members members = job.context.worker_set->staying();
  if (members.size() < 2) {
    if (!has_room_at_home(size_of(chunks), kShareOfHome)) {
      throw Error(ErrorKind::kOutOfMemory, "no room for a checkpoint");
    }
    for (const auto& chunk : chunks) place_whole(chunk, home(), job);
    return;
  }
  std::atomic<std::size_t> taken = 0;
  in_parallel(std::min(chunks.size(), members.size()), [&](std::size_t /*thread*/) {
    for (std::size_t i = taken++; i < chunks.size(); i = taken++)
      copy_to(2, chunks[i], members, job);
  });
}

void cut_lineages(const Chunks& chunks, const Job& job) {
  job.context.worker_set->checkpoints.add(chunks);
  for (const auto& chunk : chunks) chunk->make_anchor();
}

void make_checkpoints(const Chunks& chunks, bool is_local, const Job& job) {
  if (is_local || size_of(chunks) <= kTinyBytes) {
    for (const auto& chunk : chunks) copy_home(chunk, job);
    return;
  }
  const Column bytes(v1::DTYPE_UINT8, chunks);
  despite_setbacks({&bytes, {0, bytes.size()}}, job, [&] { copy_twice(chunks, job); });
  cut_lineages(chunks, job);
}

}  // namespace

void safeguard(const std::shared_ptr<Lineage>& lineage, const Job& job) {
  // Matrix routines differ between processors.
  if (lineage->pass.matrices) lineage->may_vary = true;
  Chunks chunks;
  for (std::size_t task = 0; task < lineage->tasks.size(); ++task) {
    for (const auto& made : lineage->tasks[task].chunks) {
      const std::shared_ptr<Chunk> chunk = made.lock();
      if (!chunk || chunk->has_origin()) continue;
      chunk->set_maker({lineage, task});
      chunks.push_back(chunk);
    }
  }
  if (chunks.empty()) return;
  const bool is_local = chunks.front()->copies().front().holding->is_local();
  try {
    if (is_due(*lineage, size_of(chunks), is_local)) make_checkpoints(chunks, is_local, job);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    if (lineage->depth >= kLongestOfAll) cut_lineages(chunks, job);
  }
  track(chunks, job);
}

void mend_checkpoints(const Job& job) {
  WorkerSet& worker_set = *job.context.worker_set;
  worker_set.after_change(job.caller, [&] {
    // Each failure leaves one worker or one copy fewer to try.
    for (std::size_t tries = worker_set.members().size() + 1; tries > 0; --tries) {
      Chunks chunks = worker_set.checkpoints.alive();
      Probe probe(job.caller);
      for (const auto& chunk : chunks) probe.check(*chunk);
      erase_if(chunks,
               [](const auto& chunk) { return !chunk->is_in_reach() || chunk->whole_on(*home()); });
      try {
        return copy_twice(chunks, job);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::kOutOfMemory) return;
        if (!is_setback(error)) throw;
      }
    }
  });
}

void relocate(const Chunks& chunks, const Job& job) {
  const Column in_use(v1::DTYPE_UINT8, chunks);
  try {
    copy_twice(chunks, job);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    const bool fits_at_home = has_room_at_home(size_of(chunks), kShareOfHomeInNeed);
    const Members members = (fits_at_home ? home_worker_set() : job.context.worker_set)->staying();
    for (const auto& chunk : chunks) copy_to(1, chunk, members, job);
  }
  cut_lineages(chunks, job);
}

void bring_home(const Column& column, const Job& job) {
  for (const Column::Part& part : column.parts()) {
    if (!part.chunk->has_origin() && !part.chunk->is_all_here()) copy_home(part.chunk, job);
  }
}

}  // namespace pararuby::cluster
