#include "ext/pararuby/cluster/recovery/recovery.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "ext/pararuby/cluster/data/local_worker.h"
#include "ext/pararuby/cluster/data/probe.h"
#include "ext/pararuby/cluster/data/transfer.h"
#include "ext/pararuby/cluster/data/worker_set.h"
#include "ext/pararuby/cluster/recovery/checkpoint.h"
#include "ext/pararuby/cluster/recovery/execution.h"
#include "ext/pararuby/cluster/recovery/lineage.h"
#include "support/interval_set.h"

namespace pararuby::cluster {
namespace {

// A worker may answer every ping and still fail every task.
constexpr std::size_t kMostSetbacks = 8;

[[noreturn]] void throw_lost(const Chunk& chunk) {
  std::string holders;
  for (const Copy& copy : chunk.copies()) {
    const std::shared_ptr<Worker> worker = copy.holding->worker();
    if (worker && is_remote(*worker)) holders += " (" + worker->address() + ")";
  }
  throw Error(ErrorKind::kDataLost,
              "an array's data was only on workers that have failed or lost it" + holders +
                  ", or on a GPU that has failed, or this forked process cannot use it. It cannot "
                  "be made again, because it comes from a CudaKernel or its history was too long "
                  "to keep");
}

// Ruby has seen the size of a select, so it cannot be allowed to keep other elements than before.
[[noreturn]] void throw_changed() {
  throw Error(ErrorKind::kDataLost,
              "an array's data was lost, and came out differently when it was made again; the last "
              "digits of a matrix product or a solve depend on the device and the split");
}

// A task of these can only be run again whole.
bool is_indivisible(const Pass& pass) {
  const v1::Stage& stage = pass.stage->message();
  return pass.sort || !(stage.has_store() || stage.has_gemm());
}

// Gives a chunk, from byte `at`, the copies that a column has of some entries.
void adopt(Chunk& chunk, std::size_t at, const Column& column, IndexRange entries, const Job& job) {
  for (Column::Segment& segment : column.segments(entries.begin, entries.end)) {
    const std::size_t size = segment.copy.size();
    if (!segment.copy.holding && segment.chunk->has_origin()) {
      segment.copy = Chunk::at_home(download({&segment, 1}, job), job.caller)->copies().front();
    }
    // What has been lost once more is left for whoever needs it to find.
    if (segment.copy.holding) chunk.add({at, at + size, segment.copy.holding, segment.copy.offset});
    at += size;
  }
}

// The elements of one pass that have to be made again.
struct Step {
  std::shared_ptr<const Lineage> lineage;
  Pass pass;  // it keeps what earlier steps make for it
  IndexSet wanted{};

  void redo(IndexRange elements, const Job& job) {
    const auto& tasks = lineage->tasks;
    const auto first = std::partition_point(tasks.begin(), tasks.end(), [&](const auto& task) {
      return task.elements.end <= elements.begin;
    });
    TaskResults task_results(pass, elements, &first->earlier_nodes);
    execute(pass, task_results, job, false);
    if (task_results.fault()) throw_changed();
    const Columns columns = columns_of(pass, task_results.take_products());

    // Which entries of each task these elements stand for.
    const v1::Stage& stage = pass.stage->message();
    const bool is_whole = stage.has_select() || stage.has_count() || stage.has_fold();
    std::vector<IndexRange> entries;
    std::int64_t total = 0;
    for (auto task = first; task != tasks.end() && task->elements.begin < elements.end; ++task) {
      const IndexRange own = task->elements;
      entries.push_back(is_whole ? IndexRange{0, task->count}
                                 : IndexRange{std::max(own.begin, elements.begin) - own.begin,
                                              std::min(own.end, elements.end) - own.begin});
      total += entries.back().size();
    }
    if (total != columns.front()->size()) throw_changed();

    std::int64_t next = 0;
    auto task = first;
    for (const IndexRange own : entries) {
      for (std::size_t output = 0; output < columns.size(); ++output) {
        const std::shared_ptr<Chunk> chunk = task->chunks[output].lock();
        if (!chunk || chunk->has_origin()) continue;
        adopt(*chunk, own.begin * columns[output]->element_bytes(), *columns[output],
              {next, next + own.size()}, job);
      }
      next += own.size();
      ++task;
    }
  }
};

// Works back through the lineages to find all that has to be made, and then makes it in order.
class Restoration {
 public:
  explicit Restoration(const Job& job) : job_(job), probe_(job.caller) {}

