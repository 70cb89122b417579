// A GPU's context, and all that is made in it.

#include <algorithm>
#include <map>
#include <mutex>

#include "worker/cuda/nvidia/api.h"

namespace pararuby::cuda::nvidia {
namespace {

// A kernel has this much shared memory without opting in to more.
constexpr std::size_t kPlainSharedBytes = std::size_t{48} << 10;

// A reference to the primary context, and the way to make calls in it.
class Primary {
 public:
  Primary(std::shared_ptr<const Api> api, CUdevice device, std::size_t shared_bytes)
      : api_(std::move(api)), device_(device), shared_bytes_(shared_bytes) {
    api_->check(api_->cuDevicePrimaryCtxRetain(&context_, device_), "open a GPU");
  }
  Primary(const Primary&) = delete;
  Primary& operator=(const Primary&) = delete;
  ~Primary() {
    if (!api_->inherited()) api_->cuDevicePrimaryCtxRelease_v2(device_);
  }

  [[nodiscard]] std::size_t shared_bytes() const { return shared_bytes_; }
  void require_usable() const { api_->require_usable(); }

  template <class EntryPoint, class... Arguments>
  void call(const char* action, EntryPoint Api::*entry_point, Arguments... arguments) const {
    api_->require_usable();
    api_->check(in_context(entry_point, arguments...), action);
  }

  [[nodiscard]] bool is_done(CUstream stream) const {
    api_->require_usable();
    const CUresult result = in_context(&Api::cuStreamQuery, stream);
    if (result == CUDA_ERROR_NOT_READY) return false;
    api_->check(result, "finish its work");
    return true;
  }

  // Returns false if there is no code for it on this GPU.
  bool sort(RadixSort& sort, CUstream stream) const {
    CUresult result = CUDA_SUCCESS;
    while_current("sort", [&] { result = api_->radix_sort(&sort, stream); });
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU && sort.workspace == 0) return false;
    api_->check(result, "sort");
    return true;
  }

  // Gives cuBLAS to `work`. If that fails, the stream tells whether the cause was a sticky error.
  template <class Work>
  void with_blas(CUstream stream, const Work& work) const {
    while_current("multiply", [&] {
      try {
        work(api_->blas);
      } catch (const DriverError&) {
        const CUresult state = api_->cuStreamQuery(stream);
        if (state != CUDA_ERROR_NOT_READY) api_->check(state, "multiply");
        throw;
      }
    });
  }

  void destroy(Blas::Handle handle) const noexcept {
    if (api_->inherited() || api_->cuCtxPushCurrent_v2(context_) != CUDA_SUCCESS) return;
    api_->blas.destroy(handle);
    CUcontext ours = nullptr;
    api_->cuCtxPopCurrent_v2(&ours);
  }

  // Only a sticky error makes this fail, and the next call that can throw meets that again.
  template <class EntryPoint, class Handle>
  void destroy(EntryPoint Api::*entry_point, Handle handle) const noexcept {
    if (!api_->inherited()) in_context(entry_point, handle);
  }

 private:
  // For other libraries, which find the context by themselves. The work may throw.
  template <class Work>
  void while_current(const char* action, const Work& work) const {
    api_->require_usable();
    api_->check(api_->cuCtxPushCurrent_v2(context_), action);
    const auto pop = [](const Api* api) {
      CUcontext ours = nullptr;
      api->cuCtxPopCurrent_v2(&ours);
    };
    const std::unique_ptr<const Api, decltype(pop)> current(api_.get(), pop);
    work();
  }

  template <class EntryPoint, class... Arguments>
  CUresult in_context(EntryPoint Api::*entry_point, Arguments... arguments) const {
    const CUresult pushed = api_->cuCtxPushCurrent_v2(context_);
    if (pushed != CUDA_SUCCESS) return pushed;
    const CUresult result = (*api_.*entry_point)(arguments...);
    CUcontext ours = nullptr;
    const CUresult popped = api_->cuCtxPopCurrent_v2(&ours);
    return result != CUDA_SUCCESS ? result : popped;
  }

  std::shared_ptr<const Api> api_;
  CUdevice device_;
  std::size_t shared_bytes_;
  CUcontext context_ = nullptr;
};

using SharedPrimary = std::shared_ptr<const Primary>;

// Owns a handle from the moment that libcuda writes it.
template <class Handle, auto kDestroy>
struct Owned {
  explicit Owned(SharedPrimary owner) : primary(std::move(owner)) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (handle != Handle{}) primary->destroy(kDestroy, handle);
  }

  template <class EntryPoint, class... Arguments>
  void create(const char* action, EntryPoint Api::*entry_point, Arguments... arguments) {
    Handle created{};
    primary->call(action, entry_point, &created, arguments...);
    handle = created;
  }

  SharedPrimary primary;
  Handle handle{};
};

