#include "support/npy/snapshot.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <map>
#include <system_error>
#include <thread>
#include <vector>

#include "support/error.h"
#include "support/fork_safe_mutex.h"

namespace pararuby::npy {
namespace {

constexpr std::int64_t kLargestCopy = std::int64_t{64} << 10;
constexpr long kMillisecond = 1'000'000;

using Identity = std::pair<dev_t, ino_t>;

Identity identity_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

std::chrono::nanoseconds since_epoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

struct Registry {
  ForkSafeMutex mutex;
  std::multimap<Identity, Snapshot*> snapshots;
  std::atomic<std::size_t> descriptors{0};
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

// Opening a pipe would otherwise wait for a writer.
std::shared_ptr<const Descriptor> open_to_read(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!file.is_open()) throw FileError(path);
  const auto* const owned = new Descriptor(std::move(file));
  ++registry().descriptors;
  return {owned, [](const Descriptor* descriptor) {
            --registry().descriptors;
            delete descriptor;
          }};
}

bool descriptors_are_plentiful() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && registry().descriptors <= limit.rlim_cur / 2;
}

[[noreturn]] void fail_to_read(int number) {
  throw Error(ErrorKind::kFormat, "it cannot be read: " + std::generic_category().message(number));
}

// A file's time comes from a clock that ticks every few milliseconds, so a write within the tick of
// the one before would leave no mark.
void wait_for_tick_after(const timespec& written) {
  for (int turn = 0; turn < 30; ++turn) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    const auto ahead = (__int128{written.tv_sec} - now.tv_sec) * 1000 * kMillisecond +
                       (written.tv_nsec - now.tv_nsec);
    if (ahead < 0 || ahead > __int128{20} * kMillisecond) return;
    const timespec pause{0, kMillisecond};
    nanosleep(&pause, nullptr);
  }
}

// The working directory may change.
std::string real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  return real ? real.get() : path;
}

}  // namespace

Snapshot::Snapshot(const std::string& path)
    : path_(real_path(path)), descriptor_(open_to_read(path)) {
  if (fstat(descriptor_->number(), &status_) != 0) throw FileError(path);
  if (S_ISDIR(status_.st_mode)) throw FileError(path, EISDIR);
  if (!S_ISREG(status_.st_mode)) throw Error(ErrorKind::kFormat, "it is not a regular file");
  links_ = links_of(*descriptor_);
  sample_ = sample(*descriptor_);

  if (size() <= kLargestCopy) {
    const Use use(*this);
    copy_.resize(size());
    use.read(0, std::as_writable_bytes(std::span(copy_)));
    use.confirm();
    is_copy_ = true;
    descriptor_.reset();
    return;
  }
  wait_for_tick_after(status_.st_ctim);
  if (!descriptors_are_plentiful()) descriptor_.reset();
  const std::lock_guard lock(registry().mutex);
  registry().snapshots.emplace(identity_of(status_), this);
}

Snapshot::~Snapshot() {
  if (is_copy_) return;
  const std::lock_guard lock(registry().mutex);
  auto entry = registry().snapshots.lower_bound(identity_of(status_));
  while (entry->second != this) ++entry;
  registry().snapshots.erase(entry);
}

std::string Snapshot::stamp() const {
  wait_for_tick_after(status_.st_ctim);
  return std::to_string(status_.st_ino) + " " + std::to_string(size()) + " " +
         std::to_string(status_.st_mtim.tv_sec) + " " + std::to_string(status_.st_mtim.tv_nsec) +
         " " + std::to_string(since_epoch(status_.st_ctim).count());
}

Snapshot::Links Snapshot::links_of(const Descriptor& file) {
  std::error_code ignored;
  const std::string name =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file.number()), ignored);
  struct stat status {};
  if (fstat(file.number(), &status) != 0) fail_to_read(errno);
  return {since_epoch(status.st_ctim), status.st_nlink, name};
}

