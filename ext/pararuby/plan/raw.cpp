#include "ext/pararuby/plan/raw.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ext/pararuby/cluster/recorder.h"
#include "ext/pararuby/plan/evaluation.h"
#include "proto/dtypes.h"

namespace pararuby::plan {
namespace {

using cluster::Job;

v1::RawResult submit_raw(const v1::RawTask& task, const Job& job) {
  Worker& worker = *job.context.worker;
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

v1::RawResult submit_with_arrays(v1::RawTask task, const std::vector<NodePtr>& nodes,
                                 const Job& job) {
  std::vector<std::shared_ptr<cluster::Chunk>> chunks;
  for (int i = 0; i < task.arguments_size(); ++i) {
    if (!nodes[i]) continue;
    chunks.push_back(nodes[i]->state().stored->columns.front()->whole(job));
    v1::RawArgument::Array& array = *task.mutable_arguments(i)->mutable_array();
    array.set_chunk(chunks.back()->on(job.context.worker, job));
    array.set_size(chunks.back()->bytes());
  }
  return submit_raw(task, job);
}

NodePtr node_of_chunk(ChunkId id, v1::Dtype dtype, const Shape& shape, const Job& job) {
  const std::size_t bytes = size_of(shape) * traits_of(dtype).bytes;
  std::vector chunks{std::make_shared<cluster::Chunk>(job.context.worker, id, bytes)};
  Stored stored{{std::make_shared<cluster::Column>(dtype, std::move(chunks))}};
  return std::make_shared<Node>(
      compiler::ElementType{dtype}, shape,
      Node::State{nullptr, std::make_shared<const Stored>(std::move(stored))});
}

std::vector<RawOutcome::Output> outputs_of(const v1::RawResult& result, const RawCall& call,
                                           const Job& job) {
  const auto& chunks = result.work().chunks();
  const auto is_array = [&](std::size_t i) { return i < call.nodes.size() && call.nodes[i]; };
  if (chunks.size() != (call.task.has_tabulate() ? 1 : result.changed_size()) ||
      !std::all_of(result.changed().begin(), result.changed().end(), is_array)) {
    throw Error(ErrorKind::kInternal,
                "the worker " + job.context.worker->address() + " gave the wrong chunks");
  }
  if (call.task.has_tabulate()) {
    return {{node_of_chunk(chunks[0], call.task.tabulate().dtype(), call.shape, job)}};
  }
  std::vector<RawOutcome::Output> outputs;
  for (int i = 0; i < chunks.size(); ++i) {
    const Node& original = *call.nodes[result.changed(i)];
    outputs.push_back({node_of_chunk(chunks[i], original.type().dtype, original.shape(), job),
                       result.changed(i)});
  }
  return outputs;
}

}  // namespace

RawOutcome run_raw(const RawCall& call, const Job& job) {
  job.caller.before_waiting();
  v1::RawTask task = call.task;
  task.set_gpu_memory(job.context.gpu_memory);
  // No array is computed or sent for a call that will be refused.
  task.set_check_only(true);
  v1::RawResult result = submit_raw(task, job);
  if (result.compile_log().empty()) {
    task.set_check_only(false);
    std::vector<NodePtr> arrays;
    std::copy_if(call.nodes.begin(), call.nodes.end(), std::back_inserter(arrays),
                 [](const NodePtr& node) { return node != nullptr; });
    with_data(arrays, job, [&] { result = submit_with_arrays(task, call.nodes, job); });
  }
  if (!result.compile_log().empty()) return {result.compile_log()};
  return {"", outputs_of(result, call, job)};
}

}  // namespace pararuby::plan
