#include "test/native/cuda/rig.h"

#include <cstdlib>
#include <filesystem>
#include <set>
#include <string_view>

#include "support/files.h"
#include "worker/interface/engine.h"

namespace pararuby::test {
namespace {

std::shared_ptr<Engine> create_gpu_engine() {
  static const WorkFolder cache({std::filesystem::temp_directory_path()});
  setenv("PARARUBY_CACHE_DIR", cache.path().c_str(), 0);  // not the user's own
  const char* gpu = std::getenv("TEST_GPU");
  if (gpu == nullptr || std::string_view(gpu) != "real") {
    setenv("PARARUBY_CUDA_DRIVER", TEST_DRIVER, 1);
  }
  return Engine::create({});
}

}  // namespace

Words sizes_up_to(Word limit) {
  std::set<Word> sizes;
  for (Word size = 1; size <= limit; size *= 2) sizes.insert({size - 1, size, size + 1});
  return {sizes.begin(), sizes.end()};
}

CudaTest::CudaTest() {
  static const auto* const engine = new std::shared_ptr(create_gpu_engine());
  worker_ = (*engine)->open_worker();
}

Task CudaTest::task_over(Word begin, Word end, const Words& parameters) {
  Task task;
  task.set_device(DEVICE_KIND_GPU);
  task.set_begin(begin);
  task.set_end(end);
  task.set_array_size(end);
  task.mutable_parameters()->Add(parameters.begin(), parameters.end());
  return task;
}

void add_endless_elements(Builder& element, Value first) {
  const Value endless = element.op(OPCODE_LESS_EQUAL, {first, element.index()});
  element.repeat(
      {}, [&](const Values&) { return endless; }, [](const Values&) { return Values{}; });
}

}  // namespace pararuby::test
