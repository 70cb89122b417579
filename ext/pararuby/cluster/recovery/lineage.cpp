#include "ext/pararuby/cluster/recovery/lineage.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <unordered_set>
#include <utility>

namespace pararuby::cluster {
namespace {

std::atomic<std::uint64_t> last_origin{0};

template <class AnyPass, class Visit>
void each_column(AnyPass& pass, const Visit& visit) {
  for (auto& input : pass.inputs) visit(input.column);
  for (auto& window : pass.windows) visit(window.column);
  for (auto& table : pass.tables) visit(table);
}

void each_chunk(const Pass& pass, const std::function<void(const Chunk&)>& visit) {
  each_column(pass, [&](const std::shared_ptr<Column>& column) {
    for (const Column::Part& part : column->parts()) visit(*part.chunk);
  });
}

// Visits the lineages and the anchors in memory that a pass reads and that have not been `seen`.
void each_source(const Pass& pass, std::unordered_set<const void*>& seen,
                 const std::function<void(const std::shared_ptr<const Lineage>&)>& visit_lineage,
                 const std::function<void(const Chunk&)>& visit_anchor) {
  each_chunk(pass, [&](const Chunk& chunk) {
    if (const auto lineage = chunk.maker().lineage) {
      if (seen.insert(lineage.get()).second) visit_lineage(lineage);
    } else if (!chunk.has_origin() && seen.insert(&chunk).second) {
      visit_anchor(chunk);
    }
  });
}

}  // namespace

Lineage::Lineage(const Pass& original, std::vector<Task> its_tasks, double its_seconds)
    : pass(original), tasks(std::move(its_tasks)), serial(++last_origin), seconds(its_seconds) {
  each_column(pass, [](std::shared_ptr<Column>& column) { column = column->ghost(); });
  std::unordered_set<const void*> seen;
  each_source(
      pass, seen,
      [&](const std::shared_ptr<const Lineage>& source) {
        depth = std::max(depth, source->depth + 1);
        seconds = std::max(seconds, source->seconds + its_seconds);
        pinned_bytes += source->pinned_bytes;
        may_vary = may_vary || source->may_vary;
      },
      [&](const Chunk& anchor) { own_anchor_bytes += static_cast<double>(anchor.bytes()); });
  pinned_bytes += own_anchor_bytes;
  each_chunk(pass, [&](const Chunk& chunk) {
    const Origin* origin = chunk.origin();
    may_vary = may_vary || (origin != nullptr && origin->is_perishable());
  });
}

// The outermost destructor takes apart the whole history in a loop, since a long one would
// otherwise overflow the stack.
Lineage::~Lineage() {
  thread_local std::vector<Pass>* backlog = nullptr;
  if (backlog != nullptr) {
    backlog->push_back(std::move(pass));
    return;
  }
  std::vector<Pass> passes;
  backlog = &passes;
  pass = {};
  while (!passes.empty()) {
    const Pass last = std::move(passes.back());
    passes.pop_back();
  }
  backlog = nullptr;
}

Pass Lineage::revived() const {
  Pass copy = pass;
  each_column(copy, [](std::shared_ptr<Column>& column) {
    column = Column::of_slices(column->dtype(), {{column, 0, column->size()}});
  });
  return copy;
}

bool Lineage::reads_any(const std::unordered_set<const Chunk*>& chunks) const {
  bool found = false;
  each_chunk(pass, [&](const Chunk& chunk) { found = found || chunks.contains(&chunk); });
  return found;
}

double Lineage::count_pinned_bytes() const {
  double bytes = 0;
  std::unordered_set<const void*> seen;
  std::vector<std::shared_ptr<const Lineage>> found;
  const auto visit = [&](const Pass& reader) {
    each_source(
        reader, seen, [&](const auto& source) { found.push_back(source); },
        [&](const Chunk& anchor) {
          if (!anchor.is_in_use()) bytes += static_cast<double>(anchor.bytes());
        });
  };
  visit(pass);
  for (std::size_t i = 0; i < found.size(); ++i) visit(found[i]->pass);
  return bytes;
}

}  // namespace pararuby::cluster
