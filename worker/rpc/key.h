#pragma once

#include <filesystem>
#include <string>

namespace pararuby::security {

// The name in every key's certificate. It stands in for the host's, which a key does not know.
inline constexpr const char* kCertificateName = "pararuby";

// What the hosts of a cluster share. The certificate signs itself, so it is each end's identity and
// also the only root that end trusts.
struct Key {
  std::string private_key;  // PEM
  std::string certificate;  // PEM
  std::filesystem::path file;
};

// With HOME in place of a leading ~/.
std::filesystem::path expand_home(const std::filesystem::path& path);

// PARARUBY_KEY, or else pararuby/cluster.pem in the user's configuration folder.
std::filesystem::path default_key_file();

// Makes a key that only the user can read, unless the file exists; returns whether it did. The file
// appears whole or not at all, and of two processes that race, one wins.
bool create_key_file(const std::filesystem::path& file);

// Throws kAuthentication, with the cause, if the file is missing, damaged or open to other users.
Key read_key_file(const std::filesystem::path& file);
// The same for a file's text. `file` only names it in messages.
Key parse_key(const std::string& text, const std::filesystem::path& file);

}  // namespace pararuby::security
