// The signature of a raw kernel, as the test driver's compiler lowers it. `rake gpu:compile` has
// the real NVRTC do so, which needs no GPU.
#include "worker/raw/helper/signature.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "test/cuda_driver/mock/audit.h"
#include "test/cuda_driver/simulator.h"

namespace pararuby::raw {
namespace {

using Kind = Parameter::Kind;
using Words = std::vector<std::string>;

constexpr int kArchitecture = 90;

v1::RawKernel kernel_of(const std::string& source, const std::string& name) {
  v1::RawKernel kernel;
  kernel.set_source(source);
  kernel.set_name(name);
  return kernel;
}

cuda::Compilation compile(const v1::RawKernel& kernel) {
  const auto toolkit = simulator::real_toolkit();
  return (toolkit ? cuda::nvidia::load_compiler(*toolkit) : simulator::create_compiler())
      ->compile(source_with_signature(kernel, kArchitecture));
}

std::vector<Parameter> signature(const std::string& source, const std::string& name) {
  const v1::RawKernel kernel = kernel_of(source, name);
  const cuda::Compilation compilation = compile(kernel);
  EXPECT_TRUE(compilation.succeeded) << compilation.log;
  return read_signature(kernel, compilation);
}

Words declarations(const std::string& source, const std::string& name) {
  Words words;
  for (const Parameter& parameter : signature(source, name)) {
    words.push_back(parameter.type + "|" + parameter.name);
  }
  return words;
}

TEST(Signature, OfAnExternCKernel) {
  const auto parameters = signature(
      "extern \"C\" __global__ void saxpy(const int n, const float* __restrict__ x, double* y) {}",
      "saxpy");
  ASSERT_EQ(parameters.size(), 3);
  EXPECT_EQ(parameters[0].kind, Kind::kNumber);
  EXPECT_EQ(parameters[0].dtype, v1::DTYPE_INT32);
  EXPECT_EQ(parameters[1].kind, Kind::kPointer);
  EXPECT_EQ(parameters[1].dtype, v1::DTYPE_FLOAT32);
  EXPECT_TRUE(parameters[1].is_const);
  EXPECT_EQ(parameters[2].dtype, v1::DTYPE_FLOAT64);
  EXPECT_FALSE(parameters[2].is_const);
}

TEST(Signature, SeesThroughTemplatesNamespacesAndAliases) {
  EXPECT_EQ(declarations(R"(
      namespace space {
      using index = unsigned long long;
      template <class T, int N>  // void k(int not, int this, int one)
      __global__ void __launch_bounds__(N) k(const T in[], T* /* changed, */ out, index size) {}
      })",
                         "space::k<unsigned char, 64>"),
            (Words{"const unsigned char*|in", "unsigned char*|out", "unsigned long long|size"}));
}

TEST(Signature, HasNoNamesWhereTheSourceHidesThem) {
  EXPECT_EQ(declarations("#define K(name) __global__ void name(float* x)\nK(k) {}", "k"),
            Words{"float*|"});
  EXPECT_EQ(declarations("static __global__ void k(unsigned int, const float*) {} // \\", "k"),
            (Words{"unsigned int|", "const float*|"}));
  EXPECT_EQ(declarations("__global__ void k(void) {}", "k"), Words{});
}

TEST(Signature, TellsApartWhatRubyCannotGive) {
  std::vector<Kind> kinds;
  for (const Parameter& parameter : signature(R"(
      template <class, class> struct Pair {};
      __global__ void k(const volatile void* a, const float4* b, float4 c, float** d,
                        Pair<int, float>* e, int (*f)(int, int), bool g) {})",
                                              "k")) {
    kinds.push_back(parameter.kind);
  }
  EXPECT_EQ(kinds, (std::vector{Kind::kUntypedPointer, Kind::kPointer, Kind::kUnsupported,
                                Kind::kUnsupported, Kind::kUnsupported, Kind::kUnsupported,
                                Kind::kNumber}));
}

TEST(Signature, OfAKernelThatIncludesTheUsualHeaders) {
  EXPECT_EQ(declarations(R"(
      #include <cuda_runtime.h>
      #include <float.h>
      #include <stdio.h>
      #include <cmath>
      #include <cstdint>
      __global__ void k(std::int64_t* a, uint8_t b, size_t c) {
        printf("%f", fminf(sqrtf(M_PI), FLT_MAX) + INFINITY + NAN + INT_MAX);
      })",
                         "k"),
            (Words{"long*|a", "unsigned char|b", "unsigned long|c"}));
}

TEST(Signature, NeedsOneGlobalFunctionOfThatName) {
  Words sources{"", "__device__ int k;", "__global__ void k(int) {} __global__ void k(float) {}"};
  // To the test driver, every function is alike.
  if (simulator::real_toolkit()) sources.emplace_back("__device__ void k() {}");
  for (const std::string& source : sources) {
    const cuda::Compilation compilation = compile(kernel_of(source, "k"));
    EXPECT_FALSE(compilation.succeeded) << source;
    EXPECT_NE(compilation.log.find("error"), std::string::npos) << compilation.log;
  }
}

TEST(Signature, NeverPutsAnythingButANameInTheSource) {
  EXPECT_THROW(source_with_signature(kernel_of("", "k)>; int x"), kArchitecture), Error);
}

}  // namespace
}  // namespace pararuby::raw
