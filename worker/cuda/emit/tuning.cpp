#include "worker/cuda/emit/tuning.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdlib>
#include <map>
#include <sstream>

#include "support/error.h"
#include "worker/emit/embedded_files.h"

namespace pararuby::cuda {
namespace {

constexpr int kHighestTuning = 1 << 20;

struct Overrides {
  std::map<std::string, int, std::less<>> values;
  std::string header;
};

// 0 unless it is all digits.
int number_in(std::string_view digits) {
  int number = 0;
  const char* const end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, number).ptr == end ? number : 0;
}

void add_override(const std::string& entry, Overrides& overrides) {
  const auto refuse = [&](const std::string& reason) {
    throw Error(ErrorKind::kArgument, "PARARUBY_CUDA_TUNING has " + entry + ", but " + reason);
  };
  const std::size_t equals = entry.find('=');
  const std::string name = entry.substr(0, equals);
  const std::string definition = "constexpr int " + name + " = ";
  std::size_t place = overrides.header.find(definition);
  if (place == std::string::npos) refuse(std::string(kTuningHeader) + " has no such name");

  const int value = equals == std::string::npos ? 0 : number_in(entry.substr(equals + 1));
  // Tiles are cut by shifts. Only a number of blocks to run at once may be anything.
  if (value < 1 || value > kHighestTuning ||
      !(std::has_single_bit<unsigned>(value) || name.ends_with("Blocks"))) {
    refuse("it takes NAME=NUMBER, with a power of two from 1 to " + std::to_string(kHighestTuning));
  }
  place += definition.size();
  overrides.header.replace(place, overrides.header.find(';', place) - place, std::to_string(value));
  overrides.values[name] = value;
}

Overrides read_overrides() {
  const auto files = emit::embedded_files();
  Overrides overrides;
  overrides.header = std::ranges::find(files, kTuningHeader, &emit::EmbeddedFile::path)->contents;
  const char* const variable = std::getenv("PARARUBY_CUDA_TUNING");
  std::string entries = variable == nullptr ? "" : variable;
  std::ranges::replace(entries, ',', ' ');
  std::istringstream words(entries);
  for (std::string entry; words >> entry;) add_override(entry, overrides);
  return overrides;
}

// Never destroyed, since kernels may be in use as the process exits.
const Overrides& overrides() {
  static const auto* const read = new Overrides(read_overrides());
  return *read;
}

}  // namespace

int tuned(std::string_view name, int otherwise) {
  const auto found = overrides().values.find(name);
  return found == overrides().values.end() ? otherwise : found->second;
}

std::string tuned_header() { return overrides().header; }

}  // namespace pararuby::cuda
