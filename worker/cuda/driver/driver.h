#pragma once

// Every call to NVIDIA's libraries goes through this file, which needs none of their headers.
//
// Any thread may make any call: each makes its GPU's context current and then restores the
// thread's own. A call that fails throws DriverError. Destructors never throw, and in a forked
// child they do nothing while every other call throws. What a Context makes keeps it alive.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/error.h"
#include "worker/cuda/driver/blas_product.h"
#include "worker/cuda/driver/radix_sort.h"

namespace pararuby::cuda {

// Its kind is kOutOfMemory, for device or pinned memory, or else kDevice.
class DriverError : public Error {
 public:
  DriverError(ErrorKind kind, const std::string& message, bool sticky = false)
      : Error(kind, message), sticky_(sticky) {}

  // Whether CUDA is over for this process: every later call fails, and all device memory is lost.
  // A kernel's fault comes from whichever call follows it, in any thread.
  [[nodiscard]] bool sticky() const { return sticky_; }

 private:
  bool sticky_;
};

using DeviceAddress = std::uint64_t;
using Extent = std::array<std::uint32_t, 3>;  // x, y, z

struct DeviceProperties {
  std::string name;
  std::uint64_t memory = 0;
  int architecture = 0;  // 90 for sm_90
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  int threads_per_block = 0;
  Extent largest_block{};
  Extent largest_grid{};
  std::size_t shared_bytes_per_block = 0;  // static and dynamic together, once opted in
};

struct SourceFile {
  std::string name;
  std::string text;
};

struct Source {
  SourceFile main;
  std::vector<SourceFile> headers;  // each named as it is included
  // Every kernel that will be asked for, as C++ names it: "scale", "space::scale<float>".
  std::vector<std::string> kernels;
  std::vector<std::string> options;  // NVRTC's, but for the architecture
  int architecture = 0;
};

struct Compilation {
  bool succeeded = false;
  std::string log;
  std::string image;                       // a CUBIN, or PTX for a card newer than the compiler
  std::vector<std::string> lowered_names;  // one for each of Source::kernels
};

class Resource {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;
};

// Memory and modules must outlive the stream work that uses them: wait for it before destroying
// them. Destroying one may also wait for all work on the GPU, so pool them.
class DeviceMemory : public Resource {
 public:
  [[nodiscard]] virtual DeviceAddress address() const = 0;  // a multiple of 256
};

// Pinned, so that any GPU copies to and from it without blocking, and mapped, so that kernels of
// its own context see the host's writes through a volatile pointer.
class HostMemory : public Resource {
 public:
  [[nodiscard]] virtual std::byte* data() const = 0;
  [[nodiscard]] virtual DeviceAddress address() const = 0;
};

// A kernel. Its module owns it.
class Function : public Resource {
 public:
  struct Attributes {
    int threads_per_block = 0;  // the most that its registers and launch bounds allow
    std::size_t static_shared_bytes = 0;
  };

  [[nodiscard]] virtual const Attributes& attributes() const = 0;
};

class Module : public Resource {
 public:
  virtual const Function& function(const std::string& lowered_name) = 0;
};

// A point in a stream. One that was never recorded is done.
class Event : public Resource {
 public:
  virtual void synchronize() = 0;                                // nothing interrupts it
  [[nodiscard]] virtual double seconds_since(Event& start) = 0;  // both timed, recorded and done
};

struct Launch {
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  std::size_t shared_bytes = 0;  // dynamic; opting in to more than 48 KiB is done for you
};

// A queue of work for one GPU, unordered with every other stream. A call may return before its
// work has begun, so host memory that it names must stay alive and untouched until the work is
// known to be done. With memory that is not a HostMemory, a copy may instead block until it is.
// Destroying a stream or an event never cancels queued work. It waits only if the stream has
// started cuBLAS, and then for all work on the GPU.
class Stream : public Resource {
 public:
  virtual void upload(DeviceAddress to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, DeviceAddress from, std::size_t bytes) = 0;
  virtual void copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) = 0;  // in one GPU
  virtual void fill(DeviceAddress to, std::uint8_t value, std::size_t bytes) = 0;

  // `arguments` points at a value for each parameter. They are copied before the call returns.
  virtual void launch(const Function& function, const Launch& launch,
                      std::span<const void* const> arguments) = 0;

  // CUB's sort. The first queues nothing and gives the size of the workspace, or 0 if this build
  // has no sort for this GPU. The second leaves in `sort` the buffers that will have the result.
  [[nodiscard]] virtual std::size_t sort_workspace(const RadixSort& sort) = 0;
  virtual void sort(RadixSort& sort) = 0;

  // cuBLAS's GEMM, at the full precision of its type whatever the environment asks for. The first
  // must come before the second, and is slow once for each stream. It throws if cuBLAS is missing.
  // One thread at a time may be in these two.
  virtual void start_blas() = 0;
  virtual void multiply(const BlasProduct& product) = 0;

  virtual void record(Event& event) = 0;  // of this stream's context
  virtual void wait(Event& event) = 0;    // later work waits for the event as now recorded

  [[nodiscard]] virtual bool done() = 0;
  virtual void synchronize() = 0;
};

// One GPU's primary context, which other CUDA libraries in the process share.
class Context : public Resource {
 public:
  [[nodiscard]] virtual std::uint64_t free_memory() = 0;

  // Neither is cleared, and `bytes` is not 0.
  virtual std::unique_ptr<DeviceMemory> allocate(std::size_t bytes) = 0;
  virtual std::unique_ptr<HostMemory> allocate_host(std::size_t bytes) = 0;

  virtual std::unique_ptr<Stream> create_stream() = 0;
  virtual std::unique_ptr<Event> create_event(bool timed) = 0;

  // This and Module::function may wait for kernels that are running.
  virtual std::unique_ptr<Module> load(const std::string& image) = 0;
};

class Compiler : public Resource {
 public:
  // Names the compiler and its version, for cache keys and reports.
  [[nodiscard]] virtual std::string version() const = 0;

  // A mistake in the source or the kernels' names is not an error but a result, with a log.
  [[nodiscard]] virtual Compilation compile(const Source& source) const = 0;
};

class Driver : public Resource {
 public:
  // The latest version of CUDA that it supports: 12040 for 12.4.
  [[nodiscard]] virtual int version() const = 0;

  // At least one. A GPU's ordinal is its place here.
  [[nodiscard]] virtual const std::vector<DeviceProperties>& devices() const = 0;

  // The first for a GPU takes a good part of a second, and some of its memory.
  virtual std::shared_ptr<Context> open(int ordinal) = 0;
};

// What a driver module's `extern "C" Vendor* pararuby_cuda_vendor()` returns.
class Vendor : public Resource {
 public:
  virtual Compiler& compiler() = 0;
  virtual Driver& driver() = 0;
};

// These start on first use and last as long as the process. They come from libpararuby_cuda.so
// beside this library, or from the module that PARARUBY_CUDA_DRIVER names, which is how tests give
// a process and its children a driver of their own.
//
// Both throw a DriverError that names the missing part and the fix: no NVIDIA driver, one too old,
// no card, no NVRTC, or a fork after CUDA began.
Compiler& compiler();
Driver& driver();
// What that variable names, or nothing.
std::string chosen_module();

inline constexpr const char* kForkedReason =
    "CUDA was started before this process was forked, and does not survive a fork; fork before the "
    "first use of a GPU, or connect to a worker";

}  // namespace pararuby::cuda
