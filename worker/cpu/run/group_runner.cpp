#include "worker/cpu/run/group_runner.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/stage.h"
#include "proto/dtypes.h"
#include "support/call_context.h"

namespace pararuby::cpu {
namespace {

using kernels::Status;

// Below every index, so a kernel stops as soon as its fuel is gone.
constexpr std::int64_t kClosedHorizon = -1;

}  // namespace

GroupRunner::GroupRunner(const Work& work, std::int64_t room_words)
    : work_(work),
      combiner_([this](std::int64_t* words, std::int64_t index) {
        call_.first = index;
        const Status status = checked(work_.executable.combine(call_, words));
        if (status == Status::kFaulted) report_fault(index);
        return status == Status::kDone;
      }),
      sources_(work.stage.inputs_size()),
      outputs_(outputs_of(work.stage).size()) {
  const execute::Job& job = work.job;
  const v1::Stage& stage = work.stage;
  const std::int64_t padding_words = stage.inputs_size() * work.group_size();
  const std::int64_t scratch_words = work.executable.layout.scratch_words;
  const std::int64_t words =
      scratch_words + padding_words + work.group_size() + room_words + stage.tables_size();
  free_ = small_workspace_.data();
  if (words > std::ssize(small_workspace_)) {
    workspace_ = allocate_bytes(sizeof(std::int64_t) * words);
    free_ = reinterpret_cast<std::int64_t*>(workspace_.data.get());
  }
  call_.scratch = take(scratch_words);
  std::fill_n(call_.scratch, scratch_words, 0);  // it may have been another client's
  padding_ = take(padding_words);
  call_.lane_offsets = lane_offsets_ = take(work.group_size());

  std::int64_t* const table_lengths = free_ + room_words;
  for (int i = 0; i < stage.tables_size(); ++i) {
    const Bytes& table = job.tables()[i];
    sources_.push_back(table.data.get());
    table_lengths[i] = static_cast<std::int64_t>(table.size / traits_of(stage.tables(i)).bytes);
  }
  call_.inputs = sources_.data();
  call_.tables = sources_.data() + stage.inputs_size();
  call_.table_lengths = table_lengths;
  call_.windows = work.windows.data();
  call_.outputs = outputs_.data();
  call_.parameters = job.task().parameters().data();

  static_assert(sizeof job.horizon() == sizeof(std::int64_t));
  call_.horizon =
      job.may_wait() ? reinterpret_cast<const std::int64_t*>(&job.horizon()) : &kClosedHorizon;
  call_.fuel = job.may_wait() ? kernels::kFuelBetweenPolls : kQuickFuel;
  outputs_are_large_ = std::any_of(job.outputs().begin(), job.outputs().end(),
                                   [](const Bytes& output) { return output.size >= kLargeOutput; });
}

std::int64_t* GroupRunner::take(std::int64_t words) { return std::exchange(free_, free_ + words); }

void GroupRunner::aim_at_job(std::int64_t index) {
  for (int i = 0; i < std::ssize(outputs_); ++i) outputs_[i] = work_.job.output(i, index);
  call_.bypass_cache =
      outputs_are_large_ && (index - work_.job.task().begin()) % work_.group_size() == 0;
}

void GroupRunner::finish_streaming() const {
#ifdef __x86_64__
  if (outputs_are_large_) __builtin_ia32_sfence();
#endif
}

Status GroupRunner::run(IndexRange piece) {
  if (!work_.job.wants(piece.begin)) return Status::kStopped;
  const std::int64_t group_size = work_.group_size();
  call_.first = piece.begin;
  call_.count = std::max(piece.size(), group_size);
  call_.is_short = piece.size() < group_size;
  for (std::int64_t lane = 0; lane < group_size; ++lane) {
    lane_offsets_[lane] = std::min(lane, piece.size() - 1);
  }
  for (int i = 0; i < work_.stage.inputs_size(); ++i) sources_[i] = work_.job.input(i, piece.begin);
  if (call_.is_short) pad_inputs();
  return checked(work_.executable.run(call_));
}

void GroupRunner::pad_inputs() {
  const std::int64_t group_size = work_.group_size();
  for (int i = 0; i < work_.stage.inputs_size(); ++i) {
    const std::size_t bytes = traits_of(work_.stage.inputs(i)).bytes;
    const auto* const entries = static_cast<const std::byte*>(sources_[i]);
    auto* const buffer = reinterpret_cast<std::byte*>(padding_ + i * group_size);
    for (std::int64_t lane = 0; lane < group_size; ++lane) {
      std::memcpy(buffer + lane * bytes, entries + lane_offsets_[lane] * bytes, bytes);
    }
    sources_[i] = buffer;
  }
}

Status GroupRunner::checked(Status status) const {
  if (status == Status::kStopped && !work_.job.may_wait()) throw WouldWait();
  return status;
}

void GroupRunner::report_fault(std::int64_t index) const {
  work_.job.add_fault(index, call_.position, call_.detail);
}

bool GroupRunner::cover(IndexRange tile, FunctionRef<Status(IndexRange)> step) {
  const std::int64_t group_size = work_.group_size();
  std::int64_t singly_until = tile.begin;
  while (!tile.empty()) {
    std::int64_t size = tile.size() < group_size ? tile.size() : tile.size() & -group_size;
    if (tile.begin < singly_until) size = 1;
    const Status status = step({tile.begin, tile.begin + size});
    if (status == Status::kStopped) return false;
    if (status == Status::kDone) {
      tile.begin += size;
    } else if (size == 1) {
      report_fault(tile.begin);
      if (!work_.job.wants(++tile.begin)) return false;
    } else {
      tile.begin += call_.done;
      singly_until = tile.begin + std::min(tile.size(), group_size);
    }
  }
  return true;
}

}  // namespace pararuby::cpu
