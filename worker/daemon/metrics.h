#pragma once

#include <cstdint>
#include <memory>

#include "worker/daemon/activity.h"
#include "worker/daemon/flags.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace pararuby::daemon {

// Serves a daemon's activity and memory to Prometheus, over plain HTTP at /metrics.
class Metrics {
 public:
  // Throws kConnection if it cannot listen.
  Metrics(const ListenAddress& address, std::shared_ptr<const Activity> activity);
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  [[nodiscard]] std::uint16_t port() const;

 private:
  std::shared_ptr<prometheus::Collectable> readings_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace pararuby::daemon
