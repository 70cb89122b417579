// Debian's LLVM is built against a later C library than the gem asks for, and uses these from it.
#include <sys/random.h>

#include <array>
#include <cstddef>
#include <cstdint>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the C library's names
extern "C" {

// False is always safe: it makes the C++ library count references atomically.
char __libc_single_threaded = 0;

// For the statistics of the heap, which only a report of timings prints.
struct HeapStatistics {
  std::array<std::size_t, 10> counts;
};
HeapStatistics mallinfo2() { return {}; }

std::uint32_t arc4random() {
  std::uint32_t number = 0;
  return getentropy(&number, sizeof number) == 0 ? number : 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
