#pragma once

#include <ruby.h>

#include <memory>
#include <string>
#include <utility>

#include "ext/pararuby/binding/conversions.h"
#include "ext/pararuby/binding/guard.h"

namespace pararuby::binding {

// The Ruby class whose objects each own one `Payload`. No payload refers to a Ruby object, so there
// is nothing to mark or to move. `wrap` and `from` are for use inside `guard`.
template <class Payload>
class Handle {
 public:
  static VALUE define(VALUE owner, const char* name) {
    const VALUE ruby_class = rb_define_class_under(owner, name, rb_cObject);
    type_.wrap_struct_name = name;
    type_.function.dfree = [](void* payload) { delete static_cast<Payload*>(payload); };
    type_.flags = RUBY_TYPED_FREE_IMMEDIATELY;
    rb_undef_alloc_func(ruby_class);
    rb_gc_register_mark_object(ruby_class);
    return class_ = ruby_class;
  }

  template <class... Arguments>
  static VALUE wrap(Arguments&&... arguments) {
    auto payload = std::make_unique<Payload>(std::forward<Arguments>(arguments)...);
    const VALUE object = protect([] { return rb_data_typed_object_wrap(class_, nullptr, &type_); });
    RTYPEDDATA_DATA(object) = payload.release();
    return object;
  }

  static VALUE ruby_class() { return class_; }
  static bool is(VALUE object) { return rb_typeddata_is_kind_of(object, &type_) != 0; }

  static Payload& from(VALUE object) {
    if (!is(object)) {
      throw RubyError(rb_eTypeError, std::string("expected a ") + type_.wrap_struct_name +
                                         ", not " + describe(object));
    }
    return *static_cast<Payload*>(RTYPEDDATA_DATA(object));
  }

 private:
  static inline rb_data_type_t type_{};
  static inline VALUE class_ = Qnil;
};

}  // namespace pararuby::binding
