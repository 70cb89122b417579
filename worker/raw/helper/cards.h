// What a helper keeps from task to task: its GPUs and its compiled kernels.
#pragma once

#include <exception>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "worker/raw/gpu.h"
#include "worker/raw/helper/signature.h"

namespace pararuby::raw {

struct CompileFailure : std::exception {
  explicit CompileFailure(std::string text) : log(std::move(text)) {}

  std::string log;
};

struct LoadedKernel {
  std::unique_ptr<cuda::Module> module;
  const cuda::Function* function = nullptr;
  std::vector<Parameter> parameters;
};

struct Card {
  explicit Card(const Gpu& chosen);

  Gpu gpu;
  const cuda::DeviceProperties& properties;
  std::shared_ptr<cuda::Context> context;
  std::unique_ptr<cuda::Stream> stream;
  std::unique_ptr<cuda::Event> started;
  std::unique_ptr<cuda::Event> finished;
};

class Cards {
 public:
  explicit Cards(std::vector<Gpu> gpus) : gpus_(std::move(gpus)) {}

  [[nodiscard]] std::size_t size() const { return gpus_.size(); }
  // Opened on first use, since each takes time and some of its memory.
  Card& at(std::size_t position);

  // Throws CompileFailure. Adds any run of the compiler to the report.
  const LoadedKernel& load(const v1::RawKernel& kernel, const Card& card, v1::TaskResult& report);
  // Keeps their number bounded. Call it between tasks.
  void forget_kernels_if_many();

 private:
  using Key = std::tuple<std::string, std::string, int>;  // name, source, and where it can run

  const cuda::Compilation& compile(const v1::RawKernel& kernel, int architecture,
                                   v1::TaskResult& report);

  std::vector<Gpu> gpus_;
  std::map<std::size_t, Card> opened_;
  std::map<Key, cuda::Compilation> compiled_;  // for an architecture
  std::map<Key, LoadedKernel> loaded_;         // for an ordinal
};

}  // namespace pararuby::raw
