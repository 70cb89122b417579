#include "ext/pararuby/cluster/data/chunk.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ext/pararuby/cluster/data/local_worker.h"

namespace pararuby::cluster {
namespace {

std::atomic<std::int64_t> held{0};
std::atomic<std::uint64_t> last_serial{0};

// Moves some copies out, so that they can be destroyed once the lock is released.
template <class Predicate>
Copies take(Copies& copies, const Predicate& is_taken) {
  Copies taken;
  std::copy_if(copies.begin(), copies.end(), std::back_inserter(taken), is_taken);
  erase_if(copies, is_taken);
  return taken;
}

bool has_local_whole(const Copies& copies, std::size_t bytes) {
  return std::ranges::any_of(
      copies, [&](const Copy& copy) { return copy.holding->is_local() && copy.size() == bytes; });
}

}  // namespace

Holding::Holding(const std::shared_ptr<Worker>& worker, ChunkId id, std::size_t bytes)
    : worker_(worker), id_(id), bytes_(bytes), is_local_(!is_remote(*worker)) {
  held += static_cast<std::int64_t>(bytes_);
}

Holding::~Holding() {
  if (const auto worker = worker_.lock()) worker->release(id_);
  held -= static_cast<std::int64_t>(bytes_);
}

std::shared_ptr<Worker> Holding::worker() const { return is_lost_ ? nullptr : worker_.lock(); }

std::shared_ptr<Worker> Holding::worker_in_reach() const {
  std::shared_ptr<Worker> found = worker();
  return found && found->is_in_reach() ? found : nullptr;
}

Chunk::Chunk(std::size_t bytes) : bytes_(bytes), serial_(++last_serial) {}

Chunk::Chunk(std::shared_ptr<Holding> holding) : Chunk(holding->bytes()) {
  copies_.push_back({0, bytes_, std::move(holding)});
}

Chunk::Chunk(std::shared_ptr<const Origin> origin, std::size_t offset, std::size_t bytes)
    : bytes_(bytes), serial_(++last_serial), origin_(std::move(origin)), origin_offset_(offset) {}

std::shared_ptr<Chunk> Chunk::at_home(Bytes bytes, const CallContext& caller) {
  const std::size_t size = bytes.size;
  const ChunkId id = home()->store(std::move(bytes), caller);
  return std::make_shared<Chunk>(std::make_shared<Holding>(home(), id, size));
}

Bytes Chunk::read_origin(std::size_t offset, std::size_t size, const CallContext& caller) const {
  return origin_->read(origin_offset_ + offset, size, caller);
}

std::shared_ptr<Holding> Chunk::load_origin(std::size_t offset, std::size_t size,
                                            const Worker* preferred,
                                            const CallContext& caller) const {
  return origin_->load(origin_offset_ + offset, size, preferred, caller);
}

Copy Chunk::find(std::size_t begin, std::size_t end, const Worker* preferred) const {
  enum Rank { kNone, kElsewhere, kLocal, kPreferred };
  const auto rank_of = [&](const Copy& copy) {
    const std::shared_ptr<Worker> worker = copy.holding->worker_in_reach();
    if (!worker) return kNone;
    if (worker.get() == preferred) return kPreferred;
    return copy.holding->is_local() ? kLocal : kElsewhere;
  };

  const Copies all = copies();
  Copy best{begin, end};
  Rank best_rank = kNone;
  for (const Copy& copy : all) {
    if (copy.begin > begin || copy.end <= begin) continue;
    const Rank rank = rank_of(copy);
    if (rank == kNone || std::pair(rank, copy.end) <= std::pair(best_rank, best.end)) continue;
    best = {begin, std::min(end, copy.end), copy.holding, copy.offset + begin - copy.begin};
    best_rank = rank;
  }
  for (const Copy& copy : all) {
    if (copy.begin > begin && copy.begin < best.end && rank_of(copy) > best_rank) {
      best.end = copy.begin;
    }
  }
  return best;
}

bool Chunk::is_in_reach() const {
  for (std::size_t done = 0; done < bytes_;) {
    const Copy copy = find(done, bytes_, nullptr);
    if (!copy.holding) return false;
    done = copy.end;
  }
  return true;
}

bool Chunk::is_all_here() const { return has_local_whole(copies(), bytes_); }

std::shared_ptr<Holding> Chunk::whole_on(const Worker& worker) const {
  for (const Copy& copy : copies()) {
    if (copy.size() == bytes_ && copy.holding->bytes() == bytes_ &&
        copy.holding->worker_in_reach().get() == &worker) {
      return copy.holding;
    }
  }
  return nullptr;
}

Copies Chunk::copies() const {
  const std::lock_guard lock(mutex_);
  return copies_;
}

void Chunk::add(Copy copy) {
  Copies lost = copies();
  erase_if(lost, [](const Copy& each) { return each.holding->worker() != nullptr; });
  const auto is_lost = [&](const Copy& each) {
    return std::ranges::find(lost, each.holding, &Copy::holding) != lost.end();
  };
  const std::lock_guard lock(mutex_);
  erase_if(copies_, is_lost);
  if (uses_ > 0 || !maker_.lineage) copies_.push_back(std::move(copy));
}

Chunk::Maker Chunk::maker() const {
  const std::lock_guard lock(mutex_);
  return maker_;
}

void Chunk::set_maker(Maker maker) {
  const std::lock_guard lock(mutex_);
  std::swap(maker_, maker);
}

void Chunk::make_anchor() {
  is_anchor_ = true;
  set_maker({});
}

void Chunk::begin_use() {
  const std::lock_guard lock(mutex_);
  ++uses_;
}

void Chunk::end_use() {
  Copies spare;
  const std::lock_guard lock(mutex_);
  if (--uses_ > 0) return;
  if (maker_.lineage || has_origin()) {
    spare.swap(copies_);
  } else if (has_local_whole(copies_, bytes_)) {
    spare = take(copies_, [](const Copy& copy) { return !copy.holding->is_local(); });
  }
}

bool Chunk::is_in_use() const {
  const std::lock_guard lock(mutex_);
  return uses_ > 0;
}

double size_of(const Chunks& chunks) {
  double bytes = 0;
  for (const auto& chunk : chunks) bytes += static_cast<double>(chunk->bytes());
  return bytes;
}

std::int64_t bytes_held() { return held; }

}  // namespace pararuby::cluster
