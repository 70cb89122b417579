#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "test/cuda_driver/mock/audit.h"
#include "test/cuda_driver/simulator.h"

namespace simulator {

// Gives what the call throws, which must be a DriverError that says `words`.
template <class Call>
cuda::DriverError expect_error(const std::string& words, Call call) {
  try {
    call();
  } catch (const cuda::DriverError& error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error.what());
    return error;
  }
  ADD_FAILURE() << "nothing was thrown that says " << words;
  return refusal("");
}

// Sets an environment variable until it goes.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

// A new folder, until it goes.
class Folder {
 public:
  Folder() { std::filesystem::create_directory(path); }
  ~Folder() { std::filesystem::remove_all(path); }

  // Puts a copy of the mock libcuda there, and gives its path.
  std::string add_mock(
      const std::filesystem::path& name) const {  // NOLINT(modernize-use-nodiscard)
    std::filesystem::create_directories((path / name).parent_path());
    std::filesystem::copy_file(MOCK_LIBCUDA, path / name);
    return path / name;
  }

  static inline int count = 0;
  std::string path =
      testing::TempDir() + "cuda [" + std::to_string(getpid()) + "] " + std::to_string(++count);
};

// A libcuda starts once, so each driver gets a copy of its own.
inline std::unique_ptr<cuda::Driver> load_mock_driver() {
  const Folder folder;
  const std::string copy = folder.add_mock("libcublas.so.13");
  return cuda::nvidia::load_driver({copy, copy, cuda::nvidia::Toolkit{{13}, {folder.path + "/"}}});
}

// A new machine with two GPUs of 1 MiB, and a stream on the first.
class Rig {
 public:
  static constexpr std::size_t kMemory = std::size_t{1} << 20;

  explicit Rig(int seed = 1) {
    const Variable gpus("TEST_CUDA_GPUS", "2");
    const Variable memory("TEST_CUDA_MEMORY", std::to_string(kMemory));
    const Variable order("TEST_CUDA_SEED", std::to_string(seed));
    const Variable faults("TEST_CUDA_FAULT", fault_file_);
    driver = load_mock_driver();
    context = driver->open(0);
    stream = context->create_stream();
  }
  ~Rig() { std::filesystem::remove(fault_file_); }

  // Loads a source, whose kernels `launch` then knows by these names.
  void load(const std::string& text, const std::vector<std::string>& names) {
    const cuda::Compilation compilation = create_compiler()->compile(
        {.main = {"test.cu", text}, .kernels = names, .architecture = 90});
    if (!compilation.succeeded) throw std::runtime_error(compilation.log);
    module = context->load(compilation.image);
    for (std::size_t index = 0; index < names.size(); ++index) {
      functions[names[index]] = &module->function(compilation.lowered_names[index]);
    }
  }

  template <class... Arguments>
  void launch(const std::string& name, const cuda::Launch& shape, const Arguments&... arguments) {
    const std::vector<const void*> pointers{&arguments...};
    stream->launch(*functions.at(name), shape, pointers);
  }

  cuda::DeviceAddress put(const std::vector<int>& values) {
    memory_.push_back(context->allocate(values.size() * sizeof(int)));
    stream->upload(memory_.back()->address(), values.data(), values.size() * sizeof(int));
    stream->synchronize();
    return memory_.back()->address();
  }

  std::vector<int> get(cuda::DeviceAddress address, std::size_t count) {
    std::vector<int> values(count);
    stream->download(values.data(), address, count * sizeof(int));
    stream->synchronize();
    return values;
  }

  void inject(const std::string& failure) { std::ofstream(fault_file_) << failure; }

  std::unique_ptr<cuda::Driver> driver;
  std::shared_ptr<cuda::Context> context;
  std::unique_ptr<cuda::Stream> stream;
  std::unique_ptr<cuda::Module> module;
  std::map<std::string, const cuda::Function*> functions;

 private:
  std::string fault_file_ = testing::TempDir() + "cuda-fault-" + std::to_string(getpid());
  std::vector<std::unique_ptr<cuda::DeviceMemory>> memory_;
};

inline cuda::Launch threads(std::uint32_t blocks, std::uint32_t each, std::size_t shared = 0) {
  return {{blocks, 1, 1}, {each, 1, 1}, shared};
}

}  // namespace simulator
