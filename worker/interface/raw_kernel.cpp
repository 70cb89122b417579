#include "worker/interface/raw_kernel.h"

#include <string>
#include <string_view>

#include "support/error.h"

namespace pararuby::raw {
namespace {

constexpr std::size_t kLongestName = 1024;

// Each `take_` function removes what it is named for from the front of `text`, or gives false.

bool take_sign(std::string_view& text, std::string_view sign) {
  if (!text.starts_with(sign)) return false;
  text.remove_prefix(sign.size());
  return true;
}

bool take_word(std::string_view& text) {
  const std::size_t before = text.size();
  while (!text.empty() && is_word_letter(text.front())) text.remove_prefix(1);
  return text.size() < before;
}

bool take_qualified_name(std::string_view& text) {
  do {
    if (text.find_first_of("0123456789") == 0 || !take_word(text)) return false;
  } while (take_sign(text, "::"));
  return true;
}

// What follows a `<`, up to the `>` that matches it: types, numbers and more such lists.
bool take_template_arguments(std::string_view& text) {
  for (int depth = 1; depth > 0;) {
    if (take_sign(text, "<")) {
      ++depth;
    } else if (take_sign(text, ">")) {
      --depth;
    } else if (!take_word(text) && !take_sign(text, "::") && !take_sign(text, ",") &&
               !take_sign(text, " ") && !take_sign(text, "-")) {
      return false;
    }
  }
  return true;
}

bool is_kernel_name(std::string_view text) {
  if (text.size() > kLongestName || !take_qualified_name(text)) return false;
  if (take_sign(text, "<") && !take_template_arguments(text)) return false;
  return text.empty();
}

}  // namespace

bool is_word_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_';
}

void check_kernel(const v1::RawKernel& kernel) {
  if (!is_kernel_name(kernel.name())) {
    throw Error(ErrorKind::kArgument,
                "a CUDA kernel's name must be like scale, space::scale or scale<float, 4>");
  }
  if (kernel.source().size() > kLongestSource) {
    throw Error(ErrorKind::kArgument, "the source of " + kernel.name() + " is longer than 4 MiB");
  }
  if (kernel.source().find('\0') != std::string::npos) {
    throw Error(ErrorKind::kArgument, "the source of " + kernel.name() + " has a NUL byte");
  }
}

}  // namespace pararuby::raw
