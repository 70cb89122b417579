#pragma once

#include "ext/pararuby/frontend/values/integers.h"
#include "ext/pararuby/frontend/values/program.h"
#include "ext/pararuby/frontend/values/scratch.h"

namespace pararuby::frontend {

// All that one attempt at lowering a block works with.
struct Context {
  Context(Builder& shared_builder, Captures& shared_captures, Scratch::Plan& plan,
          const Program& lowered)
      : program(lowered),
        builder(shared_builder),
        captures(shared_captures),
        flow(builder, program.variables),
        integers(builder, flow, captures),
        scratch(builder, flow, plan) {}

  const Program& program;
  Builder& builder;
  Captures& captures;
  Flow flow;
  Integers integers;
  Scratch scratch;
  // The kernel will only be reasoned about. So gcd and lcm are a MATH of that name and not a loop,
  // and `sum` just adds.
  bool is_for_proof = false;

  Value integer(Int128 value) { return Value::of(integers.constant(value)); }
  Value boolean(Id truth) { return Value::boolean(builder, truth); }
  Id truth(const Value& value) { return truthiness(builder, value); }

  Value fail(v1::FaultKind kind) {
    builder.check(kYes, kind);
    return {};
  }

  // Faults with a message that names the class of `culprit`, which has just one.
  Value blame(v1::FaultKind kind, const Value& culprit) {
    std::int64_t first = 0;
    while (first < std::int64_t{kCompound} && !culprit.may_be(static_cast<Kind>(first))) ++first;
    builder.check(kYes, kind, builder.integer(first));
    return {};
  }
};

}  // namespace pararuby::frontend
