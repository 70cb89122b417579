#include "worker/raw/helper/signature.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "support/user_text.h"
#include "worker/emit/embedded_files.h"
#include "worker/interface/raw_kernel.h"

namespace pararuby::raw {
namespace {

constexpr std::string_view kStandardHeader = "kernels/raw/standard.h";
constexpr std::array kStandardNames{"cfloat", "climits",  "cmath",          "cstddef", "cstdint",
                                    "cstdio", "cuda.h",   "cuda_runtime.h", "float.h", "limits.h",
                                    "math.h", "stddef.h", "stdint.h",       "stdio.h"};

struct NumberType {
  std::string_view name;    // as the demangler spells it
  std::string_view vector;  // what CUDA's vectors of it are called, without their length
  v1::Dtype dtype;
};

constexpr std::array<NumberType, 14> kNumberTypes{{
    {"bool", "", v1::DTYPE_BOOL},
    {"char", "char", v1::DTYPE_INT8},
    {"signed char", "", v1::DTYPE_INT8},
    {"unsigned char", "uchar", v1::DTYPE_UINT8},
    {"short", "short", v1::DTYPE_INT16},
    {"unsigned short", "ushort", v1::DTYPE_UINT16},
    {"int", "int", v1::DTYPE_INT32},
    {"unsigned int", "uint", v1::DTYPE_UINT32},
    {"long", "long", v1::DTYPE_INT64},
    {"unsigned long", "ulong", v1::DTYPE_UINT64},
    {"long long", "longlong", v1::DTYPE_INT64},
    {"unsigned long long", "ulonglong", v1::DTYPE_UINT64},
    {"float", "float", v1::DTYPE_FLOAT32},
    {"double", "double", v1::DTYPE_FLOAT64},
}};

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// The items of the list that `text` begins with, just after its opening parenthesis.
std::vector<std::string_view> list_items(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size() && depth >= 0; ++i) {
    if (text[i] == '(' || text[i] == '<') ++depth;
    if (text[i] == ')' || text[i] == '>') --depth;
    if (depth >= 0 && (depth > 0 || text[i] != ',')) continue;
    const std::string_view item = trimmed(text.substr(start, i - start));
    if (!item.empty()) items.push_back(item);
    start = i + 1;
  }
  return items;
}

bool is_vector_of(std::string_view type, const NumberType& number) {
  return !number.vector.empty() && type.size() == number.vector.size() + 1 &&
         type.starts_with(number.vector) && type.back() >= '1' && type.back() <= '4';
}

Parameter parameter_of(std::string_view type) {
  Parameter parameter{.type = std::string(type)};
  const bool is_pointer = drop_suffix(type, "*");
  const bool is_volatile = drop_suffix(type, " volatile");
  parameter.is_const = drop_suffix(type, " const");
  if (is_pointer && type == "void") parameter.kind = Parameter::Kind::kUntypedPointer;
  for (const NumberType& number : kNumberTypes) {
    if (type != number.name && !(is_pointer && is_vector_of(type, number))) continue;
    parameter.kind = is_pointer ? Parameter::Kind::kPointer : Parameter::Kind::kNumber;
    parameter.dtype = number.dtype;
  }
  // As people write it.
  if (parameter.kind != Parameter::Kind::kUnsupported && parameter.is_const && !is_volatile) {
    parameter.type = "const " + std::string(type) + "*";
  }
  return parameter;
}

std::string without_comments(std::string_view source) {
  std::string code;
  while (!source.empty()) {
    const bool is_line = source.starts_with("//");
    if (!is_line && !source.starts_with("/*")) {
      code += source.front();
      source.remove_prefix(1);
      continue;
    }
    const std::string_view ending = is_line ? "\n" : "*/";
    const std::size_t found = source.find(ending, 2);
    source.remove_prefix(found == std::string_view::npos ? source.size() : found + ending.size());
    code += ' ';
  }
  return code;
}

std::string_view last_word(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && is_word_letter(text[start - 1])) --start;
  return text.substr(start);
}

// Empty if it is only a type, as `unsigned int` is.
std::string declared_name(std::string_view declaration, const Parameter& parameter) {
  declaration = trimmed(declaration.substr(0, declaration.find_first_of("[=")));
  const std::string_view name = last_word(declaration);
  const bool is_type = name == declaration || name == "int" || name == last_word(parameter.type) ||
                       name == "const" || name == "__restrict__";
  return is_type ? "" : std::string(name);
}

// No compiler gives the names, and they serve only messages, so this reads the last `void NAME(`
// with the right number of parameters. A kernel that a macro declares goes without.
void add_names(std::vector<Parameter>& parameters, const v1::RawKernel& kernel) {
  const std::string code = without_comments(kernel.source());
  const std::string_view name =
      last_word(std::string_view(kernel.name()).substr(0, kernel.name().find('<')));
  for (std::size_t open = code.find('('); open != std::string::npos;
       open = code.find('(', open + 1)) {
    std::string_view before = trimmed(std::string_view(code).substr(0, open));
    if (last_word(before) != name) continue;
    before = trimmed(before.substr(0, before.size() - name.size()));
    if (last_word(before) != "void" && !before.ends_with(')')) continue;  // __launch_bounds__(...)
    const std::vector<std::string_view> items = list_items(std::string_view(code).substr(open + 1));
    if (items.size() != parameters.size()) continue;
    for (std::size_t i = 0; i < items.size(); ++i) {
      parameters[i].name = declared_name(items[i], parameters[i]);
    }
  }
}

}  // namespace

cuda::Source source_with_signature(const v1::RawKernel& kernel, int architecture) {
  check_kernel(kernel);
  cuda::Source source;
  // Two line ends, in case the source ends in a backslash.
  source.main = {"kernel.cu", kernel.source() +
                                  "\n\ntemplate <class> __global__ void pararuby_signature() {}\n"};
  for (const auto& [path, contents] : emit::embedded_files()) {
    if (path == kStandardHeader)
      source.headers.push_back({std::string(path), std::string(contents)});
  }
  for (const char* name : kStandardNames) {
    source.headers.push_back({name, "#include \"" + std::string(kStandardHeader) + "\"\n"});
  }
  source.kernels = {kernel.name(), "pararuby_signature<decltype(&" + kernel.name() + ")>"};
  source.options = {"-std=c++20"};
  source.architecture = architecture;
  return source;
}

std::vector<Parameter> read_signature(const v1::RawKernel& kernel,
                                      const cuda::Compilation& compilation) {
  constexpr std::string_view kOpening = "void pararuby_signature<void (*)(";
  const std::string& lowered = compilation.lowered_names.at(1);
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(lowered.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string_view text = demangled ? demangled.get() : "";
  if (!text.starts_with(kOpening)) {
    throw Error(ErrorKind::kArgument, kernel.name() + " is not a __global__ function");
  }
  std::vector<Parameter> parameters;
  for (const std::string_view type : list_items(text.substr(kOpening.size()))) {
    parameters.push_back(parameter_of(type));
  }
  add_names(parameters, kernel);
  return parameters;
}

}  // namespace pararuby::raw
