#include "ext/pararuby/cluster/run.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "ext/pararuby/cluster/context/feedback.h"
#include "ext/pararuby/cluster/data/local_worker.h"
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
std::vector<Lineage::Task> tasks_of(std::span<Product> products, const Columns& columns) {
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

Outcome total_of(const Pass& pass, const Nodes& nodes) {
  if (nodes.size() != 1 ||
      nodes[0].value_size() != pass.stage->message().element().results_size()) {
    throw Error(ErrorKind::kInternal, "a worker gave a reduction that is not one value");
  }
  Outcome outcome;
  outcome.value.assign(nodes[0].value().begin(), nodes[0].value().end());
  return outcome;
}

Outcome outcome_of(const Pass& pass, std::span<Product> products, Clock::time_point start,
                   const Job& job) {
  Outcome outcome;
  outcome.columns = columns_of(pass, products);
  bool has_faults = false;
  for (const Product& product : products) {
    has_faults = has_faults || product.faults;
    if (pass.sort) outcome.runs.push_back(product.elements.end - products.front().elements.begin);
  }
  // A GPU's work is never quick.
  if (job.caller.may_wait && std::ranges::any_of(products, can_be_lost)) {
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    safeguard(std::make_shared<Lineage>(pass, tasks_of(products, outcome.columns), seconds), job);
  }
  if (has_faults) outcome.faults = outcome.columns.back();
  if (pass.defer_faults) outcome.columns.pop_back();
  return outcome;
}

bool is_quick_and_local(const Job& job) {
  const Context& context = job.context;
  return !job.caller.may_wait && context.worker_set == home_worker_set() && !context.policy &&
         !context.worker_set->policy && context.recorders.empty() && job.time_limit == nullptr;
}

// A pass that one task in this process does has nothing to share out or to put in order. Whatever
// goes wrong is left to rounds, on a thread that may wait.
std::optional<Outcome> run_as_one_task(const Pass& pass, IndexRange elements, const Job& job) try {
  thread_local v1::Task message;
  TaskWriter writer(pass, home(), 1, job, false, message);
  const v1::Task& task = writer.write(elements);
  if (task.end() != elements.end) return std::nullopt;
  const v1::TaskResult result =
      home()->run(*pass.stage, task, {.stop = {}, .may_wait = false, .is_timed = false});
  Feedback::add_warnings(job, *home(), result);
  if (result.has_fault()) return Outcome{result.fault(), {}, nullptr, {}};
  if (pass.stage->message().has_reduce()) return total_of(pass, result.nodes());
  Product product = product_of(pass, task, result, home());
  return outcome_of(pass, {&product, 1}, {}, job);
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kOutOfMemory || is_setback(error)) throw WouldWait();
  throw;
}

}  // namespace

Outcome run(const Pass& pass, std::int64_t begin, std::int64_t end, const Job& job,
            bool will_fetch) {
  const v1::Stage& stage = pass.stage->message();
  if (is_quick_and_local(job) && (begin == 0 || !stage.has_scan())) {
    if (auto outcome = run_as_one_task(pass, {begin, end}, job)) return std::move(*outcome);
  }
  if (job.caller.may_wait) mend_checkpoints(job);
  const Feedback::Step step(job, stage.has_scan() ? end : end - begin);
  const auto start = Clock::now();
  TaskResults task_results(pass, {begin, end});
  execute(pass, task_results, job, will_fetch);
  if (task_results.fault()) return {task_results.fault(), {}, nullptr, {}};
  if (stage.has_reduce()) return total_of(pass, task_results.nodes_before(end));
  std::vector<Product> products = task_results.take_products();
  return outcome_of(pass, products, start, job);
}

Bytes read(const Column& column, IndexRange entries, const Job& job) {
  return despite_setbacks({&column, entries}, job, [&] {
    return download(column.segments(entries.begin, entries.end), job);
  });
}

}  // namespace pararuby::cluster
