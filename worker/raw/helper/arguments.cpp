#include "worker/raw/helper/arguments.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "proto/dtypes.h"
#include "support/text.h"

namespace pararuby::raw {
namespace {

static_assert(std::endian::native == std::endian::little, "a narrow value is a word's first bytes");

using Argument = v1::RawArgument;

std::string symbol_for(v1::Dtype dtype) {
  if (dtype == v1::DTYPE_UNSPECIFIED || !v1::Dtype_IsValid(dtype)) {
    throw Error(ErrorKind::kInvalidRequest, "there is no dtype " + std::to_string(dtype));
  }
  return ":" + std::string(traits_of(dtype).name);
}

std::string described(const Argument& argument) {
  switch (argument.value_case()) {
    case Argument::kInteger:
      return text(argument.integer().negative() ? "-" : "", argument.integer().magnitude());
    case Argument::kReal: {
      std::array<char, 32> digits{};
      return {digits.data(), std::to_chars(digits.begin(), digits.end(), argument.real()).ptr};
    }
    case Argument::kTruth:
      return argument.truth() ? "true" : "false";
    case Argument::kArray:
      return "an NDArray of " + symbol_for(argument.array().dtype());
    default:
      return argument.unsuitable();
  }
}

std::string declaration_of(const Parameter& parameter) {
  return parameter.name.empty() ? parameter.type : parameter.type + " " + parameter.name;
}

std::string prototype(const v1::RawTask& task, const std::vector<Parameter>& parameters) {
  std::string list;
  for (const Parameter& parameter : parameters) {
    list += (list.empty() ? "" : ", ") + declaration_of(parameter);
  }
  return task.kernel().name() + "(" + list + ")";
}

std::optional<__int128> whole_number(const Argument& argument) {
  if (argument.has_integer()) {
    const __int128 magnitude = argument.integer().magnitude();
    return argument.integer().negative() ? -magnitude : magnitude;
  }
  const double real = argument.real();
  if (!argument.has_real() || !(std::abs(real) < 0x1p64) || std::trunc(real) != real) return {};
  return static_cast<__int128>(real);
}

template <class Float, class Bits>
std::optional<std::uint64_t> float_word(const Argument& argument) {
  if (argument.has_integer()) {
    const auto magnitude = static_cast<Float>(argument.integer().magnitude());
    return std::bit_cast<Bits>(argument.integer().negative() ? -magnitude : magnitude);
  }
  const auto value = static_cast<Float>(argument.real());
  if (!argument.has_real() || std::isinf(value) != std::isinf(argument.real())) return {};
  return std::bit_cast<Bits>(value);
}

// Nothing if the argument is not a value of that dtype.
std::optional<std::uint64_t> number_word(const Argument& argument, v1::Dtype dtype) {
  if (dtype == v1::DTYPE_FLOAT32) return float_word<float, std::uint32_t>(argument);
  if (dtype == v1::DTYPE_FLOAT64) return float_word<double, std::uint64_t>(argument);
  if (dtype == v1::DTYPE_BOOL) {
    return argument.has_truth() ? std::optional<std::uint64_t>(argument.truth()) : std::nullopt;
  }
  const std::optional<__int128> whole = whole_number(argument);
  if (!whole || *whole < traits_of(dtype).lowest || *whole > traits_of(dtype).highest) return {};
  return static_cast<std::uint64_t>(*whole);
}

std::optional<std::uint64_t> word_for(const Argument& argument, const Parameter& parameter) {
  using Kind = Parameter::Kind;
  if (parameter.kind == Kind::kNumber) return number_word(argument, parameter.dtype);
  if (!argument.has_array() || parameter.kind == Kind::kUnsupported) return {};
  if (parameter.kind == Kind::kPointer && argument.array().dtype() != parameter.dtype) return {};
  return 0;
}

std::string complaint(const Argument& argument, const Parameter& parameter) {
  const std::string given = ", not " + described(argument);
  switch (parameter.kind) {
    case Parameter::Kind::kUnsupported:
      return "cannot be given from Ruby: only numbers and pointers to numbers can";
    case Parameter::Kind::kUntypedPointer:
      return "takes an NDArray of numbers" + given;
    case Parameter::Kind::kPointer:
      return "takes an NDArray of " + symbol_for(parameter.dtype) + given;
    default:
      break;
  }
  const DtypeTraits& traits = traits_of(parameter.dtype);
  if (traits.type == v1::TYPE_BOOL) return "takes true or false" + given;
  if (is_float(traits.type)) return "takes a number in the range of a " + parameter.type + given;
  return text("takes a whole number from ", traits.lowest, " to ", traits.highest, given);
}

[[noreturn]] void refuse_parameter(const v1::RawTask& task, std::size_t position,
                                   const Parameter& parameter, const std::string& reason) {
  throw Error(ErrorKind::kArgument, text("parameter ", position + 1, " of ", task.kernel().name(),
                                         " (", declaration_of(parameter), ") ", reason));
}

void check_tabulate_parameters(const v1::RawTask& task, const std::vector<Parameter>& parameters) {
  const auto is_index = [&](std::size_t position) {
    return parameters[position].kind == Parameter::Kind::kNumber &&
           parameters[position].dtype == v1::DTYPE_INT64;
  };
  if (parameters.size() < kTabulateParameters || parameters[0].kind != Parameter::Kind::kPointer ||
      parameters[0].is_const || !is_index(1) || !is_index(2)) {
    throw Error(ErrorKind::kArgument,
                "tabulate needs a kernel whose first parameters are (T* out, long long offset, "
                "long long count), not " +
                    prototype(task, parameters));
  }
  if (parameters[0].dtype != task.tabulate().dtype()) {
    refuse_parameter(task, 0, parameters[0],
                     "needs dtype: " + symbol_for(parameters[0].dtype) + ", not " +
                         symbol_for(task.tabulate().dtype()));
  }
}

}  // namespace

std::vector<std::uint64_t> bind_arguments(const v1::RawTask& task,
                                          const std::vector<Parameter>& parameters) {
  if (task.has_tabulate()) check_tabulate_parameters(task, parameters);
  std::vector<std::uint64_t> words(task.has_tabulate() ? kTabulateParameters : 0);
  if (words.size() + task.arguments_size() != parameters.size()) {
    throw Error(ErrorKind::kArgument,
                text("wrong number of arguments (given ", task.arguments_size(), ", expected ",
                     parameters.size() - words.size(), ") for ", prototype(task, parameters)));
  }
  for (const Argument& argument : task.arguments()) {
    const Parameter& parameter = parameters[words.size()];
    const std::optional<std::uint64_t> word = word_for(argument, parameter);
    if (!word) refuse_parameter(task, words.size(), parameter, complaint(argument, parameter));
    words.push_back(*word);
  }
  return words;
}

}  // namespace pararuby::raw
