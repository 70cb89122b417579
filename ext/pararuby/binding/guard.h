// The border between Ruby and C++. Ruby raises with longjmp, which skips destructors, and cannot
// unwind a C++ exception. So each method's body runs inside `guard`, and within it each Ruby call
// that may raise, as any allocation may, runs inside `protect`.
#pragma once

#include <ruby.h>
#undef memcpy  // Ruby 3.1 makes it a macro, which breaks std::memcpy

#include <array>
#include <cstring>
#include <stdexcept>
#include <string>

namespace pararuby::binding {

// A Ruby raise or throw on its way through C++ frames.
struct RubyJump {
  int state = 0;
};

// Becomes an exception of one of Ruby's own classes, such as rb_eTypeError.
class RubyError : public std::runtime_error {
 public:
  RubyError(VALUE error_class, const std::string& message)
      : std::runtime_error(message), error_class_(error_class) {}

  [[nodiscard]] VALUE error_class() const { return error_class_; }

 private:
  VALUE error_class_;
};

// The border's two crossings, on a function that is called with `closure`.
VALUE call_protected(VALUE (*function)(VALUE), const void* closure);
VALUE call_guarded(VALUE (*function)(VALUE), const void* closure);

template <class Body>
VALUE call_closure(VALUE closure) {
  return (*reinterpret_cast<const Body*>(closure))();  // NOLINT(performance-no-int-to-ptr)
}

// Gives the VALUE of `body`, or throws RubyJump if it raises. It must not throw, nor hold anything
// with a destructor.
template <class Body>
VALUE protect(const Body& body) {
  return call_protected(call_closure<Body>, &body);
}

// Gives the VALUE of `body`, or raises what it throws. The caller must hold nothing with a
// destructor.
template <class Body>
VALUE guard(const Body& body) {
  return call_guarded(call_closure<Body>, &body);
}

// A constant under ParaRuby, private or not. For use inside `guard`.
VALUE library_constant(const char* name);

// Calls a method of such a constant.
template <class... Values>
VALUE call_library(const char* constant, const char* method, Values... arguments) {
  const VALUE receiver = library_constant(constant);
  const std::array<VALUE, sizeof...(Values)> all{arguments...};
  return protect([&] {
    const ID name = rb_intern2(method, static_cast<long>(std::strlen(method)));
    return rb_funcallv(receiver, name, int{sizeof...(Values)}, all.data());
  });
}

// What Strict does for a public method that is written in Ruby.
void refuse_block_and_keywords(const char* method);

}  // namespace pararuby::binding
