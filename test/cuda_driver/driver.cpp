// The driver interface over a Machine. It refuses what a real driver does, and some of what that
// would let pass by luck.

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>

#include "test/cuda_driver/block.h"
#include "test/cuda_driver/host_product.h"
#include "test/cuda_driver/machine.h"
#include "test/cuda_driver/radix_sort.h"

namespace simulator {
namespace {

using cuda::DeviceAddress;
using Clock = std::chrono::steady_clock;

constexpr int kArchitecture = 90;
constexpr int kThreadsPerBlock = 1024;
constexpr cuda::Extent kLargestBlock{1024, 1024, 64};
constexpr cuda::Extent kLargestGrid{0x7fffffff, 65535, 65535};
constexpr std::size_t kMostArgumentBytes = 32764;

struct Gpu {
  std::shared_ptr<Machine> machine;
  int ordinal;

  bool operator==(const Gpu&) const = default;
};

template <class Interface>
class Allocation : public Interface {
 public:
  Allocation(std::shared_ptr<Machine> machine, std::size_t bytes, int gpu)
      : machine_(std::move(machine)), region_(machine_->memory.allocate(bytes, gpu)) {}
  ~Allocation() override {
    if (!machine_->inherited()) machine_->memory.free(*region_);
  }

  [[nodiscard]] DeviceAddress address() const override { return region_->range.begin; }

 private:
  std::shared_ptr<Machine> machine_;
  std::shared_ptr<Region> region_;
};

class PinnedAllocation : public Allocation<cuda::HostMemory> {
 public:
  using Allocation::Allocation;

  [[nodiscard]] std::byte* data() const override {
    return static_cast<std::byte*>(pointer_to(address()));
  }
};

class TestFunction : public cuda::Function {
 public:
  TestFunction(Gpu gpu, const std::shared_ptr<Image>& image, const Image::Kernel& kernel)
      : gpu(std::move(gpu)),
        image(image),
        kernel(kernel),
        attributes_{.threads_per_block = kThreadsPerBlock,
                    .static_shared_bytes = image->static_shared_bytes()} {}

  [[nodiscard]] const Attributes& attributes() const override { return attributes_; }

  void require_shared(std::size_t bytes) const {
    if (bytes > kMostSharedBytes - attributes_.static_shared_bytes) {
      throw refusal("a kernel asks for too much dynamic shared memory");
    }
  }

  Gpu gpu;
  std::weak_ptr<Image> image;
  const Image::Kernel& kernel;

 private:
  Attributes attributes_;
};

class TestModule : public cuda::Module {
 public:
  TestModule(Gpu gpu, const std::string& image)
      : gpu_(std::move(gpu)), image_(std::make_shared<Image>(image)) {
    if (image_->exports().architecture != kArchitecture) {
      throw refusal("the image is for another architecture");
    }
    for (const Image::Kernel& kernel : image_->kernels()) {
      functions_.try_emplace(kernel.lowered_name, gpu_, image_, kernel);
    }
  }

  const cuda::Function& function(const std::string& lowered_name) override {
    const Lock lock = gpu_.machine->enter("function");
    const auto found = functions_.find(lowered_name);
    if (found == functions_.end()) throw refusal("there is no kernel " + lowered_name);
    return found->second;
  }

 private:
  Gpu gpu_;
  std::shared_ptr<Image> image_;
  std::map<std::string, TestFunction> functions_;
};

class TestEvent : public cuda::Event {
 public:
  TestEvent(Gpu gpu, bool timed) : gpu(std::move(gpu)), timed_(timed) {}

  void synchronize() override {
    Lock lock = gpu.machine->enter("synchronize");
    gpu.machine->wait(lock, Mark(mark));
  }

  [[nodiscard]] double seconds_since(cuda::Event& start) override {
    const Lock lock = gpu.machine->enter("seconds_since");
    return std::chrono::duration<double>(reached() - static_cast<TestEvent&>(start).reached())
        .count();
  }

  Gpu gpu;
  Mark mark;
  std::shared_ptr<Clock::time_point> time;

 private:
  [[nodiscard]] Clock::time_point reached() const {
    if (!timed_ || !mark.queue || mark.queue->completed < mark.position) {
      throw refusal("only events that are timed, recorded and done have a time");
    }
    return *time;
  }

  bool timed_;
};

// A launch with its own copy of the arguments.
class PendingLaunch {
 public:
  PendingLaunch(const TestFunction& function, const cuda::Launch& launch,
                std::span<const void* const> arguments)
      : machine_(*function.gpu.machine),
        ordinal_(function.gpu.ordinal),
        image_(function.image),
        kernel_(function.kernel),
        launch_(launch),
        seed_(machine_.take_seed()) {
    const std::vector<std::size_t>& sizes = kernel_.parameter_sizes;
    if (arguments.size() != sizes.size())
      throw refusal("a kernel has the wrong number of arguments");
    std::size_t total = 0;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      starts_.push_back(values_.size());
      values_.resize(values_.size() + (sizes[index] + sizeof(Slot) - 1) / sizeof(Slot));
      std::memcpy(&values_[starts_.back()], arguments[index], sizes[index]);
      total += sizes[index];
    }
    if (total > kMostArgumentBytes) throw refusal("a kernel's arguments are too large");
  }

