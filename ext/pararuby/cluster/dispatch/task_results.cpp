#include "ext/pararuby/cluster/dispatch/task_results.h"

#include <algorithm>
#include <utility>

#include "ir/stage.h"

namespace pararuby::cluster {

TaskResults::TaskResults(const Pass& pass, IndexRange wanted, const Nodes* nodes)
    : pass_(pass),
      wanted_(wanted),
      root_(pass.stage->message().has_scan() ? 0 : wanted.begin),
      first_(nodes != nullptr ? wanted.begin : root_) {
  if (nodes != nullptr && !nodes->empty()) nodes_[wanted.begin] = *nodes;
}

std::optional<IndexRange> TaskResults::first_gap() const {
  IndexRange gap{first_, horizon()};
  for (const auto& [begin, product] : done_) {
    if (begin > gap.begin) {
      gap.end = std::min(gap.end, begin);
      break;
    }
    gap.begin = product.elements.end;
  }
  if (gap.begin < wanted_.begin) gap.end = std::min(gap.end, wanted_.begin);
  return gap.begin < gap.end ? std::optional(gap) : std::nullopt;
}

Nodes TaskResults::nodes_before(std::int64_t index) const {
  std::vector<const Nodes*> backwards;
  for (auto found = nodes_.find(index); found != nodes_.end();) {
    backwards.push_back(&found->second);
    found = nodes_.find(found->second[0].begin());
  }
  Nodes nodes;
  for (auto list = backwards.rbegin(); list != backwards.rend(); ++list) nodes.MergeFrom(**list);
  return nodes;
}

void TaskResults::add(const v1::Task& task, v1::TaskResult& result, Product product) {
  const bool is_survey = task.only_nodes() && task.begin() >= wanted_.begin;
  if (result.has_fault()) {
    if (fault_ && faulted_.begin <= task.begin()) return;
    const std::int64_t known_from =
        task.earlier_nodes().empty() ? task.begin() : task.earlier_nodes(0).begin();
    fault_ = result.fault();
    faulted_ = product.elements;
    const v1::Stage& stage = pass_.stage->message();
    is_doubtful_ = is_survey || (has_tree(stage) && !is_any_order(stage) && known_from != root_);
    return;
  }
  if (!result.nodes().empty()) nodes_[task.end()].Swap(result.mutable_nodes());
  if (!is_survey && !product.elements.empty()) done_[task.begin()] = std::move(product);
}

void TaskResults::replace_products(Product whole) {
  done_.clear();
  done_[wanted_.begin] = std::move(whole);
}

std::optional<IndexRange> TaskResults::take_doubtful_fault() {
  if (!fault_ || !is_doubtful_) return std::nullopt;
  fault_.reset();
  return faulted_;
}

std::vector<Product> TaskResults::take_products() {
  std::vector<Product> products;
  for (auto& [begin, product] : done_) {
    if (begin >= wanted_.begin) products.push_back(std::move(product));
  }
  return products;
}

}  // namespace pararuby::cluster
