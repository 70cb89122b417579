#include "ext/pararuby/cluster/recovery/evacuation.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ext/pararuby/cluster/context/feedback.h"
#include "ext/pararuby/cluster/data/local_worker.h"
#include "ext/pararuby/cluster/data/probe.h"
#include "ext/pararuby/cluster/recovery/checkpoint.h"
#include "support/parallel.h"

namespace pararuby::cluster {
namespace {

// One list serves all clusters, since an array can be made on one from what lies on another.
ChunkList& tracked() {
  static auto* const list = new ChunkList;
  return *list;
}

bool is_irreplaceable(const Chunk& chunk) {
  const std::shared_ptr<const Lineage> lineage = chunk.maker().lineage;
  return lineage ? lineage->may_vary && chunk.is_in_use() : !chunk.has_origin();
}

// The chunks that depend on some daemon, since no pass can make them again.
Chunks at_stake() {
  Chunks chunks = tracked().alive();
  erase_if(chunks, [](const auto& chunk) {
    return !chunk->has_origin() && (!is_irreplaceable(*chunk) || chunk->whole_on(*home()));
  });
  return chunks;
}

// Whether a failure or a change to a file has taken what no pass can make again.
bool is_lost(const Chunk& chunk) {
  const Origin* origin = chunk.origin();
  return !chunk.maker().lineage && !chunk.is_in_reach() &&
         (origin == nullptr || std::ranges::none_of(origin->readers(), &Worker::is_in_reach));
}

// The chunks in use whose lineages lead back to any of the anchors.
Chunks heirs_of(const Chunks& anchors) {
  std::unordered_set<const Chunk*> dependent;
  for (const auto& anchor : anchors) dependent.insert(anchor.get());
  std::unordered_map<std::shared_ptr<const Lineage>, bool> leads_back;
  Chunks heirs;
  for (const auto& chunk : tracked().alive()) {
    const std::shared_ptr<const Lineage> lineage = chunk->maker().lineage;
    if (!lineage) continue;
    const auto [entry, is_new] = leads_back.try_emplace(lineage);
    if (is_new) entry->second = lineage->reads_any(dependent);
    if (!entry->second) continue;
    dependent.insert(chunk.get());
    if (chunk->is_in_use()) heirs.push_back(chunk);
  }
  return heirs;
}

// A file outlasts a restart of its worker, but not the worker's removal.
enum class Files { kStay, kLeave };

class Departure {
 public:
  Departure(const Members& leaving, Files files) : leaving_(leaving), files_(files) {}

  // Asks the workers what they still have. One that was out of reach may be back by now.
  void take_stock(const CallContext& caller) const {
    in_parallel(leaving_.size(), [&](std::size_t i) {
      try {
        if (!leaving_[i]->worker->is_in_reach()) leaving_[i]->describe(caller);
      } catch (const Error& error) {
        if (!is_absence(error)) throw;
      }
    });
    Probe probe(caller);
    std::unordered_set<const Origin*> files;
    for (const auto& chunk : at_stake()) {
      probe.check(*chunk);
      const Origin* file = chunk->origin();
      if (file != nullptr && files.insert(file).second) file->find_readers(caller);
    }
  }

  [[nodiscard]] Chunks stranded() const { return stranded_among(at_stake()); }

  // What was made from a chunk that is now lost cannot be made again either.
  [[nodiscard]] Chunks orphans(const CallContext& caller) const {
    Chunks lost = at_stake();
    erase_if(lost, [](const auto& chunk) { return !is_lost(*chunk); });
    Chunks heirs = heirs_of(lost);
    Probe probe(caller);
    for (const auto& heir : heirs) probe.check(*heir);
    return stranded_among(std::move(heirs));
  }

 private:
  [[nodiscard]] bool leaves(const std::shared_ptr<Worker>& worker) const {
    return std::ranges::any_of(leaving_,
                               [&](const auto& member) { return member->worker == worker; });
  }

  [[nodiscard]] bool has_copy_that_leaves(const Chunk& chunk) const {
    return !chunk.whole_on(*home()) && std::ranges::any_of(chunk.copies(), [&](const Copy& copy) {
      return leaves(copy.holding->worker());
    });
  }

