#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "pararuby/v1/kernel.pb.h"

// The kernel IR as a tree, which is easier to build and to prune than the flat form it is sent in.
namespace pararuby::frontend {

// Names one value. Constants, parameters and arguments are global: they belong to no scope.
using Id = std::uint32_t;

constexpr Id kNo = 0;   // the constant false
constexpr Id kYes = 1;  // the constant true
constexpr Id kFirstLocal = Id{1} << 30;
constexpr Id kVarying = ~Id{0} - 1;  // in a shape: differs between the paths that meet
constexpr Id kAbsent = ~Id{0};

struct Statement;
using Body = std::vector<std::unique_ptr<Statement>>;

// An instruction of kernel.proto with its scope inside it. Both arms of an IF end unreachable.
struct Statement {
  v1::Opcode opcode = v1::OPCODE_UNSPECIFIED;
  std::uint32_t site = 0;
  std::vector<Id> results{};
  std::vector<Id> operands{};
  std::int64_t immediate = 0;
  std::string_view name{};
  Body body{};                        // for a BREAK, what converts its operands first
  Body otherwise{};                   // an IF's second arm
  std::vector<Id> next{};             // what a LOOP carries into its next pass
  const Statement* target = nullptr;  // the BLOCK that a BREAK leaves
};

// Removes what no result depends on and what cannot raise in Ruby. An overflow is ParaRuby's limit
// and not Ruby's, so an unused one goes too: that is what lets `(a * b) & mask` be exact.
void prune(Body& body);

}  // namespace pararuby::frontend
