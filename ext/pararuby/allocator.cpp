// RTLD_DEEPBIND would bind a library to the C library's allocator even if the process has another,
// such as jemalloc, and each would then free the other's memory. A library that has these functions
// is searched first for itself and all that it loads, and they pass each call on to the process's.
#include <dlfcn.h>
#include <malloc.h>

#include <atomic>
#include <cstdlib>

namespace {

// There is no guard around the search, since a constructor may call while dlopen has its lock.
template <auto kOurs, class... Arguments>
auto pass_on(const char* name, Arguments... arguments) {
  static constinit std::atomic<void*> theirs = nullptr;
  if (theirs == nullptr) theirs = dlsym(dlopen(nullptr, RTLD_NOW), name);
  return reinterpret_cast<decltype(kOurs)>(theirs.load())(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
extern "C" {

void* malloc(size_t size) noexcept { return pass_on<malloc>("malloc", size); }

void* calloc(size_t count, size_t size) noexcept { return pass_on<calloc>("calloc", count, size); }

void* realloc(void* old, size_t size) noexcept { return pass_on<realloc>("realloc", old, size); }

void free(void* memory) noexcept { pass_on<free>("free", memory); }

void* memalign(size_t alignment, size_t size) noexcept {
  return pass_on<memalign>("memalign", alignment, size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return pass_on<aligned_alloc>("aligned_alloc", alignment, size);
}

int posix_memalign(void** memory, size_t alignment, size_t size) noexcept {
  return pass_on<posix_memalign>("posix_memalign", memory, alignment, size);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