  void operator()(Lock& lock) const {
    const std::shared_ptr<Image> image = image_.lock();
    if (!image) throw fault("a module was unloaded before its kernel ran");
    lock.unlock();
    Reach reach(machine_.memory, ordinal_);
    const Range bytes{address_of(values_.data()), values_.size() * sizeof(Slot)};
    Grid grid{*image, kernel_, launch_, {}, bytes, reach, std::mt19937_64(seed_)};
    for (const std::size_t start : starts_) grid.arguments.push_back(&values_[start]);
    run_grid(grid, machine_.faulted());
    lock.lock();
  }

 private:
  struct alignas(64) Slot {
    std::array<std::byte, 64> bytes;
  };

  Machine& machine_;
  int ordinal_;
  std::weak_ptr<Image> image_;
  const Image::Kernel& kernel_;
  cuda::Launch launch_;
  std::uint64_t seed_;
  std::vector<Slot> values_;
  std::vector<std::size_t> starts_;
};

void require_within_limits(const cuda::Launch& launch) {
  for (const int axis : {0, 1, 2}) {
    if (launch.grid[axis] - 1 >= kLargestGrid[axis] ||
        launch.block[axis] - 1 >= kLargestBlock[axis]) {
      throw refusal("a launch's grid or block is empty or too large");
    }
  }
  if (launch.block[0] * launch.block[1] * launch.block[2] > kThreadsPerBlock) {
    throw refusal("a launch's block has too many threads");
  }
}

class TestStream : public cuda::Stream {
 public:
  explicit TestStream(Gpu gpu) : gpu_(std::move(gpu)), machine_(*gpu_.machine) {}

  void upload(DeviceAddress to, const void* from, std::size_t bytes) override {
    transfer("upload", bytes, {to}, from, [=] { std::memcpy(pointer_to(to), from, bytes); });
  }

  void download(void* to, DeviceAddress from, std::size_t bytes) override {
    transfer("download", bytes, {from}, to, [=] { std::memcpy(to, pointer_to(from), bytes); });
  }

  void copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) override {
    if (std::max(to, from) - std::min(to, from) < bytes) throw refusal("a copy overlaps itself");
    transfer("copy", bytes, {to, from}, nullptr,
             [=] { std::memcpy(pointer_to(to), pointer_to(from), bytes); });
  }

  void fill(DeviceAddress to, std::uint8_t value, std::size_t bytes) override {
    transfer("fill", bytes, {to}, nullptr, [=] { std::memset(pointer_to(to), value, bytes); });
  }

  void launch(const cuda::Function& function, const cuda::Launch& launch,
              std::span<const void* const> arguments) override {
    const Lock lock = machine_.enter("launch");
    const auto& kernel = static_cast<const TestFunction&>(function);
    if (kernel.gpu != gpu_) throw refusal("a kernel was launched on another GPU than its own");
    require_within_limits(launch);
    kernel.require_shared(launch.shared_bytes);
    submit(PendingLaunch(kernel, launch, arguments));
  }

  [[nodiscard]] std::size_t sort_workspace(const cuda::RadixSort& sort) override {
    const Lock lock = machine_.enter("sort_workspace");
    return HostSort::workspace_bytes(sort);
  }

  void sort(cuda::RadixSort& sort) override {
    const Lock lock = machine_.enter("sort");
    submit([work = HostSort(sort, machine_.memory, gpu_.ordinal)](Lock& /*lock*/) { work(); });
  }

  void start_blas() override {
    if (has_blas_) return;
    const Lock lock = machine_.enter("start_blas");
    has_blas_ = true;
  }

  void multiply(const cuda::BlasProduct& product) override {
    const Lock lock = machine_.enter("multiply");
    if (!has_blas_) throw refusal("cuBLAS was not started");
    submit(
        [work = HostProduct(product, machine_.memory, gpu_.ordinal)](Lock& /*lock*/) { work(); });
  }

  void record(cuda::Event& event) override {
    const Lock lock = machine_.enter("record");
    auto& recorded = static_cast<TestEvent&>(event);
    if (recorded.gpu != gpu_) throw refusal("an event was recorded on another GPU than its own");
    recorded.time = std::make_shared<Clock::time_point>();
    submit([time = recorded.time](Lock& /*lock*/) { *time = Clock::now(); });
    recorded.mark = end();
  }

  void wait(cuda::Event& event) override {
    const Lock lock = machine_.enter("wait");
    submit([&machine = machine_, mark = static_cast<TestEvent&>(event).mark](Lock& held) {
      machine.wait(held, mark);
    });
  }

  [[nodiscard]] bool done() override {
    const Lock lock = machine_.enter("done");
    return machine_.poll(end());
  }

