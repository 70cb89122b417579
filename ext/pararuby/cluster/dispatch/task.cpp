#include "ext/pararuby/cluster/dispatch/task.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "ext/pararuby/cluster/data/transfer.h"
#include "ir/stage.h"
#include "proto/dtypes.h"
#include "support/split/deals.h"

namespace pararuby::cluster {
namespace {

// A select takes addresses for every element until it knows how many it keeps.
constexpr std::int64_t kLongestSelect = std::int64_t{1} << 27;
// Of a window's entries. An input is read one chunk at a time.
constexpr std::int64_t kLongestFromOrigin = std::int64_t{1} << 22;

constexpr std::size_t kMostPartsPerWorker = 32;
// Copying this many elements costs about as much as a task does.
constexpr std::int64_t kWorthATask = std::int64_t{1} << 16;
constexpr std::int64_t kAmpleChunk = std::int64_t{1} << 22;

// A task ends wherever an input changes chunk, so its outputs have the seams of all its inputs.
// Once those are many, short chunks are joined, or an iteration would have ever more.
std::int64_t shortest_task(const Pass& pass, std::size_t workers) {
  const auto is_splintered = [&](const Pass::Input& input) {
    return input.column->parts().size() > kMostPartsPerWorker * workers;
  };
  if (std::none_of(pass.inputs.begin(), pass.inputs.end(), is_splintered)) return 0;
  return std::min(makes_chunks(pass) ? kAmpleChunk : kWorthATask,
                  pass.array_size / static_cast<std::int64_t>(4 * workers) + 1);
}

// Where the entries change chunk, or change place after a range that is worth a task. Two shifted
// reads of one chunk would otherwise each stop at the end of the copy that the other has just had
// made, and advance by their distance.
std::int64_t end_of_read(const Column& column, IndexRange entries, const Worker& worker) {
  Column::Segment last = column.segment(entries.begin, entries.end, &worker);
  while (last.end < entries.end && last.end - entries.begin < kWorthATask) {
    Column::Segment next = column.segment(last.end, entries.end, &worker);
    if (next.chunk != last.chunk) break;
    last = std::move(next);
  }
  return last.end;
}

[[noreturn]] void refuse(const Worker& worker, const std::string& what) {
  throw Error(ErrorKind::kInternal, "the worker " + worker.address() + " gave " + what);
}

}  // namespace

Product product_of(const Pass& pass, const v1::Task& task, const v1::TaskResult& result,
                   const std::shared_ptr<Worker>& worker) {
  const v1::Stage& stage = pass.stage->message();
  Product product{{task.begin(), task.end()}, task.end() - task.begin()};
  if (result.has_fault()) return product;
  if (has_tree(stage) && (result.nodes().empty() || result.nodes(0).begin() >= task.end())) {
    refuse(*worker, "no nodes");
  }
  if (task.only_nodes()) return product;

  const Dtypes& dtypes = outputs_of(stage);
  if (result.chunks_size() != dtypes.size()) refuse(*worker, "a wrong number of chunks");
  if (result.selected() < 0 || result.selected() > product.count) refuse(*worker, "a wrong count");
  product.count = stage.has_select() ? result.selected() : entries_of(stage, task);
  if (stage.has_scan()) product.earlier_nodes = task.earlier_nodes();
  const auto hold = [&](ChunkId id, int dtype) {
    const std::size_t bytes = product.count * traits_of(static_cast<v1::Dtype>(dtype)).bytes;
    return std::make_shared<Holding>(worker, id, bytes);
  };
  for (int i = 0; i < dtypes.size(); ++i)
    product.outputs.push_back(hold(result.chunks(i), dtypes[i]));
  if (result.fault_chunk() != 0) product.faults = hold(result.fault_chunk(), v1::DTYPE_INT64);
  return product;
}

bool makes_chunks(const Pass& pass) {
  return !pass.stage->message().has_reduce() && !pass.stage->message().has_count();
}

IndexRange reach_of(const Pass::Window& window, IndexRange elements) {
  const std::int64_t first = elements.begin / window.period * window.step;
  const std::int64_t last = (elements.end - 1) / window.period * window.step;
  const IndexRange reach{window.low + std::min(first, last), window.high + std::max(first, last)};
  const std::int64_t size = window.column->size();
  if (window.repeats && size > 0) return reach;
  return {std::clamp<std::int64_t>(reach.begin, 0, size),
          std::clamp<std::int64_t>(reach.end, 0, size)};
}

TaskWriter::TaskWriter(const Pass& pass, std::shared_ptr<Worker> worker, std::size_t workers,
                       const Job& job, bool will_fetch, v1::Task& task)
    : pass_(pass),
      worker_(std::move(worker)),
      job_(job),
      shortest_(shortest_task(pass, workers)),
      task_(task) {
  task_.Clear();
  task_.set_array_size(pass.array_size);
  task_.set_defer_faults(pass.defer_faults);
  task_.set_bins(pass.bins);
  task_.set_sort(pass.sort);
  if (pass.matrices) *task_.mutable_matrices() = *pass.matrices;
  task_.set_device(job.context.device);
  task_.set_threads(job.context.threads);
  task_.set_gpu_memory(job.context.gpu_memory);
  task_.set_split(job.context.split);
  task_.set_gpu_share(job.context.gpu_share);
  task_.set_will_fetch(will_fetch);
  task_.mutable_parameters()->Add(pass.parameters.begin(), pass.parameters.end());
  for (const auto& column : pass.tables) {
    task_.add_tables(tables_.emplace_back(place_whole(*column, worker_, job))->id());
  }
}

v1::Task& TaskWriter::write(IndexRange indices) {
  indices.end = end_of_task(indices);
  task_.set_begin(indices.begin);
  task_.set_end(indices.end);
  task_.clear_restarts();
  for (const std::int64_t restart : pass_.restarts) {
    if (restart > indices.begin && restart < indices.end) task_.add_restarts(restart);
  }
  task_.clear_inputs();
  task_.clear_windows();
  inputs_.clear();
  for (const Pass::Input& input : pass_.inputs) {
    refer_to(*input.column, {indices.begin + input.shift, indices.end + input.shift},
             *task_.add_inputs());
  }
  for (const Pass::Window& window : pass_.windows) add_window(window, indices);
  return task_;
}

std::int64_t TaskWriter::end_of_task(IndexRange indices) const {
  if (!pass_.cuts.empty()) return split::end_at_cut(indices, pass_.cuts);
  std::int64_t count = indices.size();
  if (pass_.stage->message().has_select()) count = std::min(count, kLongestSelect);
  for (const Pass::Window& window : pass_.windows) {
    if (!window.column->has_origin() || window.step == 0) continue;
    const std::int64_t periods = kLongestFromOrigin / std::abs(window.step) + 1;
    if (count / window.period > periods) count = periods * window.period;
  }
  std::int64_t unbroken = count;
  for (const Pass::Input& input : pass_.inputs) {
    const std::int64_t first = indices.begin + input.shift;
    unbroken = end_of_read(*input.column, {first, first + unbroken}, *worker_) - first;
  }
  return indices.begin + (unbroken < shortest_ / 2 ? std::min(count, shortest_) : unbroken);
}

template <class Entry>
void TaskWriter::refer_to(const Column& column, IndexRange entries, Entry& entry) {
  Copy copy = place(column, entries.begin, entries.end, worker_, job_);
  entry.set_chunk(copy.holding->id());
  entry.set_offset(static_cast<std::int64_t>(copy.offset / column.element_bytes()));
  inputs_.push_back(std::move(copy.holding));
}

void TaskWriter::add_window(const Pass::Window& window, IndexRange elements) {
  v1::Task::Window& message = *task_.add_windows();
  message.set_period(window.period);
  message.set_step(window.step);
  message.set_low(window.low);
  message.set_high(window.high);
  const Column& column = *window.column;
  IndexRange rest = reach_of(window, elements);
  message.set_first(rest.begin);
  while (rest.begin < rest.end) {
    const std::int64_t begin = (rest.begin % column.size() + column.size()) % column.size();
    const std::int64_t end = column.segment(begin, begin + rest.size(), worker_.get()).end;
    v1::Task::Window::Part& part = *message.add_parts();
    part.set_count(end - begin);
    refer_to(column, {begin, end}, part);
    rest.begin += end - begin;
  }
}

}  // namespace pararuby::cluster
