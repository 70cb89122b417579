#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/builder.h"
#include "ir/tree.h"

namespace pararuby::ir {

// What a pass gives: a new function, or nothing if it would change nothing.
using Rewritten = std::optional<v1::Function>;

// The base of every pass. It copies an analysed function statement by statement, and a pass
// overrides `rewrite` for those that it changes. On the way it folds constants, takes the branches
// that they decide, and drops each BLOCK that is only left at its end.
//
// Every value gets a new number, so a statement can be copied more than once. `now` gives the
// latest copy of an old value. A function that returns a bool says whether what follows it is
// reachable.
class Rewriter : public Builder {
 public:
  explicit Rewriter(const Tree& tree);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  v1::Function run();
  // The same, but nothing unless the pass has set `has_changed_`.
  Rewritten run_if_changed();

  // Unlike Builder's, it is one that can be folded.
  Value known(std::int64_t word, v1::Type type);

  [[nodiscard]] Value now(Value old) const { return names_[old]; }
  [[nodiscard]] Values now(const google::protobuf::RepeatedField<Value>& old) const;

 protected:
  virtual bool rewrite(const Scope& scope);
  virtual bool rewrite(const Statement& statement) { return copy(statement); }
  // What a jump passes for an old result of a BLOCK or a LOOP, and what is made of that on arrival.
  virtual Value hand_over(Value /*result*/, Value operand) { return now(operand); }
  virtual void receive(Value result, Value value) { rename(result, value); }

  // The statement as it is, but with its scopes rewritten.
  bool copy(const Statement& statement);
  // An instruction that has no scope, exactly as it is.
  v1::Instruction& clone(const v1::Instruction& instruction);
  void rename(Value old, Value value) { names_[old] = value; }
  // Of a new integer or bool.
  [[nodiscard]] std::optional<std::int64_t> constant_of(Value value) const;

  template <class Then, class Otherwise>
  bool branch(Value condition, const Then& then, const Otherwise& otherwise) {
    if (const auto known = constant_of(condition)) return *known != 0 ? then() : otherwise();
    add(v1::OPCODE_IF, {condition});
    const bool then_goes_on = then();
    const int second = size();
    add(v1::OPCODE_ELSE);
    const bool otherwise_goes_on = otherwise();
    if (size() == second + 1) undo(second);
    add(v1::OPCODE_END);
    return then_goes_on || otherwise_goes_on;
  }

  // A new BLOCK is named by its position. Closing it gives its results, if they can be reached.
  int open_block(const std::vector<v1::Type>& types);
  void leave(int block, const Values& results);
  std::optional<Values> close_block(int block, bool falls_through);

  // In a version of a function that may give up, this is where it does.
  void give_up_if(Value condition) { add(v1::OPCODE_CHECK, {condition}, v1::FAULT_KIND_RAISED); }

  [[nodiscard]] int size() const { return function_.body_size(); }
  // Takes back all that was written from that position on.
  void undo(int position);

  const Tree& tree_;
  bool has_changed_ = false;

 private:
  bool copy_block(const Statement& block);
  void copy_loop(const Statement& loop);
  void copy_plain(const Statement& statement);
  std::optional<Value> simplified(v1::Opcode opcode, v1::Type type, const Values& operands);
  Values handed_over(const v1::Instruction& owner, const v1::Instruction& giver);
  void link();

  v1::Function result_;
  Values names_;                                       // by the old value
  std::unordered_map<Value, std::int64_t> constants_;  // by the new value
  std::vector<int> breaks_;  // the positions of those whose BLOCK is still open
  std::unordered_map<Label, std::pair<int, const v1::Instruction*>> blocks_;  // new and old
};

}  // namespace pararuby::ir
