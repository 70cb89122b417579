#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pararuby::cpu {

// A kind of vector code that kernels can be compiled to.
struct InstructionSet {
  std::string name;  // also of its header in kernels/cpu
  int lanes = 0;
  std::vector<std::string> flags;
  // One of those in worker/cpu/math. With none, each kernel compiles its own Math functions.
  std::string math_library;
  bool runs_here = false;
};

// All of them, the best first.
std::vector<InstructionSet> instruction_sets();

// The processor's name for itself.
std::string processor_name();

// How kernels are built. It is a copy, since Ruby may change the environment under other threads.
struct Settings {
  static Settings from_environment();

  // These two throw kDevice, with the fix, if the choice cannot be met.
  [[nodiscard]] const InstructionSet& instruction_set() const;
  [[nodiscard]] std::filesystem::path find_compiler() const;

  [[nodiscard]] std::string variable(const std::string& name) const;  // empty if it is not set
  [[nodiscard]] std::filesystem::path cache_folder() const;           // empty if there is no home

  std::vector<std::string> environment;  // NAME=VALUE
  std::vector<InstructionSet> choices;
};

}  // namespace pararuby::cpu
