#include "support/npy/literal.h"

#include <utility>

#include "support/error.h"

namespace pararuby::npy {
namespace {

using Kind = Literal::Kind;

constexpr int kDeepestNesting = 100;

class Parser {
 public:
  explicit Parser(std::string_view source) : rest_(source) {}

  Literal whole() {
    Literal result = value(0);
    skip_spaces();
    if (!rest_.empty()) fail("the end");
    return result;
  }

 private:
  Literal value(int depth) {
    if (depth > kDeepestNesting) throw Error(ErrorKind::kFormat, "its header is nested too deeply");
    if (accept("(")) return collection(Kind::kTuple, ")", depth);
    if (accept("[")) return collection(Kind::kList, "]", depth);
    if (accept("{")) return collection(Kind::kDictionary, "}", depth);
    if (accept("True")) return {.kind = Kind::kBool, .number = 1};
    if (accept("False")) return {.kind = Kind::kBool, .number = 0};
    // Python 2 marked Unicode strings with a u.
    if (accept("'") || accept("u'")) return string('\'');
    if (accept("\"") || accept("u\"")) return string('"');
    return integer();
  }

  Literal collection(Kind kind, std::string_view closer, int depth) {
    Literal result{kind};
    while (!accept(closer)) {
      result.items.push_back(value(depth + 1));
      if (kind == Kind::kDictionary) {
        if (!accept(":")) fail("a colon");
        result.items.push_back(value(depth + 1));
      }
      if (accept(",")) continue;
      if (!accept(closer)) fail("a comma or " + std::string(closer));
      // Without a comma, parentheses only group.
      if (kind == Kind::kTuple && result.items.size() == 1) return std::move(result.items.front());
      break;
    }
    return result;
  }

  Literal string(char quote) {
    for (std::size_t length = 0; length < rest_.size(); ++length) {
      if (rest_[length] == '\\') {
        ++length;
      } else if (rest_[length] == quote) {
        Literal result{Kind::kString, rest_.substr(0, length)};
        rest_.remove_prefix(length + 1);
        return result;
      }
    }
    fail("a string that ends");
  }

  Literal integer() {
    const bool negative = accept("-");
    if (!at_digit()) fail("a value");
    std::int64_t number = 0;
    for (; at_digit(); rest_.remove_prefix(1)) {
      if (__builtin_mul_overflow(number, 10, &number) ||
          __builtin_add_overflow(number, rest_.front() - '0', &number)) {
        throw Error(ErrorKind::kFormat, "its header has a number that does not fit in 64 bits");
      }
    }
    accept("L");  // Python 2's long integers
    return {.number = negative ? -number : number};
  }

  [[nodiscard]] bool at_digit() const {
    return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9';
  }

  void skip_spaces() {
    const std::size_t spaces = rest_.find_first_not_of(" \t\r\n");
    rest_.remove_prefix(spaces == std::string_view::npos ? rest_.size() : spaces);
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void fail(const std::string& expected) const {
    throw Error(ErrorKind::kFormat, "its header is damaged: expected " + expected + ", found " +
                                        (rest_.empty() ? "the end" : quoted(rest_)));
  }

  std::string_view rest_;
};

}  // namespace

Literal parse_literal(std::string_view source) { return Parser(source).whole(); }

std::string quoted(std::string_view text) {
  constexpr std::size_t kLongest = 24;
  std::string result = "\"";
  for (const char letter : text.substr(0, kLongest)) {
    result += letter >= ' ' && letter <= '~' ? letter : '?';
  }
  return result + (text.size() > kLongest ? "...\"" : "\"");
}

}  // namespace pararuby::npy