  void synchronize() override {
    Lock lock = machine_.enter("synchronize");
    machine_.wait(lock, end());
  }

 private:
  [[nodiscard]] Mark end() const { return {queue_, queue_->submitted}; }

  void submit(Queue::Work work) {
    queue_->waiting.push_back(std::move(work));
    ++queue_->submitted;
  }

  // The machine stays locked for the copy, so none is under way once a fault has been reported.
  void transfer(const std::string& call, std::size_t bytes, std::vector<DeviceAddress> addresses,
                const void* host, const std::function<void()>& move_bytes) {
    const Lock lock = machine_.enter(call);
    if (bytes == 0) return;
    if (const std::shared_ptr<Region> region = machine_.memory.find(address_of(host))) {
      if (region->gpu != Region::kPinned) throw refusal(call + " took GPU memory for the host's");
      addresses.push_back(address_of(host));
    }
    for (const DeviceAddress address : addresses) {
      const std::shared_ptr<Region> region = machine_.memory.find(address);
      if (!region || !region->range.holds(address, bytes) ||
          (region->gpu != gpu_.ordinal && region->gpu != Region::kPinned)) {
        throw refusal(call + " of memory that is out of bounds, freed, or not this GPU's");
      }
    }
    submit([=, &memory = machine_.memory, ordinal = gpu_.ordinal](Lock& /*lock*/) {
      Reach reach(memory, ordinal);
      for (const DeviceAddress address : addresses) {
        if (!reach.open(address, bytes))
          throw fault("memory was freed before its " + call + " ran");
      }
      move_bytes();
    });
  }

  Gpu gpu_;
  Machine& machine_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  bool has_blas_ = false;
};

class TestContext : public cuda::Context {
 public:
  explicit TestContext(Gpu gpu) : gpu_(std::move(gpu)) {}

  [[nodiscard]] std::uint64_t free_memory() override {
    const Lock lock = gpu_.machine->enter("free_memory");
    return gpu_.machine->memory.free_bytes(gpu_.ordinal);
  }

  std::unique_ptr<cuda::DeviceMemory> allocate(std::size_t bytes) override {
    const Lock lock = gpu_.machine->enter("allocate");
    return std::make_unique<Allocation<cuda::DeviceMemory>>(gpu_.machine, bytes, gpu_.ordinal);
  }

  std::unique_ptr<cuda::HostMemory> allocate_host(std::size_t bytes) override {
    const Lock lock = gpu_.machine->enter("allocate_host");
    return std::make_unique<PinnedAllocation>(gpu_.machine, bytes, Region::kPinned);
  }

  std::unique_ptr<cuda::Stream> create_stream() override {
    const Lock lock = gpu_.machine->enter("create_stream");
    return std::make_unique<TestStream>(gpu_);
  }

  std::unique_ptr<cuda::Event> create_event(bool timed) override {
    const Lock lock = gpu_.machine->enter("create_event");
    return std::make_unique<TestEvent>(gpu_, timed);
  }

  std::unique_ptr<cuda::Module> load(const std::string& image) override {
    const Lock lock = gpu_.machine->enter("load");
    return std::make_unique<TestModule>(gpu_, image);
  }

 private:
  Gpu gpu_;
};

class TestDriver : public cuda::Driver {
 public:
  explicit TestDriver(const Settings& settings)
      : machine_(std::make_shared<Machine>(settings)),
        devices_(settings.gpus,
                 {.name = "test driver (not a GPU)",
                  .memory = settings.memory,
                  .architecture = kArchitecture,
                  .multiprocessors = kMultiprocessors,
                  .threads_per_multiprocessor = kBlocksPerMultiprocessor * kThreadsPerBlock,
                  .threads_per_block = kThreadsPerBlock,
                  .largest_block = kLargestBlock,
                  .largest_grid = kLargestGrid,
                  .shared_bytes_per_block = kMostSharedBytes}) {
    if (devices_.empty()) throw refusal("the NVIDIA driver finds no GPU");
  }

  [[nodiscard]] int version() const override { return 13000; }
  [[nodiscard]] const std::vector<cuda::DeviceProperties>& devices() const override {
    return devices_;
  }

  std::shared_ptr<cuda::Context> open(int ordinal) override {
    const Lock lock = machine_->enter("open");
    if (ordinal < 0 || ordinal >= machine_->settings.gpus) throw refusal("there is no such GPU");
    return std::make_shared<TestContext>(Gpu{machine_, ordinal});
  }

 private:
  std::shared_ptr<Machine> machine_;
  std::vector<cuda::DeviceProperties> devices_;
};

}  // namespace

std::size_t parameter_count(const cuda::Function& function) {
  return static_cast<const TestFunction&>(function).kernel.parameter_sizes.size();
}

std::unique_ptr<cuda::Driver> create_driver(const Settings& settings) {
  return std::make_unique<TestDriver>(settings);
}

}  // namespace simulator
