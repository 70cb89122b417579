#include "ext/pararuby/cluster/run.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "ext/pararuby/cluster/context/feedback.h"
#include "ext/pararuby/cluster/data/transfer.h"
#include "ext/pararuby/cluster/data/worker_set.h"
#include "ext/pararuby/cluster/recovery/checkpoint.h"
#include "ext/pararuby/cluster/recovery/execution.h"
#include "ext/pararuby/cluster/recovery/recovery.h"

namespace pararuby::cluster {
namespace {

using Clock = std::chrono::steady_clock;

bool can_be_lost(const Product& product) {
  return std::ranges::any_of(product.outputs, [](const auto& holding) {
    return !holding->is_local() || holding->worker()->is_only_on_gpus(holding->id());
  });
}

// Each product that has entries is one part of each column.
std::vector<Lineage::Task> tasks_of(std::vector<Product> products, const Columns& columns) {
  std::vector<Lineage::Task> tasks;
  std::size_t part = 0;
  for (Product& product : products) {
    std::vector<std::weak_ptr<Chunk>> chunks(columns.size());
    if (product.count > 0) {
      for (std::size_t i = 0; i < columns.size(); ++i) chunks[i] = columns[i]->parts()[part].chunk;
      ++part;
    }
    tasks.push_back(
        {product.elements, product.count, std::move(product.earlier_nodes), std::move(chunks)});
  }
  return tasks;
}

Outcome total_of(const Pass& pass, const TaskResults& task_results) {
  const Nodes nodes = task_results.nodes_before(task_results.wanted().end);
  if (nodes.size() != 1 ||
      nodes[0].value_size() != pass.stage->message().element().results_size()) {
    throw Error(ErrorKind::kInternal, "a worker gave a reduction that is not one value");
  }
  Outcome outcome;
  outcome.value.assign(nodes[0].value().begin(), nodes[0].value().end());
  return outcome;
}

Outcome outcome_of(const Pass& pass, TaskResults& task_results, Clock::time_point start,
                   const Job& job) {
  Outcome outcome;
  std::vector<Product> products = task_results.take_products();
  outcome.columns = columns_of(pass, products);
  bool has_faults = false;
  for (const Product& product : products) {
    has_faults = has_faults || product.faults;
    if (pass.sort) outcome.runs.push_back(product.elements.end - task_results.wanted().begin);
  }
  if (std::ranges::any_of(products, can_be_lost)) {
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    safeguard(
        std::make_shared<Lineage>(pass, tasks_of(std::move(products), outcome.columns), seconds),
        job);
  }
  if (has_faults) outcome.faults = outcome.columns.back();
  if (pass.defer_faults) outcome.columns.pop_back();
  return outcome;
}

}  // namespace

Outcome run(const Pass& pass, std::int64_t begin, std::int64_t end, const Job& job,
            bool will_fetch) {
  if (job.caller.may_wait) mend_checkpoints(job);
  const v1::Stage& stage = pass.stage->message();
  const Feedback::Step step(job, stage.has_scan() ? end : end - begin);
  const auto start = Clock::now();
  TaskResults task_results(pass, {begin, end});
  execute(pass, task_results, job, will_fetch);
  if (task_results.fault()) return {task_results.fault(), {}, nullptr, {}};
  return stage.has_reduce() ? total_of(pass, task_results)
                            : outcome_of(pass, task_results, start, job);
}

Bytes read(const Column& column, IndexRange entries, const Job& job) {
  return despite_setbacks({&column, entries}, job, [&] {
    return download(column.segments(entries.begin, entries.end), job);
  });
}

}  // namespace pararuby::cluster
