#include "support/npy/permissions.h"

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>

namespace pararuby::npy {
namespace {

constexpr const char* kAclAttribute = "system.posix_acl_access";

// Empty if there are none.
template <class Read>
std::string read_attributes(const Read& read) {
  std::string bytes(XATTR_SIZE_MAX, '\0');
  bytes.resize(std::max<ssize_t>(read(bytes.data(), bytes.size()), 0));
  return bytes;
}

void limit_owning_group(std::string& acl, mode_t most) {
  posix_acl_xattr_entry entry{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); at < acl.size(); at += sizeof entry) {
    std::memcpy(&entry, &acl[at], sizeof entry);
    if (entry.e_tag == ACL_GROUP_OBJ) entry.e_perm &= most;
    std::memcpy(&acl[at], &entry, sizeof entry);
  }
}

}  // namespace

bool copy_permissions(const std::string& path, const struct stat& status, int descriptor) {
  // Only root may give a file away, and some file systems have neither owners nor modes. A group
  // that takes the old one's place gets no more than everyone had.
  const bool same_group = fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                          fchown(descriptor, -1, status.st_gid) == 0;
  const mode_t most_for_group = same_group ? S_IRWXO : status.st_mode & S_IRWXO;
  fremovexattr(descriptor, kAclAttribute);  // the folder's default, which the old file may lack

  bool has_acl = false;
  std::istringstream names(read_attributes(
      [&](char* bytes, std::size_t size) { return listxattr(path.c_str(), bytes, size); }));
  for (std::string name; std::getline(names, name, '\0');) {
    // NFS has an ACL of its own here. What else is left out describes the old contents.
    const bool is_acl = name.starts_with("system.");
    if (!is_acl && !name.starts_with("user.") && name != "security.selinux") continue;
    std::string value = read_attributes([&](char* bytes, std::size_t size) {
      return getxattr(path.c_str(), name.c_str(), bytes, size);
    });
    if (name == kAclAttribute) limit_owning_group(value, most_for_group);
    const bool copied = fsetxattr(descriptor, name.c_str(), value.data(), value.size(), 0) == 0;
    if (!copied && name == kAclAttribute) return false;
    has_acl = has_acl || (is_acl && copied && !value.empty());
  }
  // An ACL sets the mode itself, with its mask in the group's bits.
  if (!has_acl) fchmod(descriptor, status.st_mode & ((ALLPERMS & ~S_IRWXG) | most_for_group << 3));
  return true;
}

}  // namespace pararuby::npy
