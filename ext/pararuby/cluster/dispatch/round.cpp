#include "ext/pararuby/cluster/dispatch/round.h"

#include <algorithm>
#include <mutex>
#include <string>
#include <utility>

#include "ext/pararuby/cluster/context/feedback.h"
#include "ext/pararuby/cluster/context/time_limit.h"
#include "ir/stage.h"
#include "support/parallel.h"

namespace pararuby::cluster {
namespace {

constexpr std::chrono::milliseconds kIdleInterval{100};

}  // namespace

Round::Round(Undertaking& undertaking, Partitioner shares, Aim aim)
    : undertaking_(undertaking),
      pass_(undertaking.pass),
      task_results_(undertaking.task_results),
      aim_(aim),
      shares_(std::move(shares)),
      seats_(shares_.members().size()) {}

bool Round::run() {
  const Job& job = undertaking_.job;
  // Each has its first piece however late its thread starts.
  for (std::size_t member = 0; member < seats_.size(); ++member) {
    seats_[member].piece = shares_.next(member);
  }
  if (seats_.size() == 1) {
    serve(0, job);
  } else {
    job.caller.before_waiting();
    for (Seat& seat : seats_) seat.stop = {};
    const std::stop_callback on_stop(job.caller.stop, [&] {
      for (Seat& seat : seats_) seat.stop.request_stop();
    });
    in_parallel(seats_.size(), [&](std::size_t member) {
      serve_beside_others(member);
      const std::lock_guard lock(mutex_);
      is_ending_ = true;
      changed_.notify_all();
    });
    job.caller.throw_if_stopped();
    if (failure_ || setback_) std::rethrow_exception(failure_ ? failure_ : setback_);
  }
  if (!task_results_.fault() && !has_shortage_) shares_.remember_speeds();
  return !has_shortage_;
}

void Round::serve_beside_others(std::size_t member) {
  const Job& job = undertaking_.job;
  CallContext caller = job.caller;
  caller.stop = seats_[member].stop.get_token();
  try {
    return serve(member, {job.context, caller, job.time_limit});
  } catch (const Error& error) {
    if (caller.stop.stop_requested()) return;
    const std::lock_guard lock(mutex_);
    (is_setback(error) ? setback_ : failure_) = std::current_exception();
    if (is_setback(error)) return;
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
  for (Seat& seat : seats_) seat.stop.request_stop();
}

void Round::serve(std::size_t member, const Job& job) {
  try {
    do_share(member, job);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    const std::lock_guard lock(mutex_);
    undertaking_.memory_pressure.note(*members()[member], std::current_exception());
    has_shortage_ = true;
  }
}

void Round::do_share(std::size_t member, const Job& job) {
  const std::shared_ptr<Worker>& worker = members()[member]->worker;
  for (const auto& recorder : job.context.recorders) {
    recorder->introduce(*worker, job.context.device, job.caller);
  }
  v1::Task message;
  TaskWriter writer(pass_, worker, seats_.size(), job, undertaking_.will_fetch, message);
  if (seats_.size() > 1) {
    const std::chrono::duration<double> so_far = std::chrono::steady_clock::now() - start_;
    const std::lock_guard lock(mutex_);
    shares_.leave_out(member, so_far.count());
  }
  for (IndexRange& piece = seats_[member].piece; take_up(member, job.caller);) {
    v1::Task& task = writer.write(piece);
    piece.begin = task.end();
    if (aim_ == Aim::kMerging) task.set_begin(task.end());
    task.set_only_nodes(aim_ == Aim::kNodes);
    if (has_tree(pass_.stage->message())) {
      const std::lock_guard lock(mutex_);
      *task.mutable_earlier_nodes() = task_results_.nodes_before(task.begin());
    }
    enter(member, task, submit(member, task, job), job);
  }
}

// One that is told to leave the rest to faster ones asks again from time to time. They may never
// get to it, if they are frozen or in endless elements above a fault.
bool Round::take_up(std::size_t member, const CallContext& caller) {
  Seat& seat = seats_[member];
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return is_ending_ || !shares_.has_spare_work(); };
  while (!setback_ && seat.piece.empty()) {
    seat.piece = shares_.next(member);
    if (!seat.piece.empty()) break;
    seat.at = -1;
    if (changed_.wait_for(lock, caller.stop, kIdleInterval, is_over)) return false;
    caller.throw_if_stopped();
  }
  seat.at = seat.piece.begin;
  return !setback_ && seat.piece.begin < task_results_.horizon();
}

v1::TaskResult Round::submit(std::size_t member, const v1::Task& task, const Job& job) {
  const std::shared_ptr<Worker>& worker = members()[member]->worker;
  const auto run = [&](const v1::Task& which) {
    job.caller.throw_if_stopped();
    CallContext caller = job.caller;
    // These elements will be gone over again.
    if (which.only_nodes() && which.begin() >= task_results_.wanted().begin)
      caller.elements_done = nullptr;
    if (job.context.recorders.empty()) return worker->run(*pass_.stage, which, caller);
    const auto start = Recorder::Clock::now();
    v1::TaskResult result = worker->run(*pass_.stage, which, caller);
    const std::lock_guard lock(mutex_);
    undertaking_.reports.push_back({worker, result, start, shares_.share(member)});
    return result;
  };
  if (job.time_limit != nullptr) {
    job.time_limit->exempt([&] {
      v1::Task empty = task;
      empty.set_end(empty.begin());
      empty.clear_restarts();
      const v1::TaskResult result = run(empty);
      for (const ChunkId chunk : result.chunks()) worker->release(chunk);
    });
  }
  return run(task);
}

void Round::enter(std::size_t member, const v1::Task& task, v1::TaskResult result, const Job& job) {
  const std::shared_ptr<Worker>& worker = members()[member]->worker;
  Feedback::add_warnings(job, *worker, result);
  Product product = product_of(pass_, task, result, worker);
  if (pass_.stage->message().has_count() && !result.has_fault()) {
    undertaking_.counts.add(std::move(product.outputs.front()), product.elements, job);
    product.outputs.clear();
  }

  const std::lock_guard lock(mutex_);
  if (!result.has_fault()) {
    shares_.note(member, task, result);
    if (aim_ == Aim::kNodes) finished_.push_back({product.elements, member});
  }
  task_results_.add(task, result, std::move(product));
  if (result.has_fault()) stop_from(task_results_.horizon());
}

// Work beyond a fault might never end.
void Round::stop_from(std::int64_t index) {
  shares_.stop_at(index);
  for (Seat& seat : seats_) {
    if (seat.at > index) seat.stop.request_stop();
  }
}

}  // namespace pararuby::cluster
