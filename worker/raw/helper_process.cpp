#include "worker/raw/helper_process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "support/beside.h"
#include "support/process.h"

namespace pararuby::raw {
namespace {

// It lies beside the library that holds this code, wherever that was installed or moved to.
std::string helper_path() {
  return beside(reinterpret_cast<void*>(&helper_path), "pararuby-raw-helper");
}

}  // namespace

HelperProcess::HelperProcess(const std::vector<Gpu>& gpus,
                             const std::vector<std::string>& environment)
    : HelperProcess(ChannelParts::create(), gpus, environment) {}

HelperProcess::HelperProcess(ChannelParts parts, const std::vector<Gpu>& gpus,
                             const std::vector<std::string>& environment)
    : channel_(std::move(parts.worker_socket), parts.memory), parent_(getpid()) {
  const std::vector kept{parts.helper_socket.number(), parts.memory.number()};
  std::vector command{helper_path(), std::to_string(parent_), std::to_string(kept[0]),
                      std::to_string(kept[1])};
  for (const Gpu& gpu : gpus) {
    command.insert(command.end(), {std::to_string(gpu.ordinal), std::to_string(gpu.position),
                                   std::to_string(gpu.budget)});
  }
  child_ = spawn({.command = command, .environment = environment, .descriptors = kept});
}

HelperProcess::~HelperProcess() {
  if (is_our_child()) end();
}

bool HelperProcess::is_our_child() const { return getpid() == parent_; }

bool HelperProcess::has_ended() {
  if (child_ != 0) reap(WNOHANG);
  return child_ == 0;
}

std::string HelperProcess::end() {
  if (!has_ended()) {
    kill(-child_, SIGKILL);
    reap(0);
  }
  if (!status_) return "ended";
  if (WIFEXITED(*status_)) return "ended with status " + std::to_string(WEXITSTATUS(*status_));
  return std::string("was ended by a signal (") + strsignal(WTERMSIG(*status_)) + ")";
}

void HelperProcess::reap(int options) {
  int status = 0;
  pid_t found = 0;
  do {
    found = waitpid(child_, &status, options);
  } while (found < 0 && errno == EINTR);
  if (found > 0) status_ = status;
  if (found != 0) child_ = 0;
}

}  // namespace pararuby::raw
