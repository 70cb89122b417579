#include "support/files.h"

#include <sys/statvfs.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/error.h"

namespace pararuby {

namespace fs = std::filesystem;

namespace {

bool can_build_in(const fs::path& place) {
  constexpr std::uint64_t kLeastRoom = std::uint64_t{8} << 20;
  struct statvfs mount {};
  // The loader would expand $ORIGIN and the like in a library's path, and GCC puts a header's path
  // in its assembly without escaping it.
  if (!place.is_absolute() || place.native().find_first_of("$\"\\\n") != std::string::npos ||
      statvfs(place.c_str(), &mount) != 0) {
    return false;
  }
  const bool is_full = mount.f_blocks > 0 && mount.f_bavail * mount.f_frsize < kLeastRoom;
  return !is_full && (mount.f_flag & ST_NOEXEC) == 0;
}

}  // namespace

std::optional<std::string> read_file(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  const std::ifstream file(path, std::ios::binary);
  std::ostringstream contents;
  if (!file || !(contents << file.rdbuf())) return std::nullopt;
  return std::move(contents).str();
}

bool write_file(const fs::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  return file.good();
}

WorkFolder::WorkFolder(const std::vector<fs::path>& places) {
  for (const fs::path& place : places) {
    if (!can_build_in(place)) continue;
    std::string name = place / "pararuby-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) continue;
    path_ = name;
    return;
  }
  throw Error(ErrorKind::kDevice,
              "there is nowhere to build kernels: set TMPDIR to a folder that can be written to, "
              "has 8 MiB free and is not mounted noexec");
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path WorkFolder::add_file(const fs::path& name, std::string_view contents) {
  fs::path file = path_ / name;
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  if (!write_file(file, contents)) {
    throw Error(ErrorKind::kDevice,
                "cannot write " + file.string() + ": " + std::generic_category().message(errno));
  }
  return file;
}

}  // namespace pararuby
