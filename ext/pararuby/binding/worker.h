// Native::Worker, a Ruby handle on some workers.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/cluster/data/worker_set.h"

namespace pararuby::binding {

using WorkerSetPtr = std::shared_ptr<cluster::WorkerSet>;
using PolicyPtr = std::shared_ptr<cluster::Policy>;

template <>
struct Convert<PolicyPtr> : Handle<PolicyPtr> {};

template <>
struct Convert<WorkerSetPtr> : Handle<WorkerSetPtr> {
  static VALUE to(const WorkerSetPtr& workers) { return wrap(workers); }
};

// :cpu or :gpu. Anything else leaves it open.
template <>
struct Convert<v1::DeviceKind> {
  static v1::DeviceKind from(VALUE symbol) {
    const std::string name = from_ruby<Symbol>(symbol).name;
    if (name == "cpu") return v1::DEVICE_KIND_CPU;
    return name == "gpu" ? v1::DEVICE_KIND_GPU : v1::DEVICE_KIND_UNSPECIFIED;
  }
  static VALUE to(v1::DeviceKind kind) {
    return to_ruby(Symbol{kind == v1::DEVICE_KIND_GPU ? "gpu" : "cpu"});
  }
};

// A worker in this process has none.
inline std::optional<std::string> address_of(const std::string& address) {
  return address.empty() ? std::nullopt : std::optional(address);
}

}  // namespace pararuby::binding
