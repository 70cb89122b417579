#include "ext/pararuby/binding/context.h"

#include <algorithm>
#include <array>
#include <exception>
#include <set>
#include <string>

#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/binding/handle.h"
#include "ext/pararuby/binding/progress_bar.h"
#include "ext/pararuby/binding/worker.h"
#include "ext/pararuby/cluster/context/feedback.h"
#include "ext/pararuby/cluster/context/recorder.h"
#include "ext/pararuby/cluster/data/local_worker.h"
#include "ext/pararuby/cluster/data/worker_set.h"

namespace pararuby::binding {

using cluster::Record;
using RecorderPtr = std::shared_ptr<cluster::Recorder>;

template <>
struct Convert<RecorderPtr> : Handle<RecorderPtr> {};

template <>
struct Convert<Record::Device> {
  static VALUE to(const Record::Device& it) {
    return tuple_to_ruby(address_of(it.worker), it.kind, it.elements, it.seconds, it.share,
                         it.idle_seconds);
  }
};

template <>
struct Convert<Record::Event> {
  static VALUE to(const Record::Event& it) {
    static constexpr std::array kKinds{"kernel", "compilation", "transfer"};
    return tuple_to_ruby(Symbol{kKinds.at(static_cast<std::size_t>(it.kind))},
                         address_of(it.worker), it.device, it.start, it.seconds, it.amount,
                         it.estimated_share);
  }
};

namespace {

using ContextHandle = Handle<cluster::Context>;

// `split` is a Symbol, or the GPUs' share.
VALUE new_context(const std::optional<WorkerSetPtr>& workers, v1::DeviceKind device,
                  std::optional<std::int64_t> threads, std::optional<std::int64_t> gpu_memory,
                  const std::optional<PolicyPtr>& policy, std::vector<RecorderPtr> recorders,
                  VALUE split, std::optional<bool> progress) {
  cluster::Context context{workers ? *workers : cluster::home_worker_set()};
  context.device = device;
  context.threads = std::min<std::int64_t>(threads.value_or(0), INT32_MAX);
  context.gpu_memory = gpu_memory.value_or(0);
  context.policy = policy.value_or(nullptr);
  context.recorders = std::move(recorders);
  context.progress = progress.value_or(true);
  if (!SYMBOL_P(split)) {
    context.split = v1::SPLIT_FIXED;
    context.gpu_share = from_ruby<double>(split);
  } else if (from_ruby<Symbol>(split).name == "sampled") {
    context.split = v1::SPLIT_SAMPLED;
  }
  return ContextHandle::wrap(std::move(context));
}

VALUE devices(VALUE context) {
  const WorkerSetPtr workers = ContextHandle::from(context).worker_set;
  const auto all =
      blocking_result([&](const CallContext& caller) { return workers->devices(caller); });
  return list_to_ruby(all, [](const cluster::WorkerSet::Device& each) {
    const v1::DeviceDescription& it = each.description;
    return tuple_to_ruby(address_of(each.worker), it.kind(), it.name(), it.memory());
  });
}

VALUE new_recorder() { return Handle<RecorderPtr>::wrap(std::make_shared<cluster::Recorder>()); }

VALUE record(const RecorderPtr& recorder) {
  const Record it = recorder->record();
  return tuple_to_ruby(it.kernels, it.compilations, it.bytes_moved, it.devices, it.events,
                       it.refinements, it.fallbacks);
}

// Each is given once in a process, since a loop would meet the same trouble on every turn.
void give_warnings(cluster::Feedback& feedback) {
  constexpr std::size_t kMostRemembered = 1000;
  static auto* const given = new std::set<std::string>;  // Ruby's lock guards it
  for (const std::string& warning : feedback.take_warnings()) {
    if (given->size() == kMostRemembered) given->clear();
    if (!given->insert(warning).second) continue;
    const VALUE text = to_ruby("ParaRuby: " + warning);
    protect([&] { return rb_funcall(rb_mKernel, rb_intern("warn"), 1, text); });
  }
}

void run_watched(cluster::Context& settings, FunctionRef<void(const cluster::Job&)> work) {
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

void run_job(VALUE context, FunctionRef<void(const cluster::Job&)> work) {
  cluster::Feedback feedback;
  cluster::Context settings = ContextHandle::from(context);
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

VALUE current_context() { return call_library("Settings", "context"); }

void define_context(VALUE native) {
  define_function<new_context>(ContextHandle::define(native, "Context"), "new");
  define_function<devices>(native, "devices");
  const VALUE recorder = Handle<RecorderPtr>::define(native, "Recorder");
  define_function<new_recorder>(recorder, "new");
  define_method<record>(recorder, "record");
}

}  // namespace pararuby::binding
