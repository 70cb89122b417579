#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "ext/pararuby/frontend/values/value.h"

namespace pararuby::frontend {

// Structured control flow over the program's variables. It knows each variable's value at the point
// being written, and turns those that differ where paths meet into results of a BLOCK or a LOOP.
class Flow {
  using Variables = std::vector<const Value*>;  // null for one that holds nothing here

 public:
  // Where a `jump` can go.
  class Label {
    friend class Flow;
    struct Edge {
      Statement* exit;
      Variables variables;
      const Value* result;
    };
    const Statement* block_ = nullptr;
    std::vector<Edge> edges_;
  };

  // A variable for the compiler's own loops.
  class Local {
   public:
    Local(Flow& flow, const Value& first);
    Local(const Local&) = delete;
    Local& operator=(const Local&) = delete;
    ~Local() { flow_.variables_.resize(variable_); }

    [[nodiscard]] const Value& get() const { return *flow_.variables_[variable_]; }
    void set(const Value& value) { flow_.set(variable_, value); }

   private:
    Flow& flow_;
    std::size_t variable_;
  };

  using Arm = std::function<Value()>;

  Flow(Builder& builder, std::size_t variables);

  [[nodiscard]] const Value* get(std::size_t variable) const { return variables_[variable]; }
  void set(std::size_t variable, const Value& value) { variables_[variable] = keep(value); }
  // Makes the variable hold the very same value, which is how `narrow` finds it.
  void share(std::size_t variable, const Value* value) { variables_[variable] = value; }
  void clear(std::size_t first, std::size_t end);
  // Replaces `value` in every variable from `first` up to `end` that holds it.
  void narrow(const Value* value, const Value& narrowed, std::size_t first, std::size_t end);

  // Gives what `body` gives, or what it passes to a `jump` to its label.
  Value block(const std::function<Value(Label&)>& body);
  Value jump(Label& label, const Value& result = Value::nil());
  // Both arms must end by jumping or faulting.
  void branch(Id condition, const Arm& then, const Arm& otherwise);
  Value either(Id condition, const Arm& then, const Arm& otherwise);
  // Like `either` for two values that are already there.
  Value choose(Id condition, const Value& a, const Value& b);
  // Repeats `body` until it jumps out; a jump to the label starts the next pass. `body` is written
  // again until the types it carries have settled. `place` names the loop in the program.
  void loop(const void* place, const std::function<void(Label&)>& body);
  // Calls `use` once for each class that `value` may have, on the paths where it has it.
  Value split(const Value& value, const std::function<Value(const Value&)>& use);
  // Writes one of several copies of the same code, which may see different types.
  Value copy(std::size_t number, const Arm& code);

  // Notes that `origin` makes something that lives in one place, and returns its time of birth,
  // from 1. In a loop each pass uses that same place, so it must not outlive its pass.
  std::size_t allocate(const void* origin);
  [[nodiscard]] const std::vector<const void*>& allocations() const { return allocations_; }
  // Whether something born at `born` is made anew in a loop that one born at `other` is not.
  [[nodiscard]] bool is_younger(std::size_t born, std::size_t other) const;

  // The values that `id` is one of, if a `select` or a meeting of branches made it.
  [[nodiscard]] std::vector<Id> choices(Id id) const;
  // Whether `value` is a float32 that a loop has made by adding to one that `is_start` accepts.
  [[nodiscard]] bool is_total(const Value& value, const std::function<bool(Id)>& is_start) const;

  // Counts work, so that a block that would take too long to compile is refused soon.
  void spend(std::size_t steps);

 private:
  using Shapes = std::map<std::size_t, Value>;  // by variable

  const Value* keep(const Value& value) { return &values_.emplace_back(value); }
  const Value* merge(Statement& block, const std::vector<const Value*>& incoming, Label& label,
                     Id first_inner);
  bool try_loop(Shapes& carried, const std::function<void(Label&)>& body);
  [[nodiscard]] Value with_totals(Value shape, const Value& header, const Value& last,
                                  Id first_inner) const;
  bool widen(Shapes& carried, const Variables& entry, const Variables& header, Id first_inner);

  Builder& builder_;
  std::deque<Value> values_;
  Variables variables_;
  std::vector<Label*> open_labels_;
  std::vector<const void*> allocations_;
  std::vector<std::size_t> loop_starts_;  // in `allocations_`
  std::vector<std::size_t> copies_;
  std::map<Id, std::vector<Id>> choices_;  // by a BLOCK's result
  // What each loop carried when it was last written. Starting from there keeps nested loops from
  // taking exponential time.
  std::map<std::pair<const void*, std::vector<std::size_t>>, Shapes> settled_;
  std::size_t spent_ = 0;
  std::uintptr_t stack_base_;
};

// The latest time of birth of anything in `value`.
std::size_t youngest(const Value& value);

}  // namespace pararuby::frontend
