#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "pararuby/v1/task.pb.h"
#include "support/call_context.h"
#include "support/disk_cache.h"
#include "support/fork_safe_mutex.h"
#include "worker/cuda/memory/card.h"

namespace pararuby::cuda {

// A program's kernels, loaded on one GPU.
struct Library {
  std::unique_ptr<Module> module;
  std::vector<const Function*> kernels;  // those of Source::kernels
};

// Turns generated source into code on one GPU, with NVRTC if no cache has it. Any thread may call
// it.
class Builder {
 public:
  Builder(int architecture, std::filesystem::path cache_folder)
      : architecture_(architecture), disk_cache_(std::move(cache_folder)) {}

  // Adds any run of the compiler to the report's counts.
  std::shared_ptr<const Library> build(Source source, Card& card, const CallContext& caller,
                                       v1::TaskResult& report);

 private:
  std::string image_of(const Source& source, v1::TaskResult& report) const;

  int architecture_;
  DiskCache disk_cache_;
  ForkSafeMutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const Library>> loaded_;  // by source
};

}  // namespace pararuby::cuda
