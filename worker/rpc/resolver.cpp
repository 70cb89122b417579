#include "worker/rpc/resolver.h"

#include <netdb.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "support/error.h"

namespace pararuby::wire {
namespace {

constexpr std::chrono::seconds kLongestLookup{5};
constexpr std::chrono::milliseconds kStopInterval{20};

[[noreturn]] void fail_to_look_up(const std::string& host, const std::string& cause) {
  throw Error(ErrorKind::kConnection, "cannot look up " + host + ": " + cause);
}

std::vector<std::string> numbers_of(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, &hints, &first); status != 0) {
    fail_to_look_up(host, gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<std::string> numbers;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> number{};
    if (const int status = getnameinfo(each->ai_addr, each->ai_addrlen, number.data(),
                                       number.size(), nullptr, 0, NI_NUMERICHOST);
        status != 0) {
      fail_to_look_up(host, gai_strerror(status));
    }
    numbers.emplace_back(number.data());
  }
  return numbers;
}

// A lookup cannot be interrupted, so it has a thread that can be left behind.
std::vector<std::string> await_numbers(const std::string& host, const std::stop_token& stop) {
  std::packaged_task<std::vector<std::string>()> lookup([host] { return numbers_of(host); });
  auto numbers = lookup.get_future();
  std::thread thread(std::move(lookup));
  const auto deadline = std::chrono::steady_clock::now() + kLongestLookup;
  while (numbers.wait_for(kStopInterval) != std::future_status::ready) {
    if (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline) continue;
    thread.detach();
    fail_to_look_up(host, "the resolver does not answer");
  }
  thread.join();
  return numbers.get();
}

bool is_ipv4(const std::string& number) { return number.find(':') == std::string::npos; }

// In a list with IPv6 addresses, an IPv4 one takes its mapped form. A zone's `%` is escaped.
std::string bracketed(std::string number) {
  if (const std::size_t zone = number.find('%'); zone != std::string::npos) {
    number.insert(zone + 1, "25");
  }
  return (is_ipv4(number) ? "[::ffff:" : "[") + number + "]";
}

}  // namespace

std::string resolve(const std::string& address, const std::stop_token& stop) {
  const std::size_t colon = address.rfind(':');
  const std::vector<std::string> numbers = await_numbers(
      address.starts_with('[') ? address.substr(1, colon - 2) : address.substr(0, colon), stop);
  const bool is_all_ipv4 = std::all_of(numbers.begin(), numbers.end(), is_ipv4);
  std::string target = is_all_ipv4 ? "ipv4:" : "ipv6:";
  for (const std::string& number : numbers) {
    target += (is_all_ipv4 ? number : bracketed(number)) + address.substr(colon) + ",";
  }
  target.pop_back();
  return target;
}

}  // namespace pararuby::wire
