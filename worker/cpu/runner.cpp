#include "worker/cpu/runner.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "proto/dtypes.h"
#include "worker/caller.h"

namespace pararuby::cpu {
namespace {

using kernels::Status;
using schedule::NodeStack;
using schedule::Stretch;

// Outputs of this size would only push the inputs out of the cache on their way to memory.
constexpr std::size_t kLargeOutput = std::size_t{32} << 20;

// Below every index, so a kernel stops as soon as its fuel is gone.
constexpr std::int64_t kClosedHorizon = -1;

unsigned level_of(std::int64_t size) { return std::countr_zero(static_cast<std::uint64_t>(size)); }

// The tree's largest node that begins where the stretch does and fits in it.
std::int64_t largest_node(Stretch stretch) {
  const std::uint64_t fitting =
      std::bit_floor<std::uint64_t>(std::min(stretch.size(), kLargestTile));
  return std::int64_t{1} << level_of(stretch.begin | static_cast<std::int64_t>(fitting));
}

void finish_streaming() {
#ifdef __x86_64__
  __builtin_ia32_sfence();
#endif
}

}  // namespace

Runner::Runner(const Executable& executable, schedule::Job& job)
    : executable_(executable),
      job_(job),
      stage_(job.stage()),
      group_size_(executable.layout.group.size()),
      columns_(stage_.element().results_size()),
      combine_([this](std::int64_t* words, std::int64_t index) { return combine(words, index); }),
      sources_(stage_.inputs_size()),
      outputs_(job.outputs().size()) {
  const std::int64_t largest =
      std::clamp(job.task().end() - job.task().begin(), group_size_, kLargestTile);
  const auto levels =
      static_cast<std::int64_t>(std::bit_width<std::uint64_t>(largest / group_size_));
  const std::int64_t level_words = stage_.has_reduce() ? levels * columns_ * group_size_ : 0;
  const std::int64_t padding_words = (std::ssize(sources_) + std::ssize(outputs_)) * group_size_;
  const std::int64_t scratch_words = executable.layout.scratch_words;

  workspace_ =
      allocate_bytes(sizeof(std::int64_t) * (scratch_words + level_words + padding_words +
                                             group_size_ + columns_ + stage_.tables_size()));
  auto* next = reinterpret_cast<std::int64_t*>(workspace_.data.get());
  const auto take = [&](std::int64_t words) { return std::exchange(next, next + words); };
  call_.scratch = take(scratch_words);
  std::fill_n(call_.scratch, scratch_words, 0);  // it may have been another client's
  call_.levels = take(level_words);
  padding_ = take(padding_words);
  call_.lane_offsets = lane_offsets_ = take(group_size_);
  node_ = take(columns_);

  call_.table_lengths = next;
  for (int i = 0; i < stage_.tables_size(); ++i) {
    const Bytes& table = job.tables()[i];
    sources_.push_back(table.data.get());
    *take(1) = static_cast<std::int64_t>(table.size / traits_of(stage_.tables(i)).bytes);
  }
  call_.inputs = sources_.data();
  call_.tables = sources_.data() + stage_.inputs_size();
  call_.outputs = outputs_.data();
  call_.parameters = job.task().parameters().data();

  static_assert(sizeof job.horizon() == sizeof(std::int64_t));
  call_.horizon =
      job.may_wait() ? reinterpret_cast<const std::int64_t*>(&job.horizon()) : &kClosedHorizon;
  call_.fuel = job.may_wait() ? kernels::kFuelBetweenPolls : kQuickCost;
  outputs_are_large_ = std::any_of(job.outputs().begin(), job.outputs().end(),
                                   [](const Bytes& output) { return output.size >= kLargeOutput; });
}

void Runner::run(Stretch tile) {
  if (stage_.has_store()) {
    const std::int64_t tail = tile.end - tile.size() % group_size_;
    if (store({tile.begin, tail})) store({tail, tile.end});
    if (outputs_are_large_) finish_streaming();
    return;
  }
  NodeStack nodes = job_.new_node_stack();
  while (!tile.empty()) {
    std::int64_t size = largest_node(tile);
    if (size < group_size_) size = std::min(tile.size(), group_size_ - tile.begin % group_size_);
    if (!reduce({tile.begin, tile.begin + size}, nodes)) break;
    tile.begin += size;
  }
  job_.add_nodes(std::move(nodes), combine_);
}

void Runner::merge_earlier_nodes() {
  NodeStack nodes = job_.new_node_stack();
  for (const v1::TreeNode& node : job_.task().earlier_nodes()) {
    if (!nodes.push(node.begin(), node.level(), node.value().data(), combine_)) break;
  }
  job_.add_nodes(std::move(nodes), combine_);
}

bool Runner::store(Stretch piece) {
  while (!piece.empty()) {
    const Status status = call(piece);
    if (status != Status::kFaulted) return status == Status::kDone;
    if (piece.size() == 1) {
      job_.add_fault(piece.begin, call_.position, call_.detail);
      return true;
    }
    piece.begin += call_.done;
    const std::int64_t group_end = piece.begin + std::min(piece.size(), group_size_);
    for (; piece.begin < group_end; ++piece.begin) {
      if (!store({piece.begin, piece.begin + 1})) return false;
    }
  }
  return true;
}

bool Runner::reduce(Stretch piece, NodeStack& nodes) {
  const Status status = call(piece);
  if (status != Status::kFaulted) return status == Status::kDone && push_nodes(piece, nodes);
  if (piece.size() == 1) {
    job_.add_fault(piece.begin, call_.position, call_.detail);
    return false;
  }
  // A kernel does no combining for a single group. The node stack does, in the tree's order.
  const std::int64_t step = piece.size() > group_size_ ? group_size_ : 1;
  for (; !piece.empty(); piece.begin += step) {
    if (!reduce({piece.begin, piece.begin + step}, nodes)) return false;
  }
  return true;
}

// The kernel has left one node in each lane. If the order is free they are not truly those nodes,
// but they merge into the right one for the whole piece.
bool Runner::push_nodes(Stretch piece, NodeStack& nodes) {
  const unsigned level = piece.size() > group_size_ ? level_of(piece.size() / group_size_) : 0;
  const std::int64_t* words = call_.levels;
  if (!stage_.reduce().any_order()) words += level * group_size_ * columns_;
  for (std::int64_t lane = 0; lane < std::min(piece.size(), group_size_); ++lane) {
    for (int column = 0; column < columns_; ++column)
      node_[column] = words[column * group_size_ + lane];
    if (!nodes.push(piece.begin + (lane << level), level, node_, combine_)) return false;
  }
  return true;
}

bool Runner::combine(std::int64_t* words, std::int64_t index) {
  call_.first = index;
  const Status status = checked(executable_.combine(call_, words));
  if (status == Status::kFaulted) job_.add_fault(index, call_.position, call_.detail);
  return status == Status::kDone;
}

Status Runner::call(Stretch piece) {
  if (!job_.wants(piece.begin)) return Status::kStopped;
  call_.first = piece.begin;
  for (std::int64_t lane = 0; lane < group_size_; ++lane) {
    lane_offsets_[lane] = std::min(lane, piece.size() - 1);
  }
  return checked(piece.size() < group_size_ ? call_padded(piece) : call_in_place(piece));
}

Status Runner::call_in_place(Stretch piece) {
  for (int i = 0; i < stage_.inputs_size(); ++i) sources_[i] = job_.input(i, piece.begin);
  for (int i = 0; i < std::ssize(outputs_); ++i) outputs_[i] = job_.output(i, piece.begin);
  call_.count = piece.size();
  call_.bypass_cache = outputs_are_large_ && (piece.begin - job_.task().begin()) % group_size_ == 0;
  return executable_.run(call_);
}

Status Runner::call_padded(Stretch piece) {
  std::int64_t* buffer = padding_;
  for (int i = 0; i < stage_.inputs_size(); ++i, buffer += group_size_) {
    const std::size_t bytes = traits_of(stage_.inputs(i)).bytes;
    const std::byte* entries = job_.input(i, piece.begin);
    for (std::int64_t lane = 0; lane < group_size_; ++lane) {
      std::memcpy(reinterpret_cast<std::byte*>(buffer) + lane * bytes,
                  entries + lane_offsets_[lane] * bytes, bytes);
    }
    sources_[i] = buffer;
  }
  for (void*& output : outputs_) output = std::exchange(buffer, buffer + group_size_);
  call_.count = group_size_;
  call_.bypass_cache = false;

  const Status status = executable_.run(call_);
  for (int i = 0; status == Status::kDone && i < std::ssize(outputs_); ++i) {
    std::memcpy(job_.output(i, piece.begin), outputs_[i],
                piece.size() * traits_of(stage_.store().outputs(i)).bytes);
  }
  return status;
}

Status Runner::checked(Status status) const {
  if (status == Status::kStopped && !job_.may_wait()) throw WouldWait();
  return status;
}

}  // namespace pararuby::cpu
