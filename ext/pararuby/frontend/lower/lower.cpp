#include "ext/pararuby/frontend/lower/lower.h"

#include <bit>
#include <map>
#include <optional>
#include <string>

#include "ext/pararuby/frontend/methods/arrays.h"
#include "ext/pararuby/frontend/methods/methods.h"

namespace pararuby::frontend {
namespace {

using Step = Operation::Kind;

// One call of a function, while its code is written.
struct Activation {
  const Function& function;
  const Structure& structure;
  std::map<std::size_t, Flow::Label*> forward{};  // by the basic block that they lead to
  std::map<std::size_t, Flow::Label*> backward{};
};

class Lowering {
 public:
  Lowering(Context& context, const std::vector<Structure>& structures)
      : context_(context),
        builder_(context.builder),
        flow_(context.flow),
        program_(context.program),
        structures_(structures) {}

  // `is_yielded` is set when an iterator makes the call.
  Value call(std::size_t number, const std::vector<Value>& arguments, bool is_yielded) {
    if (!builder_.reachable) return {};
    const Function& function = program_.functions[number];
    const std::uint32_t site = builder_.site;
    const std::vector<Value> dealt = deal_arguments(function, arguments, is_yielded);
    Value result = leavable(function.label, [&] {
      for (Variable local = function.first_local; local < function.first_slot; ++local) {
        flow_.set(local, Value::nil());
      }
      assign(function.parameters.targets, dealt);
      Activation activation{function, structures_[number]};
      lower_tree(activation, 0);
      return Value{};
    });
    flow_.clear(function.first_local, function.end);
    builder_.site = site;
    return result;
  }

 private:
  std::vector<Value> deal_arguments(const Function& function, const std::vector<Value>& arguments,
                                    bool is_yielded) {
    const auto& [targets, lead, splat] = function.parameters;
    const std::size_t required = targets.size() - (splat ? 1 : 0);
    const auto fits = [&, splat = splat](std::size_t count) {
      return count == required || (splat && count > required);
    };
    // A lambda that is given for a block takes a tuple apart too, if that is what it asks for.
    const bool spreads_anyway = is_yielded && arguments.size() == 1 && required > 1 &&
                                arguments[0].must_be(kCompound) &&
                                fits(arguments[0].compound->extent);
    if (arguments.size() == 1 && (function.spreads || spreads_anyway)) {
      return destructure(context_, &function, arguments[0], targets.size(), lead, splat);
    }
    if (function.strict && !fits(arguments.size())) {
      builder_.refuse("wrong number of arguments (given " + std::to_string(arguments.size()) +
                      ", expected " + std::to_string(required) + (splat ? "+)" : ")"));
    }
    return deal(context_, &function, arguments, targets.size(), lead, splat);
  }

  Value leavable(std::int64_t label, const Flow::Arm& code) {
    Value result = flow_.block([&](Flow::Label& exit) {
      exits_[label] = &exit;
      return code();
    });
    exits_.erase(label);
    return result;
  }

  // Writes a basic block and all that it dominates.
  void lower_tree(Activation& activation, std::size_t first) {
    // What follows the last merge is written by this loop, so that long code needs no deep stack.
    for (std::optional node = first; node && builder_.reachable;) {
      const std::size_t current = *node;
      if (!activation.structure.nodes[current].is_loop_header) {
        node = lower_node(activation, current);
        continue;
      }
      node = lower_before(activation, activation.structure.nodes[current].loop_exits, [&] {
        flow_.loop(&activation.function.blocks[current], [&](Flow::Label& next) {
          activation.backward[current] = &next;
          if (const auto rest = lower_node(activation, current)) lower_tree(activation, *rest);
        });
      });
    }
  }

  // These two return the basic block that is to be written next, if there is one.
  std::optional<std::size_t> lower_node(Activation& activation, std::size_t node) {
    const std::vector<Operation>& operations = activation.function.blocks[node].operations;
    for (std::size_t i = 0; i + 1 < operations.size() && builder_.reachable; ++i)
      run(operations[i]);
    return lower_before(activation, activation.structure.nodes[node].merges,
                        [&] { finish(activation, node, operations.back()); });
  }

