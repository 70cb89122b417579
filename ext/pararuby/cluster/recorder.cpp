#include "ext/pararuby/cluster/recorder.h"

#include <algorithm>
#include <utility>

namespace pararuby::cluster {
namespace {

// Past this many the totals go on, but the trace stops growing.
constexpr std::size_t kMostEvents = 100'000;

double in_seconds(Recorder::Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace

void Recorder::introduce(Worker& worker, v1::DeviceKind wanted, const Caller& caller) {
  const std::string address = worker.address();
  const auto is_wanted = [&](const Record::Device& device) {
    return device.worker == address && (wanted != v1::DEVICE_KIND_GPU || device.kind == wanted);
  };
  {
    const std::lock_guard lock(mutex_);
    if (std::any_of(record_.devices.begin(), record_.devices.end(), is_wanted)) return;
  }
  if (wanted == v1::DEVICE_KIND_GPU) worker.find_gpus(caller);
  const v1::Description description = worker.describe(caller);
  const std::lock_guard lock(mutex_);
  std::size_t position = 0;
  for (const v1::DeviceDescription& device : description.devices()) {
    if (find_device(address, position) == nullptr) {
      record_.devices.push_back({address, position, device.kind()});
    }
    ++position;
  }
}

void Recorder::add_kernel() {
  const std::lock_guard lock(mutex_);
  ++record_.kernels;
}

void Recorder::add_task(const Worker& worker, const v1::TaskResult& result,
                        Clock::time_point start) {
  const std::string address = worker.address();
  const double arrival = in_seconds(start - start_);
  const std::lock_guard lock(mutex_);
  record_.bytes_moved += static_cast<std::int64_t>(result.bytes_moved());
  if (result.compilations() > 0) {
    record_.compilations += result.compilations();
    add_event({Record::Event::Kind::kCompilation, address, 0, arrival, result.compile_seconds(),
               result.compilations()});
  }
  for (const v1::Span& span : result.spans()) {
    Record::Device* device = find_device(address, span.device());
    if (device == nullptr || span.elements() == 0) continue;
    device->elements += span.elements();
    device->seconds += span.seconds();
    add_event({Record::Event::Kind::kKernel, address, span.device(), arrival + span.start_seconds(),
               span.seconds(), span.elements()});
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
  return record_;
}

Record::Device* Recorder::find_device(const std::string& worker, std::size_t position) {
  for (Record::Device& device : record_.devices) {
    if (device.worker == worker && device.position == position) return &device;
  }
  return nullptr;
}

void Recorder::add_event(Record::Event event) {
  if (record_.events.size() < kMostEvents) record_.events.push_back(std::move(event));
}

}  // namespace pararuby::cluster
