// The module that PARARUBY_CUDA_DRIVER names in tests. Calls reach the test driver through the real
// module's code and a mock libcuda. With TEST_CUDA_SORT=none it is a build that had no nvcc.

#include <cstdlib>
#include <mutex>

#include "support/beside.h"
#include "test/cuda_driver/mock/audit.h"
#include "test/cuda_driver/simulator.h"
#include "worker/cuda/nvidia/lazy_driver.h"
#include "worker/cuda/nvidia/nvidia.h"

namespace simulator {
namespace {

std::unique_ptr<cuda::Driver> start_driver() {
  const std::string folder = pararuby::beside(reinterpret_cast<void*>(&start_driver), "");
  const std::string mock = folder + "libcublas.so.13";
  const std::string sort = std::getenv("TEST_CUDA_SORT") == nullptr ? mock : "absent";
  return cuda::nvidia::load_driver({mock, sort, cuda::nvidia::Toolkit{{13}, {folder}}});
}

class TestVendor : public cuda::Vendor {
 public:
  cuda::Compiler& compiler() override {
    std::call_once(compiler_started_, [&] { compiler_ = audit_if_asked(create_compiler()); });
    return *compiler_;
  }

  cuda::Driver& driver() override { return driver_.get(); }

 private:
  std::once_flag compiler_started_;
  std::unique_ptr<cuda::Compiler> compiler_;
  cuda::nvidia::LazyDriver driver_{start_driver};
};

// Never destroyed, since threads may still be using it as the process exits.
cuda::Vendor* const vendor = new TestVendor;

}  // namespace
}  // namespace simulator

extern "C" pararuby::cuda::Vendor* pararuby_cuda_vendor() { return simulator::vendor; }
