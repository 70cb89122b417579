#include "ext/pararuby/binding/context.h"

#include <algorithm>
#include <array>
#include <exception>
#include <limits>
#include <set>
#include <string>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/binding/progress_bar.h"
#include "ext/pararuby/binding/worker.h"
#include "ext/pararuby/cluster/context/feedback.h"
#include "ext/pararuby/cluster/context/recorder.h"
#include "ext/pararuby/cluster/local_worker.h"
#include "ext/pararuby/cluster/worker_set.h"

namespace pararuby::binding {
namespace {

using ContextHandle = Handle<cluster::Context>;
using RecorderHandle = Handle<std::shared_ptr<cluster::Recorder>>;

// Only within `protect`.
VALUE kind_to_ruby(v1::DeviceKind kind) {
  return ID2SYM(rb_intern(kind == v1::DEVICE_KIND_GPU ? "gpu" : "cpu"));
}

void set_split(cluster::Context& context, VALUE split) {
  if (!SYMBOL_P(split)) {
    context.split = v1::SPLIT_FIXED;
    context.gpu_share = RFLOAT_VALUE(protect([&] { return rb_to_float(split); }));
  } else if (split == protect([] { return ID2SYM(rb_intern("sampled")); })) {
    context.split = v1::SPLIT_SAMPLED;
  }
}

VALUE new_context(VALUE /*self*/, VALUE worker, VALUE device, VALUE threads, VALUE gpu_memory,
                  VALUE pieces, VALUE recorders, VALUE split, VALUE progress) {
  return guard([&] {
    cluster::Context context{NIL_P(worker) ? cluster::home_worker_set()
                                           : worker_set_from_ruby(worker)};
    for (const v1::DeviceKind kind : {v1::DEVICE_KIND_CPU, v1::DEVICE_KIND_GPU}) {
      if (device == protect([&] { return kind_to_ruby(kind); })) context.device = kind;
    }
    if (!NIL_P(threads)) {
      context.threads = std::min<std::int64_t>(integer_from_ruby(threads),
                                               std::numeric_limits<std::int32_t>::max());
    }
    if (!NIL_P(gpu_memory)) context.gpu_memory = integer_from_ruby(gpu_memory);
    set_split(context, split);
    context.progress = progress != Qfalse;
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
    const std::shared_ptr<cluster::WorkerSet> worker_set = ContextHandle::get(context).worker_set;
    std::vector<cluster::WorkerSet::Device> all;
    run_blocking([&](const CallContext& caller) { all = worker_set->devices(caller); });
    return list_to_ruby(all, [&](const cluster::WorkerSet::Device& each) {
      const v1::DeviceDescription& device = each.description;
      const VALUE address = address_to_ruby(each.worker);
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

// [worker, kind, elements, seconds, share, idle seconds]
VALUE device_to_ruby(const cluster::Record::Device& device) {
  const VALUE worker = address_to_ruby(device.worker);
  return protect([&] {
    return rb_ary_new_from_args(6, worker, kind_to_ruby(device.kind), LL2NUM(device.elements),
                                DBL2NUM(device.seconds), DBL2NUM(device.share),
                                DBL2NUM(device.idle_seconds));
  });
}

// [kind, worker, device, start, seconds, amount, estimated share]
VALUE event_to_ruby(const cluster::Record::Event& event) {
  static constexpr std::array kKinds{"kernel", "compilation", "transfer"};
  const char* kind = kKinds.at(static_cast<std::size_t>(event.kind));
  const VALUE worker = address_to_ruby(event.worker);
  return protect([&] {
    return rb_ary_new_from_args(7, ID2SYM(rb_intern(kind)), worker, SIZET2NUM(event.device),
                                DBL2NUM(event.start), DBL2NUM(event.seconds), LL2NUM(event.amount),
                                DBL2NUM(event.estimated_share));
  });
}

// [kernels, compilations, bytes moved, devices, events]
VALUE record(VALUE self) {
  return guard([&] {
    const cluster::Record record = RecorderHandle::get(self)->record();
    const VALUE devices = list_to_ruby(record.devices, device_to_ruby);
    const VALUE events = list_to_ruby(record.events, event_to_ruby);
    return protect([&] {
      return rb_ary_new_from_args(7, LL2NUM(record.kernels), LL2NUM(record.compilations),
                                  LL2NUM(record.bytes_moved), devices, events,
                                  LL2NUM(record.refinements), LL2NUM(record.fallbacks));
    });
  });
}

// Each is given once in a process, since a loop would meet the same trouble on every turn.
void give_warnings(cluster::Feedback& feedback) {
  constexpr std::size_t kMostRemembered = 1000;
  static auto* const given = new std::set<std::string>;  // Ruby's lock guards it
  for (const std::string& warning : feedback.take_warnings()) {
    if (given->size() == kMostRemembered) given->clear();
    if (!given->insert(warning).second) continue;
    const VALUE text = string_to_ruby("ParaRuby: " + warning);
    protect([&] { return rb_funcall(rb_mKernel, rb_intern("warn"), 1, text); });
  }
}

void run_watched(cluster::Context& settings, const std::function<void(const cluster::Job&)>& work) {
  ProgressBar bar;
  const auto counted = [&](CallContext caller) {
    caller.elements_done = settings.feedback->start();
    work({settings, caller});
  };
  for (settings.may_collect = true;; settings.may_collect = false) {
    try {
      return run_blocking(counted, [&] {
        if (settings.progress) bar.update(settings.feedback->progress());
      });
    } catch (const cluster::WantsCollection&) {
      // Ruby is called once the exception has been dealt with.
    }
    protect([] { return rb_gc_start(); });
  }
}

}  // namespace

void run_job(VALUE context, const std::function<void(const cluster::Job&)>& work) {
  cluster::Feedback feedback;
  cluster::Context settings = ContextHandle::get(context);
  settings.feedback = &feedback;
  std::exception_ptr error;
  try {
    run_watched(settings, work);
  } catch (const RubyJump&) {
    throw;  // Ruby must not be called while it is on its way out
  } catch (...) {
    error = std::current_exception();  // a warning may switch fibers, which a handler must not
  }
  give_warnings(feedback);
  if (error) std::rethrow_exception(error);
}

void define_context(VALUE native) {
  const VALUE context =
      ContextHandle::define(rb_define_class_under(native, "Context", rb_cObject), "context");
  rb_define_singleton_method(context, "new", new_context, 8);
  rb_define_singleton_method(native, "devices", devices, 1);

  const VALUE recorder =
      RecorderHandle::define(rb_define_class_under(native, "Recorder", rb_cObject), "recorder");
  rb_define_singleton_method(recorder, "new", new_recorder, 0);
  rb_define_method(recorder, "record", record, 0);
}

}  // namespace pararuby::binding
