// The module's entry point.

#include "worker/cuda/nvidia/lazy_driver.h"
#include "worker/cuda/nvidia/nvidia.h"

namespace pararuby::cuda::nvidia {
namespace {

class NvidiaVendor : public Vendor {
 public:
  Compiler& compiler() override {
    driver_.get();
    return *compiler_;
  }

  Driver& driver() override { return driver_.get(); }

 private:
  std::unique_ptr<Compiler> compiler_;
  // The driver and its cards decide which compiler will do, and are no use without one.
  LazyDriver driver_{[this] {
    std::unique_ptr<Driver> driver = load_driver({});
    compiler_ = load_compiler(Toolkit::for_host(driver->version(), driver->devices()));
    return driver;
  }};
};

// Never destroyed, since threads may still be using it as the process exits.
Vendor* const vendor = new NvidiaVendor;

}  // namespace
}  // namespace pararuby::cuda::nvidia

extern "C" pararuby::cuda::Vendor* pararuby_cuda_vendor() { return pararuby::cuda::nvidia::vendor; }
