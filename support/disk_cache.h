#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

namespace pararuby {

// Compiled kernels that outlive the process. Any number of processes may share the folder. Whatever
// goes wrong with it only makes a look-up miss.
class DiskCache {
 public:
  static constexpr std::uintmax_t kDefaultCapacity = std::uintmax_t{256} << 20;

  // With an empty folder it keeps nothing.
  explicit DiskCache(std::filesystem::path folder, std::uintmax_t capacity = kDefaultCapacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  [[nodiscard]] std::optional<std::string> find(const std::string& key) const;
  void add(const std::string& key, const std::string& value) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& key) const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
};

}  // namespace pararuby
