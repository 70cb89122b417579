// A malloc for LD_PRELOAD whose blocks the C library's cannot free, and the other way round.
#include <stdint.h>
#include <string.h>

void* __libc_malloc(size_t size);
void __libc_free(void* memory);

typedef struct {
  void* start;
  size_t size;
  size_t zero;  // where the C library keeps a size
} Header;

static Header* header(void* memory) { return (Header*)memory - 1; }

void* memalign(size_t alignment, size_t size) {
  char* start = __libc_malloc(size + alignment + sizeof(Header));
  if (!start) return NULL;
  void* memory = (void*)(((uintptr_t)start + sizeof(Header) + alignment - 1) & -alignment);
  *header(memory) = (Header){start, size, 0};
  return memory;
}

void free(void* memory) {
  if (memory && header(memory)->zero != 0) __builtin_abort();
  if (memory) __libc_free(header(memory)->start);
}

size_t malloc_usable_size(void* memory) { return memory ? header(memory)->size : 0; }

void* malloc(size_t size) { return memalign(16, size); }

void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void** memory, size_t alignment, size_t size) {
  return (*memory = memalign(alignment, size)) == NULL;
}

void* calloc(size_t count, size_t size) { return memset(malloc(count * size), 0, count * size); }

void* realloc(void* old, size_t size) {
  const size_t kept = malloc_usable_size(old) < size ? malloc_usable_size(old) : size;
  void* memory = memcpy(malloc(size), old, kept);
  free(old);
  return memory;
}
