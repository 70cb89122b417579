#include "ext/pararuby/binding/files.h"

#include <algorithm>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/blocking.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/guard.h"
#include "ext/pararuby/graph/files.h"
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
void call_system(const Call& call) {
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
      const VALUE text = string_to_ruby(path);
      protect([&]() -> VALUE { rb_syserr_fail_str(number, text); });
    }
    protect([] { return rb_gc_start(); });
  }
}

VALUE load_npy(VALUE /*self*/, VALUE ruby_path) {
  return guard([&] {
    const std::string path = string_from_ruby(ruby_path);
    collect_discarded_files();
    graph::NodePtr node;
    call_system([&] {
      run_blocking([&](const CallContext& caller) { node = graph::load_npy(path, caller); });
    });
    return array_to_ruby({node, node->shape()});
  });
}

VALUE save_npy(VALUE /*self*/, VALUE ruby_array, VALUE ruby_path, VALUE context) {
  return guard([&] {
    const Array array = array_from_ruby(ruby_array);
    const std::string path = string_from_ruby(ruby_path);
    call_system([&] {
      run_job(context, [&](const cluster::Job& job) {
        graph::save_npy(array.node, array.shape, path, job);
      });
    });
    return ruby_array;
  });
}

VALUE load_npy_on_workers(VALUE /*self*/, VALUE path, VALUE worker, VALUE context) {
  return guard([&] {
    const cluster::FilePlace place{string_from_ruby(path), string_from_ruby(worker)};
    graph::NodePtr node;
    call_system([&] {
      run_job(context, [&](const cluster::Job& job) { node = graph::load_npy(place, job); });
    });
    return array_to_ruby({node, node->shape()});
  });
}

VALUE save_npy_on_worker(VALUE /*self*/, VALUE ruby_array, VALUE path, VALUE worker,
                         VALUE context) {
  return guard([&] {
    const Array array = array_from_ruby(ruby_array);
    const cluster::FilePlace place{string_from_ruby(path), string_from_ruby(worker)};
    call_system([&] {
      run_job(context, [&](const cluster::Job& job) {
        graph::save_npy(array.node, array.shape, place, job);
      });
    });
    return ruby_array;
  });
}

}  // namespace

void define_files(VALUE native) {
  rb_define_singleton_method(native, "load_npy", load_npy, 1);
  rb_define_singleton_method(native, "save_npy", save_npy, 3);
  rb_define_singleton_method(native, "load_npy_on_workers", load_npy_on_workers, 3);
  rb_define_singleton_method(native, "save_npy_on_worker", save_npy_on_worker, 4);
}

}  // namespace pararuby::binding
