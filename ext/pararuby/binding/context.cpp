#include "ext/pararuby/binding/context.h"

#include <algorithm>
#include <array>
#include <limits>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/binding/worker.h"
#include "ext/pararuby/cluster/home.h"
#include "ext/pararuby/cluster/recorder.h"

namespace pararuby::binding {
namespace {

using ContextHandle = Handle<cluster::Context>;
using RecorderHandle = Handle<std::shared_ptr<cluster::Recorder>>;

// Only within `protect`.
VALUE kind_to_ruby(v1::DeviceKind kind) {
  return ID2SYM(rb_intern(kind == v1::DEVICE_KIND_GPU ? "gpu" : "cpu"));
}

VALUE new_context(VALUE /*self*/, VALUE worker, VALUE device, VALUE threads, VALUE gpu_memory,
                  VALUE pieces, VALUE recorders) {
  return guard([&] {
    cluster::Context context{NIL_P(worker) ? cluster::home() : worker_from_ruby(worker)};
    for (const v1::DeviceKind kind : {v1::DEVICE_KIND_CPU, v1::DEVICE_KIND_GPU}) {
      if (device == protect([&] { return kind_to_ruby(kind); })) context.device = kind;
    }
    if (!NIL_P(threads)) {
      context.threads = std::min<std::int64_t>(integer_from_ruby(threads),
                                               std::numeric_limits<std::int32_t>::max());
    }
    if (!NIL_P(gpu_memory)) context.gpu_memory = integer_from_ruby(gpu_memory);
    context.pieces = integer_from_ruby(pieces);
    for (long position = 0; position < length_of(recorders); ++position) {
      context.recorders.push_back(RecorderHandle::get(rb_ary_entry(recorders, position)));
    }
    return ContextHandle::wrap(std::move(context));
  });
}

// [[worker, kind, name, memory], ...]
VALUE devices(VALUE /*self*/, VALUE context) {
  return guard([&] {
    const std::shared_ptr<Worker> worker = ContextHandle::get(context).worker;
    v1::Description description;
    run_blocking([&](const Caller& caller) {
      worker->find_gpus(caller);
      description = worker->describe(caller);
    });
    return list_to_ruby(description.devices(), [&](const v1::DeviceDescription& device) {
      const VALUE address = address_to_ruby(worker->address());
      const VALUE name = string_to_ruby(device.name());
      return protect([&] {
        return rb_ary_new_from_args(4, address, kind_to_ruby(device.kind()), name,
                                    ULL2NUM(device.memory()));
      });
    });
  });
}

VALUE new_recorder(VALUE /*self*/) {
  return guard([] { return RecorderHandle::wrap(std::make_shared<cluster::Recorder>()); });
}

// [worker, kind, elements, seconds]
VALUE device_to_ruby(const cluster::Record::Device& device) {
  const VALUE worker = address_to_ruby(device.worker);
  return protect([&] {
    return rb_ary_new_from_args(4, worker, kind_to_ruby(device.kind), LL2NUM(device.elements),
                                DBL2NUM(device.seconds));
  });
}

// [kind, worker, device, start, seconds, amount]
VALUE event_to_ruby(const cluster::Record::Event& event) {
  static constexpr std::array kKinds{"kernel", "compilation", "transfer"};
  const char* kind = kKinds.at(static_cast<std::size_t>(event.kind));
  const VALUE worker = address_to_ruby(event.worker);
  return protect([&] {
    return rb_ary_new_from_args(6, ID2SYM(rb_intern(kind)), worker, SIZET2NUM(event.device),
                                DBL2NUM(event.start), DBL2NUM(event.seconds), LL2NUM(event.amount));
  });
}

// [kernels, compilations, bytes moved, devices, events]
VALUE record(VALUE self) {
  return guard([&] {
    const cluster::Record record = RecorderHandle::get(self)->record();
    const VALUE devices = list_to_ruby(record.devices, device_to_ruby);
    const VALUE events = list_to_ruby(record.events, event_to_ruby);
    return protect([&] {
      return rb_ary_new_from_args(5, LL2NUM(record.kernels), LL2NUM(record.compilations),
                                  LL2NUM(record.bytes_moved), devices, events);
    });
  });
}

}  // namespace

void run_job(VALUE context, const std::function<void(const cluster::Job&)>& work) {
  const cluster::Context settings = ContextHandle::get(context);
  run_blocking([&](const Caller& caller) { work({settings, caller}); });
}

void define_context(VALUE native) {
  const VALUE context =
      ContextHandle::define(rb_define_class_under(native, "Context", rb_cObject), "context");
  rb_define_singleton_method(context, "new", new_context, 6);
  rb_define_singleton_method(native, "devices", devices, 1);

  const VALUE recorder =
      RecorderHandle::define(rb_define_class_under(native, "Recorder", rb_cObject), "recorder");
  rb_define_singleton_method(recorder, "new", new_recorder, 0);
  rb_define_method(recorder, "record", record, 0);
}

}  // namespace pararuby::binding
