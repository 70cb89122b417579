#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "pararuby/v1/kernel.pb.h"

// How types, constants and conversions are written in terms of kernels/.
namespace pararuby::emit {

std::string_view spell_type(v1::Type type, bool varying);
std::string_view spell_dtype(v1::Dtype dtype);

std::string spell_integer(std::int64_t value);
std::string spell_constant(v1::Type type, std::int64_t word);

// To and from the 64-bit encoding of constants.
std::string spell_to_word(v1::Type type, const std::string& value);
std::string spell_from_word(v1::Type type, const std::string& word);

// From an entry as it was read from memory.
std::string spell_from_entry(v1::Dtype dtype, const std::string& entry);

}  // namespace pararuby::emit