  // Writes `code` inside one BLOCK for each of `followers`, and each follower after its BLOCK.
  std::optional<std::size_t> lower_before(Activation& activation,
                                          std::span<const std::size_t> followers,
                                          const std::function<void()>& code) {
    if (!builder_.reachable) return std::nullopt;
    if (followers.empty()) {
      code();
      return std::nullopt;
    }
    flow_.spend(1);
    flow_.block([&](Flow::Label& label) {
      activation.forward[followers[0]] = &label;
      if (const auto next = lower_before(activation, followers.subspan(1), code)) {
        lower_tree(activation, *next);
      }
      return Value{};
    });
    return followers[0];
  }

  Value go(Activation& activation, std::size_t from, std::size_t successor) {
    const auto& nodes = activation.structure.nodes;
    const std::size_t to = nodes[from].successors[successor];
    const Function& function = activation.function;
    flow_.clear(function.first_slot + function.blocks[to].stack_depth, function.end);
    if (nodes[to].order <= nodes[from].order) return flow_.jump(*activation.backward.at(to));
    if (!nodes[to].is_inline) return flow_.jump(*activation.forward.at(to));
    lower_tree(activation, to);
    return {};
  }

  void finish(Activation& activation, std::size_t node, const Operation& operation) {
    builder_.site = operation.site;
    flow_.spend(1);
    if (operation.kind == Step::kRaise) {
      context_.fail(v1::FAULT_KIND_RAISED);
    } else if (operation.kind == Step::kJump) {
      go(activation, node, 0);
    } else if (operation.kind == Step::kEscape) {
      const auto exit = exits_.find(operation.numbers[0]);
      if (exit == exits_.end()) builder_.refuse(kOutlivesItsFrame);
      flow_.jump(*exit->second, *read(operation.operands[0]));
    } else {
      branch(activation, node, operation);
    }
  }

  // Each arm learns what the test has shown, so that `a || b` is not taken to be nil.
  void branch(Activation& activation, std::size_t node, const Operation& operation) {
    const Value* tested = read(operation.operands[0]);
    const bool on_nil = operation.kind == Step::kBranchIfNil;
    const Id truth = context_.truth(*tested);
    const auto arm = [&](std::size_t successor, const Value& known) {
      // A plain bool that a local holds stays as it is: two constants would only meet again.
      const Function& function = activation.function;
      flow_.narrow(tested, known,
                   tested->must_be_bool() ? function.first_slot : function.first_local,
                   function.end);
      return go(activation, node, successor);
    };
    flow_.branch(
        on_nil ? tested->is[kNil] : truth,
        [&] {
          return arm(0, on_nil ? Value::nil() : tested->without({kNil, kFalse}));
        },
        [&] {
          return arm(1, on_nil ? tested->without({kNil})
                               : tested->without({kTrue, kInteger, kFloat, kCompound}));
        });
  }

  const Value* read(Variable variable) const {
    const Value* value = flow_.get(variable);
    if (value == nullptr) builder_.refuse(kOutlivesItsFrame);
    return value;
  }

  [[nodiscard]] std::vector<Value> read_all(const Operation& operation) const {
    std::vector<Value> values;
    values.reserve(operation.operands.size());
    for (const Variable variable : operation.operands) values.push_back(*read(variable));
    return values;
  }

  void assign(const std::vector<Variable>& targets, const std::vector<Value>& values) {
    for (std::size_t i = 0; i < targets.size(); ++i) flow_.set(targets[i], values[i]);
  }

  void run(const Operation& operation) {
    builder_.site = operation.site;
    flow_.spend(1);
    if (operation.kind == Step::kCopy) {
      std::vector<const Value*> values;
      values.reserve(operation.operands.size());
      for (const Variable variable : operation.operands) values.push_back(read(variable));
      for (std::size_t i = 0; i < values.size(); ++i) flow_.share(operation.targets[i], values[i]);
    } else if (operation.kind == Step::kUnpack) {
      assign(operation.targets, destructure(context_, &operation, *read(operation.operands[0]),
                                            operation.targets.size(), operation.numbers[0],
                                            operation.numbers[1] != 0));
    } else if (operation.kind == Step::kExpect) {
      expect(*read(operation.operands[0]), operation.numbers[0]);
    } else {
      flow_.set(operation.targets[0], evaluate(operation));
    }
  }

