#include "worker/daemon/flags.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <sstream>
#include <string_view>

#include "support/error.h"
#include "support/user_text.h"

namespace pararuby::daemon {
namespace {

constexpr unsigned kMostThreads = 4096;

template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  return result.ec == std::errc() && result.ptr == end;
}

bool looks_like_host(std::string_view text) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view(".-_:%").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  // Digits alone are a port whose host was left out, though the resolver would take them.
  return std::all_of(text.begin(), text.end(), is_allowed) &&
         text.find_first_not_of("0123456789") != std::string_view::npos;
}

// The power of two that a unit stands for, or -1.
int unit_exponent(std::string_view text) {
  const std::string unit = lower_case(trimmed(text));
  if (unit.empty() || unit == "b") return 0;
  const std::size_t position = std::string_view("kmgt").find(unit.front());
  const std::string rest = unit.substr(1);
  const bool is_known = rest.empty() || rest == "b" || rest == "i" || rest == "ib";
  return position != std::string_view::npos && is_known ? 10 * static_cast<int>(position + 1) : -1;
}

}  // namespace

ListenAddress parse_listen_address(const std::string& text, std::uint16_t port) {
  ListenAddress address{text, port};
  bool is_sound = true;
  const std::size_t colon = text.rfind(':');
  if (colon != std::string::npos && colon > 0 &&
      (text[colon - 1] == ']' || text.find(':') == colon)) {
    address.host = text.substr(0, colon);
    is_sound = parse_number(text.substr(colon + 1), address.port);
  }
  if (address.host.starts_with('[') && address.host.ends_with(']')) {
    address.host = address.host.substr(1, address.host.size() - 2);
  }
  if (!is_sound || !looks_like_host(address.host) ||
      std::count(address.host.begin(), address.host.end(), ':') == 1) {
    throw Error(
        ErrorKind::kArgument,
        "\"" + text + "\" is not an address such as 127.0.0.1:7117, 0.0.0.0:7117 or [::]:7117");
  }
  return address;
}

std::size_t parse_size(const std::string& text) {
  const char* end = text.data() + text.size();
  double number = 0;
  const auto result = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  const int exponent = unit_exponent({result.ptr, end});
  const double bytes = std::ldexp(number, exponent);
  if (result.ec != std::errc() || exponent < 0 || !(bytes >= 1 && bytes < 0x1p63)) {
    throw Error(ErrorKind::kArgument, "\"" + text + "\" is not a size such as 512M, 8GiB or 1.5g");
  }
  return static_cast<std::size_t>(bytes);
}

std::size_t parse_memory(const std::string& text, std::size_t whole) {
  if (!text.ends_with('%')) {
    const std::size_t bytes = parse_size(text);
    if (bytes <= whole) return bytes;
    throw Error(ErrorKind::kArgument,
                "--memory " + text + " is more than the " + std::to_string(whole >> 20) +
                    " MiB that this host or container has; give less, or leave it out");
  }
  double percent = 0;
  if (!parse_number(trimmed({text.data(), text.size() - 1}), percent) ||
      !(percent > 0 && percent <= 100)) {
    throw Error(ErrorKind::kArgument, "\"" + text + "\" is not a share above 0% and up to 100%");
  }
  return std::max<std::size_t>(
      1, static_cast<std::size_t>(static_cast<double>(whole) * percent / 100));
}

std::optional<std::vector<unsigned>> parse_gpus(const std::string& text) {
  if (lower_case(text) == "all") return std::nullopt;
  std::vector<unsigned> ordinals;
  if (lower_case(text) == "none") return ordinals;
  std::istringstream list(text + ",");
  for (std::string item; std::getline(list, item, ',');) {
    unsigned ordinal = 0;
    if (!parse_number(trimmed(item), ordinal) ||
        std::count(ordinals.begin(), ordinals.end(), ordinal) > 0) {
      throw Error(
          ErrorKind::kArgument,
          "\"" + text + "\" is not a list of different GPUs such as 0 or 0,2, or all or none");
    }
    ordinals.push_back(ordinal);
  }
  return ordinals;
}

unsigned parse_threads(const std::string& text) {
  unsigned threads = 0;
  if (parse_number(text, threads) && threads >= 1 && threads <= kMostThreads) return threads;
  throw Error(ErrorKind::kArgument,
              "--threads " + text + " is not a number from 1 to " + std::to_string(kMostThreads));
}

std::vector<std::string> tidy_arguments(std::span<const char* const> arguments) {
  std::vector<std::string> tidy;
  for (const std::string_view argument : arguments) {
    const std::string_view word = trimmed(argument);
    const std::size_t sign = word.starts_with("--") ? word.find('=') : std::string_view::npos;
    if (sign != std::string_view::npos) {
      tidy.push_back(std::string(word.substr(0, sign + 1)).append(trimmed(word.substr(sign + 1))));
    } else if (argument != "\r") {
      tidy.emplace_back(word);
    }
  }
  return tidy;
}

}  // namespace pararuby::daemon
