#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "worker/raw/helper/signature.h"

namespace pararuby::raw {

// How many parameters `tabulate` fills in itself: out, offset and count.
inline constexpr std::size_t kTabulateParameters = 3;

// A value for each parameter, in the low bytes of a word. Those of pointers, and those that
// `tabulate` fills in, are still 0. Throws kArgument, naming the parameter.
std::vector<std::uint64_t> bind_arguments(const v1::RawTask& task,
                                          const std::vector<Parameter>& parameters);

}  // namespace pararuby::raw
