// Makes C++ functions methods of NDArray, or of ParaRuby::Native, which only lib/ calls. Each runs
// inside `guard`. Its arguments and its result are converted, unless they are VALUEs.
#pragma once

#include "ext/pararuby/binding/conversions.h"

namespace pararuby::binding {

template <auto kFunction>
struct Method;

template <class Result, class... Parameters, Result (*kFunction)(Parameters...)>
struct Method<kFunction> {
  static constexpr int kParameters = sizeof...(Parameters);

  template <class Parameter>
  using Value = VALUE;

  template <class Parameter>
  static decltype(auto) argument(VALUE value) {
    if constexpr (std::is_same_v<Parameter, VALUE>) {
      return VALUE{value};
    } else {
      return from_ruby<std::remove_cvref_t<Parameter>>(value);
    }
  }

  static VALUE call(Value<Parameters>... values) {
    return guard([&]() -> VALUE {
      // The braces convert them from left to right.
      std::tuple<decltype(argument<Parameters>(values))...> all{argument<Parameters>(values)...};
      if constexpr (std::is_void_v<Result>) {
        std::apply(kFunction, std::move(all));
        return Qnil;
      } else if constexpr (std::is_same_v<Result, VALUE>) {
        return std::apply(kFunction, std::move(all));
      } else {
        return to_ruby(std::apply(kFunction, std::move(all)));
      }
    });
  }

  static VALUE call_without_self(VALUE /*self*/, Value<Parameters>... values) {
    return call(values...);
  }
};

template <auto kFunction>
void define_function(VALUE owner, const char* name) {
  using Own = Method<kFunction>;
  rb_define_singleton_method(owner, name, Own::call_without_self, Own::kParameters);
}

// The function's first parameter is the receiver.
template <auto kFunction>
void define_method(VALUE owner, const char* name) {
  using Own = Method<kFunction>;
  rb_define_method(owner, name, Own::call, Own::kParameters - 1);
}

// Each is in the file of that name.
void define_arrays(VALUE native);
void define_context(VALUE native);
void define_cuda_kernel(VALUE native);
void define_files(VALUE native);
void define_folds(VALUE native);
void define_fork(VALUE native);
void define_fused(VALUE native);
void define_host(VALUE native);
void define_import(VALUE native);
void define_indexing(VALUE native);
void define_memory_view();
void define_operators(VALUE native);
void define_primitives(VALUE native);
void define_remote(VALUE native);
void define_results(VALUE native);
void define_sites(VALUE native);
void define_worker(VALUE native);
// Only a build with tests has this, from test/support/hooks.cpp.
[[gnu::weak]] void define_test_hooks(VALUE native);

}  // namespace pararuby::binding
