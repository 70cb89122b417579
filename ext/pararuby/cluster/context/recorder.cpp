#include "ext/pararuby/cluster/context/recorder.h"

#include <algorithm>
#include <utility>

namespace pararuby::cluster {
namespace {

// Past this many the totals go on, but the trace stops growing.
constexpr std::size_t kMostEvents = 100'000;
constexpr std::size_t kMostDevices = 1024;  // of one worker
constexpr double kRoundingSeconds = 1e-8;

// Each is 0 for one that had nobody to share with.
double share_of_all(double of_worker, double of_device) {
  return of_worker > 0 && of_device > 0 ? of_worker * of_device : std::max(of_worker, of_device);
}

double in_seconds(Recorder::Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

void Recorder::BusyTime::count_periods() {
  std::sort(periods.begin(), periods.end());
  for (const auto& [start, end] : periods) {
    seconds += std::max(end - std::max(start, until), 0.0);
    until = std::max(until, end);
  }
  periods.clear();
}

void Recorder::introduce(Worker& worker, v1::DeviceKind wanted, const CallContext& caller) {
  const std::string address = worker.address();
  {
    const std::lock_guard lock(mutex_);
    const std::vector<Record::Device>& known = devices_of(address);
    if (!known.empty() && (wanted != v1::DEVICE_KIND_GPU || known.back().kind == wanted)) return;
  }
  if (wanted == v1::DEVICE_KIND_GPU) worker.find_gpus(caller);
  const v1::Description description = worker.describe(caller);
  const std::lock_guard lock(mutex_);
  std::vector<Record::Device>& known = devices_of(address);
  while (std::ssize(known) < description.devices_size()) {
    known.push_back({address, description.devices(static_cast<int>(known.size())).kind()});
  }
}

void Recorder::add_kernel() {
  const std::lock_guard lock(mutex_);
  ++record_.kernels;
  busy_.count_periods();
}

void Recorder::add_task(const Worker& worker, const v1::TaskResult& result, Clock::time_point start,
                        double estimated_share) {
  const std::string address = worker.address();
  const double arrival = in_seconds(start - start_);
  const std::lock_guard lock(mutex_);
  record_.bytes_moved += static_cast<std::int64_t>(result.bytes_moved());
  record_.refinements += result.refinements();
  record_.fallbacks += result.fell_back() ? 1 : 0;
  if (result.compilations() > 0) {
    record_.compilations += result.compilations();
    add_event({Record::Event::Kind::kCompilation, address, 0, arrival, result.compile_seconds(),
               result.compilations()});
  }
  std::vector<Record::Device>& devices = devices_of(address);
  for (const v1::Span& span : result.spans()) {
    if (span.device() >= kMostDevices) continue;
    // A worker finds its GPUs when a job first proves long enough for them.
    if (span.device() >= devices.size()) {
      devices.resize(span.device() + 1, {address, v1::DEVICE_KIND_GPU});
    }
    devices[span.device()].elements += span.elements();
    devices[span.device()].seconds += span.seconds();
    const double begin = arrival + span.start_seconds();
    busy_.periods.emplace_back(begin, begin + span.seconds());
    add_event({Record::Event::Kind::kKernel, address, span.device(), begin, span.seconds(),
               span.elements(), share_of_all(estimated_share, span.estimated_share())});
  }
}

void Recorder::add_transfer(const Worker& worker, std::size_t bytes, Clock::time_point start) {
  const auto amount = static_cast<std::int64_t>(bytes);
  const std::lock_guard lock(mutex_);
  record_.bytes_moved += amount;
  add_event({Record::Event::Kind::kTransfer, worker.address(), 0, in_seconds(start - start_),
             in_seconds(Clock::now() - start), amount});
}

Record Recorder::record() const {
  const std::lock_guard lock(mutex_);
  Record record = record_;
  double elements = 0;
  for (const std::string& address : addresses_) {
    for (const Record::Device& device : devices_.at(address)) {
      elements += static_cast<double>(record.devices.emplace_back(device).elements);
    }
  }
  BusyTime busy = busy_;
  busy.count_periods();
  for (Record::Device& device : record.devices) {
    device.share = static_cast<double>(device.elements) / std::max(elements, 1.0);
    const double idle_seconds = busy.seconds - device.seconds;
    device.idle_seconds = idle_seconds < kRoundingSeconds ? 0 : idle_seconds;
  }
  return record;
}

std::vector<Record::Device>& Recorder::devices_of(const std::string& address) {
  const auto [found, is_new] = devices_.try_emplace(address);
  if (is_new) addresses_.push_back(address);
  return found->second;
}

void Recorder::add_event(Record::Event event) {
  if (record_.events.size() < kMostEvents) record_.events.push_back(std::move(event));
}

}  // namespace pararuby::cluster
