#include "support/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

namespace pararuby {
namespace {

std::vector<char*> null_terminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

std::vector<std::string> copy_environment() {
  std::vector<std::string> copy;
  // The program may have its own copy of `environ`, which RTLD_DEEPBIND would pass over.
  char** const entries = *static_cast<char***>(dlsym(dlopen(nullptr, RTLD_NOW), "environ"));
  for (char** entry = entries; entry != nullptr && *entry != nullptr; ++entry) {
    copy.emplace_back(*entry);
  }
  return copy;
}

pid_t spawn(const Child& child) {
  const std::vector<char*> arguments = null_terminated(child.command);
  const std::vector<char*> variables = null_terminated(child.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!child.log.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, child.log.c_str(), O_WRONLY | O_CREAT,
                                     S_IRUSR | S_IWUSR);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  // Onto itself, which only clears close-on-exec.
  for (const int number : child.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, number, number);
  }

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t process = 0;
  const int failure = posix_spawn(&process, arguments[0], &actions, &attributes, arguments.data(),
                                  variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw Error(ErrorKind::kDevice, "cannot start " + child.command[0] + ": " +
                                        std::generic_category().message(failure));
  }
  return process;
}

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
