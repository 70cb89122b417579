#include "support/process.h"

#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "support/spawn.h"

namespace pararuby {

// It polls because SIGCHLD is the host's, and the end of a pipe could be held open by a fork.
bool run_process(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment, const std::filesystem::path& log,
                 const CallContext& caller, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const pid_t child = spawn({command, environment, log});
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (caller.stop.stop_requested() || std::chrono::steady_clock::now() > deadline) {
      kill(-child, SIGKILL);
      while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
      }
      caller.throw_if_stopped();
      throw Error(ErrorKind::kDevice, command.front() + " was stopped after " +
                                          std::to_string(limit.count()) +
                                          " s on one kernel; split the block into smaller ones");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return status == 0;
}

}  // namespace pararuby
