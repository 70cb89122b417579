// The part of Python's literal syntax that .npy headers are written in.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pararuby::npy {

struct Literal {
  enum class Kind { kString, kInteger, kBool, kTuple, kList, kDictionary };

  Kind kind = Kind::kInteger;
  std::string_view text{};       // of a string, with its escapes as they were written
  std::int64_t number = 0;       // of an integer or a bool
  std::vector<Literal> items{};  // a dictionary's keys and values take turns
};

// The result points into `source`. Throws kFormat.
Literal parse_literal(std::string_view source);

// Text from a file, made short and printable for a message.
std::string quoted(std::string_view text);

}  // namespace pararuby::npy
