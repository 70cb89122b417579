#include "worker/schedule/dispatch.h"

#include <mutex>
#include <thread>
#include <vector>

#include "worker/schedule/splitter.h"

namespace pararuby::schedule {
namespace {

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void add_span(v1::TaskResult& report, unsigned device, Stretch piece, double start, double end) {
  v1::Span& span = *report.add_spans();
  span.set_device(device);
  span.set_elements(piece.size());
  span.set_start_seconds(start);
  span.set_seconds(end - start);
}

// The caller drives the first device, and a thread of its own each other one.
void share_out(Job& job, Stretch whole, std::span<const Assignment> assignments,
               Clock::time_point arrival, v1::TaskResult& report) {
  Splitter splitter(whole, assignments.size());
  std::vector<Stretch> samples;
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    samples.push_back(splitter.next(i, seconds_since(arrival)));
  }

  std::mutex mutex;
  const auto drive = [&](std::size_t executor) {
    const Assignment& assignment = assignments[executor];
    for (Stretch piece = samples[executor]; !piece.empty() && job.wants(piece.begin);) {
      const double start = seconds_since(arrival);
      assignment.kernel->run(job, piece, assignment.threads);
      const double end = seconds_since(arrival);
      const std::lock_guard lock(mutex);
      add_span(report, assignment.device, piece, start, end);
      piece = splitter.next(executor, end);
    }
  };

  std::vector<std::jthread> drivers;
  job.attempt([&] {
    for (std::size_t i = 1; i < assignments.size(); ++i) {
      drivers.emplace_back([&, i] { job.attempt([&] { drive(i); }); });
    }
    drive(0);
  });
}

}  // namespace

void dispatch(Job& job, std::span<const Assignment> assignments, Clock::time_point arrival,
              v1::TaskResult& report) {
  const Stretch whole{job.task().begin(), job.task().end()};
  const Assignment& first = assignments.front();
  job.attempt([&] {
    if (!job.task().earlier_nodes().empty()) first.kernel->merge_earlier_nodes(job);
    if (whole.empty()) return;
    if (assignments.size() > 1 && job.may_wait()) {
      return share_out(job, whole, assignments, arrival, report);
    }
    const double start = seconds_since(arrival);
    first.kernel->run(job, whole, first.threads);
    add_span(report, first.device, whole, start, seconds_since(arrival));
  });
}

}  // namespace pararuby::schedule
