#include "ext/pararuby/binding/remote.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/fork.h"
#include "ext/pararuby/binding/guard.h"
#include "ext/pararuby/binding/values.h"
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

remote::Endpoint endpoint_from_ruby(VALUE host, VALUE port, VALUE key_file, VALUE insecure) {
  return {string_from_ruby(host), static_cast<std::uint16_t>(integer_from_ruby(port)),
          NIL_P(key_file) ? "" : string_from_ruby(key_file), RTEST(insecure)};
}

VALUE connect_to_daemon(VALUE /*self*/, VALUE host, VALUE port, VALUE key_file, VALUE insecure) {
  return guard([&] {
    const remote::Endpoint endpoint = endpoint_from_ruby(host, port, key_file, insecure);
    remote::Module& module = remote_module();
    std::shared_ptr<Worker> worker;
    run_blocking([&](const CallContext& caller) { worker = module.connect(endpoint, caller); });
    return worker_to_ruby(std::move(worker));
  });
}

// Calls a worker set of one, and gives the bytes that it holds for all its clients.
VALUE memory_used_by(VALUE /*self*/, VALUE handle) {
  return guard([&] {
    const std::shared_ptr<cluster::Member> member = worker_set_from_ruby(handle)->members().at(0);
    v1::Description description;
    run_blocking([&](const CallContext& caller) { description = member->describe(caller); });
    return protect([&] { return ULL2NUM(description.memory_used()); });
  });
}

// [kind, name, threads, memory]
VALUE device_row(const v1::DeviceDescription& device) {
  return protect([&] {
    const char* kind = device.kind() == v1::DEVICE_KIND_GPU ? "gpu" : "cpu";
    return rb_ary_new_from_args(4, ID2SYM(rb_intern(kind)),
                                rb_utf8_str_new_cstr(device.name().c_str()),
                                UINT2NUM(device.threads()), ULL2NUM(device.memory()));
  });
}

VALUE inspect_daemon(VALUE /*self*/, VALUE host, VALUE port, VALUE key_file, VALUE insecure) {
  return guard([&] {
    const remote::Endpoint endpoint = endpoint_from_ruby(host, port, key_file, insecure);
    remote::Module& module = remote_module();
    remote::Inspection found;
    run_blocking([&](const CallContext& caller) { found = module.inspect(endpoint, caller); });
    const VALUE devices = list_to_ruby(found.description.devices(), device_row);
    return protect([&] {
      const VALUE hash = rb_hash_new();
      const auto set = [&](const char* key, VALUE value) {
        rb_hash_aset(hash, ID2SYM(rb_intern(key)), value);
      };
      set("devices", devices);
      set("version", rb_utf8_str_new_cstr(found.version.c_str()));
      set("mismatch", found.mismatch.empty() ? Qnil : rb_utf8_str_new_cstr(found.mismatch.c_str()));
      set("memory_used", ULL2NUM(found.description.memory_used()));
      set("memory_limit", ULL2NUM(found.description.memory_limit()));
      set("clients", LL2NUM(found.clients));
      set("running_tasks", LL2NUM(found.running_tasks));
      set("finished_tasks", LL2NUM(found.finished_tasks));
      set("draining", found.is_draining ? Qtrue : Qfalse);
      return hash;
    });
  });
}

VALUE default_key_file(VALUE /*self*/) {
  return guard([] { return string_to_ruby(remote_module().default_key_file()); });
}

VALUE check_key(VALUE /*self*/, VALUE file) {
  return guard([&] {
    remote_module().check_key(string_from_ruby(file));
    return Qnil;
  });
}

}  // namespace

void define_remote(VALUE native) {
  rb_define_singleton_method(native, "default_key_file", default_key_file, 0);
  rb_define_singleton_method(native, "check_key", check_key, 1);
  rb_define_singleton_method(native, "connect", connect_to_daemon, 4);
  rb_define_singleton_method(native, "memory_used_by", memory_used_by, 1);
  rb_define_singleton_method(native, "inspect_daemon", inspect_daemon, 4);
}

}  // namespace pararuby::binding
