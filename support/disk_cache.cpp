#include "support/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/files.h"

namespace pararuby {
namespace {

namespace fs = std::filesystem;

// Each is capped apart, so that making room looks at few files.
constexpr std::size_t kShelves = 32;

// An entry holds its whole key, so two keys that share a file name cannot be confused.
std::string heading(const std::string& key, std::string_view value) {
  std::string checksum = std::to_string(std::hash<std::string_view>{}(value));
  checksum.resize(20, ' ');
  return checksum + "\n" + std::to_string(key.size()) + "\n" + key;
}

// What is found here gets run, so nobody else may have been able to write it.
bool is_private(const fs::path& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void make_private_folders(const fs::path& folder) {
  fs::path made;
  for (const fs::path& step : folder) mkdir((made /= step).c_str(), S_IRWXU);
}

// Removes the entries that were used longest ago.
void trim(const fs::path& shelf, std::uintmax_t capacity) {
  std::vector<std::tuple<time_t, long, std::uintmax_t, fs::path>> entries;
  std::uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator entry(shelf, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat status {};
    if (lstat(entry->path().c_str(), &status) != 0) continue;
    entries.emplace_back(status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size,
                         entry->path());
    total += status.st_size;
  }
  if (total <= capacity) return;
  std::sort(entries.begin(), entries.end());
  for (const auto& [seconds, nanoseconds, size, path] : entries) {
    if (total > capacity && fs::remove(path, error)) total -= size;
  }
}

}  // namespace

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(key);
  if (!is_private(path.parent_path().parent_path()) || !is_private(path)) return std::nullopt;

  const std::optional<std::string> entry = read_file(path);
  const std::size_t heading_size = heading(key, "").size();
  if (!entry || entry->size() < heading_size) return std::nullopt;
  std::string value = entry->substr(heading_size);
  if (!entry->starts_with(heading(key, value))) return std::nullopt;

  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return value;
}

void DiskCache::add(const std::string& key, const std::string& value) const {
  if (folder_.empty()) return;
  const fs::path path = path_of(key);
  const fs::path shelf = path.parent_path();
  make_private_folders(shelf);
  if (!is_private(shelf.parent_path()) || !is_private(shelf)) return;

  std::string draft = path.string() + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  close(descriptor);
  if (!write_file(draft, heading(key, value) + value) || rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
  trim(shelf, capacity_ / kShelves);
}

fs::path DiskCache::path_of(const std::string& key) const {
  const std::size_t hash = std::hash<std::string>{}(key);
  return folder_ / "kernels" / std::to_string(hash % kShelves) / std::to_string(hash);
}

}  // namespace pararuby
