#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "ext/pararuby/cluster/context/job.h"
#include "support/fork_safe_mutex.h"
#include "support/small.h"

namespace pararuby::cluster {

class Holding;
struct Lineage;

// Where a column's bytes can be had again at any time, such as a file. Any thread may call it.
class Origin {
 public:
  Origin() = default;
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  virtual ~Origin() = default;

  [[nodiscard]] virtual Bytes read(std::size_t offset, std::size_t size,
                                   const CallContext& caller) const = 0;
  // Whether the bytes may be gone by the time that a pass has to be run again.
  [[nodiscard]] virtual bool is_perishable() const { return false; }
  // If workers can read the bytes by themselves, one does, and `preferred` if it can. Otherwise
  // null.
  [[nodiscard]] virtual std::shared_ptr<Holding> load(std::size_t /*offset*/, std::size_t /*size*/,
                                                      const Worker* /*preferred*/,
                                                      const CallContext& /*caller*/) const {
    return nullptr;
  }
  // The workers that can, of which one is needed. `find_readers` adds those that have joined,
  // and drops those whose bytes have changed.
  [[nodiscard]] virtual std::vector<std::shared_ptr<Worker>> readers() const { return {}; }
  virtual void find_readers(const CallContext& /*caller*/) const {}
};

// What a worker calls a chunk. The worker holds it for as long as this lasts.
class Holding {
 public:
  Holding(const std::shared_ptr<Worker>& worker, ChunkId id, std::size_t bytes);
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;
  ~Holding();

  [[nodiscard]] ChunkId id() const { return id_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool is_local() const { return is_local_; }

  // Null once the bytes are gone for good.
  [[nodiscard]] std::shared_ptr<Worker> worker() const;
  [[nodiscard]] std::shared_ptr<Worker> worker_in_reach() const;
  void mark_lost() { is_lost_ = true; }

 private:
  std::weak_ptr<Worker> worker_;  // a worker that nothing else uses takes its chunks with it
  ChunkId id_;
  std::size_t bytes_;
  bool is_local_;
  std::atomic<bool> is_lost_ = false;
};

// The bytes begin...end of a chunk, which lie at `offset` in a holding.
struct Copy {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::shared_ptr<Holding> holding{};
  std::size_t offset = 0;

  [[nodiscard]] std::size_t size() const { return end - begin; }
};

using Copies = SmallVector<Copy, 1>;

// Bytes that never change, the workers that have all or part of them, and how to make them again.
class Chunk {
 public:
  // The task of a pass that made it.
  struct Maker {
    std::shared_ptr<const Lineage> lineage;
    std::size_t task = 0;
  };

  // With no copies yet.
  explicit Chunk(std::size_t bytes);
  explicit Chunk(std::shared_ptr<Holding> holding);
  // Bytes that are read for each task that needs them, and kept only while memory is plentiful, so
  // that a column of such chunks can be larger than memory.
  Chunk(std::shared_ptr<const Origin> origin, std::size_t offset, std::size_t bytes);

  static std::shared_ptr<Chunk> at_home(Bytes bytes, const CallContext& caller);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // Higher for a later chunk.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[nodiscard]] bool has_origin() const { return origin() != nullptr; }
  // Null once the chunk is an anchor.
  [[nodiscard]] const Origin* origin() const { return is_anchor_ ? nullptr : origin_.get(); }
  [[nodiscard]] Bytes read_origin(std::size_t offset, std::size_t size,
                                  const CallContext& caller) const;
  [[nodiscard]] std::shared_ptr<Holding> load_origin(std::size_t offset, std::size_t size,
                                                     const Worker* preferred,
                                                     const CallContext& caller) const;

  // The first of the bytes begin...end, as far as one copy in reach has them. It is `preferred`'s
  // if possible, or else this process's. If no copy has them, it has no holding.
  [[nodiscard]] Copy find(std::size_t begin, std::size_t end, const Worker* preferred) const;
  // Whether every byte has a copy in reach.
  [[nodiscard]] bool is_in_reach() const;
  // Whether one copy in this process has every byte.
  [[nodiscard]] bool is_all_here() const;
  // A holding in reach that is exactly this chunk, or null.
  [[nodiscard]] std::shared_ptr<Holding> whole_on(const Worker& worker) const;
  [[nodiscard]] Copies copies() const;
  void add(Copy copy);

  [[nodiscard]] Maker maker() const;
  void set_maker(Maker maker);
  // From now on it relies on its copies, and neither on a lineage nor on an origin.
  void make_anchor();

  // Columns say that they use it. When none does, only lineages still name it, and it gives up the
  // copies that they can do without.
  void begin_use();
  void end_use();
  [[nodiscard]] bool is_in_use() const;

 private:
  std::size_t bytes_;
  std::uint64_t serial_;
  std::shared_ptr<const Origin> origin_;
  std::size_t origin_offset_ = 0;
  std::atomic<bool> is_anchor_ = false;

  mutable ForkSafeMutex mutex_;
  Copies copies_;
  Maker maker_;
  std::size_t uses_ = 0;
};

using Chunks = SmallVector<std::shared_ptr<Chunk>, 1>;

double size_of(const Chunks& chunks);

// The size of all holdings, here and on other hosts.
std::int64_t bytes_held();

}  // namespace pararuby::cluster