class NvidiaDeviceMemory : public DeviceMemory {
 public:
  NvidiaDeviceMemory(SharedPrimary primary, std::size_t bytes) : memory_(std::move(primary)) {
    memory_.create("allocate GPU memory", &Api::cuMemAlloc_v2, bytes);
  }

  [[nodiscard]] DeviceAddress address() const override { return memory_.handle; }

 private:
  Owned<CUdeviceptr, &Api::cuMemFree_v2> memory_;
};

class NvidiaHostMemory : public HostMemory {
 public:
  NvidiaHostMemory(SharedPrimary primary, std::size_t bytes) : memory_(std::move(primary)) {
    memory_.create("allocate pinned memory", &Api::cuMemHostAlloc, bytes,
                   CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    memory_.primary->call("map pinned memory", &Api::cuMemHostGetDevicePointer_v2, &address_,
                          memory_.handle, 0);
  }

  [[nodiscard]] std::byte* data() const override { return static_cast<std::byte*>(memory_.handle); }
  [[nodiscard]] DeviceAddress address() const override { return address_; }

 private:
  Owned<void*, &Api::cuMemFreeHost> memory_;
  CUdeviceptr address_ = 0;
};

class NvidiaFunction : public Function {
 public:
  NvidiaFunction(const Primary& primary, CUmodule module, const std::string& name)
      : primary_(primary) {
    primary_.call("find a kernel", &Api::cuModuleGetFunction, &handle_, module, name.c_str());
    attributes_.threads_per_block = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    attributes_.static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  }

  [[nodiscard]] const Attributes& attributes() const override { return attributes_; }

  // The handle, once it may have that much dynamic shared memory. It opts in to all there is, so
  // that no thread can lower the limit under another.
  [[nodiscard]] CUfunction allowing(std::size_t shared_bytes) const {
    const std::size_t most = primary_.shared_bytes() - attributes_.static_shared_bytes;
    if (shared_bytes > most) {
      throw DriverError(ErrorKind::kDevice, "a kernel asks for " + std::to_string(shared_bytes) +
                                                " bytes of dynamic shared memory, and may have " +
                                                std::to_string(most));
    }
    if (attributes_.static_shared_bytes + shared_bytes > kPlainSharedBytes) {
      primary_.call("give a kernel more shared memory", &Api::cuFuncSetAttribute, handle_,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(most));
    }
    return handle_;
  }

 private:
  [[nodiscard]] int attribute(CUfunction_attribute which) const {
    int value = 0;
    primary_.call("read a kernel's limits", &Api::cuFuncGetAttribute, &value, which, handle_);
    return value;
  }

  const Primary& primary_;
  CUfunction handle_ = nullptr;
  Attributes attributes_;
};

class NvidiaModule : public Module {
 public:
  NvidiaModule(SharedPrimary primary, const std::string& image) : module_(std::move(primary)) {
    module_.create("load a kernel", &Api::cuModuleLoadData, image.c_str());
  }

  const Function& function(const std::string& lowered_name) override {
    const Primary& primary = *module_.primary;
    primary.require_usable();  // a forked child may have inherited the mutex locked
    const std::lock_guard lock(mutex_);
    return functions_.try_emplace(lowered_name, primary, module_.handle, lowered_name)
        .first->second;
  }

 private:
  Owned<CUmodule, &Api::cuModuleUnload> module_;
  std::mutex mutex_;
  std::map<std::string, NvidiaFunction> functions_;
};

class NvidiaEvent : public Event {
 public:
  NvidiaEvent(SharedPrimary primary, bool timed) : event_(std::move(primary)) {
    event_.create("create an event", &Api::cuEventCreate,
                  timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  }

  static CUevent handle_of(Event& event) { return static_cast<NvidiaEvent&>(event).event_.handle; }

  void synchronize() override {
    event_.primary->call("finish its work", &Api::cuEventSynchronize, event_.handle);
  }

  [[nodiscard]] double seconds_since(Event& start) override {
    float milliseconds = 0;
    event_.primary->call("time its work", &Api::cuEventElapsedTime, &milliseconds, handle_of(start),
                         event_.handle);
    return milliseconds / 1000.0;
  }

 private:
  Owned<CUevent, &Api::cuEventDestroy_v2> event_;
};

class NvidiaStream : public Stream {
 public:
  // Otherwise it would be ordered with the default stream, which other libraries may be using.
  explicit NvidiaStream(SharedPrimary primary) : stream_(std::move(primary)) {
    stream_.create("create a stream", &Api::cuStreamCreate, CU_STREAM_NON_BLOCKING);
  }
  ~NvidiaStream() override {
    if (blas_.context != nullptr) stream_.primary->destroy(blas_);
  }

