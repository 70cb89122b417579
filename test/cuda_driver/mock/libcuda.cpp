// libcuda's entry points over the test driver, so that tests run the real module's code too. They
// insist on a current context, and on opting in to large shared memory. MOCK_CUDA_VERSION and
// MOCK_CUDA_INIT set what the driver says of itself and what cuInit returns.

#include <elf.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "test/cuda_driver/simulator.h"
#include "worker/cuda/nvidia/declarations.h"

namespace cuda = pararuby::cuda;
using namespace cuda::nvidia;

struct CUctx_st {
  std::shared_ptr<cuda::Context> context;
  int references = 0;
  std::map<std::uint64_t, std::unique_ptr<cuda::Resource>> allocations;
};

template <class Resource>
struct Handle {
  CUcontext owner;
  std::unique_ptr<Resource> resource;
};

struct CUstream_st : Handle<cuda::Stream> {};
struct CUevent_st : Handle<cuda::Event> {};

struct cublasContext {
  CUcontext owner = nullptr;
  CUstream stream = nullptr;
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
};

struct CUfunc_st {
  CUcontext owner = nullptr;
  const cuda::Function* function = nullptr;
  std::atomic<std::size_t> most_dynamic_shared = 0;
};

struct CUmod_st : Handle<cuda::Module> {
  std::map<std::string, CUfunc_st> functions;
};

namespace {

struct State {
  std::unique_ptr<cuda::Driver> driver;
  std::map<int, CUctx_st> contexts;
  std::string fault;
  std::mutex mutex;
};

// Never destroyed, since threads may still be calling as the process exits.
State& state = *new State;

// These are plain, since a thread's destructors run before those of statics that free GPU memory.
thread_local std::array<CUcontext, 8> context_stack;
thread_local std::size_t context_depth = 0;
thread_local std::array<char, 512> last_message;

struct Refusal {
  CUresult result;
};

void require(bool condition, CUresult otherwise) {
  if (!condition) throw Refusal{otherwise};
}

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

template <class Body>
CUresult answer(Body body) {
  try {
    require(state.driver != nullptr, CUDA_ERROR_NOT_INITIALIZED);
    body();
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    last_message = {"the mock libcuda refused the call"};
    return refusal.result;
  } catch (const cuda::DriverError& error) {
    std::strncpy(last_message.data(), error.what(), last_message.size() - 1);
    if (error.kind() == pararuby::ErrorKind::kOutOfMemory) return CUDA_ERROR_OUT_OF_MEMORY;
    if (!error.sticky()) return CUDA_ERROR_INVALID_VALUE;
    const std::lock_guard lock(state.mutex);
    if (state.fault.empty()) state.fault = error.what();
    return CUDA_ERROR_LAUNCH_FAILED;
  }
}

CUctx_st& current() {
  require(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT);
  CUctx_st& context = *context_stack[context_depth - 1];
  require(context.context != nullptr, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return context;
}

template <class Object>
Object& own(Object* handle) {
  require(handle != nullptr && handle->owner == &current(), CUDA_ERROR_INVALID_HANDLE);
  return *handle;
}

const cuda::DeviceProperties& properties(CUdevice device) {
  require(device >= 0 && device < std::ssize(state.driver->devices()), CUDA_ERROR_INVALID_DEVICE);
  return state.driver->devices()[device];
}

template <class Memory>
std::uint64_t keep(std::unique_ptr<Memory> memory) {
  const std::uint64_t address = memory->address();
  const std::lock_guard lock(state.mutex);
  current().allocations[address] = std::move(memory);
  return address;
}

CUresult release(std::uint64_t address) {
  return answer([&] {
    const std::lock_guard lock(state.mutex);
    require(current().allocations.erase(address) == 1, CUDA_ERROR_INVALID_VALUE);
  });
}

// An image says how long it is, as a CUBIN does.
std::string whole_image(const void* image) {
  require(std::strncmp(static_cast<const char*>(image), ELFMAG, SELFMAG) == 0,
          CUDA_ERROR_INVALID_IMAGE);
  const auto* header = static_cast<const Elf64_Ehdr*>(image);
  return {static_cast<const char*>(image),
          header->e_shoff + std::size_t{header->e_shnum} * header->e_shentsize};
}

// cuBLAS has no status that means a sticky error.
template <class Body>
cublasStatus_t answer_as_blas(Body body) {
  const CUresult result = answer(body);
  if (result == CUDA_SUCCESS) return CUBLAS_STATUS_SUCCESS;
  return result == CUDA_ERROR_OUT_OF_MEMORY ? CUBLAS_STATUS_ALLOC_FAILED
                                            : CUBLAS_STATUS_EXECUTION_FAILED;
}

// Where the real one would lose bits without a word, this refuses.
template <class Number>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b,
                    std::int64_t rows, std::int64_t columns, std::int64_t depth,
                    const Number* alpha, const Number* a, std::int64_t a_stride, const Number* b,
                    std::int64_t b_stride, const Number* beta, Number* c, std::int64_t c_stride) {
  const bool is_coarse =
      sizeof(Number) == sizeof(double)
          ? setting("CUBLAS_EMULATE_DOUBLE_PRECISION", 0) != 0
          : setting("NVIDIA_TF32_OVERRIDE", 0) + setting("CUBLAS_EMULATE_SINGLE_PRECISION", 0) != 0;
  const auto matrix = [](const Number* entries, std::int64_t stride, cublasOperation_t operation) {
    return cuda::BlasProduct::Matrix{reinterpret_cast<CUdeviceptr>(entries), stride,
                                     operation != CUBLAS_OP_N};
  };
  return answer_as_blas([&] {
    const cublasMath_t mode = own(handle).mode;
    require(mode == CUBLAS_PEDANTIC_MATH || (mode == CUBLAS_DEFAULT_MATH && !is_coarse),
            CUDA_ERROR_NOT_SUPPORTED);
    own(handle->stream)
        .resource->multiply({sizeof(Number), rows, columns, depth, *alpha, *beta,
                             matrix(a, a_stride, on_a), matrix(b, b_stride, on_b),
                             matrix(c, c_stride, CUBLAS_OP_N)});
  });
}

}  // namespace

