// The calls that reach daemons, and so load gRPC.
#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/binding/fork.h"
#include "ext/pararuby/binding/worker.h"
#include "ext/pararuby/cluster/rpc/module.h"

namespace pararuby::binding {
namespace {

// Called with Ruby's lock, so that no fork comes between loading gRPC and preparing it for forks.
remote::Module& remote_module() {
  static bool has_hooks = false;
  remote::Module& module = remote::module();
  if (!has_hooks) {
    add_fork_hooks({[] { remote::module().prepare_for_fork(); },
                    [](bool /*in_child*/) { remote::module().resume_after_fork(); }});
    has_hooks = true;
  }
  return module;
}

WorkerSetPtr connect_to_daemon(const std::string& host, std::uint16_t port,
                               const std::optional<std::string>& key_file, bool insecure) {
  const remote::Endpoint endpoint{host, port, key_file.value_or(""), insecure};
  remote::Module& module = remote_module();
  return std::make_shared<cluster::WorkerSet>(
      blocking_result([&](const CallContext& caller) { return module.connect(endpoint, caller); }));
}

// Calls a worker set of one, and gives the bytes that it holds for all its clients.
std::int64_t memory_used_by(const WorkerSetPtr& workers) {
  const std::shared_ptr<cluster::Member> member = workers->members().at(0);
  const auto describe = [&](const CallContext& caller) { return member->describe(caller); };
  return static_cast<std::int64_t>(blocking_result(describe).memory_used());
}

VALUE inspect_daemon(const std::string& host, std::uint16_t port,
                     const std::optional<std::string>& key_file, bool insecure) {
  const remote::Endpoint endpoint{host, port, key_file.value_or(""), insecure};
  remote::Module& module = remote_module();
  const remote::Inspection found =
      blocking_result([&](const CallContext& caller) { return module.inspect(endpoint, caller); });
  const VALUE hash = protect([] { return rb_hash_new(); });
  const auto set = [&](const char* key, VALUE value) {
    protect([&] { return rb_hash_aset(hash, ID2SYM(rb_intern(key)), value); });
  };
  set("devices", list_to_ruby(found.description.devices(), [](const v1::DeviceDescription& it) {
        return tuple_to_ruby(it.kind(), it.name(), it.threads(), it.memory());
      }));
  set("version", to_ruby(found.version));
  set("mismatch", found.mismatch.empty() ? Qnil : to_ruby(found.mismatch));
  set("memory_used", to_ruby(found.description.memory_used()));
  set("memory_limit", to_ruby(found.description.memory_limit()));
  set("clients", to_ruby(found.clients));
  set("running_tasks", to_ruby(found.running_tasks));
  set("finished_tasks", to_ruby(found.finished_tasks));
  set("draining", to_ruby(found.is_draining));
  return hash;
}

std::string default_key_file() { return remote_module().default_key_file(); }

void check_key(const std::string& file) { remote_module().check_key(file); }

}  // namespace

void define_remote(VALUE native) {
  define_function<default_key_file>(native, "default_key_file");
  define_function<check_key>(native, "check_key");
  define_function<connect_to_daemon>(native, "connect");
  define_function<memory_used_by>(native, "memory_used_by");
  define_function<inspect_daemon>(native, "inspect_daemon");
}

}  // namespace pararuby::binding
