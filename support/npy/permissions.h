#pragma once

#include <sys/stat.h>

#include <string>

namespace pararuby::npy {

// Gives a new, private file the owner, mode, ACL and extended attributes of the file at `path`, as
// far as this user may. Returns false, with errno set, if the ACL could not be copied.
bool copy_permissions(const std::string& path, const struct stat& status, int descriptor);

}  // namespace pararuby::npy