  void upload(DeviceAddress to, const void* from, std::size_t bytes) override {
    if (bytes > 0) enqueue("copy to the GPU", &Api::cuMemcpyHtoDAsync_v2, to, from, bytes);
  }

  void download(void* to, DeviceAddress from, std::size_t bytes) override {
    if (bytes > 0) enqueue("copy from the GPU", &Api::cuMemcpyDtoHAsync_v2, to, from, bytes);
  }

  void copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) override {
    if (bytes > 0) enqueue("copy within the GPU", &Api::cuMemcpyDtoDAsync_v2, to, from, bytes);
  }

  void fill(DeviceAddress to, std::uint8_t value, std::size_t bytes) override {
    if (bytes > 0) enqueue("fill GPU memory", &Api::cuMemsetD8Async, to, value, bytes);
  }

  void launch(const Function& function, const Launch& launch,
              std::span<const void* const> arguments) override {
    CUfunction handle = static_cast<const NvidiaFunction&>(function).allowing(launch.shared_bytes);
    stream_.primary->call("launch a kernel", &Api::cuLaunchKernel, handle, launch.grid[0],
                          launch.grid[1], launch.grid[2], launch.block[0], launch.block[1],
                          launch.block[2], static_cast<unsigned>(launch.shared_bytes),
                          stream_.handle, const_cast<void**>(arguments.data()), nullptr);
  }

  [[nodiscard]] std::size_t sort_workspace(const RadixSort& sort) override {
    RadixSort question = sort;
    question.workspace = 0;
    if (!stream_.primary->sort(question, stream_.handle)) return 0;
    return std::max<std::size_t>(question.workspace_bytes, 1);
  }

  void sort(RadixSort& sort) override {
    if (sort.workspace == 0) throw DriverError(ErrorKind::kDevice, "a sort has no workspace");
    stream_.primary->sort(sort, stream_.handle);
  }

  // A handle has one workspace, so streams that shared it would have to take turns.
  void start_blas() override {
    if (blas_.context != nullptr) return stream_.primary->require_usable();
    stream_.primary->with_blas(stream_.handle,
                               [&](const Blas& blas) { blas_ = blas.create(stream_.handle); });
  }

  void multiply(const BlasProduct& product) override {
    if (blas_.context == nullptr) throw DriverError(ErrorKind::kDevice, "cuBLAS was not started");
    stream_.primary->with_blas(stream_.handle,
                               [&](const Blas& blas) { blas.multiply(blas_, product); });
  }

  void record(Event& event) override {
    enqueue("record an event", &Api::cuEventRecord, NvidiaEvent::handle_of(event));
  }

  void wait(Event& event) override {
    stream_.primary->call("order two streams", &Api::cuStreamWaitEvent, stream_.handle,
                          NvidiaEvent::handle_of(event), CU_EVENT_WAIT_DEFAULT);
  }

  [[nodiscard]] bool done() override { return stream_.primary->is_done(stream_.handle); }

  void synchronize() override { enqueue("finish its work", &Api::cuStreamSynchronize); }

 private:
  template <class EntryPoint, class... Arguments>
  void enqueue(const char* action, EntryPoint Api::*entry_point, Arguments... arguments) {
    stream_.primary->call(action, entry_point, arguments..., stream_.handle);
  }

  Owned<CUstream, &Api::cuStreamDestroy_v2> stream_;
  Blas::Handle blas_;
};

class NvidiaContext : public Context {
 public:
  explicit NvidiaContext(SharedPrimary primary) : primary_(std::move(primary)) {}

  [[nodiscard]] std::uint64_t free_memory() override {
    std::size_t free = 0;
    std::size_t total = 0;
    primary_->call("measure free GPU memory", &Api::cuMemGetInfo_v2, &free, &total);
    return free;
  }

  std::unique_ptr<DeviceMemory> allocate(std::size_t bytes) override {
    return std::make_unique<NvidiaDeviceMemory>(primary_, bytes);
  }

  std::unique_ptr<HostMemory> allocate_host(std::size_t bytes) override {
    return std::make_unique<NvidiaHostMemory>(primary_, bytes);
  }

  std::unique_ptr<Stream> create_stream() override {
    return std::make_unique<NvidiaStream>(primary_);
  }

  std::unique_ptr<Event> create_event(bool timed) override {
    return std::make_unique<NvidiaEvent>(primary_, timed);
  }

  std::unique_ptr<Module> load(const std::string& image) override {
    return std::make_unique<NvidiaModule>(primary_, image);
  }

 private:
  SharedPrimary primary_;
};

}  // namespace

std::shared_ptr<Context> open_context(std::shared_ptr<const Api> api, CUdevice device,
                                      const DeviceProperties& properties) {
  return std::make_shared<NvidiaContext>(
      std::make_shared<Primary>(std::move(api), device, properties.shared_bytes_per_block));
}

}  // namespace pararuby::cuda::nvidia