  void add(const std::vector<Need>& needs) {
    for (const Need& need : needs) {
      probe_.check(*need.column->joined());
      for (std::int64_t index = need.entries.begin; index < need.entries.end;) {
        index = add_segment(*need.column, {index, need.entries.end});
      }
    }
  }

  void run() {
    // Adding a step's needs adds only steps before it.
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      for (const IndexRange elements : step->second.wanted.ranges())
        add(needs_of(step->second.pass, elements));
    }
    while (!steps_.empty()) {
      const auto entry = steps_.extract(steps_.begin());
      for (const IndexRange elements : entry.mapped().wanted.ranges())
        entry.mapped().redo(elements, job_);
    }
  }

 private:
  // Returns where the segment ends.
  std::int64_t add_segment(const Column& column, IndexRange entries) {
    const std::shared_ptr<Chunk> chunk = column.segment(entries.begin, entries.end).chunk;
    const Chunk::Maker maker = chunk->maker();
    probe_.check(*chunk);
    Column::Segment segment = column.segment(entries.begin, entries.end);
    if (segment.copy.holding || chunk->has_origin()) return segment.end;
    if (!maker.lineage) {
      probe_.check(*chunk, true);
      segment = column.segment(entries.begin, entries.end);
      if (!segment.copy.holding) throw_lost(*chunk);
      return segment.end;
    }

    IndexRange elements = maker.lineage->tasks[maker.task].elements;
    if (!is_indivisible(maker.lineage->pass)) {
      const std::size_t bytes = chunk->bytes() / elements.size();
      elements = {
          elements.begin + static_cast<std::int64_t>(segment.copy.begin / bytes),
          elements.begin + static_cast<std::int64_t>((segment.copy.end + bytes - 1) / bytes)};
    }
    step_for(maker.lineage).wanted.add(elements);
    return segment.end;
  }

  Step& step_for(const std::shared_ptr<const Lineage>& lineage) {
    if (const auto found = steps_.find(lineage->serial); found != steps_.end())
      return found->second;
    Step step{lineage, lineage->revived()};
    if (step.pass.sort) {
      step.pass.cuts.clear();
      for (const Lineage::Task& task : lineage->tasks) step.pass.cuts.push_back(task.elements.end);
    }
    return steps_.emplace(lineage->serial, std::move(step)).first->second;
  }

  const Job& job_;
  Probe probe_;
  std::map<std::uint64_t, Step> steps_;  // by serial number, so inputs come first
};

}  // namespace

std::vector<Need> needs_of(const Pass& pass, IndexRange elements) {
  std::vector<Need> needs;
  for (const Pass::Input& input : pass.inputs) {
    needs.push_back(
        {input.column.get(), {elements.begin + input.shift, elements.end + input.shift}});
  }
  for (const auto& table : pass.tables) needs.push_back({table.get(), {0, table->size()}});
  for (const Pass::Window& window : pass.windows) {
    const IndexRange reach = reach_of(window, elements);
    const std::int64_t size = window.column->size();
    if (reach.empty()) continue;
    const std::int64_t begin = (reach.begin % size + size) % size;
    const std::int64_t end = begin + std::min(reach.size(), size);
    needs.push_back({window.column.get(), {begin, std::min(end, size)}});
    if (end > size) needs.push_back({window.column.get(), {0, end - size}});
  }
  return needs;
}

void Setbacks::overcome(const Error& error, const std::vector<Need>& needs) {
  WorkerSet& worker_set = *job_.context.worker_set;
  if (!is_setback(error) || ++count_ > kMostSetbacks + 2 * worker_set.members().size()) throw error;
  job_.caller.before_waiting();
  if (is_absence(error)) worker_set.require(job_.caller, WorkerSet::kLastCall);

  // What is done again is no progress.
  CallContext caller = job_.caller;
  caller.elements_done = nullptr;
  const Job again{job_.context, caller, job_.time_limit};
  mend_checkpoints(again);
  Restoration restoration(again);
  restoration.add(needs);
  restoration.run();
}

}  // namespace pararuby::cluster
