#pragma once

#include <stdexcept>
#include <string>

namespace pararuby {

// Sorted by whose fault it is. An element's own failure is not an Error but a v1::Fault.
enum class ErrorKind {
  // The caller's.
  kArgument,
  kShape,
  kFormat,          // a file that is damaged or of an unsupported kind
  kInvalidRequest,  // a stage or task that does not verify
  // The run's.
  kCancelled,
  kDevice,  // also a missing or failing compiler
  kOutOfMemory,
  kConnection,
  kAuthentication,
  kDataLost,  // the worker does not hold a chunk that was named
  // Ours.
  kInternal,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace pararuby
