// The verifier's work on one function. Everything here throws kInvalidRequest with the reason.
#pragma once

#include <string>

#include "ir/opcodes.h"

namespace pararuby::ir {

// What a function may read besides its own values.
struct Sources {
  Types inputs;
  Types tables;
  Types windows;
  Types parameters;
  bool has_index = false;
  bool is_rewritten = false;  // by a pass, which may write more than a task can hold
};

// Gives the types of its results.
Types verify_function(const v1::Function& function, const std::string& name, const Types& arguments,
                      const Sources& sources);

[[noreturn]] void refuse_stage(const std::string& reason);
void check_limit(std::int64_t count, std::int64_t limit, const std::string& what);
Types checked_types(const google::protobuf::RepeatedField<int>& numbers, int limit,
                    const std::string& what);
std::string spell(const Types& types);

}  // namespace pararuby::ir
