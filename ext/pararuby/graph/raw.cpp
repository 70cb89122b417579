#include "ext/pararuby/graph/raw.h"

#include <algorithm>
#include <utility>

#include "ext/pararuby/cluster/context/recorder.h"
#include "ext/pararuby/cluster/data/transfer.h"
#include "ext/pararuby/cluster/dispatch/placement.h"
#include "ext/pararuby/cluster/recovery/evacuation.h"
#include "ext/pararuby/cluster/recovery/recovery.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "proto/dtypes.h"
#include "support/parallel.h"

namespace pararuby::graph {
namespace {

using cluster::Job;
using WorkerPtr = std::shared_ptr<Worker>;

v1::RawResult submit_raw(const v1::RawTask& task, Worker& worker, const Job& job) {
  for (const auto& recorder : job.context.recorders) {
    recorder->introduce(worker, v1::DEVICE_KIND_GPU, job.caller);
  }
  const auto start = cluster::Recorder::Clock::now();
  v1::RawResult result = worker.run_raw(task, job.caller);
  for (const auto& recorder : job.context.recorders) {
    if (!result.work().spans().empty()) recorder->add_kernel();
    recorder->add_task(worker, result.work(), start);
  }
  return result;
}

v1::RawResult submit_with_arrays(v1::RawTask task, const cluster::Columns& columns,
                                 const WorkerPtr& worker, const Job& job) {
  std::vector<std::shared_ptr<cluster::Holding>> holdings;
  for (int i = 0; i < task.arguments_size(); ++i) {
    if (!columns[i]) continue;
    holdings.push_back(cluster::place_whole(*columns[i], worker, job));
    v1::RawArgument::Array& array = *task.mutable_arguments(i)->mutable_array();
    array.set_chunk(holdings.back()->id());
    array.set_size(holdings.back()->bytes());
  }
  return submit_raw(task, *worker, job);
}

// What one worker has made of a call.
struct Part {
  std::string compile_log;
  cluster::Chunks chunks{};
  std::vector<std::uint32_t> changed{};
  std::shared_ptr<cluster::Column> in_use{};  // the chunks are wanted, though no array has them yet
};

Part run_part(const v1::RawTask& task, const cluster::Columns& columns, const WorkerPtr& worker,
              const Job& job) {
  const v1::RawResult result = submit_with_arrays(task, columns, worker, job);
  if (!result.compile_log().empty()) return {result.compile_log()};
  const auto& ids = result.work().chunks();
  const auto is_array = [&](std::size_t i) { return i < columns.size() && columns[i]; };
  if (ids.size() != (task.has_tabulate() ? 1 : result.changed_size()) ||
      !std::all_of(result.changed().begin(), result.changed().end(), is_array)) {
    throw Error(ErrorKind::kInternal, "the worker " + worker->address() + " gave the wrong chunks");
  }
  Part part{"", {}, {result.changed().begin(), result.changed().end()}};
  for (int i = 0; i < ids.size(); ++i) {
    const v1::RawTask::Tabulate& range = task.tabulate();
    const std::size_t bytes =
        task.has_tabulate()
            ? (range.end() - range.begin()) * traits_of(range.dtype()).bytes
            : columns[part.changed[i]]->size() * columns[part.changed[i]]->element_bytes();
    part.chunks.push_back(std::make_shared<cluster::Chunk>(
        std::make_shared<cluster::Holding>(worker, ids[i], bytes)));
  }
  part.in_use = std::make_shared<cluster::Column>(v1::DTYPE_UINT8, part.chunks);
  cluster::track(part.chunks, job);
  return part;
}

NodePtr node_of(v1::Dtype dtype, const Shape& shape, cluster::Chunks chunks) {
  return from_columns({dtype}, shape,
                      {std::make_shared<cluster::Column>(dtype, std::move(chunks))});
}

RawOutcome launch(const v1::RawTask& task, const RawCall& call, const cluster::Columns& columns,
                  const WorkerPtr& worker, const Job& job) {
  const Part part = run_part(task, columns, worker, job);
  RawOutcome outcome{part.compile_log};
  for (std::size_t i = 0; i < part.chunks.size(); ++i) {
    const Node& original = *call.nodes[part.changed[i]];
    outcome.outputs.push_back(
        {node_of(original.type().dtype, original.shape(), {part.chunks[i]}), part.changed[i]});
  }
  return outcome;
}

// At least 1, so that a worker without any gets the call, and says why it cannot run it.
double count_gpus(cluster::Member& member, const Job& job) {
  const v1::Description description = member.describe(job.caller, std::chrono::hours(1));
  const auto count =
      std::ranges::count(description.devices(), v1::DEVICE_KIND_GPU, &v1::DeviceDescription::kind);
  return std::max(static_cast<double>(count), 1.0);
}

// Each worker fills a part, in proportion to its number of GPUs.
RawOutcome tabulate(const v1::RawTask& task, const RawCall& call, const cluster::Columns& columns,
                    const cluster::Members& members, const Job& job) {
  const IndexRange whole{task.tabulate().begin(), task.tabulate().end()};
  std::vector<double> weights;
  for (const auto& member : members) weights.push_back(count_gpus(*member, job));
  const cluster::Deals deals =
      whole.empty() ? cluster::Deals{{whole, 0}} : split::deal_by_weight(whole, weights);
  std::vector<Part> parts(deals.size());
  in_parallel(deals.size(), [&](std::size_t i) {
    v1::RawTask own = task;
    own.mutable_tabulate()->set_begin(deals[i].elements.begin);
    own.mutable_tabulate()->set_end(deals[i].elements.end);
    parts[i] = run_part(own, columns, members[deals[i].member]->worker, job);
  });
  cluster::Chunks chunks;
  for (const Part& part : parts) {
    if (!part.compile_log.empty()) return {part.compile_log};
    chunks.push_back(part.chunks.front());
  }
  return {"", {{node_of(task.tabulate().dtype(), call.shape, std::move(chunks))}}};
}

// Fills in `columns`, one for each argument, as it computes them.
RawOutcome run_on(const cluster::Members& members, const RawCall& call, cluster::Columns& columns,
                  const Job& job) {
  const WorkerPtr& first = members.front()->worker;
  v1::RawTask task = call.task;
  task.set_gpu_memory(job.context.gpu_memory);
  // No array is computed or sent for a call that will be refused.
  task.set_check_only(true);
  const v1::RawResult check = submit_raw(task, *first, job);
  if (!check.compile_log().empty()) return {check.compile_log()};
  task.set_check_only(false);
  for (std::size_t i = 0; i < call.nodes.size(); ++i) {
    if (!call.nodes[i]) continue;
    compute(call.nodes[i], job);
    columns[i] = call.nodes[i]->stored()->columns.front();
  }
  return task.has_tabulate() ? tabulate(task, call, columns, members, job)
                             : launch(task, call, columns, first, job);
}

}  // namespace

RawOutcome run_raw(const RawCall& call, const Job& job) {
  job.caller.before_waiting();
  cluster::Columns columns(call.nodes.size());
  for (cluster::Setbacks setbacks(job);;) {
    const cluster::Members able =
        job.context.worker_set->with_device(v1::DEVICE_KIND_GPU, job.caller);
    try {
      return run_on(able, call, columns, job);
    } catch (const Error& error) {
      std::vector<cluster::Need> needs;
      for (const auto& column : columns) {
        if (column) needs.push_back({column.get(), {0, column->size()}});
      }
      setbacks.overcome(error, needs);
    }
  }
}

}  // namespace pararuby::graph
