#include "worker/emit/spelling.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "ir/interval.h"
#include "worker/emit/code_writer.h"

namespace pararuby::emit {

std::string_view spell_type(v1::Type type, bool varying) {
  constexpr std::array kUniform{"", "bool", "Integer", "Float32", "Float64"};
  constexpr std::array kVarying{"", "Mask", "Integers", "Float32s", "Float64s"};
  return (varying ? kVarying : kUniform).at(type);
}

std::string_view spell_dtype(v1::Dtype dtype) {
  constexpr std::array kNames{"",        "unsigned char",  "signed char", "unsigned char",
                              "short",   "unsigned short", "int",         "unsigned",
                              "Integer", "Integer",        "Float32",     "Float64"};
  return kNames.at(dtype);
}

std::string spell_integer(std::int64_t value) {
  return value == ir::kLowest ? "kLowest" : text(value, "L");
}

std::string spell_constant(v1::Type type, std::int64_t word) {
  if (type == v1::TYPE_BOOL) return word == 0 ? "false" : "true";
  if (type == v1::TYPE_INTEGER) return spell_integer(word);

  const auto value = std::bit_cast<double>(word);
  if (!std::isfinite(value)) return spell_from_word(type, spell_integer(word));
  std::array<char, 32> digits{};
  std::to_chars(digits.begin(), digits.end(), value, std::chars_format::scientific);
  return type == v1::TYPE_FLOAT32 ? text("narrow(", digits.data(), ")") : digits.data();
}

std::string spell_to_word(v1::Type type, const std::string& value) {
  if (type == v1::TYPE_BOOL) return text("bool_to_integer(", value, ")");
  if (type == v1::TYPE_FLOAT32) return text("to_word(widen(", value, "))");
  return type == v1::TYPE_FLOAT64 ? text("to_word(", value, ")") : value;
}

std::string spell_from_word(v1::Type type, const std::string& word) {
  if (type == v1::TYPE_BOOL) return text("nonzero(", word, ")");
  if (type == v1::TYPE_FLOAT32) return text("narrow(word_to_float64(", word, "))");
  return type == v1::TYPE_FLOAT64 ? text("word_to_float64(", word, ")") : word;
}

std::string spell_from_entry(v1::Dtype dtype, const std::string& entry) {
  return dtype == v1::DTYPE_BOOL ? text("nonzero(", entry, ")") : entry;
}

}  // namespace pararuby::emit
