#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "ext/pararuby/cluster/rpc/contact.h"
#include "worker/rpc/key.h"

namespace pararuby::remote {

// An Endpoint with its key read.
struct Target {
  std::string host;
  std::uint16_t port = 0;
  std::string address;               // HOST:PORT
  std::optional<security::Key> key;  // none for plaintext
  std::shared_ptr<Contact> contact = std::make_shared<Contact>();
};

}  // namespace pararuby::remote
