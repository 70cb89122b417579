#include "ext/pararuby/cluster/recovery/execution.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ext/pararuby/cluster/dispatch/round.h"
#include "ext/pararuby/cluster/recovery/recovery.h"
#include "ir/stage.h"

namespace pararuby::cluster {
namespace {

using Aim = Round::Aim;

class Zeros final : public Origin {
 public:
  [[nodiscard]] Bytes read(std::size_t /*offset*/, std::size_t size,
                           const CallContext& /*caller*/) const override {
    Bytes bytes = allocate_bytes(size);
    std::memset(bytes.data.get(), 0, size);
    return bytes;
  }
};

// A task without faults gives no chunk for them.
std::shared_ptr<Chunk> faults_of(const Product& product) {
  if (product.faults) return std::make_shared<Chunk>(product.faults);
  return std::make_shared<Chunk>(std::make_shared<Zeros>(), 0,
                                 product.count * sizeof(std::int64_t));
}

// Each worker surveys its share, which gives every share the nodes before it. Then each scans the
// same elements, which it now holds.
void scan_together(Undertaking& undertaking, IndexRange elements, Partitioner shares) {
  Round survey(undertaking, std::move(shares), Aim::kNodes);
  survey.run();
  Deals surveyed = survey.finished();
  std::ranges::sort(surveyed, {}, [](const Deal& deal) { return deal.elements.begin; });
  Deals deals;
  for (const Deal& deal : surveyed) {
    if (deal.elements.begin != elements.begin) break;
    append(deals, deal);
    elements.begin = deal.elements.end;
  }
  if (!deals.empty()) Round(undertaking, {survey.members(), deals}).run();
}

void run_range(Undertaking& undertaking, IndexRange elements, bool on_one_worker) {
  const MemoryPressure& memory_pressure = undertaking.memory_pressure;
  Partitioner shares = memory_pressure.any()
                           ? memory_pressure.plan(undertaking.pass, elements, undertaking.job)
                           : Partitioner::plan(undertaking.pass, elements, undertaking.job);
  if (on_one_worker) shares = {shares.members(), Deals{{elements, 0}}};
  if (elements.begin < undertaking.task_results.wanted().begin) {
    Round(undertaking, std::move(shares), Aim::kNodes).run();
  } else if (undertaking.pass.stage->message().has_scan() && shares.members().size() > 1) {
    scan_together(undertaking, elements, std::move(shares));
  } else {
    Round(undertaking, std::move(shares)).run();
  }
}

// A task names its inputs even if it has no elements, so it goes where the last element is.
bool merge_nodes(Undertaking& undertaking, IndexRange last) {
  const Job& job = undertaking.job;
  if (undertaking.memory_pressure.any()) {
    return Round(undertaking, undertaking.memory_pressure.plan(undertaking.pass, last, job),
                 Aim::kMerging)
        .run();
  }
  const Members members = job.context.worker_set->with_device(job.context.device, job.caller);
  const Deals deals =
      split::deal_to_holders({{last, 0}}, placement_of(undertaking.pass, last, members));
  return Round(undertaking, {members, deals}, Aim::kMerging).run();
}

// Makes one result of those of all the tasks. False if it has to be tried again.
bool conclude(Undertaking& undertaking, IndexRange last) {
  const Pass& pass = undertaking.pass;
  if (!pass.stage->message().has_count()) return merge_nodes(undertaking, last);
  TaskResults& task_results = undertaking.task_results;
  task_results.replace_products(
      {task_results.wanted(), pass.bins, {undertaking.counts.total(undertaking.job)}});
  return true;
}

}  // namespace

void execute(const Pass& pass, TaskResults& task_results, const Job& job, bool will_fetch) {
  Undertaking undertaking{pass, job, task_results, will_fetch};
  const IndexRange last{task_results.wanted().end - 1, task_results.wanted().end};
  const bool is_count = pass.stage->message().has_count();
  bool is_concluded = !is_count && !pass.stage->message().has_reduce();
  for (Setbacks setbacks(job);;) {
    std::optional<IndexRange> next = task_results.first_gap();
    const bool is_doubtful = !next && (next = task_results.take_doubtful_fault());
    if (!next &&
        (is_concluded || task_results.fault() || task_results.nodes_before(last.end).size() == 1))
      break;
    try {
      if (next) {
        run_range(undertaking, *next, is_doubtful);
      } else {
        is_concluded = conclude(undertaking, last);
      }
      // A count's tasks may be undone, so they are no lasting progress.
      if (!is_count) setbacks.forgive();
    } catch (const Error& error) {
      if (!is_setback(error)) throw;
      for (const IndexRange task : undertaking.counts.drop_lost(job.caller))
        task_results.forget(task);
      setbacks.overcome(error, needs_of(pass, next.value_or(last)));
    }
  }

  // Only a finished pass is reported, because one that ends in WouldWait is run again.
  for (const auto& recorder : job.context.recorders) {
    recorder->add_kernel();
    for (const auto& [worker, result, start, share] : undertaking.reports) {
      recorder->add_task(*worker, result, start, share);
    }
  }
}

Columns columns_of(const Pass& pass, std::span<const Product> products) {
  Columns columns;
  const auto add_column = [&](int dtype, const auto& chunk_of) {
    Chunks chunks;
    chunks.reserve(products.size());
    for (const Product& product : products) chunks.push_back(chunk_of(product));
    columns.push_back(std::make_shared<Column>(static_cast<v1::Dtype>(dtype), std::move(chunks)));
  };
  for (const int dtype : outputs_of(pass.stage->message())) {
    add_column(dtype, [&](const Product& product) {
      return std::make_shared<Chunk>(product.outputs[columns.size()]);
    });
  }
  if (pass.defer_faults) add_column(v1::DTYPE_INT64, faults_of);
  return columns;
}

}  // namespace pararuby::cluster
