#include "ext/pararuby/binding/worker.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/cluster/recovery/evacuation.h"
#include "worker/interface/engine.h"

namespace pararuby::binding {
namespace {

using cluster::WorkerSet;

// A second engine in this process, with one CPU device per thread count.
WorkerSetPtr with_cpu_devices(std::vector<unsigned> threads) {
  return std::make_shared<WorkerSet>(Engine::create({std::move(threads)})->open_worker());
}

WorkerSetPtr no_workers() { return std::make_shared<WorkerSet>(); }

// Leaves out a daemon that is already a member, by this address or by another.
void add(const WorkerSetPtr& workers, const WorkerSetPtr& others) {
  for (const auto& member : others->members()) {
    if (!workers->add(member)) member->worker->close();
  }
}

bool run_on(WorkerSetPtr workers, const std::function<bool(const cluster::Job&)>& work) {
  const cluster::Context context{std::move(workers)};
  return blocking_result([&](const CallContext& caller) { return work({context, caller}); });
}

// The workers stay members unless all that depends on them has been moved. False if it has no room.
bool remove_workers(const WorkerSetPtr& workers, const std::vector<std::string>& addresses) {
  cluster::Members leaving = workers->members();
  std::erase_if(leaving, [&](const auto& member) {
    return std::ranges::find(addresses, member->worker->address()) == addresses.end();
  });
  const auto take_back = [&] {
    for (const auto& member : leaving) workers->add(member);
    return false;
  };
  for (const auto& member : leaving) workers->remove(member->worker->address());
  try {
    if (!run_on(workers, [&](const auto& job) { return cluster::evacuate(leaving, job); })) {
      return take_back();
    }
  } catch (...) {
    take_back();
    throw;
  }
  for (const auto& member : leaving) member->worker->close();
  return true;
}

// Brings all that depends on the workers to this process. False if it has no room.
bool evacuate(const WorkerSetPtr& workers) {
  workers->is_closing = true;
  const cluster::Members leaving = workers->members();
  return run_on(no_workers(), [&](const auto& job) { return cluster::evacuate(leaving, job); });
}

// Mends checkpoints, and lets draining workers go. False if their data has no room elsewhere.
bool tend(const WorkerSetPtr& workers) { return run_on(workers, cluster::dismiss_draining); }

VALUE addresses_of(const cluster::Members& members) {
  return list_to_ruby(
      members, [](const auto& member) { return to_ruby(address_of(member->worker->address())); });
}

VALUE addresses(const WorkerSetPtr& workers) { return addresses_of(workers->members()); }

VALUE staying(const WorkerSetPtr& workers) { return addresses_of(workers->staying()); }

VALUE draining(const WorkerSetPtr& workers) {
  cluster::Members members = workers->members();
  std::erase_if(members, [](const auto& member) { return !member->worker->awaits_dismissal(); });
  return addresses_of(members);
}

void close_all(const WorkerSetPtr& workers) { workers->close(); }

}  // namespace

void define_worker(VALUE native) {
  const VALUE worker = Handle<WorkerSetPtr>::define(native, "Worker");
  define_function<with_cpu_devices>(worker, "with_cpu_devices");
  define_function<no_workers>(worker, "none");
  define_function<cluster::depends_on_daemons>(worker, "any_needed?");
  define_method<addresses>(worker, "addresses");
  define_method<add>(worker, "add");
  define_method<remove_workers>(worker, "remove");
  define_method<staying>(worker, "staying");
  define_method<draining>(worker, "draining");
  define_method<evacuate>(worker, "evacuate");
  define_method<tend>(worker, "tend");
  define_method<close_all>(worker, "close");
}

}  // namespace pararuby::binding
