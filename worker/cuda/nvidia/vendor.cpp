// The module's entry point.

#include <atomic>

#include "worker/cuda/nvidia/lazy_driver.h"
#include "worker/cuda/nvidia/nvidia.h"

namespace pararuby::cuda::nvidia {
namespace {

class NvidiaVendor : public Vendor {
 public:
  // Loading twice is harmless, whereas a lock could be inherited held by a forked child.
  Compiler& compiler() override {
    if (compiler_ == nullptr) {
      std::unique_ptr<Compiler> loaded = load_compiler(toolkit_folders());
      Compiler* none = nullptr;
      if (compiler_.compare_exchange_strong(none, loaded.get())) return *loaded.release();
    }
    return *compiler_;
  }

  Driver& driver() override { return driver_.get(); }

 private:
  std::atomic<Compiler*> compiler_ = nullptr;
  LazyDriver driver_{[this] {
    std::unique_ptr<Driver> driver = load_driver("libcuda.so.1");
    compiler();  // a GPU is no use without it
    return driver;
  }};
};

// Never destroyed, since threads may still be using it as the process exits.
Vendor* const vendor = new NvidiaVendor;

}  // namespace
}  // namespace pararuby::cuda::nvidia

extern "C" pararuby::cuda::Vendor* pararuby_cuda_vendor() { return pararuby::cuda::nvidia::vendor; }
