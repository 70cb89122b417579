#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "worker/daemon/process.h"

namespace pararuby::daemon {
namespace {

constexpr int kSignalledStatus = 128;  // as in a shell, with the signal's number added

[[noreturn]] void supervise(pid_t worker, const sigset_t& signals) {
  for (;;) {
    siginfo_t signal{};
    if (sigwaitinfo(&signals, &signal) < 0) continue;
    // The kernel sends a terminal's Ctrl-C to the worker too.
    if (signal.si_signo != SIGCHLD && signal.si_code != SI_KERNEL) kill(worker, signal.si_signo);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != worker) continue;
      _exit(WIFEXITED(status) ? WEXITSTATUS(status) : kSignalledStatus + WTERMSIG(status));
    }
  }
}

}  // namespace

void act_as_init_if_first() {
  if (getpid() != 1) return;
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&signals, signal);
  sigset_t usual;
  pthread_sigmask(SIG_BLOCK, &signals, &usual);
  const pid_t worker = fork();
  if (worker < 0) throw std::system_error(errno, std::generic_category(), "cannot fork");
  if (worker > 0) supervise(worker, signals);
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
}

}  // namespace pararuby::daemon
