#include "support/npy/replacement.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <utility>

#include "support/npy/permissions.h"
#include "support/npy/snapshot.h"

namespace pararuby::npy {
namespace {

constexpr int kMostLinks = 40;
constexpr unsigned kAnyoneMayWrite = 0666;  // the umask then applies
constexpr unsigned kOnlyOwner = 0600;

// With its slash, or empty if the path has none.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

Replacement::Replacement(std::string path) : path_(std::move(path)) {
  find_target();
  struct stat old {};
  if (stat(target_.c_str(), &old) != 0) {
    if (errno != ENOENT || name_.empty()) throw FileError(path_);
    create_temporary(kAnyoneMayWrite);
    return;
  }
  if (S_ISDIR(old.st_mode)) throw FileError(path_, EISDIR);
  if (!S_ISREG(old.st_mode)) {
    throw Error(ErrorKind::kArgument, "cannot save to " + path_ + ": it is not a regular file");
  }
  // A rename would not ask.
  if (faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) throw FileError(path_);
  create_temporary(kOnlyOwner);
  if (!copy_permissions(target_, old, temporary_.number())) {
    const int error = errno;
    unlinkat(folder_.number(), temporary_name_.c_str(), 0);
    throw FileError(path_, error);
  }
}

Replacement::~Replacement() {
  if (temporary_.is_open()) unlinkat(folder_.number(), temporary_name_.c_str(), 0);
}

void Replacement::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(temporary_.number(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw FileError(path_);
    if (count > 0) bytes = bytes.subspan(count);
  }
  // Keeping the disk one step behind leaves `commit`, which cannot be interrupted, little to wait
  // for. A failure that is reported here would not be reported again.
  constexpr unsigned kSteps = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE;
  if (sync_file_range(temporary_.number(), 0, 0, kSteps) != 0 &&
      (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
    throw FileError(path_);
  }
}

void Replacement::commit(const CallContext& caller) {
  if (fsync(temporary_.number()) != 0) throw FileError(path_);
  caller.throw_if_stopped();
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) Snapshot::hold(target_, old);
  if (renameat(folder_.number(), temporary_name_.c_str(), folder_.number(), name_.c_str()) != 0) {
    throw FileError(path_);
  }
  temporary_ = Descriptor();
  // The new name should outlast a power cut too. The file is in place even where this fails.
  const Descriptor folder(openat(folder_.number(), ".", O_RDONLY | O_CLOEXEC));
  if (folder.is_open()) fsync(folder.number());
}

void Replacement::find_target() {
  target_ = path_;
  for (int links = 0;; ++links) {
    std::array<char, PATH_MAX> link{};
    const ssize_t length = readlink(target_.c_str(), link.data(), link.size());
    if (length <= 0) break;
    if (links == kMostLinks) throw FileError(path_, ELOOP);
    target_ = (link.front() == '/' ? "" : folder_of(target_)) + std::string(link.data(), length);
  }
  const std::string folder = folder_of(target_);
  name_ = target_.substr(folder.size());
  folder_ = Descriptor(open((folder + ".").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder_.is_open()) throw FileError(path_);
}

void Replacement::create_temporary(unsigned mode) {
  static std::atomic<unsigned> serial{0};
  while (!temporary_.is_open()) {
    temporary_name_ =
        ".pararuby-" + std::to_string(getpid()) + "-" + std::to_string(serial++) + ".tmp";
    const int number = openat(folder_.number(), temporary_name_.c_str(),
                              O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (number < 0 && errno != EEXIST) throw FileError(path_);
    temporary_ = Descriptor(number);
  }
}

}  // namespace pararuby::npy