namespace pararuby::cuda::nvidia {

CUresult cuDriverGetVersion(int* version) {
  *version = setting("MOCK_CUDA_VERSION", 13000);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (const int result = setting("MOCK_CUDA_INIT", 0)) return static_cast<CUresult>(result);
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  const simulator::Settings settings = simulator::Settings::from_environment();
  if (settings.gpus == 0) return CUDA_ERROR_NO_DEVICE;
  const std::lock_guard lock(state.mutex);
  if (!state.driver) state.driver = simulator::create_driver(settings);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char** name) {
  *name = result == CUDA_ERROR_OUT_OF_MEMORY   ? "CUDA_ERROR_OUT_OF_MEMORY"
          : result == CUDA_ERROR_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED"
                                               : "an error of the mock libcuda";
  return CUDA_SUCCESS;
}

// Unlike the real one, it tells what the test driver saw.
CUresult cuGetErrorString(CUresult result, const char** meaning) {
  const std::lock_guard lock(state.mutex);
  *meaning = result == CUDA_ERROR_LAUNCH_FAILED ? state.fault.c_str() : last_message.data();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return answer([&] { *count = static_cast<int>(state.driver->devices().size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return answer([&] {
    properties(ordinal);
    *device = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return answer([&] { std::strncpy(name, properties(device).name.c_str(), size); });
}

CUresult cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice device) {
  return answer([&] { *bytes = properties(device).memory; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return answer([&] {
    const cuda::DeviceProperties& gpu = properties(device);
    const std::map<CUdevice_attribute, std::size_t> values{
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu.architecture / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu.architecture % 10},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu.multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, gpu.threads_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, gpu.threads_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, gpu.largest_block[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, gpu.largest_block[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, gpu.largest_block[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, gpu.largest_grid[0]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, gpu.largest_grid[1]},
        {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, gpu.largest_grid[2]},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, gpu.shared_bytes_per_block}};
    require(values.contains(attribute), CUDA_ERROR_INVALID_VALUE);
    *value = static_cast<int>(values.at(attribute));
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer([&] {
    const std::lock_guard lock(state.mutex);
    CUctx_st& primary = state.contexts[device];
    if (primary.references == 0) primary.context = state.driver->open(device);
    ++primary.references;
    *context = &primary;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return answer([&] {
    const std::lock_guard lock(state.mutex);
    CUctx_st& primary = state.contexts[device];
    require(primary.references > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--primary.references == 0) primary = {};
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  if (context == nullptr || context_depth == context_stack.size()) return CUDA_ERROR_INVALID_VALUE;
  context_stack[context_depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  *context = context_stack[--context_depth];
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return answer([&] {
    *free = current().context->free_memory();
    *total = properties(0).memory;
  });
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, std::size_t bytes) {
  return answer([&] { *address = keep(current().context->allocate(bytes)); });
}

CUresult cuMemHostAlloc(void** data, std::size_t bytes, unsigned flags) {
  return answer([&] {
    require(flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
            CUDA_ERROR_NOT_SUPPORTED);
    std::unique_ptr<cuda::HostMemory> memory = current().context->allocate_host(bytes);
    *data = memory->data();
    keep(std::move(memory));
  });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr* address, void* data, unsigned flags) {
  return answer([&] {
    *address = reinterpret_cast<CUdeviceptr>(data);
    const std::lock_guard lock(state.mutex);
    require(flags == 0 && current().allocations.contains(*address), CUDA_ERROR_INVALID_VALUE);
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) { return release(address); }
CUresult cuMemFreeHost(void* data) { return release(reinterpret_cast<CUdeviceptr>(data)); }

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, std::size_t bytes,
                              CUstream stream) {
  return answer([&] { own(stream).resource->upload(to, from, bytes); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return answer([&] { own(stream).resource->download(to, from, bytes); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                              CUstream stream) {
  return answer([&] { own(stream).resource->copy(to, from, bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return answer([&] { own(stream).resource->fill(to, value, bytes); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return answer([&] {
    require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_NOT_SUPPORTED);
    *stream = new CUstream_st{{&current(), current().context->create_stream()}};
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return answer([&] { delete &own(stream); });
}

CUresult cuStreamQuery(CUstream stream) {
  bool done = false;
  const CUresult result = answer([&] { done = own(stream).resource->done(); });
  return result != CUDA_SUCCESS || done ? result : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream stream) {
  return answer([&] { own(stream).resource->synchronize(); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return answer([&] { own(stream).resource->wait(*event->resource); });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return answer([&] {
    const bool timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    *event = new CUevent_st{{&current(), current().context->create_event(timed)}};
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return answer([&] { delete &own(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return answer([&] { own(stream).resource->record(*own(event).resource); });
}

CUresult cuEventSynchronize(CUevent event) {
  return answer([&] { own(event).resource->synchronize(); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return answer([&] {
    *milliseconds =
        static_cast<float>(1000 * own(end).resource->seconds_since(*own(start).resource));
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return answer([&] {
    *module = new CUmod_st{{&current(), current().context->load(whole_image(image))}, {}};
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return answer([&] { delete &own(module); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return answer([&] {
    const cuda::Function& found = own(module).resource->function(name);
    const std::lock_guard lock(state.mutex);
    *function = &module->functions[name];
    if ((*function)->owner != nullptr) return;
    constexpr std::size_t kPlainShared = std::size_t{48} << 10;
    (*function)->owner = module->owner;
    (*function)->function = &found;
    (*function)->most_dynamic_shared =
        kPlainShared - std::min(kPlainShared, found.attributes().static_shared_bytes);
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return answer([&] {
    const cuda::Function::Attributes& attributes = own(function).function->attributes();
    const std::map<CUfunction_attribute, std::size_t> values{
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, attributes.threads_per_block},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, attributes.static_shared_bytes}};
    require(values.contains(attribute), CUDA_ERROR_INVALID_VALUE);
    *value = static_cast<int>(values.at(attribute));
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return answer([&] {
    const std::size_t fixed = own(function).function->attributes().static_shared_bytes;
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                fixed + value <= properties(0).shared_bytes_per_block,
            CUDA_ERROR_INVALID_VALUE);
    function->most_dynamic_shared = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return answer([&] {
    require(extra == nullptr && shared_bytes <= own(function).most_dynamic_shared,
            CUDA_ERROR_INVALID_VALUE);
    const cuda::Function& kernel = *function->function;
    own(stream).resource->launch(
        kernel, {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
        {arguments, simulator::parameter_count(kernel)});
  });
}

// It also stands in for cuBLAS.

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return last_message.data(); }

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  return answer_as_blas([&] { *handle = new cublasContext{&current()}; });
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return answer_as_blas([&] { delete &own(handle); });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, CUstream stream) {
  return answer_as_blas([&] {
    own(stream).resource->start_blas();
    own(handle).stream = stream;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return answer_as_blas([&] { own(handle).mode = mode; });
}

cublasStatus_t cublasSgemm_v2_64(cublasHandle_t handle, cublasOperation_t on_a,
                                 cublasOperation_t on_b, std::int64_t rows, std::int64_t columns,
                                 std::int64_t depth, const float* alpha, const float* a,
                                 std::int64_t a_stride, const float* b, std::int64_t b_stride,
                                 const float* beta, float* c, std::int64_t c_stride) {
  return gemm(handle, on_a, on_b, rows, columns, depth, alpha, a, a_stride, b, b_stride, beta, c,
              c_stride);
}

cublasStatus_t cublasDgemm_v2_64(cublasHandle_t handle, cublasOperation_t on_a,
                                 cublasOperation_t on_b, std::int64_t rows, std::int64_t columns,
                                 std::int64_t depth, const double* alpha, const double* a,
                                 std::int64_t a_stride, const double* b, std::int64_t b_stride,
                                 const double* beta, double* c, std::int64_t c_stride) {
  return gemm(handle, on_a, on_b, rows, columns, depth, alpha, a, a_stride, b, b_stride, beta, c,
              c_stride);
}

}  // namespace pararuby::cuda::nvidia

// It also stands in for libpararuby_cub.so.
extern "C" int pararuby_radix_sort(cuda::RadixSort* sort, CUstream stream) {
  return answer([&] {
    if (sort->workspace != 0) return own(stream).resource->sort(*sort);
    sort->workspace_bytes = own(stream).resource->sort_workspace(*sort);
  });
}
