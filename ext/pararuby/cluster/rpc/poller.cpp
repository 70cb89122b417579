#include "ext/pararuby/cluster/rpc/poller.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <grpc/grpc.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace pararuby::remote {
namespace {

bool lies_in_grpc(const void* address) {
  Dl_info found{};
  Dl_info grpc{};
  return dladdr(address, &found) != 0 && dladdr(reinterpret_cast<void*>(&grpc_init), &grpc) != 0 &&
         found.dli_fbase == grpc.dli_fbase;
}

void replace_descriptor(int number, int fresh) {
  dup3(fresh, number, O_CLOEXEC);
  close(fresh);
}

// gRPC's instance is the one that watches an eventfd on behalf of a static variable of gRPC's.
void unshare_if_grpcs(const std::string& number) {
  std::ifstream entries("/proc/self/fdinfo/" + number);
  for (std::string line; std::getline(entries, line);) {
    std::string label;
    int watched = 0;
    std::uint32_t events = 0;
    void* data = nullptr;
    std::istringstream(line) >> label >> watched >> label >> std::hex >> events >> label >> data;
    if (!line.starts_with("tfd:") || !lies_in_grpc(data)) continue;

    const int poller = std::stoi(number);
    replace_descriptor(poller, epoll_create1(EPOLL_CLOEXEC));
    replace_descriptor(watched, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    epoll_event event{.events = events, .data = {.ptr = data}};
    epoll_ctl(poller, EPOLL_CTL_ADD, watched, &event);
    return;
  }
}

}  // namespace

void unshare_poller() noexcept {
  std::error_code ignored;
  for (const auto& link : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    if (std::filesystem::read_symlink(link, ignored) == "anon_inode:[eventpoll]") {
      unshare_if_grpcs(link.path().filename());
    }
  }
}

}  // namespace pararuby::remote
