#pragma once

#include <filesystem>
#include <string_view>

namespace simulator {

// Throws the failure that the file asks for, if this call is the one. The file holds a line
//
//   KIND CALL COUNT [always]
//
// KIND is error, out_of_memory or sticky. CALL is the name of a method in driver.h, or `any`. Each
// such call counts COUNT down in the file, so that any process can set a failure and watch it, and
// the one that finds 1 fails. That removes the file, unless it says `always`.
void inject_failure(const std::filesystem::path& file, std::string_view call);

}  // namespace simulator
