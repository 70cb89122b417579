#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pararuby {

std::optional<std::string> read_file(const std::filesystem::path& path);
bool write_file(const std::filesystem::path& path, std::string_view contents);

// A new private folder, removed with its contents when this goes.
class WorkFolder {
 public:
  // Uses the first of the places that can be written to and lets code run. Throws kDevice if none.
  explicit WorkFolder(const std::vector<std::filesystem::path>& places);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Makes the folders that the name needs. Throws kDevice on failure.
  std::filesystem::path add_file(const std::filesystem::path& name, std::string_view contents);

 private:
  std::filesystem::path path_;
};

}  // namespace pararuby
