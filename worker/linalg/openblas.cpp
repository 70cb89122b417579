#include "worker/linalg/openblas.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "support/error.h"
#include "support/sanitizers.h"

namespace pararuby::linalg {
namespace {

// Fedora gives the first name to its threaded build, and the second to a serial one.
constexpr std::array kOpenBlasNames{"lib" PARARUBY_VENDOR_PREFIX "openblasp.so.0",
                                    "lib" PARARUBY_VENDOR_PREFIX "openblas.so.0"};
// It has a buffer for at least this many callers, and ends the process when it runs out.
constexpr int kFewestBuffers = 50;

// What openblas_get_parallel gives.
enum Threading { kSerial = 0, kPthreads = 1, kOpenMp = 2 };

[[noreturn]] void throw_unusable(const std::string& reason) {
  throw Error(ErrorKind::kDevice,
              "matrix products and solves need OpenBLAS, which cannot be loaded: " + reason +
                  ". On Debian or Ubuntu, install the package libopenblas0-pthread, and on Fedora "
                  "openblas-threads");
}

std::string path_of(void* library) {
  const link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, &map);
  return map->l_name;
}

void* find_symbol(void* library, const std::string& name) {
  return dlsym(library, (PARARUBY_VENDOR_PREFIX + name).c_str());
}

template <class Symbol>
void look_up(void* library, const std::string& name, Symbol*& symbol) {
  symbol = reinterpret_cast<Symbol*>(find_symbol(library, name));
  if (symbol == nullptr) throw_unusable(path_of(library) + " has no " + name);
}

template <class Real>
Routines<Real> routines_of(void* library, const std::string& letter) {
  Routines<Real> routines{};
  look_up(library, "cblas_" + letter + "gemm", routines.gemm);
  look_up(library, "cblas_" + letter + "gemv", routines.gemv);
  look_up(library, "cblas_" + letter + "trsm", routines.trsm);
  look_up(library, "cblas_" + letter + "trsv", routines.trsv);
  look_up(library, "cblas_" + letter + "swap", routines.swap);
  look_up(library, "cblas_" + letter + "omatcopy", routines.omatcopy);
  look_up(library, letter + "getrf_", routines.getrf);
  return routines;
}

const char* better_core_here([[maybe_unused]] std::string_view core) {
#ifdef __x86_64__
  return better_core(core, __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"),
                     __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd"));
#else
  return nullptr;
#endif
}

// The documented way to name the kernels is a variable, but the environment belongs to the host.
// Each core has a table of kernels, and OpenBLAS sets up the one that it picks by calling a
// function in it. So the table that it picks is first made a copy of the wanted one.
void use_core(void* library, std::string core) {
  std::ranges::transform(core, core.begin(), [](unsigned char one) { return std::toupper(one); });
  void* const wanted = find_symbol(library, "gotoblas_" + core);
  auto** const picked = static_cast<void**>(find_symbol(library, "gotoblas"));
  const auto start = reinterpret_cast<void (*)()>(find_symbol(library, "gotoblas_dynamic_init"));
  Dl_info place{};
  void* symbol = nullptr;
  // A build for one processor has no such tables.
  if (picked == nullptr || start == nullptr ||
      dladdr1(wanted, &place, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr) {
    return;
  }
  void* const copy = std::exchange(*picked, nullptr);
  std::memmove(copy, wanted, static_cast<ElfW(Sym)*>(symbol)->st_size);
  start();
  if (*picked == copy) *picked = wanted;
}

void correct_core(void* library) {
  const char* (*core_name)() = nullptr;
  look_up(library, "openblas_get_corename", core_name);
  const char* const core = better_core_here(core_name());
  if (core != nullptr && std::getenv("OPENBLAS_CORETYPE") == nullptr) use_core(library, core);
}

const char* configuration_of(void* library) {
  const char* (*configuration)() = nullptr;
  look_up(library, "openblas_get_config", configuration);
  return configuration();
}

// Debian's serial build has no locks, so it takes one caller at a time.
int most_callers_of(void* library, int threading) {
  if (threading == kSerial) return 1;
  constexpr const char* kKey = "MAX_THREADS=";
  const char* const found = std::strstr(configuration_of(library), kKey);
  const long threads = found == nullptr ? 0 : std::strtol(found + std::strlen(kKey), nullptr, 10);
  // It has two buffers for each of those threads, of which its own may hold one.
  return threads > 0 ? static_cast<int>(threads) : kFewestBuffers / 2;
}

// Another OpenBLAS in the global scope would take over this one's calls to itself. RTLD_DEEPBIND
// prevents that, but also hides a preloaded malloc and is refused by sanitizers, so it is only
// for that case.
int binding_flags() {
#if defined(PARARUBY_SANITIZES_ADDRESSES) || defined(PARARUBY_SANITIZES_THREADS)
  return 0;
#else
  return find_symbol(RTLD_DEFAULT, "blas_memory_alloc") == nullptr ? 0 : RTLD_DEEPBIND;
#endif
}

// It is changed only if nobody else can be running it. The threads that it starts as it loads would
// be of no use here, and it starts them again for anyone who wants them.
void* load_openblas(const char* name) {
  if (void* const shared = dlopen(name, RTLD_NOW | RTLD_NOLOAD)) return shared;
  void* const library = dlopen(name, RTLD_NOW | RTLD_LOCAL | binding_flags());
  if (library == nullptr) return nullptr;
  if (void* const end_threads = find_symbol(library, "blas_thread_shutdown_")) {
    reinterpret_cast<int (*)()>(end_threads)();
  }
  correct_core(library);
  return library;
}

void* open_openblas() {
  for (const char* name : kOpenBlasNames) {
    void* const library = load_openblas(name);
    if (library == nullptr) continue;
    if (std::strstr(configuration_of(library), "USE64BITINT") != nullptr) {
      throw_unusable(path_of(library) + " is an ILP64 build, with 64-bit integers");
    }
    return library;
  }
  throw_unusable(dlerror());
}

}  // namespace

struct LoadedBlas {
  explicit LoadedBlas(void* library)
      : singles(routines_of<float>(library, "s")), doubles(routines_of<double>(library, "d")) {
    int (*get_threading)() = nullptr;
    look_up(library, "openblas_get_parallel", get_threading);
    most_callers = most_callers_of(library, get_threading());
    if (get_threading() == kOpenMp) {
      look_up(library, "omp_get_max_threads", get_openmp_threads);
      look_up(library, "omp_set_num_threads", set_openmp_threads);
    }
    if (get_threading() == kPthreads) look_up(library, "blas_cpu_number", thread_count);
  }

  Routines<float> singles;
  Routines<double> doubles;
  int most_callers = 1;
  // For the calling thread alone.
  int (*get_openmp_threads)() = nullptr;
  void (*set_openmp_threads)(int) = nullptr;
  // For the whole process. openblas_set_num_threads would also start the threads again.
  int* thread_count = nullptr;
};

namespace {

// Lets threads into the library, and keeps them out while the process forks.
class BlasGate {
 public:
  // Another user of the library in this process has its threads whenever no caller is in.
  const LoadedBlas& enter() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return forks_ == 0 && (!blas_ || callers_ < blas_->most_callers); });
    if (!blas_) blas_.emplace(open_openblas());
    if (callers_++ == 0 && blas_->thread_count != nullptr) {
      others_threads_ = std::exchange(*blas_->thread_count, 1);
    }
    return *blas_;
  }

