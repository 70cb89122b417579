#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pararuby::daemon {

inline constexpr std::uint16_t kDefaultPort = 7117;

inline constexpr std::uint16_t kMetricsPort = 9117;

struct ListenAddress {
  std::string host;
  std::uint16_t port = kDefaultPort;
};

// Without the space around each argument, or around a value after `=`.
std::vector<std::string> tidy_arguments(std::span<const char* const> arguments);

// These throw kArgument.

// HOST:PORT, HOST, [IPV6]:PORT or IPV6.
ListenAddress parse_listen_address(const std::string& text, std::uint16_t port = kDefaultPort);

// Bytes, from forms such as 512M, 8GiB and 1.5g. Every unit is a power of 1024.
std::size_t parse_size(const std::string& text);
// A size up to `whole`, or a share of it such as 50%.
std::size_t parse_memory(const std::string& text, std::size_t whole);

// Ordinals, from forms such as 0, 0,2 and none. For all, it gives no list.
std::optional<std::vector<unsigned>> parse_gpus(const std::string& text);

unsigned parse_threads(const std::string& text);

}  // namespace pararuby::daemon
