#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

// A block as lib/pararuby/reader.rb hands it over: control-flow graphs over variables that have no
// types yet. Every Ruby object is resolved, and each call has its own copy of the function it
// calls, so variables are numbered once for the whole program.
namespace pararuby::frontend {

using Variable = std::size_t;

struct Operation {
  // `numbers` holds what stands in brackets.
  enum class Kind {
    kNil,      // [1 if no variable has held it]
    kBool,     // [value]
    kInteger,  // [high 64 bits, low 64 bits]
    kFloat,    // [bits]
    kObject,   // [identity, 1 if it closes over variables]: any other Ruby object. Symbols are < 0
    kCapture,  // [which]
    kCopy,     // all operands to all targets at once
    kAssign,   // to a variable that the user named
    kTuple,
    kRange,   // [1 if it excludes its end]
    kUnpack,  // [targets before the splat, 1 if there is one]: multiple assignment
    kExpect,  // [identity]: the reader took the operand for that object
    // A core method `name`; the first operand receives it. [label that `break` leaves by, 1 if the
    // last operand is splatted, the block's function or -1, classes that define the method,
    // classes where the user has redefined it, its quirks in this process]
    kSend,
    kCall,  // [label that `break` leaves by, 1 if the last operand is splatted, function]

    // Each basic block ends with one of these.
    kRaise,
    kEscape,       // [label]: `next`, `break`, `return`, or the end of a function
    kJump,         // [basic block]
    kBranch,       // [basic block if truthy, if not]
    kBranchIfNil,  // [basic block if nil, if not]
  };

  Kind kind = Kind::kNil;
  std::uint32_t site = 0;
  std::vector<Variable> targets;
  std::vector<Variable> operands;
  std::vector<std::int64_t> numbers;
  std::string name;
};

struct BasicBlock {
  std::size_t stack_depth = 0;  // on entry
  std::vector<Operation> operations;
};

// How arguments are dealt to targets: `lead` of them one each, then perhaps a splat, then the rest.
struct Pattern {
  std::vector<Variable> targets;
  std::size_t lead = 0;
  bool splat = false;
};

struct Function {
  std::uint32_t site = 0;
  std::int64_t label = 0;  // that its result leaves by
  // Its variables: named locals, which start as nil, and then the slots of Ruby's operand stack.
  Variable first_local = 0;
  Variable first_slot = 0;
  Variable end = 0;
  Pattern parameters;
  bool strict = false;             // about the number of arguments, as methods and lambdas are
  bool spreads = false;            // a lone Array argument over its parameters, as procs do
  std::vector<BasicBlock> blocks;  // the first is the entry
};

struct Program {
  std::size_t variables = 0;
  std::vector<Function> functions;  // the last is the block itself
  bool careful_fdiv = false;        // how this Ruby rounds; see float_division.cpp
  bool log_by_log2 = false;         // how it takes a logarithm to a base; see math.cpp
};

}  // namespace pararuby::frontend
