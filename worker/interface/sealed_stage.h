#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby {

// A stage that no longer changes, encoded and hashed once for all the tasks that will name it.
class SealedStage {
 public:
  explicit SealedStage(v1::Stage message)
      : message_(std::move(message)),
        bytes_(message_.SerializeAsString()),
        hash_(std::hash<std::string>{}(bytes_)) {}

  [[nodiscard]] const v1::Stage& message() const { return message_; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t hash() const { return hash_; }
  // Never 0. Two that have the same are equal, which spares comparing their bytes.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }

 private:
  static std::uint64_t next_serial();

  v1::Stage message_;
  std::string bytes_;
  std::size_t hash_;
  std::uint64_t serial_ = next_serial();
};

}  // namespace pararuby
