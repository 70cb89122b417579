// sum   CUB's sum of the bytes, as int32 or float64
// sort  CUB's radix sort of float64, from half of the bytes into the other half

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>

#include "reference.cuh"

template <class Number, class Total>
double time_sum(std::size_t bytes, int runs) {
  const std::size_t count = bytes / sizeof(Number) / 2 * 2;
  const auto numbers = filled<Number>(count);
  const auto total = allocate<Total>(1);
  std::size_t scratch_bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, scratch_bytes, numbers.get(), total.get(), count));
  const auto scratch = allocate<char>(scratch_bytes);
  return median_seconds(runs, [&] {
    check(cub::DeviceReduce::Sum(scratch.get(), scratch_bytes, numbers.get(), total.get(), count));
    Total found = 0;
    check(cudaMemcpy(&found, total.get(), sizeof found, cudaMemcpyDeviceToHost));
    if (found != 2) throw std::runtime_error("CUB's sum is wrong");
  });
}

double time_sort(std::size_t bytes, int runs) {
  const std::size_t count = bytes / 2 / sizeof(double);
  const auto from = allocate<double>(count);
  const auto to = allocate<double>(count);
  scatter<<<1024, 256>>>(from.get(), count);
  check(cudaGetLastError());
  std::size_t scratch_bytes = 0;
  check(cub::DeviceRadixSort::SortKeys(nullptr, scratch_bytes, from.get(), to.get(), count));
  const auto scratch = allocate<char>(scratch_bytes);
  return median_seconds(runs, [&] {
    check(
        cub::DeviceRadixSort::SortKeys(scratch.get(), scratch_bytes, from.get(), to.get(), count));
  });
}

double time_work(const std::string& work, const std::string& dtype, std::size_t bytes, int runs) {
  if (work == "sort") return time_sort(bytes, runs);
  return dtype == "int32" ? time_sum<std::int32_t, std::int64_t>(bytes, runs)
                          : time_sum<double, double>(bytes, runs);
}
