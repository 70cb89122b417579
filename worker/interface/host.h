// What a worker in this process finds on its host.
#pragma once

#include <array>
#include <filesystem>
#include <string>

namespace pararuby::host {

struct Vectors {
  std::string name;
  int bits = 0;
};

// These two throw kDevice, with the fix, if what the environment asks for cannot be had.
std::filesystem::path compiler_path();
// The kind that kernels use, and the best that runs here.
std::array<Vectors, 2> vectors();

std::filesystem::path cache_folder();  // empty if there is no home
// It does not start CUDA.
bool has_gpu_driver();

}  // namespace pararuby::host
