// copy      reads half of the bytes and writes the other half
// transfer  two thirds go up from pinned memory while a third comes down

#include "reference.cuh"

double time_copy(std::size_t bytes, int runs) {
  const std::size_t count = bytes / 2 / sizeof(double);
  const auto from = filled<double>(count);
  const auto to = allocate<double>(count);
  return median_seconds(runs, [&] {
    check(cudaMemcpyAsync(to.get(), from.get(), count * sizeof(double), cudaMemcpyDeviceToDevice));
  });
}

double time_transfer(std::size_t bytes, int runs) {
  const auto stream = [] {
    cudaStream_t created = nullptr;
    check(cudaStreamCreate(&created));
    return std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>(created, cudaStreamDestroy);
  };
  const auto up = stream();
  const auto down = stream();
  const auto card = allocate<char>(bytes);
  char* host = nullptr;
  check(cudaMallocHost(&host, bytes));
  const std::unique_ptr<char, decltype(&cudaFreeHost)> owner(host, cudaFreeHost);
  const std::size_t sent = bytes / 3 * 2;
  return median_seconds(runs, [&] {
    check(cudaMemcpyAsync(card.get(), host, sent, cudaMemcpyHostToDevice, up.get()));
    check(cudaMemcpyAsync(host + sent, card.get() + sent, bytes - sent, cudaMemcpyDeviceToHost,
                          down.get()));
  });
}

double time_work(const std::string& work, const std::string&, std::size_t bytes, int runs) {
  return work == "copy" ? time_copy(bytes, runs) : time_transfer(bytes, runs);
}
