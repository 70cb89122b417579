// Flags and environment variables, as people type and save them.
#pragma once

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string>
#include <string_view>

namespace pararuby {

// Without the spaces around it, or the carriage return of a file that was saved on Windows.
inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter & 0xFF));
  return lower;
}

// A shell leaves ~/ as it is within quotes and after `--flag=`, and a settings file has no shell.
inline std::filesystem::path with_home(std::string_view path, const std::filesystem::path& home) {
  return path.starts_with("~/") && !home.empty() ? home / path.substr(2) : path;
}

}  // namespace pararuby