  // Whether it can be had now, but could not be once the workers have left.
  [[nodiscard]] bool is_stranded(const Chunk& chunk) const {
    const auto stays = [&](const std::shared_ptr<Worker>& worker) {
      return worker && worker->is_in_reach() && !worker->is_draining() && !leaves(worker);
    };
    if (const Origin* origin = chunk.origin()) {
      const auto readers = origin->readers();
      if (std::ranges::any_of(readers, &Worker::is_in_reach)) {
        return files_ == Files::kLeave && std::ranges::none_of(readers, stays) &&
               std::ranges::any_of(readers, [&](const auto& each) { return leaves(each); });
      }
    }
    return chunk.is_in_reach() && has_copy_that_leaves(chunk) &&
           std::ranges::none_of(chunk.copies(), [&](const Copy& copy) {
             return copy.size() == chunk.bytes() && stays(copy.holding->worker());
           });
  }

  [[nodiscard]] Chunks stranded_among(Chunks chunks) const {
    erase_if(chunks, [&](const auto& chunk) { return !is_stranded(*chunk); });
    return chunks;
  }

  const Members& leaving_;
  Files files_;
};

// An anchor that only lineages name is there to make some arrays again. Those arrays can be moved
// in its place, which frees it. This gives their chunks, unless they are larger or partly lost.
Chunks replacements_for(Chunks anchors, const CallContext& caller) {
  erase_if(anchors, [](const auto& anchor) { return anchor->is_in_use(); });
  const Chunks heirs = heirs_of(anchors);
  if (size_of(heirs) > size_of(anchors)) return {};
  Probe probe(caller);
  for (const auto& heir : heirs) probe.check(*heir);
  return std::ranges::all_of(heirs, &Chunk::is_in_reach) ? heirs : Chunks{};
}

bool move_away(const Members& leaving, Files files, const Job& job) {
  const Departure departure(leaving, files);
  if (!depends_on_daemons()) return true;
  job.caller.before_waiting();
  // Each failure leaves one worker fewer to try.
  for (std::size_t tries = leaving.size() + job.context.worker_set->members().size();; --tries) {
    departure.take_stock(job.caller);
    try {
      relocate(departure.orphans(job.caller), job);
      const Chunks heirs = replacements_for(departure.stranded(), job.caller);
      relocate(heirs, job);
      relocate(departure.stranded(), job);
      return true;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kOutOfMemory) return false;
      if (!is_setback(error) || tries == 0) throw;
    }
  }
}

Members members_that(bool (Worker::*test)() const, const Job& job) {
  Members found = job.context.worker_set->in_reach();
  erase_if(found, [&](const auto& member) { return !(*member->worker.*test)(); });
  return found;
}

}  // namespace

void track(const Chunks& chunks, const Job& job) {
  tracked().add(chunks);
  // Either this sees that the cluster is closing, or its evacuation sees the chunks.
  if (job.context.worker_set->is_closing)
    throw Error(ErrorKind::kConnection, "the cluster is closed");
  if (chunks.empty() || !is_irreplaceable(*chunks.front())) return;
  const Members draining = members_that(&Worker::is_draining, job);
  if (draining.empty() || move_away(draining, Files::kStay, job)) return;
  v1::TaskResult report;
  report.add_warnings(
      "it is shutting down, and an array that cannot be made again has no room elsewhere");
  Feedback::add_warnings(job, *draining.front()->worker, report);
}

bool depends_on_daemons() { return !at_stake().empty(); }

bool evacuate(const Members& leaving, const Job& job) {
  mend_checkpoints(job);
  return move_away(leaving, Files::kLeave, job);
}

bool dismiss_draining(const Job& job) {
  const Members waiting = members_that(&Worker::awaits_dismissal, job);
  mend_checkpoints(job);
  if (waiting.empty()) return true;
  if (!move_away(waiting, Files::kStay, job)) return false;
  for (const auto& member : waiting) member->worker->dismiss(job.caller);
  return true;
}

}  // namespace pararuby::cluster