  void leave() {
    const std::lock_guard lock(mutex_);
    if (--callers_ == 0 && blas_->thread_count != nullptr) *blas_->thread_count = others_threads_;
    changed_.notify_all();
  }

  void close_for_fork() {
    std::unique_lock lock(mutex_);
    ++forks_;
    changed_.wait(lock, [&] { return callers_ == 0; });
  }

  void reopen() {
    const std::lock_guard lock(mutex_);
    --forks_;
    changed_.notify_all();
  }

  // The threads that were waiting at it are not in this process.
  void reopen_in_child() {
    new (&mutex_) std::mutex;
    new (&changed_) std::condition_variable;
    forks_ = 0;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<LoadedBlas> blas_;
  int callers_ = 0;
  int forks_ = 0;
  int others_threads_ = 1;
};

// It is there from the start, since a fork that is under way ignores handlers that come later. It
// is never destroyed, since work may be in flight when the process exits.
BlasGate* const blas_gate = [] {
  pthread_atfork([] { blas_gate->close_for_fork(); }, [] { blas_gate->reopen(); },
                 [] { blas_gate->reopen_in_child(); });
  return new BlasGate;
}();

}  // namespace

OpenBlas::OpenBlas() : blas_(blas_gate->enter()) {
  if (blas_.set_openmp_threads == nullptr) return;
  openmp_threads_ = blas_.get_openmp_threads();
  blas_.set_openmp_threads(1);
}

OpenBlas::~OpenBlas() {
  if (blas_.set_openmp_threads != nullptr) blas_.set_openmp_threads(openmp_threads_);
  blas_gate->leave();
}

const Routines<float>& OpenBlas::singles() const { return blas_.singles; }

const Routines<double>& OpenBlas::doubles() const { return blas_.doubles; }

bool OpenBlas::takes_one_caller() const { return blas_.most_callers == 1; }

// A name that is not listed is newer than this code, and is trusted.
const char* better_core(std::string_view core, bool has_avx2, bool has_avx512) {
  constexpr std::array<std::string_view, 7> kBeforeAvx2{
      "Unknown", "Katmai", "Prescott", "Core2", "Nehalem", "Barcelona", "Sandybridge"};
  const bool is_old = std::find(kBeforeAvx2.begin(), kBeforeAvx2.end(), core) != kBeforeAvx2.end();
  if (has_avx512 && (is_old || core == "Haswell" || core == "Zen")) return "SkylakeX";
  return has_avx2 && is_old ? "Haswell" : nullptr;
}

}  // namespace pararuby::linalg
