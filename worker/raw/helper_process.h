#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "worker/raw/channel.h"
#include "worker/raw/gpu.h"

namespace pararuby::raw {

// A running pararuby-raw-helper. The destructor kills it, except in a forked child.
class HelperProcess {
 public:
  // Throws kDevice if it cannot be started.
  HelperProcess(const std::vector<Gpu>& gpus, const std::vector<std::string>& environment);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess();

  [[nodiscard]] const Channel& channel() const { return channel_; }

  // False in a fork of the process that started it.
  [[nodiscard]] bool is_our_child() const;
  [[nodiscard]] bool has_ended();

  // Kills it if it still runs. Says how it ended: "ended with status 1".
  std::string end();

 private:
  HelperProcess(ChannelParts parts, const std::vector<Gpu>& gpus,
                const std::vector<std::string>& environment);
  void reap(int options);

  Channel channel_;
  pid_t parent_;
  pid_t child_ = 0;            // 0 once it is gone, since its number may then be another's
  std::optional<int> status_;  // there is none if the host reaps its children itself
};

}  // namespace pararuby::raw
