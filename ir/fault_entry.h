#pragma once

#include <cstdint>

#include "pararuby/v1/kernel.pb.h"

namespace pararuby {

// An entry of a fault column: see Task.defer_faults.
struct FaultEntry {
  static constexpr std::int64_t kKinds = 256;

  std::uint32_t site = 0;
  v1::FaultKind kind = v1::FAULT_KIND_UNSPECIFIED;

  static FaultEntry of(std::int64_t word) {
    return {static_cast<std::uint32_t>(word / kKinds), static_cast<v1::FaultKind>(word % kKinds)};
  }

  [[nodiscard]] std::int64_t word() const { return site * kKinds + kind; }
};

}  // namespace pararuby
