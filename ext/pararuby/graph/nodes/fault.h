#pragma once

#include <cstdint>
#include <exception>
#include <optional>

#include "ext/pararuby/graph/nodes/shape.h"
#include "pararuby/v1/kernel.pb.h"

namespace pararuby::graph {

// An element that was needed and has no value.
struct Fault : std::exception {
  v1::FaultKind kind = v1::FAULT_KIND_UNSPECIFIED;
  std::uint32_t site = 0;
  std::optional<std::int64_t> detail;  // a fault column does not keep it
  Shape index;                         // in the array of the block that failed
  std::int64_t position = 0;           // in the array that was asked for
};

// Does work that every element of the result depends on, so that its fault is that of the first.
template <class Work>
auto needed_by_all(const Work& work) {
  try {
    return work();
  } catch (Fault& fault) {
    fault.position = 0;
    throw;
  }
}

}  // namespace pararuby::graph
