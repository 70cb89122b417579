#include "support/system_limits.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace pararuby {
namespace {

namespace fs = std::filesystem;

// The folders of this process's control group and its ancestors, each of which can set a limit.
// `controller` names a version 1 hierarchy, or is empty for version 2.
std::vector<fs::path> control_groups(const std::string& controller) {
  std::vector<fs::path> folders{fs::path("/sys/fs/cgroup") / controller};
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t names = line.find(':') + 1;
    const std::size_t path = line.find(':', names);
    if (path == std::string::npos) continue;
    const std::string controllers = "," + line.substr(names, path - names) + ",";
    if (controllers.find("," + controller + ",") == std::string::npos) continue;
    for (const fs::path& step : fs::path(line.substr(path + 1)).relative_path()) {
      folders.push_back(folders.back() / step);
    }
  }
  return folders;
}

}  // namespace

std::size_t system_memory_limit() {
  std::size_t limit = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  const auto heed = [&](const fs::path& file) {
    std::size_t bytes = 0;
    if (std::ifstream(file) >> bytes) limit = std::min(limit, bytes);
  };
  for (const fs::path& group : control_groups("")) heed(group / "memory.max");
  for (const fs::path& group : control_groups("memory")) heed(group / "memory.limit_in_bytes");
  return limit;
}

std::size_t default_memory_limit() {
  constexpr std::size_t kLeastRoom = std::size_t{1} << 30;
  const std::size_t whole = system_memory_limit();
  return whole - std::max(whole / 8, std::min(kLeastRoom, whole / 2));
}

unsigned system_core_limit() {
  cpu_set_t allowed;
  double limit = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : std::thread::hardware_concurrency();
  double quota = 0;
  double period = 0;
  const auto heed = [&] {
    if (quota > 0 && period > 0) limit = std::min(limit, std::ceil(quota / period));
  };
  for (const fs::path& group : control_groups("")) {
    if (std::ifstream(group / "cpu.max") >> quota >> period) heed();
  }
  for (const fs::path& group : control_groups("cpu")) {
    if (std::ifstream(group / "cpu.cfs_quota_us") >> quota &&
        std::ifstream(group / "cpu.cfs_period_us") >> period) {
      heed();
    }
  }
  return std::max(1U, static_cast<unsigned>(limit));
}

}  // namespace pararuby
