#include "ext/pararuby/cluster/dispatch/partitioner.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "ir/stage.h"
#include "support/split/partition.h"

namespace pararuby::cluster {
namespace {

using split::Splitter;

// Guesses.
constexpr double kBytesPerSecond = 1e9;
constexpr double kSecondsPerInstruction = 0.1e-9;
constexpr double kSecondsToSortOne = 10e-9;
constexpr double kSecondsToMultiply = 0.04e-9;  // two entries of matrices
constexpr std::int64_t kUsualPanelRows = 32;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  return (hash ^ (hash >> 29) ^ value) * 0x9e3779b97f4a7c15;
}

split::Workload workload_of(const Pass& pass, IndexRange elements, const Context& context) {
  constexpr double kElementsPerBin = 1000;
  const v1::Stage& stage = pass.stage->message();
  split::Workload workload{
      .elements = elements,
      .kernels = {mix(mix(pass.stage->hash(), context.device), context.threads)},
      .seconds = pass.sort ? kSecondsToSortOne : 0,
      .moving_seconds = bytes_per_element(pass) / kBytesPerSecond,
      .makes_chunks = makes_chunks(pass),
      // Each task of a sort is a run to merge, and each of a count has all the bins to add up.
      .suits_many_pieces = !pass.sort && static_cast<double>(pass.bins) * kElementsPerBin <=
                                             static_cast<double>(elements.size()),
      .stays_in_place = stage.has_fold(),
      .cuts = pass.cuts,
      .mode = context.split == v1::SPLIT_SAMPLED ? Splitter::Mode::kSampled
                                                 : Splitter::Mode::kAdaptive};
  for (const v1::Function* function : functions_of(stage)) {
    workload.seconds += function->body_size() * kSecondsPerInstruction;
    workload.has_loops = workload.has_loops || has_opcode(*function, v1::OPCODE_LOOP);
  }
  if (const auto& matrices = pass.matrices) {
    workload.kernels.front() = mix(workload.kernels.front(), matrices->depth());
    workload.seconds += static_cast<double>(matrices->depth()) * kSecondsToMultiply;
    workload.panel =
        std::min(matrices->rows() / kUsualPanelRows + 1, kUsualPanelRows) * matrices->columns();
  }
  // How long a loop runs may depend on the parameters, so speeds are kept with and without them.
  if (workload.has_loops) {
    std::uint64_t exact = mix(workload.kernels.front(), 1);
    for (const std::int64_t parameter : pass.parameters) exact = mix(exact, parameter);
    for (const auto& table : pass.tables) exact = mix(exact, table->size());
    workload.kernels.push_back(exact);
  }
  if (pass.sort) workload.kernels.clear();
  return workload;
}

}  // namespace

Partitioner Partitioner::plan(const Pass& pass, IndexRange elements, const Job& job) {
  WorkerSet& worker_set = *job.context.worker_set;
  Members members = worker_set.with_device(job.context.device, job.caller);
  if (const auto& policy = job.context.policy ? job.context.policy : worker_set.policy) {
    return {members, policy->deal(pass, elements, members)};
  }
  if (members.size() == 1) return {members, Deals{{elements, 0}}};
  const split::Workload workload = workload_of(pass, elements, job.context);
  std::vector<split::Participant> participants;
  for (const auto& member : members)
    participants.push_back({&member->speeds, member->weight * member->threads()});
  const double regret_before = worker_set.regret;
  double regret = regret_before;
  split::Partition partition =
      split::partition(workload, participants, placement_of(pass, elements, members), regret);
  if (regret != regret_before) worker_set.regret = regret;
  for (std::size_t i = 0; i < partition.new_weights.size(); ++i) {
    members[i]->weight = partition.new_weights[i] / members[i]->threads();
  }
  Partitioner planned(members, partition.deals);
  for (const std::size_t i : partition.executors) planned.members_.push_back(members[i]);
  planned.splitter_ = std::move(partition.splitter);
  planned.kernels_ = workload.kernels;
  return planned;
}

Partitioner::Partitioner(const Members& members, const Deals& deals) {
  for (std::size_t member = 0; member < members.size(); ++member) {
    std::vector<IndexRange> own;
    for (auto deal = deals.rbegin(); deal != deals.rend(); ++deal) {
      if (deal->member == member) own.push_back(deal->elements);
    }
    if (own.empty()) continue;
    members_.push_back(members[member]);
    dealt_.push_back(std::move(own));
  }
}

IndexRange Partitioner::next(std::size_t member) {
  if (splitter_) return splitter_->next(member, now());
  std::vector<IndexRange>& own = dealt_[member];
  if (own.empty() || own.back().begin >= horizon_) return {};
  const IndexRange piece = own.back();
  own.pop_back();
  return piece;
}

void Partitioner::leave_out(std::size_t member, double seconds) {
  if (splitter_) splitter_->leave_out(member, seconds);
}

void Partitioner::note(std::size_t member, const v1::Task& task, const v1::TaskResult& result) {
  if (splitter_) return leave_out(member, result.compile_seconds());
  if (kernels_.empty() || result.spans().empty()) return;
  double start = result.spans(0).start_seconds();
  double end = start;
  for (const v1::Span& span : result.spans()) {
    start = std::min(start, span.start_seconds());
    end = std::max(end, span.start_seconds() + span.seconds());
  }
  timings_.resize(members_.size());
  timings_[member].elements += static_cast<double>(task.end() - task.begin());
  timings_[member].seconds += end - start;
}

void Partitioner::stop_at(std::int64_t index) {
  horizon_ = index;
  if (splitter_) splitter_->stop_at(index);
}

void Partitioner::remember_speeds() const {
  for (const std::uint64_t kernel : kernels_) {
    for (std::size_t i = 0; i < members_.size(); ++i) {
      split::SpeedMemory& memory = members_[i]->speeds;
      if (splitter_) {
        memory.remember(kernel, splitter_->speed(i));
      } else if (i < timings_.size() && timings_[i].seconds > 0) {
        memory.remember(kernel, static_cast<std::int64_t>(timings_[i].elements),
                        timings_[i].seconds);
      }
    }
  }
}

}  // namespace pararuby::cluster
