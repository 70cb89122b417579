// Finding NVRTC and cuBLAS, and using NVIDIA's own where `rake gpu:compile` provides them.

#include "test/native/cuda_driver/rig.h"

namespace simulator {
namespace {

using cuda::nvidia::Toolkit;

Toolkit toolkit_for(int driver_version, const std::vector<int>& architectures) {
  std::vector<cuda::DeviceProperties> cards(architectures.size());
  for (std::size_t i = 0; i < cards.size(); ++i) cards[i].architecture = architectures[i];
  return Toolkit::for_host(driver_version, cards);
}

// No host has a library of this name.
std::filesystem::path found_by(const Toolkit& toolkit) {
  Dl_info library{};
  dladdr(toolkit.load("made_up", "it").find<void*>("cuInit"), &library);
  return std::filesystem::path(library.dli_fname).lexically_normal();
}

TEST(Toolkit, TheDriverAndTheOldestCardChooseTheVersion) {
  EXPECT_EQ(toolkit_for(13000, {75, 90}).majors, (std::vector{13, 12}));
  EXPECT_EQ(toolkit_for(14000, {130}).majors, (std::vector{13, 12}));
  EXPECT_EQ(toolkit_for(13000, {90, 70}).majors, std::vector{12});
  EXPECT_EQ(toolkit_for(12080, {90}).majors, std::vector{12});
}

TEST(Toolkit, ItIsFoundWherePeoplePutIt) {
  const std::vector<std::array<std::string, 3>> places{
      {"CUDA_HOME", "", "lib64"},
      {"CONDA_PREFIX", "", "lib"},
      {"CONDA_PREFIX", "/", "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib"},
      {"VIRTUAL_ENV", "", "lib64/python3.9/site-packages/nvidia/cu13/lib"},
      {"PATH", "/bin:/absent", "lib/python3.11/dist-packages/nvidia/cublas/lib"},
      {"PYTHONPATH", "", "nvidia/cu13/lib"},
      {"HOME", "", ".local/lib/python3.10/site-packages/nvidia/cu13/lib"},
      {"HOME", "", ".pyenv/versions/3.11.7/lib/python3.11/site-packages/nvidia/cu13/lib"},
      {"HOME", "", ".local/share/pararuby/cuda/nvidia/cu13/lib"}};
  for (const auto& [name, suffix, place] : places) {
    const Folder folder;
    std::filesystem::create_directory(folder.path + "/bin");
    const std::string library = folder.add_mock(place + "/libmade_up.so.12");
    const Variable variable(name.c_str(), folder.path + suffix);
    EXPECT_EQ(found_by(toolkit_for(13000, {90})), library);
  }
}

TEST(Toolkit, ARelativeFolderIsNotSearched) {
  const Folder folder;
  folder.add_mock("lib/libmade_up.so.13");
  const Variable home("CUDA_HOME", std::filesystem::relative(folder.path));
  expect_error("was found", [] { found_by(toolkit_for(13000, {90})); });
}

TEST(Toolkit, TheNewestVersionThatSuitsIsTaken) {
  const Folder folder;
  const std::string older = folder.add_mock("lib64/libmade_up.so.12");
  const std::string newer = folder.add_mock("lib/libmade_up.so.13");
  const Variable home("CUDA_HOME", folder.path);
  EXPECT_EQ(found_by(toolkit_for(13000, {90})), newer);
  EXPECT_EQ(found_by(toolkit_for(13000, {70})), older);
}

TEST(Toolkit, WithoutItTheErrorHasTheCommandAndNamesADamagedFile) {
  expect_error("CUDA 13 or 12 was found; install it with `python3 -m pip install",
               [] { found_by(toolkit_for(13000, {90})); });
  expect_error("nvidia-cuda-nvrtc-cu12", [] { found_by(toolkit_for(13000, {70})); });
  const Folder folder;
  std::ofstream(folder.path + "/libmade_up.so.12") << "cut short";
  expect_error("libmade_up.so.12: file too short", [&] { found_by({{12}, {folder.path + "/"}}); });
}

class RealToolkit : public testing::Test {
 protected:
  void SetUp() override {
    const std::optional<Toolkit> found = real_toolkit();
    if (!found) GTEST_SKIP() << "rake gpu:compile runs this";
    toolkit = *found;
  }

  [[nodiscard]] cuda::Compilation compile(int architecture, const std::string& text,
                                          const std::string& kernel = "k",
                                          const std::vector<std::string>& options = {}) const {
    return cuda::nvidia::load_compiler(toolkit)->compile(
        {{"user.cu", text}, {}, {kernel}, options, architecture});
  }

  Toolkit toolkit;
};

TEST_F(RealToolkit, ItsStubIsNoDriver) {
  expect_error("stub, not the NVIDIA driver",
               [&] { cuda::nvidia::load_driver({toolkit.folders[0] + "stubs/libcuda.so"}); });
}

// Only a handle needs a GPU, so this is as far as the real library goes without one.
TEST_F(RealToolkit, CublasHasEveryFunction) {
  const Variable no_cards("CUDA_VISIBLE_DEVICES", "");
  const auto stream =
      cuda::nvidia::load_driver({MOCK_LIBCUDA, "", toolkit})->open(0)->create_stream();
  expect_error("cuBLAS could not start", [&] { stream->start_blas(); });
}

TEST_F(RealToolkit, ACardOfAKnownFamilyGetsACubin) {
  for (const int architecture : {75, 80, 90, 99}) {
    const cuda::Compilation compilation = compile(architecture, "__global__ void k() {}");
    EXPECT_EQ(compilation.log, "");
    EXPECT_EQ(compilation.image.substr(1, 3), "ELF") << architecture;
  }
}

TEST_F(RealToolkit, ANewerCardGetsPtxAndAnOlderOneAnError) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, ".target sm_1",
                      compile(990, "__global__ void k() {}").image);
  expect_error("(sm_61) is older than a V100", [&] { return compile(61, ""); });
}

TEST_F(RealToolkit, AMistakeInTheSourceOrTheNameComesBackInTheLog) {
  const cuda::Compilation source = compile(90, "\n__global__ void k() { x; }");
  EXPECT_FALSE(source.succeeded);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "user.cu(2): error", source.log);
  for (const char* name : {"absent", "", "k<", "helper"}) {
    const cuda::Compilation named =
        compile(90, "__device__ void helper() {} __global__ void k() {}", name);
    EXPECT_FALSE(named.succeeded) << name;
    EXPECT_NE(named.log, "") << name;
  }
}

TEST_F(RealToolkit, ABadOptionIsAnError) {
  expect_error("--absent",
               [&] { return compile(90, "__global__ void k() {}", "k", {"--absent"}); });
}

}  // namespace
}  // namespace simulator
