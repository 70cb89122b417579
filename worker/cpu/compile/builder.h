#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "pararuby/v1/task.pb.h"
#include "support/call_context.h"
#include "support/disk_cache.h"
#include "support/fork_safe_mutex.h"
#include "worker/cpu/compile/library.h"
#include "worker/cpu/compile/settings.h"

namespace pararuby::cpu {

// Turns generated source into loaded code, with the host's compiler if no cache has it. An
// engine's CPU devices share one, and any thread may call it.
class Builder {
 public:
  explicit Builder(Settings settings);

  [[nodiscard]] const Settings& settings() const { return settings_; }

  // Adds any run of the compiler to the report's counts.
  std::shared_ptr<const Library> build(const std::string& source, const CallContext& caller,
                                       v1::TaskResult& report);

 private:
  std::shared_ptr<const Library> find_loaded(const std::string& source);
  void add_loaded(const std::string& source, const std::shared_ptr<const Library>& library);

  Settings settings_;
  DiskCache disk_cache_;
  ForkSafeMutex mutex_;
  std::unordered_map<std::string, std::weak_ptr<const Library>> loaded_;  // by source
};

}  // namespace pararuby::cpu
