// Finds OpenBLAS on first use, and keeps calls into it safe beside threads and forks.
#pragma once

#include <string_view>

namespace pararuby::linalg {

// The routines of one precision, as cblas.h and LAPACK declare them.
template <class Real>
struct Routines {
  void (*gemm)(int, int, int, int, int, int, Real, const Real*, int, const Real*, int, Real, Real*,
               int);
  void (*gemv)(int, int, int, int, Real, const Real*, int, const Real*, int, Real, Real*, int);
  void (*trsm)(int, int, int, int, int, int, int, Real, const Real*, int, Real*, int);
  void (*trsv)(int, int, int, int, int, const Real*, int, Real*, int);
  void (*swap)(int, Real*, int, Real*, int);
  void (*omatcopy)(int, int, int, int, Real, const Real*, int, Real*, int);
  void (*getrf)(const int*, const int*, Real*, const int*, int*, int*);
};

struct LoadedBlas;

// While one lives, its thread may call OpenBLAS, which then uses no other. A fork waits for it, so
// keep it for a fraction of a second. A thread has at most one.
class OpenBlas {
 public:
  // Throws kDevice, and names the package, if the library is missing or takes 64-bit integers.
  OpenBlas();
  OpenBlas(const OpenBlas&) = delete;
  OpenBlas& operator=(const OpenBlas&) = delete;
  ~OpenBlas();

  // Gives what `call` gives for the Routines of one precision.
  template <class Call>
  auto with(bool is_single, const Call& call) const {
    return is_single ? call(singles()) : call(doubles());
  }
  [[nodiscard]] const Routines<float>& singles() const;
  [[nodiscard]] const Routines<double>& doubles() const;
  [[nodiscard]] bool takes_one_caller() const;

 private:
  const LoadedBlas& blas_;
  int openmp_threads_ = 1;  // that this thread had
};

// OpenBLAS picks its kernels by the processor's model number, and takes one that is newer than
// itself for an ancient one. This gives the kernels that it should have picked in place of `core`,
// or null if those will do.
const char* better_core(std::string_view core, bool has_avx2, bool has_avx512);

}  // namespace pararuby::linalg
