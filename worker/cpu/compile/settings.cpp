#include "worker/cpu/compile/settings.h"

#include <unistd.h>

#include <array>
#include <sstream>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "support/beside.h"
#include "support/error.h"
#include "support/process.h"
#include "support/user_text.h"

namespace pararuby::cpu {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

fs::path find_program(const std::string& name, const std::string& search_path) {
  if (name.find('/') != std::string::npos) return is_program(name) ? name : "";
  std::istringstream folders(search_path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && is_program(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return {};
}

}  // namespace

#ifdef __x86_64__

std::vector<InstructionSet> instruction_sets() {
  const bool has_fma = __builtin_cpu_supports("fma");
  const bool avx2 = __builtin_cpu_supports("avx2") && has_fma && __builtin_cpu_supports("bmi") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
  return {{"avx512", 8, {"-march=x86-64-v4", "-mprefer-vector-width=512"}, "avx512", avx512},
          {"avx2", 4, {"-march=x86-64-v3"}, "avx2", avx2},
          {"portable", 2, {}, has_fma ? "fma" : "portable", true}};
}

std::string processor_name() {
  constexpr unsigned kFirstLeaf = 0x80000002;
  std::array<unsigned, 13> words{};
  for (std::size_t i = 0; i < 3; ++i) {
    __get_cpuid(kFirstLeaf + i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2],
                &words[4 * i + 3]);
  }
  std::string name;
  std::istringstream brand(reinterpret_cast<const char*>(words.data()));
  for (std::string word; brand >> word;) name += (name.empty() ? "" : " ") + word;
  return name.empty() ? "CPU" : name;
}

#else

std::vector<InstructionSet> instruction_sets() {
  return {{"avx512", 8, {}, "", false},
          {"avx2", 4, {}, "", false},
          {"portable", 2, {}, "portable", true}};
}

std::string processor_name() { return "CPU"; }

#endif

Settings Settings::from_environment() { return {copy_environment(), instruction_sets()}; }

std::string Settings::variable(const std::string& name) const {
  for (const std::string& entry : environment) {
    if (entry.starts_with(name + "=")) return std::string(trimmed(entry.substr(name.size() + 1)));
  }
  return "";
}

const InstructionSet& Settings::instruction_set() const {
  const std::string wanted = lower_case(variable("PARARUBY_SIMD"));
  std::string usable;
  bool known = false;
  for (const InstructionSet& choice : choices) {
    if (choice.runs_here && (wanted.empty() || wanted == choice.name)) return choice;
    if (choice.runs_here) usable += (usable.empty() ? "" : " or ") + choice.name;
    known = known || wanted == choice.name;
  }
  throw Error(ErrorKind::kDevice, "PARARUBY_SIMD is \"" + wanted + "\", which " +
                                      (known ? "this processor lacks" : "is no instruction set") +
                                      ": unset it, or set it to " + usable);
}

fs::path Settings::find_compiler() const {
  const std::string listed = variable("PATH");
  const std::string search_path = listed.empty() ? "/usr/bin:/bin" : listed;
  if (const std::string chosen = variable("PARARUBY_CXX"); !chosen.empty()) {
    if (fs::path found = find_program(with_home(chosen, variable("HOME")), search_path);
        !found.empty())
      return found;
    throw Error(ErrorKind::kDevice,
                "cannot find the C++ compiler \"" + chosen +
                    "\" that PARARUBY_CXX names: set it to a g++ or clang++, or unset it");
  }
  const std::string own = beside(reinterpret_cast<void*>(&is_program), "pararuby-clang");
  for (const char* name : {own.c_str(), "c++", "g++", "clang++"}) {
    if (fs::path found = find_program(name, search_path); !found.empty()) return found;
  }
  throw Error(ErrorKind::kDevice,
              "blocks need a C++ compiler at run time, and none of c++, g++ and clang++ is on the "
              "PATH: install one (apt install g++), or set PARARUBY_CXX to its path");
}

fs::path Settings::cache_folder() const {
  if (const std::string chosen = variable("PARARUBY_CACHE_DIR"); !chosen.empty()) {
    std::error_code ignored;
    return fs::absolute(with_home(chosen, variable("HOME")), ignored);
  }
  if (const fs::path caches = variable("XDG_CACHE_HOME"); caches.is_absolute())
    return caches / "pararuby";
  const fs::path home = variable("HOME");
  return home.is_absolute() ? home / ".cache" / "pararuby" : fs::path();
}

}  // namespace pararuby::cpu
