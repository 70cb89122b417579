#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "worker/security/key.h"

namespace pararuby::remote {

// An Endpoint with its key read.
struct Target {
  std::string host;
  std::uint16_t port = 0;
  std::string address;               // HOST:PORT
  std::optional<security::Key> key;  // none for plaintext
};

}  // namespace pararuby::remote
