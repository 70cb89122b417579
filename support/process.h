#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "support/call_context.h"

namespace pararuby {

inline constexpr std::chrono::seconds kLongestCompilation{300};

// Runs a program to its end, with all that it prints going to `log`. If the caller stops, kills it
// and what it started, and throws kCancelled. Past the limit it does the same, with kDevice.
//
// Returns false if it is known to have failed. A host that ignores SIGCHLD or reaps every child
// leaves no status to read, so true proves nothing: look at what the program made.
bool run_process(const std::vector<std::string>& command,
                 const std::vector<std::string>& environment, const std::filesystem::path& log,
                 const CallContext& caller, std::chrono::seconds limit = kLongestCompilation);

}  // namespace pararuby
