// Runs the real Splitter in virtual time, over many workers and one client that serves them in
// turn:
//
//   cluster_virtual_time WORKERS WORK_SECONDS TASK_SECONDS TRIP_SECONDS
//
// WORK_SECONDS is the job's length if coordination were free. A task takes TASK_SECONDS of the
// client's time, and TRIP_SECONDS more of its worker's. The Splitter's own time is measured as it
// runs, and is the client's too. Prints the figures of a job whose kernel has run once before.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <numeric>
#include <queue>
#include <random>
#include <utility>
#include <vector>

#include "bench/split/simulation.h"

namespace pararuby::simulation {
namespace {

constexpr double kRate = 1e7;  // of a typical worker, in elements a second
constexpr double kSpeedSpread = 2;
constexpr double kNoise = 0.05;

double processor_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

struct Figures {
  double seconds = 0;
  double splitter_seconds = 0;
  int tasks = 0;
};

class Cluster {
 public:
  Cluster(std::size_t workers, double task_seconds, double trip_seconds)
      : executors_(workers, {.fixed_seconds = task_seconds + trip_seconds}),
        task_seconds_(task_seconds),
        trip_seconds_(trip_seconds) {
    std::uniform_real_distribution rate(kRate, kSpeedSpread * kRate);
    while (rates_.size() < workers) rates_.push_back(rate(random_));
  }

  Figures run(double work_seconds) {
    const double elements = work_seconds * std::accumulate(rates_.begin(), rates_.end(), 0.0);
    using Reply = std::pair<double, std::size_t>;  // when, and from which worker
    std::priority_queue<Reply, std::vector<Reply>, std::greater<>> replies;
    for (std::size_t worker = 0; worker < rates_.size(); ++worker) replies.emplace(0, worker);

    Figures figures;
    double& now = figures.seconds;
    const auto charged = [&](const auto& action) {
      const double start = processor_seconds();
      auto result = action();
      const double spent = processor_seconds() - start;
      now += spent;
      figures.splitter_seconds += spent;
      return result;
    };
    const auto splitter = charged([&] {
      return Splitter::create({0, static_cast<std::int64_t>(elements)}, executors_);
    });
    std::lognormal_distribution noise(-kNoise * kNoise / 2, kNoise);
    while (!replies.empty()) {
      const std::size_t worker = replies.top().second;
      now = std::max(now, replies.top().first);
      replies.pop();
      const IndexRange piece = charged([&] { return splitter->next(worker, now); });
      if (piece.empty()) continue;
      ++figures.tasks;
      now += task_seconds_;
      const double part = rising(static_cast<double>(piece.end) / elements) -
                          rising(static_cast<double>(piece.begin) / elements);
      replies.emplace(now + trip_seconds_ + part * elements / rates_[worker] * noise(random_),
                      worker);
    }
    for (std::size_t i = 0; i < executors_.size(); ++i) executors_[i].speed = splitter->speed(i);
    return figures;
  }

 private:
  std::vector<Splitter::Executor> executors_;
  double task_seconds_;
  double trip_seconds_;
  std::vector<double> rates_;
  std::mt19937_64 random_{1};
};

}  // namespace
}  // namespace pararuby::simulation

int main(int count, char** arguments) {
  const auto number = [&](int position) { return std::strtod(arguments[position], nullptr); };
  if (count != 5 || number(1) < 1) {
    std::fputs("cluster_virtual_time: give WORKERS WORK_SECONDS TASK_SECONDS TRIP_SECONDS\n",
               stderr);
    return 1;
  }
  pararuby::simulation::Cluster cluster(static_cast<std::size_t>(number(1)), number(3), number(4));
  cluster.run(number(2));
  const auto figures = cluster.run(number(2));
  std::printf("{\"seconds\": %g, \"splitter_seconds\": %g, \"tasks\": %d}\n", figures.seconds,
              figures.splitter_seconds, figures.tasks);
}
