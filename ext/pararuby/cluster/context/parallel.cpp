#include "ext/pararuby/cluster/context/parallel.h"

#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace pararuby::cluster {

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::exception_ptr> errors(count);
  const auto attempt = [&](std::size_t which) {
    try {
      work(which);
    } catch (...) {
      errors[which] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    std::size_t started = 1;
    try {
      for (; started < count; ++started) threads.emplace_back(attempt, started);
    } catch (const std::system_error&) {
      // The process may have no more threads, so this one does the rest in turn.
    }
    if (count > 0) attempt(0);
    for (; started < count; ++started) attempt(started);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace pararuby::cluster
