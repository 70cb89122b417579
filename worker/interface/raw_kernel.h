#pragma once

#include <cstddef>

#include "pararuby/v1/raw.pb.h"

namespace pararuby::raw {

inline constexpr std::size_t kLongestSource = std::size_t{4} << 20;

// Throws kArgument unless the source can go to a compiler whole, and the name is nothing but a
// name, which is what makes it safe to write into code.
void check_kernel(const v1::RawKernel& kernel);

bool is_word_letter(char letter);

}  // namespace pararuby::raw
