#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "ext/pararuby/frontend/values/element_type.h"
#include "ir/tree.h"
#include "support/small.h"

namespace pararuby::frontend {

// A construct that blocks cannot contain. Ruby adds the file and the line that `site` names.
class CompileError : public std::runtime_error {
 public:
  CompileError(std::uint32_t site, const std::string& message)
      : std::runtime_error(message), site_(site) {}

  [[nodiscard]] std::uint32_t site() const { return site_; }

 private:
  std::uint32_t site_;
};

// Something from outside a block, as it was when the block was taken.
struct Capture {
  enum class Kind {
    kBool,
    kInteger,
    kUnsigned,  // from 2^63 to 2^64 - 1
    kFloat,
    kNdArray,
    kRubyArray,
    kMixedRubyArray,  // of Integers and Floats, as tuples of (is an Integer, that, as a Float)
    kString,
    // Only as the last capture: what a stencil's block takes before any arguments. The kernel
    // reads it with a NEIGHBOUR that has an offset for each axis and a result for each column.
    kNeighbourhood,
  };

  Kind kind = Kind::kInteger;
  std::int64_t bits = 0;  // a number's, encoded like a CONSTANT's `immediate`
  ElementType element{};  // an array's
  SmallVector<std::int64_t> shape{};
};

// A block, compiled for one set of argument and capture types.
struct Kernel {
  struct Parameter {
    std::size_t capture = 0;
    std::optional<std::size_t> axis{};  // the array's length along it, or else the number itself
    bool is_float = false;

    [[nodiscard]] std::int64_t read(std::span<const Capture> captures) const {
      return axis ? captures[capture].shape[*axis] : captures[capture].bits;
    }
    bool operator==(const Parameter&) const = default;
  };

  struct Table {
    std::size_t capture = 0;
    std::size_t column = 0;

    bool operator==(const Table&) const = default;
  };

  static std::uint64_t next_id();

  std::uint64_t id = 0;  // never used twice in a process
  // Takes the columns of all arguments and gives the result's, which fit their dtypes. Its sites
  // are below 2^32, and it numbers parameters and tables as the lists below do.
  v1::Function function;
  ir::Tree
      tree{};  // only of one that reads neighbours, whose reach is worked out from it at each call
  ElementType result;
  std::vector<Parameter> parameters;
  std::vector<Table> tables;
};

}  // namespace pararuby::frontend