  void expect(const Value& value, std::int64_t identity) {
    flow_.split(value, [&](const Value& part) {
      if (part.may_be(kNil)) return context_.blame(v1::FAULT_KIND_NO_METHOD, part);
      if (class_of(context_, part) != kOtherObject || part.compound->identity != identity) {
        builder_.refuse(
            "which object this is must be known before the block runs; keep each "
            "object in a variable of its own");
      }
      return part;
    });
  }

  Value evaluate(const Operation& operation) {
    const std::vector<std::int64_t>& numbers = operation.numbers;
    switch (operation.kind) {
      case Step::kNil: {
        Value nil = Value::nil();
        nil.bare_nil = numbers[0] != 0 ? operation.site + 1 : 0;
        return nil;
      }
      case Step::kBool:
        return context_.boolean(numbers[0] != 0 ? kYes : kNo);
      case Step::kInteger:
        return context_.integer(numbers[0] * (Int128{1} << 64U) +
                                static_cast<std::uint64_t>(numbers[1]));
      case Step::kFloat:
        return Value::of(builder_.real(std::bit_cast<double>(numbers[0])), Precision::kAdaptable);
      case Step::kObject:
        return Value::of(Compound{.form = Compound::Form::kObject,
                                  .identity = numbers[0],
                                  .born = numbers[1] != 0 ? flow_.allocate(nullptr) : 0});
      case Step::kCapture:
        return context_.captures.value_of(numbers[0]);
      case Step::kAssign: {
        Value value = *read(operation.operands[0]);
        value.bare_nil = 0;
        return value;
      }
      case Step::kTuple:
        return make_array(context_, &operation, read_all(operation));
      case Step::kRange:
        return make_range(read_all(operation), numbers[0]);
      default:
        return leavable(numbers[0], [&] { return invoke(operation); });
    }
  }

  Value make_range(const std::vector<Value>& ends, std::int64_t excludes_end) {
    for (const Value& end : ends) {
      if (end.flaw != nullptr || end.compound) builder_.refuse("a Range in a block needs numbers");
    }
    const Id bounded = builder_.invert(builder_.any(ends[0].is[kNil], ends[1].is[kNil]));
    for (const Value& end : ends) {
      const Id unordered =
          builder_.any(holds_nan(builder_, end), builder_.any(end.is[kFalse], end.is[kTrue]));
      builder_.check(builder_.both(bounded, unordered), v1::FAULT_KIND_INCOMPARABLE);
    }
    return Value::of(Compound{Compound::Form::kRange, ends, excludes_end});
  }

  Value invoke(const Operation& operation) {
    std::vector<Value> values = read_all(operation);
    if (operation.numbers[1] != 0) {
      const Value splat = dispatch({context_, "Array.splat", {}, {values.back()}}, 0, 0);
      if (splat.flaw != nullptr) builder_.refuse(splat.flaw);
      if (splat.is_never()) return {};
      values.pop_back();
      values.insert(values.end(), splat.compound->items.begin(), splat.compound->items.end());
    }
    const std::int64_t function = operation.numbers[2];
    if (operation.kind == Step::kCall) return call(function, values, false);

    const Yield block = [&](const std::vector<Value>& yielded) {
      return call(function, yielded, true);
    };
    Value self;
    if (!is_function(operation.name)) {
      if (values.empty()) builder_.refuse("there is no value to call `" + operation.name + "` on");
      self = values[0];
      values.erase(values.begin());
    }
    const Call send{.context = context_,
                    .name = operation.name,
                    .self = self,
                    .arguments = values,
                    .block = function >= 0 ? &block : nullptr,
                    .place = &operation,
                    .quirks = static_cast<unsigned>(operation.numbers[5])};
    return dispatch(send, operation.numbers[3], operation.numbers[4]);
  }

  static constexpr const char* kOutlivesItsFrame =
      "a lambda or a proc cannot be used after the method or the block that made it has ended; "
      "make it outside the block";

  Context& context_;
  Builder& builder_;
  Flow& flow_;
  const Program& program_;
  const std::vector<Structure>& structures_;
  std::map<std::int64_t, Flow::Label*> exits_;  // by the program's label
};

}  // namespace

Value lower(Context& context, const std::vector<Structure>& structures,
            const std::vector<Value>& arguments) {
  return Lowering(context, structures).call(context.program.functions.size() - 1, arguments, true);
}

}  // namespace pararuby::frontend
