#pragma once

#include <string>
#include <vector>

namespace pararuby {

// This process's variables, each as NAME=VALUE. It is a copy, since Ruby may change them under
// other threads.
std::vector<std::string> copy_environment();

}  // namespace pararuby
