// Lets other libraries read an NDArray through Ruby's MemoryView.
#include <ruby.h>
#include <ruby/memory_view.h>

#include <memory>
#include <string>
#include <vector>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/context.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/graph/nodes/records.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "support/memory/records.h"

namespace pararuby::binding {
namespace {

// In the language of Array#pack and the order of v1::Dtype. A bool is a byte.
constexpr std::string_view kLetters = " CcCsSlLqQfd";

// What a view points to. The view owns it, so it outlasts the array's `free`.
struct Export {
  Bytes bytes;
  std::string format;
  std::vector<ssize_t> shape;
  std::vector<ssize_t> strides;
};

Bytes exported_bytes(const graph::NodePtr& node, const cluster::Job& job) {
  if (node->size() == 0) return allocate_bytes(1).slice(0, 0);  // not null, which means failure
  if (node->dtypes().size() > 1) job.caller.before_waiting();
  return records_of(graph::read(node, {0, node->size()}, job), node->size());
}

bool can_offer(const graph::Shape& shape, int flags) {
  const auto asks = [&](int flag) { return (flags & flag) == flag; };
  if (asks(RUBY_MEMORY_VIEW_WRITABLE)) return false;
  if (asks(RUBY_MEMORY_VIEW_ROW_MAJOR) || !asks(RUBY_MEMORY_VIEW_COLUMN_MAJOR)) return true;
  return shape.size() <= 1;
}

VALUE fill(VALUE ruby_array, rb_memory_view_t& view, int flags) {
  const Array array = from_ruby<Array>(ruby_array);
  if (!can_offer(array.shape, flags)) return Qfalse;

  auto owned = std::make_unique<Export>();
  run_job(current_context(),
          [&](const cluster::Job& job) { owned->bytes = exported_bytes(array.node, job); });
  for (const v1::Dtype dtype : array.node->dtypes()) owned->format += kLetters.at(dtype);
  // Ruby's own helpers take a view to have an axis.
  owned->shape.assign(array.shape.begin(), array.shape.end());
  if (owned->shape.empty()) owned->shape = {1};
  owned->strides.resize(owned->shape.size());

  view = {};
  view.obj = ruby_array;
  view.data = owned->bytes.data.get();
  view.byte_size = static_cast<ssize_t>(owned->bytes.size);
  view.readonly = true;
  view.format = owned->format.c_str();
  view.item_size = static_cast<ssize_t>(record_bytes(array.node->dtypes()));
  view.ndim = std::ssize(owned->shape);
  view.shape = owned->shape.data();
  view.strides = owned->strides.data();
  rb_memory_view_fill_contiguous_strides(view.ndim, view.item_size, view.shape, true,
                                         owned->strides.data());
  view.private_data = owned.release();
  return Qtrue;
}

bool get(VALUE array, rb_memory_view_t* view, int flags) {
  return RTEST(guard([&] { return fill(array, *view, flags); }));
}

bool release(VALUE /*array*/, rb_memory_view_t* view) {
  delete static_cast<Export*>(view->private_data);
  view->private_data = nullptr;
  return true;
}

bool is_available(VALUE /*array*/) { return true; }

}  // namespace

void define_memory_view() {
  static constexpr rb_memory_view_entry_t kEntry{get, release, is_available};
  const VALUE library = rb_const_get(rb_cObject, rb_intern("ParaRuby"));
  rb_memory_view_register(rb_const_get(library, rb_intern("NDArray")), &kEntry);
}

}  // namespace pararuby::binding
