#include "ext/pararuby/binding/guard.h"

#include <cstdint>
#include <exception>
#include <new>

#include "ext/pararuby/binding/conversions.h"
#include "ext/pararuby/frontend/block.h"
#include "ext/pararuby/graph/nodes/fault.h"
#include "support/error.h"

namespace pararuby::binding {
namespace {

VALUE class_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kArgument:
      return rb_eArgError;
    case ErrorKind::kShape:
      return library_constant("ShapeError");
    case ErrorKind::kFormat:
      return library_constant("FormatError");
    case ErrorKind::kDevice:
      return library_constant("DeviceError");
    case ErrorKind::kOutOfMemory:
      return library_constant("OutOfMemory");
    case ErrorKind::kConnection:
      return library_constant("ConnectionError");
    case ErrorKind::kAuthentication:
      return library_constant("AuthenticationError");
    case ErrorKind::kDataLost:
      return library_constant("DataLost");
    default:
      return library_constant("Error");
  }
}

VALUE new_exception(VALUE error_class, std::string_view message) {
  const VALUE text = Convert<std::string>::to(message);
  return protect([&] { return rb_exc_new_str(error_class, text); });
}

VALUE site_to_ruby(std::uint32_t site) { return call_library("Site", "fetch", UINT2NUM(site)); }

VALUE fault_to_ruby(const graph::Fault& fault) {
  const VALUE site = site_to_ruby(fault.site);
  const VALUE index = to_ruby(fault.index);
  return protect([&] {
    return rb_funcall(site, rb_intern("fault_error"), 3, INT2FIX(fault.kind),
                      fault.detail ? LL2NUM(*fault.detail) : Qnil, index);
  });
}

// The Ruby exception for a C++ one. It passes on a RubyJump, and may throw another.
VALUE translate(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const graph::Fault& fault) {
    return fault_to_ruby(fault);
  } catch (const frontend::CompileError& refusal) {
    const VALUE site = site_to_ruby(refusal.site());
    const VALUE message = to_ruby<std::string>(refusal.what());
    return protect([&] { return rb_funcall(site, rb_intern("compile_error"), 1, message); });
  } catch (const RubyError& error) {
    return new_exception(error.error_class(), error.what());
  } catch (const Error& error) {
    return new_exception(class_for(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return new_exception(class_for(ErrorKind::kOutOfMemory), "the process is out of memory");
  } catch (const std::exception& error) {
    return new_exception(class_for(ErrorKind::kInternal),
                         std::string("internal error: ") + error.what());
  }
}

struct Ending {
  VALUE value = Qnil;
  bool raises = false;  // the value
  int jump = 0;
};

// Everything with a destructor lives and dies in here.
Ending attempt(VALUE (*function)(VALUE), const void* closure) noexcept {
  try {
    std::exception_ptr thrown;
    try {
      return {function(reinterpret_cast<VALUE>(closure))};
    } catch (const std::exception&) {
      thrown = std::current_exception();
    }
    return {translate(thrown), true};
  } catch (const RubyJump& jump) {
    return {Qnil, false, jump.state};
  } catch (const std::exception&) {
    return {rb_eNoMemError, true};
  }
}

}  // namespace

VALUE call_protected(VALUE (*function)(VALUE), const void* closure) {
  int state = 0;
  const VALUE result = rb_protect(function, reinterpret_cast<VALUE>(closure), &state);
  if (state != 0) throw RubyJump{state};
  return result;
}

VALUE call_guarded(VALUE (*function)(VALUE), const void* closure) {
  const Ending ending = attempt(function, closure);
  if (ending.jump != 0) rb_jump_tag(ending.jump);
  if (ending.raises) rb_exc_raise(ending.value);
  return ending.value;
}

void refuse_block_and_keywords(const char* method) {
  if (rb_block_given_p() != 0)
    throw RubyError(rb_eArgError, std::string(method) + " takes no block");
  if (rb_keyword_given_p() != 0) throw RubyError(rb_eArgError, "no keywords accepted");
}

VALUE library_constant(const char* name) {
  return protect([&] {
    return rb_const_get(rb_const_get(rb_cObject, rb_intern("ParaRuby")),
                        rb_intern2(name, static_cast<long>(std::strlen(name))));
  });
}

}  // namespace pararuby::binding