// A hash of a few ranges, from the file's start to its end.
std::size_t Snapshot::sample(const Descriptor& file) const {
  constexpr std::int64_t kRanges = 8;
  const std::int64_t length = std::min<std::int64_t>(size() / kRanges, 512);
  std::string bytes(kRanges * length, '\0');
  for (std::int64_t i = 0; i < kRanges; ++i) {
    const std::int64_t offset = (size() - length) / (kRanges - 1) * i;
    if (pread(file.number(), &bytes[i * length], length, offset) < 0) fail_to_read(errno);
  }
  return std::hash<std::string>()(bytes);
}

// Whether a rename, a link or a deletion accounts for any change in the ctime. One of those could
// hide a write, which the sample is there to show.
bool Snapshot::is_only_relinked(const Descriptor& file) const {
  for (int look = 0; look < 3; ++look) {
    // A rename that is under way may have moved the ctime and not yet the name.
    std::this_thread::sleep_for(look * std::chrono::milliseconds(20));
    std::unique_lock lock(registry().mutex);
    const Links known = links_;
    lock.unlock();
    const Links now = links_of(file);
    if (now.ctime == known.ctime) return true;
    if (now.count == known.count && now.name == known.name) continue;
    if (sample(file) != sample_) return false;
    lock.lock();
    links_ = now;
    return true;
  }
  return false;
}

void Snapshot::hold(const std::string& path, const struct stat& status) {
  // The snapshots of the file that have no descriptor. The caller holds the lock.
  const auto closed = [&] {
    std::vector<Snapshot*> found;
    for (auto [entry, end] = registry().snapshots.equal_range(identity_of(status)); entry != end;
         ++entry) {
      if (!entry->second->descriptor_) found.push_back(entry->second);
    }
    return found;
  };
  if (const std::lock_guard lock(registry().mutex); closed().empty()) return;
  const std::shared_ptr<const Descriptor> descriptor = open_to_read(path);
  const std::lock_guard lock(registry().mutex);
  for (Snapshot* snapshot : closed()) snapshot->descriptor_ = descriptor;
}

std::size_t Snapshot::count() {
  const std::lock_guard lock(registry().mutex);
  return registry().snapshots.size();
}

Snapshot::Use::Use(const Snapshot& snapshot) : snapshot_(snapshot) {
  if (snapshot.is_copy_) return;
  if (const std::lock_guard lock(registry().mutex); snapshot.descriptor_) {
    descriptor_ = snapshot.descriptor_;
    return;
  }
  try {
    descriptor_ = open_to_read(snapshot.path_);
  } catch (const FileError& error) {
    fail_to_read(error.number());
  }
  confirm();
}

void Snapshot::Use::read(std::int64_t offset, std::span<std::byte> into) const {
  if (snapshot_.is_copy_) {
    snapshot_.copy_.copy(reinterpret_cast<char*>(into.data()), into.size(), offset);
    return;
  }
  while (!into.empty()) {
    const ssize_t count = pread(descriptor_->number(), into.data(), into.size(), offset);
    if (count == 0) throw Error(ErrorKind::kFormat, "it has been truncated since it was loaded");
    if (count < 0) {
      if (errno != EINTR) fail_to_read(errno);
      continue;
    }
    into = into.subspan(count);
    offset += count;
  }
}

// A write marks the file before it changes the bytes, so any that a read has met shows here.
void Snapshot::Use::confirm() const {
  if (snapshot_.is_copy_) return;
  const struct stat& then = snapshot_.status_;
  struct stat now {};
  if (fstat(descriptor_->number(), &now) != 0) fail_to_read(errno);
  if (identity_of(now) != identity_of(then)) {
    throw Error(ErrorKind::kFormat,
                "it has been replaced since it was loaded, and too many files were open to hold on "
                "to it; raise the limit with `ulimit -n`");
  }
  if (now.st_size != then.st_size || now.st_mtim.tv_sec != then.st_mtim.tv_sec ||
      now.st_mtim.tv_nsec != then.st_mtim.tv_nsec ||
      (since_epoch(now.st_ctim) != since_epoch(then.st_ctim) &&
       !snapshot_.is_only_relinked(*descriptor_))) {
    const std::string change = now.st_size < then.st_size ? "truncated" : "changed";
    throw Error(ErrorKind::kFormat, "it has been " + change + " since it was loaded");
  }
}

}  // namespace pararuby::npy
