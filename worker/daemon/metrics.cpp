#include "worker/daemon/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <string>
#include <utility>

#include "support/error.h"
#include "support/memory/bytes.h"

namespace pararuby::daemon {
namespace {

using prometheus::MetricFamily;

// By Prometheus's convention, the names of counters end in _total.
MetricFamily reading(const std::string& name, const char* help, double value) {
  const bool counts = name.ends_with("_total");
  MetricFamily family{"pararuby_" + name,
                      help,
                      counts ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
                      {{}}};
  family.metric[0].counter.value = family.metric[0].gauge.value = value;
  return family;
}

class Readings final : public prometheus::Collectable {
 public:
  explicit Readings(std::shared_ptr<const Activity> activity) : activity_(std::move(activity)) {}

  [[nodiscard]] std::vector<MetricFamily> Collect() const override {
    const Activity& now = *activity_;
    std::vector<MetricFamily> all;
    const auto add = [&](const char* name, const char* help, const auto& value) {
      all.push_back(reading(name, help, static_cast<double>(value)));
    };
    add("sessions", "Clients that hold a session.", now.sessions);
    add("running_tasks", "Tasks in progress.", now.running_tasks);
    add("draining", "1 once the worker has been told to stop.", now.draining);
    add("memory_used_bytes", "Host memory that arrays take.", memory_used());
    add("memory_limit_bytes", "The most host memory that arrays may take.", memory_limit());
    add("tasks_total", "Tasks that gave a result.", now.tasks);
    add("elements_total", "Elements in those tasks.", now.elements);
    add("task_seconds_total", "Time that devices spent on them.", now.task_seconds);
    add("compilations_total", "Runs of a compiler.", now.compilations);
    add("compile_seconds_total", "Time spent compiling.", now.compile_seconds);
    add("received_bytes_total", "Array data from clients and workers.", now.bytes_received);
    add("sent_bytes_total", "Array data to clients and workers.", now.bytes_sent);
    add("failed_calls_total", "Calls that failed, but for cancelled ones.", now.failed_calls);
    return all;
  }

 private:
  std::shared_ptr<const Activity> activity_;
};

}  // namespace

Metrics::Metrics(const ListenAddress& address, std::shared_ptr<const Activity> activity)
    : readings_(std::make_shared<Readings>(std::move(activity))) {
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  const std::string text =
      (is_ipv6 ? "[" + address.host + "]" : address.host) + ":" + std::to_string(address.port);
  try {
    exposer_ = std::make_unique<prometheus::Exposer>(text);
  } catch (const std::runtime_error&) {
    throw Error(ErrorKind::kConnection,
                "cannot serve metrics on " + text +
                    ": the port is in use, or the address is not this host's");
  }
  exposer_->RegisterCollectable(readings_);
}

Metrics::~Metrics() = default;

std::uint16_t Metrics::port() const { return exposer_->GetListeningPorts().at(0); }

}  // namespace pararuby::daemon
