#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "worker/emit/emitter.h"

namespace pararuby::emit {

// What is known about the mask `active` at a place in the code.
struct Activity {
  bool all = true;
  bool some = true;

  [[nodiscard]] Activity merged(std::optional<Activity> other) const {
    return other ? Activity{all && other->all, some && other->some} : *this;
  }
};

inline constexpr Activity kAnyActivity{false, false};

inline std::string unlikely(const std::string& condition) {
  return text("PARARUBY_UNLIKELY(", condition, ")");
}

std::string declaration(const Operand& variable);

// The emitter's part that names values, computes them and tests for their faults.
class ValueWriter {
 public:
  ValueWriter(const ir::Tree& tree, const Dialect& dialect, CodeWriter& code)
      : tree_(tree), dialect_(dialect), code_(code), makers_(tree.varying.size()) {}

  // Instructions that have no scope and touch no memory.
  void write_source(const ir::Statement& statement);
  void write_operation(const ir::Statement& statement);
  void write_check(const ir::Statement& statement);
  // If `check` only makes sure that `next` truncates a finite number, writes both and says so.
  bool write_guarded_truncation(const ir::Statement& check, const ir::Statement& next);

  [[nodiscard]] Operand value(std::uint32_t number) const;
  [[nodiscard]] Operand operand(const ir::Statement& statement, int position) const;
  [[nodiscard]] std::string first_lane(const Operand& integer) const;
  // The value of an operation that cannot fault.
  [[nodiscard]] std::string compute(v1::Opcode opcode, const std::vector<Operand>& operands) const;

  void define(const ir::Statement& statement, const std::string& expression);
  void define(const Operand& variable, const std::string& expression);
  // An empty condition never holds.
  void fault_if(const ir::Statement& statement, const std::string& condition, bool varying,
                const std::string& detail);
  // Before a loop, declares what lets a steady statement in it be tested once.
  void declare_verdict(const ir::Statement& statement);

  [[nodiscard]] std::string active() const { return activity.all ? kAllLanes : "active#"; }
  [[nodiscard]] std::string among_active(const std::string& mask) const {
    return activity.all ? mask : "active# & " + mask;
  }

  Activity activity;

 private:
  [[nodiscard]] Lowered lower(const v1::Instruction& instruction,
                              const std::vector<Operand>& operands, v1::Type result,
                              const std::string& mask) const;
  [[nodiscard]] bool truncates_vector(const ir::Statement& statement) const;
  [[nodiscard]] const v1::Instruction* made_by(v1::Opcode opcode, std::uint32_t number) const;
  bool write_packed_extreme(const ir::Statement& statement);
  void write_truncation(const ir::Statement& statement, const ir::Statement* guard);

  const ir::Tree& tree_;
  const Dialect& dialect_;
  CodeWriter& code_;
  std::vector<const v1::Instruction*> makers_;  // by value, for those written so far
};

}  // namespace pararuby::emit
