// A stage in outline: the few instructions that join kernels together, with each kernel only named.
// It is cheap to make and to compare, so the real stage is cached under it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "ext/pararuby/frontend/values/kernel.h"
#include "ir/builder.h"

namespace pararuby::graph {

using ir::Value;
using ir::Values;

// A site in a stage has the number of its step above a kernel's own site.
constexpr std::uint64_t site_of_step(std::size_t step) { return std::uint64_t{step} << 32; }

// A kernel's place in a stage.
struct Inlining {
  struct Table {
    std::size_t number = 0;
    // The table of its array's deferred faults, which each read must consult, and that array's
    // step.
    std::optional<std::size_t> faults{};
    std::size_t step = 0;

    bool operator==(const Table&) const = default;
  };

  std::shared_ptr<const frontend::Kernel> kernel;
  std::size_t first_parameter = 0;
  std::vector<Table> tables{};
  std::optional<std::uint32_t> blame{};  // replaces the kernel's sites

  bool operator==(const Inlining&) const = default;
};

struct FunctionKey : ir::Shorthand<FunctionKey> {
  // An instruction, or a whole kernel.
  struct Line {
    v1::Opcode opcode = v1::OPCODE_UNSPECIFIED;
    Values results{};
    Values operands{};
    std::int64_t immediate = 0;
    std::uint64_t site = 0;
    Inlining inlining{};

    bool operator==(const Line&) const = default;
  };

  // What a stencil's kernel does for each read. The kernel's line has its number as `immediate`.
  struct Reader {
    Values offsets{};
    std::vector<Line> lines{};
    Values results{};

    bool operator==(const Reader&) const = default;
  };

  std::vector<v1::Type> types;  // of each value
  std::vector<Line> lines;
  std::vector<Reader> readers;
  bool has_counter = false;  // scratch array 0, of one integer

  Value new_value(v1::Type type) {
    types.push_back(type);
    return static_cast<Value>(types.size() - 1);
  }

  Value compute(v1::Opcode opcode, v1::Type type, Values operands, std::int64_t immediate = 0) {
    lines.push_back({opcode, {new_value(type)}, std::move(operands), immediate});
    return lines.back().results.front();
  }

  Value add(Value a, Value b) { return integer(v1::OPCODE_WRAPPING_ADD, {a, b}); }
  Value subtract(Value a, Value b) { return integer(v1::OPCODE_WRAPPING_SUBTRACT, {a, b}); }
  Value multiply(Value a, Value b) { return integer(v1::OPCODE_WRAPPING_MULTIPLY, {a, b}); }
  Value less(Value a, Value b) { return test(v1::OPCODE_LESS, {a, b}); }

  Value select(Value condition, Value a, Value b) {
    return compute(v1::OPCODE_SELECT, types[a], {condition, a, b});
  }

  // The values of one arm or the other. Only that one is run.
  Values branch(Value condition, const std::function<Values()>& then,
                const std::function<Values()>& otherwise);

  Values new_values_like(const Values& models) {
    Values values;
    for (const Value model : models) values.push_back(new_value(types[model]));
    return values;
  }

  void perform(v1::Opcode opcode, Values operands = {}) {
    lines.push_back({opcode, {}, std::move(operands)});
  }

  // The operands are whether it has failed, and any detail.
  void check(Values operands, v1::FaultKind kind, std::uint64_t site) {
    lines.push_back({v1::OPCODE_CHECK, {}, std::move(operands), kind, site});
  }

  bool operator==(const FunctionKey&) const = default;
};

struct StageKey {
  v1::Stage::SinkCase sink = v1::Stage::kStore;
  std::vector<v1::Dtype> inputs;
  std::vector<v1::Dtype> tables;
  std::vector<v1::Dtype> windows;
  std::size_t parameters = 0;
  std::vector<std::uint32_t> short_parameters;
  bool short_indices = false;
  // A deferred fault that is met again has as its detail the fault column's entry if this is set,
  // for the next such column, and otherwise the entry's position, for the error message.
  bool defers_faults = false;
  FunctionKey element;
  std::vector<v1::Dtype> outputs;  // of a store, a scan, a select or a fold
  FunctionKey combine;             // or a fold's step
  FunctionKey finish;
  bool any_order = false;
  v1::Stage::Fold::Keeps keeps = v1::Stage::Fold::KEEPS_EACH;

  bool operator==(const StageKey&) const = default;
};

// Writes out a key in full, with each kernel's instructions in place of its name.
v1::Stage inline_kernels(const StageKey& stage_key);

}  // namespace pararuby::graph
