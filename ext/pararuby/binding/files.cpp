// The calls that load and save .npy files.
#include "ext/pararuby/graph/files.h"

#include <algorithm>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
#include "support/npy/snapshot.h"

namespace pararuby::binding {
namespace {

// A discarded array holds its file open, but is too small for Ruby to hurry. Collecting each time
// that their number has doubled costs little however many are in use.
void collect_discarded_files() {
  constexpr std::size_t kFewFiles = 64;
  static std::size_t fewest = 0;
  fewest = std::min(fewest, npy::Snapshot::count());
  if (npy::Snapshot::count() < 2 * std::max(fewest, kFewFiles)) return;
  protect([] { return rb_gc_start(); });
  fewest = npy::Snapshot::count();
}

// Raises Ruby's Errno for a failure. As in File.open, one for want of descriptors gets a second try
// after collecting garbage.
template <class Call>
auto call_system(const Call& call) {
  for (bool collected = false;; collected = true) {
    int number = 0;
    std::string path;
    try {
      return call();
    } catch (const npy::FileError& error) {
      number = error.number();
      path = error.what();
    }
    if (collected || (number != EMFILE && number != ENFILE)) {
      const VALUE text = to_ruby(path);
      protect([&]() -> VALUE { rb_syserr_fail_str(number, text); });
    }
    protect([] { return rb_gc_start(); });
  }
}

graph::NodePtr load_npy(const std::string& path) {
  collect_discarded_files();
  const auto load = [&](const CallContext& caller) { return graph::load_npy(path, caller); };
  return call_system([&] { return blocking_result(load); });
}

graph::NodePtr load_npy_on_workers(const std::string& path, const std::string& worker,
                                   VALUE context) {
  const auto load = [&](const cluster::Job& job) {
    return graph::load_npy(cluster::FilePlace{path, worker}, job);
  };
  return call_system([&] { return job_result(context, load); });
}

template <class Place>
VALUE save_at(const Place& place, VALUE given, VALUE context) {
  const Array array = from_ruby<Array>(given);
  const auto save = [&](const cluster::Job& job) {
    graph::save_npy(array.node, array.shape, place, job);
  };
  call_system([&] { run_job(context, save); });
  return given;
}

VALUE save_npy(VALUE array, const std::string& path, VALUE context) {
  return save_at(path, array, context);
}

VALUE save_npy_on_worker(VALUE array, const std::string& path, const std::string& worker,
                         VALUE context) {
  return save_at(cluster::FilePlace{path, worker}, array, context);
}

}  // namespace

void define_files(VALUE native) {
  define_function<load_npy>(native, "load_npy");
  define_function<save_npy>(native, "save_npy");
  define_function<load_npy_on_workers>(native, "load_npy_on_workers");
  define_function<save_npy_on_worker>(native, "save_npy_on_worker");
}

}  // namespace pararuby::binding
