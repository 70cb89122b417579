// What the sanitizers cannot see by themselves. In an ordinary build all of it is nothing.
#pragma once

#include <cstddef>

#ifdef __has_feature
#define PARARUBY_HAS_FEATURE(name) __has_feature(name)
#else
#define PARARUBY_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || PARARUBY_HAS_FEATURE(address_sanitizer)
#define PARARUBY_SANITIZES_ADDRESSES
#include <sanitizer/asan_interface.h>
#endif

#if defined(__SANITIZE_THREAD__) || PARARUBY_HAS_FEATURE(thread_sanitizer)
#define PARARUBY_SANITIZES_THREADS
#include <sanitizer/tsan_interface.h>
#endif

namespace pararuby::sanitizers {

// Before and after an object changes threads inside a library that is not instrumented.
#ifdef PARARUBY_SANITIZES_THREADS
inline void hand_over(void* object) { __tsan_release(object); }
inline void take_over(void* object) { __tsan_acquire(object); }
#else
inline void hand_over(void* /*object*/) {}
inline void take_over(void* /*object*/) {}
#endif

// Marks the bytes of an allocation that nothing may touch, and then those that may be again.
#ifdef PARARUBY_SANITIZES_ADDRESSES
inline void forbid(const void* bytes, std::size_t size) { ASAN_POISON_MEMORY_REGION(bytes, size); }
inline void allow(const void* bytes, std::size_t size) { ASAN_UNPOISON_MEMORY_REGION(bytes, size); }
#else
inline void forbid(const void* /*bytes*/, std::size_t /*size*/) {}
inline void allow(const void* /*bytes*/, std::size_t /*size*/) {}
#endif

}  // namespace pararuby::sanitizers
