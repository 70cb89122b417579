// What the programs that measure the card's own ceilings share. Each is run as
//
//   PROGRAM WORK DTYPE BYTES RUNS
//
// and prints the median time as JSON. Like ParaRuby's, it is the host's, from the call until the
// work is done and any number has come back.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class Number>
auto allocate(std::size_t count) {
  Number* numbers = nullptr;
  check(cudaMalloc(&numbers, std::max<std::size_t>(count, 1) * sizeof(Number)));
  return std::unique_ptr<Number, cudaError_t (*)(void*)>(numbers, cudaFree);
}

// Scattered values, since zeros can move faster than real data. Neighbours cancel, so the sum is
// exactly that of the first two, which are 1.
template <class Number>
__global__ void fill(Number* numbers, std::size_t count) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    const auto value = static_cast<int>((i / 2 * 0x9e3779b97f4a7c15) >> 48);
    numbers[i] = i < 2 ? 1 : (i % 2 == 0 ? value : -value);
  }
}

template <class Number>
auto filled(std::size_t count) {
  auto numbers = allocate<Number>(count);
  fill<<<1024, 256>>>(numbers.get(), count);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  return numbers;
}

// Uniform in 0...1, as in the workloads.
template <class Number>
__global__ void scatter(Number* numbers, std::size_t count) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    std::uint64_t z = i * 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    numbers[i] = static_cast<double>((z ^ (z >> 31)) >> 11) * 0x1p-53;
  }
}

// The first run only warms up.
template <class Work>
double median_seconds(int runs, const Work& work) {
  std::vector<double> times;
  for (int run = 0; run <= runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    check(cudaDeviceSynchronize());
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (run > 0) times.push_back(taken.count());
  }
  std::sort(times.begin(), times.end());
  return times.at(times.size() / 2);
}

// Each program has its own.
double time_work(const std::string& work, const std::string& dtype, std::size_t bytes, int runs);

int main(int count, char** arguments) {
  try {
    if (count != 5) throw std::runtime_error("it takes WORK DTYPE BYTES RUNS");
    const double seconds =
        time_work(arguments[1], arguments[2], std::stoull(arguments[3]), std::stoi(arguments[4]));
    std::printf("{\"seconds\": %.9f}\n", seconds);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", arguments[0], error.what());
    return 1;
  }
}
