// pararuby-raw-helper: compiles and runs one client's CUDA kernels, for the worker that started it.
//
//   pararuby-raw-helper WORKER_PID SOCKET MEMORY (ORDINAL POSITION BUDGET)...

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "worker/raw/helper/execution.h"

namespace pararuby::raw {
namespace {

constexpr std::size_t kFirstGpuArgument = 3;
constexpr std::size_t kArgumentsPerGpu = 3;

// It takes a thread, because the main one may be waiting for a kernel that never ends.
// PR_SET_PDEATHSIG would not do: it fires when the thread that started this process ends. And the
// socket alone would not, since a fork of the worker holds it open.
void end_with_worker(const Channel& channel, pid_t worker) {
  constexpr std::chrono::milliseconds kInterval{100};
  while (getppid() == worker && !channel.hangs_up_within(kInterval)) continue;
  std::_Exit(0);
}

void reply(const Channel& channel, Note note, const std::string& bytes) {
  std::fflush(stdout);  // a kernel's printf
  note.size = bytes.size();
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(channel.window(note.size).data()));
  channel.send(note);
}

void serve_task(const Note& note, Cards& cards, const Channel& channel) {
  const auto fail = [&](ErrorKind kind, const std::string& message) {
    reply(channel, {Note::Kind::kFailed, static_cast<std::uint32_t>(kind)},
          message.substr(0, kWindowBytes));
  };
  try {
    v1::RawTask task;
    if (!task.ParseFromArray(channel.window(note.size).data(), static_cast<int>(note.size))) {
      throw Error(ErrorKind::kDevice, "the task of a CUDA kernel arrived damaged");
    }
    tell_worker(channel, {Note::Kind::kBegun});
    reply(channel, {Note::Kind::kDone}, execute(task, cards, channel).SerializeAsString());
  } catch (const Error& error) {
    fail(error.kind(), error.what());
  } catch (const std::exception& error) {
    fail(ErrorKind::kInternal, error.what());
  }
}

[[noreturn]] void serve_worker(const std::vector<std::string>& arguments) {
  if (arguments.size() <= kFirstGpuArgument) {
    throw Error(ErrorKind::kArgument, "this program is for ParaRuby's own use");
  }
  std::vector<Gpu> gpus;
  for (std::size_t i = kFirstGpuArgument; i < arguments.size(); i += kArgumentsPerGpu) {
    gpus.push_back({std::stoi(arguments.at(i)),
                    static_cast<std::uint32_t>(std::stoul(arguments.at(i + 1))),
                    std::stoull(arguments.at(i + 2))});
  }
  const int socket = std::stoi(arguments[1]);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  const Channel channel(Descriptor(socket), Descriptor(std::stoi(arguments[2])));
  std::signal(SIGPIPE, SIG_IGN);  // nobody need be reading what a kernel prints
  std::thread(end_with_worker, std::cref(channel), std::stoi(arguments[0])).detach();

  Cards cards(std::move(gpus));
  for (Note note; (note = channel.receive()).kind == Note::Kind::kTask;) {
    serve_task(note, cards, channel);
  }
  std::_Exit(0);
}

}  // namespace
}  // namespace pararuby::raw

int main(int count, char** arguments) {
  try {
    pararuby::raw::serve_worker({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pararuby-raw-helper: %s\n", error.what());
    return 1;
  }
}
