#include "worker/cuda/nvidia/toolkit.h"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace pararuby::cuda::nvidia {
namespace {

using Strings = std::vector<std::string>;

// CUDA 13 dropped the V100.
constexpr int kOldestArchitectureOf13 = 75;
// Under the user's home. pip may write to a folder that it is given, even where the system's Python
// is closed to it.
constexpr const char* kOwnFolder = "/.local/share/pararuby/cuda";

// The paths in a variable, as patterns that match only themselves. A relative one would load code
// from whatever folder the process is in, and so is left out.
Strings paths_in(const char* variable) {
  const char* const value = std::getenv(variable);
  std::istringstream list(value == nullptr ? "" : value);
  Strings patterns;
  for (std::string path; std::getline(list, path, ':');) {
    if (!path.starts_with('/')) continue;
    std::string& pattern = patterns.emplace_back();
    for (const char letter : path) pattern += letter == '/' ? "/" : std::string{'\\', letter};
  }
  return patterns;
}

void add_matches(const std::string& pattern, Strings& folders) {
  glob_t found{};
  if (glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0) {
    folders.insert(folders.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
}

// A prefix is the top of a toolkit, of a conda environment or of a Python.
void add_prefix(const std::string& prefix, Strings& folders) {
  add_matches(prefix + "/{lib64,lib}/{,python3*/{site,dist}-packages/nvidia/*/lib/}", folders);
}

// What the user chose comes first, then the system's, and then whatever else is lying about.
Strings folders_to_search() {
  Strings folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"}) {
    for (const std::string& prefix : paths_in(variable)) add_prefix(prefix, folders);
  }
  for (const std::string& home : paths_in("HOME")) {
    add_matches(home + kOwnFolder + "/nvidia/*/lib/", folders);
  }
  folders.emplace_back();
  add_prefix("{/usr/local/cuda*,/opt/cuda}", folders);
  for (const std::string& programs : paths_in("PATH")) add_prefix(programs + "/..", folders);
  for (const std::string& packages : paths_in("PYTHONPATH")) {
    add_matches(packages + "/nvidia/*/lib/", folders);
  }
  for (const std::string& home : paths_in("HOME")) {
    add_prefix(home + "/{.local,.pyenv/versions/*}", folders);
  }
  return folders;
}

std::string install_command(int major) {
  return std::string("`python3 -m pip install --upgrade --target ~") + kOwnFolder +
         (major == kOldestMajor ? " nvidia-cuda-nvrtc-cu12 nvidia-cublas-cu12`"
                                : " 'nvidia-cuda-nvrtc==13.*' 'nvidia-cublas==13.*'`");
}

}  // namespace

// A driver runs the code of its own major version of CUDA, and of earlier ones.
Toolkit Toolkit::for_host(int driver_version, std::span<const DeviceProperties> cards) {
  const bool takes_13 =
      driver_version >= 13000 && std::ranges::all_of(cards, [](const DeviceProperties& card) {
        return card.architecture >= kOldestArchitectureOf13;
      });
  return {takes_13 ? std::vector{13, kOldestMajor} : std::vector{kOldestMajor},
          folders_to_search()};
}

Symbols Toolkit::load(const std::string& name, const std::string& part) const {
  const std::string fix = "install it with " + install_command(majors.front());
  std::string versions;
  std::string damage;
  for (const int major : majors) {
    versions += (versions.empty() ? "" : " or ") + std::to_string(major);
    const std::string file = "lib" + name + ".so." + std::to_string(major);
    for (const std::string& folder : folders) {
      const std::string path = folder + file;
      void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
      if (library != nullptr) return {library, part, fix};
      if (!folder.empty() && access(path.c_str(), F_OK) == 0) {
        damage = std::string(" (") + dlerror() + ")";
      }
    }
  }
  throw DriverError(ErrorKind::kDevice,
                    "no " + part + " of CUDA " + versions + " was found" + damage + "; " + fix);
}

}  // namespace pararuby::cuda::nvidia
