// What the real module says when a part of CUDA is missing.

#include <sys/wait.h>

#include "test/native/cuda_driver/rig.h"
#include "worker/cuda/nvidia/lazy_driver.h"

namespace simulator {
namespace {

namespace nvidia = cuda::nvidia;

TEST(Loading, NoDriver) {
  expect_error("there is no NVIDIA driver (/absent/libcuda.so.1",
               [] { nvidia::load_driver({"/absent/libcuda.so.1"}); });
}

TEST(Loading, ALibraryThatLacksAFunction) {
  expect_error("the NVIDIA driver has no cuDriverGetVersion; update it",
               [] { nvidia::load_driver({"libm.so.6"}); });
}

TEST(Loading, ADriverOlderThanCuda12) {
  const Variable version("MOCK_CUDA_VERSION", "11080");
  expect_error("supports only CUDA 11.8; update it to release 525", load_mock_driver);
}

TEST(Loading, AnyLaterDriverWillDo) {
  for (const int number : {12000, 13010, 99000}) {
    const Variable version("MOCK_CUDA_VERSION", std::to_string(number));
    EXPECT_EQ(load_mock_driver()->version(), number);
  }
}

TEST(Loading, NoModuleForSorting) {
  const auto stream =
      nvidia::load_driver({MOCK_LIBCUDA, "/absent/cub.so"})->open(0)->create_stream();
  EXPECT_EQ(stream->sort_workspace({}), 0);
}

TEST(Loading, NoCublas) {
  const auto stream = nvidia::load_driver({MOCK_LIBCUDA, "", nvidia::Toolkit{{12}, {"/absent/"}}})
                          ->open(0)
                          ->create_stream();
  EXPECT_FALSE(
      expect_error("no cuBLAS of CUDA 12 was found", [&] { stream->start_blas(); }).sticky());
  stream->synchronize();
}

TEST(Loading, NoCard) {
  const Variable gpus("TEST_CUDA_GPUS", "0");
  expect_error("finds no GPU; check nvidia-smi", load_mock_driver);
}

TEST(Loading, AKernelModuleOfAnotherVersion) {
  const Variable result("MOCK_CUDA_INIT",
                        std::to_string(nvidia::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH));
  expect_error("restart the machine", load_mock_driver);
}

TEST(Loading, AFailureIsRemembered) {
  int starts = 0;
  nvidia::LazyDriver driver([&] {
    ++starts;
    return nvidia::load_driver({"/absent/libcuda.so.1"});
  });
  expect_error("no NVIDIA driver", [&] { driver.get(); });
  expect_error("no NVIDIA driver", [&] { driver.get(); });
  EXPECT_EQ(starts, 1);
}

TEST(Loading, OnlyAChildForkedBeforeTheStartHasGpus) {
  nvidia::LazyDriver driver(load_mock_driver);
  const auto child_has_gpus = [&] {
    const pid_t child = fork();
    if (child == 0) {
      try {
        _exit(driver.get().open(0)->free_memory() > 0 ? 0 : 1);
      } catch (const cuda::DriverError&) {
        _exit(1);
      }
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
  };
  EXPECT_TRUE(child_has_gpus());
  driver.get();
  EXPECT_FALSE(child_has_gpus());
}

TEST(Loading, PropertiesComeThroughUnchanged) {
  const cuda::DeviceProperties expected = create_driver({})->devices()[0];
  const auto fields = [](const cuda::DeviceProperties& gpu) {
    return std::tuple(gpu.name, gpu.memory, gpu.architecture, gpu.multiprocessors,
                      gpu.threads_per_multiprocessor, gpu.threads_per_block, gpu.largest_block,
                      gpu.largest_grid, gpu.shared_bytes_per_block);
  };
  EXPECT_EQ(fields(load_mock_driver()->devices()[0]), fields(expected));
}

}  // namespace
}  // namespace simulator
