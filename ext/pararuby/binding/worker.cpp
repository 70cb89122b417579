#include "ext/pararuby/binding/worker.h"

#include <functional>
#include <set>
#include <utility>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/cluster/evacuation.h"
#include "worker/interface/engine.h"
#include "worker/interface/host.h"

namespace pararuby::binding {
namespace {

using WorkerSetHandle = Handle<std::shared_ptr<cluster::WorkerSet>>;

// A second engine in this process, with one CPU device per thread count.
VALUE with_cpu_devices(VALUE /*self*/, VALUE threads) {
  return guard([&] {
    const std::vector<std::int64_t> counts = integers_from_ruby(threads);
    return worker_to_ruby(Engine::create({{counts.begin(), counts.end()}})->open_worker());
  });
}

VALUE with_unequal_devices(VALUE /*self*/) {
  return guard([] { return worker_to_ruby(host::engine_with_unequal_devices()->open_worker()); });
}

VALUE no_workers(VALUE /*self*/) {
  return guard([] { return WorkerSetHandle::wrap(std::make_shared<cluster::WorkerSet>()); });
}

// Leaves out a daemon that is already a member, by this address or by another.
VALUE add(VALUE self, VALUE others) {
  return guard([&] {
    const std::shared_ptr<cluster::WorkerSet> worker_set = worker_set_from_ruby(self);
    for (const auto& member : worker_set_from_ruby(others)->members()) {
      if (!worker_set->add(member)) member->worker->close();
    }
    return Qnil;
  });
}

cluster::Members members_at(VALUE self, VALUE addresses) {
  std::set<std::string> wanted;
  for (long position = 0; position < length_of(addresses); ++position) {
    wanted.insert(string_from_ruby(rb_ary_entry(addresses, position)));
  }
  cluster::Members members = worker_set_from_ruby(self)->members();
  std::erase_if(members,
                [&](const auto& member) { return !wanted.contains(member->worker->address()); });
  return members;
}

bool run_on(std::shared_ptr<cluster::WorkerSet> worker_set,
            const std::function<bool(const cluster::Job&)>& work) {
  const cluster::Context context{std::move(worker_set)};
  bool result = false;
  run_blocking([&](const CallContext& caller) { result = work({context, caller}); });
  return result;
}

VALUE is_needed(VALUE /*self*/) {
  return guard([] { return cluster::depends_on_daemons() ? Qtrue : Qfalse; });
}

// The workers stay members unless all that depends on them has been moved. False if it has no room.
VALUE remove_workers(VALUE self, VALUE addresses) {
  return guard([&] {
    const std::shared_ptr<cluster::WorkerSet> worker_set = worker_set_from_ruby(self);
    const cluster::Members leaving = members_at(self, addresses);
    const auto take_back = [&] {
      for (const auto& member : leaving) worker_set->add(member);
      return Qfalse;
    };
    for (const auto& member : leaving) worker_set->remove(member->worker->address());
    try {
      if (!run_on(worker_set, [&](const auto& job) { return cluster::evacuate(leaving, job); })) {
        return take_back();
      }
    } catch (...) {
      take_back();
      throw;
    }
    for (const auto& member : leaving) member->worker->close();
    return Qtrue;
  });
}

// Brings all that depends on the workers to this process. False if it has no room.
VALUE evacuate(VALUE self) {
  return guard([&] {
    worker_set_from_ruby(self)->is_closing = true;
    const cluster::Members leaving = worker_set_from_ruby(self)->members();
    const auto work = [&](const auto& job) { return cluster::evacuate(leaving, job); };
    return run_on(std::make_shared<cluster::WorkerSet>(), work) ? Qtrue : Qfalse;
  });
}

// Mends checkpoints, and lets draining workers go. False if their data has no room elsewhere.
VALUE tend(VALUE self) {
  return guard([&] {
    return run_on(worker_set_from_ruby(self), cluster::dismiss_draining) ? Qtrue : Qfalse;
  });
}

VALUE addresses_of(const cluster::Members& members) {
  return list_to_ruby(
      members, [](const auto& member) { return address_to_ruby(member->worker->address()); });
}

VALUE addresses(VALUE self) {
  return guard([&] { return addresses_of(worker_set_from_ruby(self)->members()); });
}

VALUE staying(VALUE self) {
  return guard([&] { return addresses_of(worker_set_from_ruby(self)->staying()); });
}

VALUE draining(VALUE self) {
  return guard([&] {
    cluster::Members members = worker_set_from_ruby(self)->members();
    std::erase_if(members, [](const auto& member) { return !member->worker->awaits_dismissal(); });
    return addresses_of(members);
  });
}

// For tests, which cannot fill the host's memory.
VALUE limit_memory(VALUE /*self*/, VALUE bytes) {
  return guard([&] {
    set_memory_limit(integer_from_ruby(bytes));
    return Qnil;
  });
}

VALUE share_evenly(VALUE self) {
  return guard([&] {
    worker_set_from_ruby(self)->shares_evenly = true;
    return Qnil;
  });
}

VALUE close_all(VALUE self) {
  return guard([&] {
    worker_set_from_ruby(self)->close();
    return Qnil;
  });
}

}  // namespace

VALUE worker_to_ruby(std::shared_ptr<Worker> worker) {
  return WorkerSetHandle::wrap(std::make_shared<cluster::WorkerSet>(std::move(worker)));
}

std::shared_ptr<cluster::WorkerSet> worker_set_from_ruby(VALUE worker_set) {
  return WorkerSetHandle::get(worker_set);
}

VALUE address_to_ruby(const std::string& address) {
  return address.empty() ? Qnil : string_to_ruby(address);
}

void define_worker(VALUE native) {
  const VALUE worker =
      WorkerSetHandle::define(rb_define_class_under(native, "Worker", rb_cObject), "worker");
  rb_define_singleton_method(worker, "with_cpu_devices", with_cpu_devices, 1);
  rb_define_singleton_method(worker, "with_unequal_devices", with_unequal_devices, 0);
  rb_define_singleton_method(worker, "none", no_workers, 0);
  rb_define_singleton_method(worker, "any_needed?", is_needed, 0);
  rb_define_singleton_method(worker, "limit_memory", limit_memory, 1);
  rb_define_method(worker, "addresses", addresses, 0);
  rb_define_method(worker, "add", add, 1);
  rb_define_method(worker, "remove", remove_workers, 1);
  rb_define_method(worker, "staying", staying, 0);
  rb_define_method(worker, "draining", draining, 0);
  rb_define_method(worker, "evacuate", evacuate, 0);
  rb_define_method(worker, "tend", tend, 0);
  rb_define_method(worker, "share_evenly", share_evenly, 0);
  rb_define_method(worker, "close", close_all, 0);
}

}  // namespace pararuby::binding
