#include "worker/emit/emitter.h"

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "ir/opcodes.h"
#include "proto/dtypes.h"
#include "worker/emit/memory_writer.h"
#include "worker/emit/spelling.h"
#include "worker/emit/value_writer.h"

// Every lane runs every instruction, and the mask `active` says whose results count. Since a value
// is assigned once, an idle lane can spoil nothing but a BLOCK's results and scratch memory, so
// only those are written under the mask. Uniform values and branches are plain scalar code.
namespace pararuby::emit {
namespace {

class Emitter {
 public:
  Emitter(const ir::Tree& tree, const v1::Stage& stage, const std::string& name,
          const Dialect& dialect, CodeWriter& code)
      : tree_(tree),
        name_(name),
        dialect_(dialect),
        code_(code),
        has_lanes_(code.shape().lanes > 1),
        values_(tree, dialect, code),
        memory_(tree, stage, dialect, code, values_) {}

  void emit(const RunLoop& loop) {
    const std::vector<ir::Statement>& statements = tree_.body.statements;
    const auto mark = std::ranges::find(statements, v1::OPCODE_EACH_GROUP, &ir::Statement::opcode);
    const auto start = mark == statements.end() ? statements.begin() : mark + 1;
    code_.open();
    if (has_lanes_) code_.line("Mask active# = kAllLanes;");
    std::for_each(statements.begin(), start, [&](const auto& each) { emit_statement(each); });
    loop.open();
    emit_statements(tree_.body, start - statements.begin());
    loop.close();
    code_.close();
  }

 private:
  struct OpenScope {
    const ir::Statement* owner = nullptr;
    const ir::Scope* scope = nullptr;
    std::optional<Activity> on_arrival = {};  // over the BREAKs so far
    // An IF whose first arm has all the lanes that wait here, while its second arm is written.
    const ir::Statement* divider = nullptr;
  };

  void emit_statements(const ir::Scope& scope, std::size_t already_written = 0) {
    const std::vector<ir::Statement>& statements = scope.statements;
    for (std::size_t i = already_written; i < statements.size(); ++i) {
      if (needs_lanes(statements[i])) skip_unless_active(statements[i].resume);
      if (i + 1 < statements.size() &&
          values_.write_guarded_truncation(statements[i], statements[i + 1])) {
        ++i;
      } else {
        emit_statement(statements[i]);
      }
    }
  }

  void emit_statement(const ir::Statement& statement) {
    switch (statement.opcode()) {
      case v1::OPCODE_BLOCK:
        return emit_block(statement);
      case v1::OPCODE_LOOP:
        return emit_loop(statement);
      case v1::OPCODE_IF:
        if (!values_.operand(statement, 0).varying) return emit_uniform_if(statement);
        return statement.scopes[0].falls_through ? emit_rejoining_if(statement)
                                                 : emit_leaving_if(statement);
      case v1::OPCODE_BREAK:
        return emit_break(statement);
      case v1::OPCODE_CHECK:
        return values_.write_check(statement);
      case v1::OPCODE_FAIL:
        return code_.line(dialect_.fault(statement.origin, "0"));
      case v1::OPCODE_RETURN:
        for (int i = 0; i < statement.instruction->operands_size(); ++i) {
          code_.line(dialect_.result(i, values_.operand(statement, i).as(has_lanes_)));
        }
        return;
      case v1::OPCODE_WRAP_INDEX:
        return memory_.write_wrap_index(statement);
      case v1::OPCODE_LOAD:
        return memory_.write_load(statement);
      case v1::OPCODE_WINDOW_LOAD:
        return memory_.write_window_load(statement, values_.operand(statement, 0));
      case v1::OPCODE_STRIDED_LOAD:
      case v1::OPCODE_STRIDED_WINDOW_LOAD:
        return memory_.write_strided_load(statement);
      case v1::OPCODE_NEIGHBOUR:
        return memory_.write_neighbour(statement);
      case v1::OPCODE_CHECK_NEIGHBOURS:
        return memory_.write_neighbours_check(statement);
      case v1::OPCODE_EACH_GROUP:
        return;
      case v1::OPCODE_SCRATCH_LOAD:
      case v1::OPCODE_SCRATCH_STORE:
        return memory_.write_scratch_access(statement);
      default:
        return statement.operand_ranges.empty() ? values_.write_source(statement)
                                                : values_.write_operation(statement);
    }
  }

  void emit_block(const ir::Statement& block) {
    const ir::Scope& body = block.scopes[0];
    for (const std::uint32_t result : block.instruction->results()) {
      code_.line(declaration(values_.value(result)), "{};");
    }
    // The lanes that come out are those that went in, unless some left for an outer BLOCK.
    if (body.gathers_lanes) {
      code_.line("Mask ", gathered(body), " = ", body.loses_lanes ? "kNoLanes" : "active#", ";");
    }
    const Activity on_entry = values_.activity;
    OpenScope& open = scopes_[body.label] = {&block, &body};
    code_.open();
    emit_statements(body);
    if (body.falls_through) arrive(open);
    code_.close();
    place_label(body);

    values_.activity = open.on_arrival.value_or(on_entry);
    if (body.gathers_lanes) {
      code_.line("active# = ", gathered(body), ";");
      values_.activity = body.loses_lanes ? kAnyActivity : on_entry;
    }
  }

  void arrive(OpenScope& block) {
    block.on_arrival = values_.activity.merged(block.on_arrival);
    if (block.scope->gathers_lanes && block.scope->loses_lanes) {
      code_.line(gathered(*block.scope), " |= active#;");
    }
  }

  void emit_break(const ir::Statement& statement) {
    OpenScope& block = scopes_.at(statement.target);
    for (int i = 0; i < statement.instruction->operands_size(); ++i) {
      const Operand result = values_.value(block.owner->instruction->results(i));
      const Operand given = values_.operand(statement, i);
      code_.line(result.text, " = ",
                 statement.merges ? blend(block, given, result) : given.as(result.varying), ";");
    }
    block.divider = nullptr;
    arrive(block);
    if (statement.parks() && scopes_.at(statement.resume).scope->falls_through) {
      code_.line("active# = kNoLanes;");
    }
    code_.line(jump(statement.parks() ? statement.resume : statement.target));
  }

  [[nodiscard]] std::string blend(const OpenScope& block, const Operand& given,
                                  const Operand& kept) const {
    if (block.divider == nullptr) {
      return values_.compute(v1::OPCODE_SELECT,
                             {{"active#", v1::TYPE_BOOL, true, {}}, given, kept});
    }
    // The condition itself will do, and then the arm may not need its mask at all.
    const Operand condition = values_.value(block.divider->instruction->operands(0));
    const bool arm_is_then = block.divider->else_first;
    return values_.compute(v1::OPCODE_SELECT,
                           {condition, arm_is_then ? given : kept, arm_is_then ? kept : given});
  }

  void emit_loop(const ir::Statement& loop) {
    const ir::Scope& body = loop.scopes[0];
    const auto& carried = loop.instruction->results();
    for (int i = 0; i < carried.size(); ++i) {
      const Operand variable = values_.value(carried[i]);
      code_.line(declaration(variable), " = ", values_.operand(loop, i).as(variable.varying), ";");
    }
    for (const ir::Statement* inner : loop.remembering) {
      inner->row ? memory_.declare_row(*inner) : values_.declare_verdict(*inner);
    }
    values_.activity.all = values_.activity.all && !body.loses_lanes;
    const std::int64_t cost = (body.cost + 1) * code_.shape().parts;
    const bool is_counted = loop.instruction->proven();
    const bool polls = !is_counted && !loop.is_short && body.falls_through;
    const std::int64_t strip = polls && !ir::has_loop(body) ? dialect_.turns_in_strip(cost) : 1;
    if (is_counted && !loop.is_short) {
      code_.line(dialect_.poll_ahead(cost, values_.operand(loop, carried.size() - 1).text));
    }
    code_.open("for (;;)");
    if (strip > 1) {
      code_.line("_Pragma(\"unroll\")");
      code_.open("for (int turn = 0; turn < ", strip, "; ++turn)");
    }
    emit_statements(body);
    if (body.falls_through) {
      skip_unless_active(body.resume_at_end);
      if (polls && strip == 1) code_.line(dialect_.poll(cost));
      // All are read before any is assigned, since they may change places.
      for (int i = 0; i < carried.size(); ++i) {
        const Operand variable = values_.value(carried[i]);
        code_.line("const ", spell_type(variable.type, variable.varying), " next_", variable.text,
                   " = ", values_.value(body.end->operands(i)).as(variable.varying), ";");
      }
      for (const std::uint32_t each : carried) {
        code_.line(values_.value(each).text, " = next_", values_.value(each).text, ";");
      }
    }
    if (strip > 1) {
      code_.close();
      code_.line(dialect_.poll(strip * cost));
    }
    code_.close();
  }

  void emit_uniform_if(const ir::Statement& statement) {
    const Activity on_entry = values_.activity;
    code_.open("if (", statement.else_first ? "!" : "", values_.operand(statement, 0).text, ")");
    emit_statements(statement.scopes[0]);
    code_.close();
    const Activity after_first = std::exchange(values_.activity, on_entry);
    code_.open("else");
    emit_statements(statement.scopes[1]);
    code_.close();
    if (statement.scopes[0].falls_through) values_.activity = values_.activity.merged(after_first);
  }

  // The lanes of the first arm do not come back, so the second is just what follows.
  void emit_leaving_if(const ir::Statement& statement) {
    const ir::Scope& first = statement.scopes[0];
    const ir::Scope& second = statement.scopes[1];
    const Activity on_entry = values_.activity;
    const std::string leaving = text("leaving", statement.position, "#");
    const std::string staying = text("staying", statement.position, "#");
    // Most turns of a loop lose no lane, and then they need not touch the mask.
    const bool tested = first.leaves_loop || needs_lanes(first.statements.front());

    code_.line("const Mask ", leaving, " = ", lanes_of_arm(statement, 0), ";");
    const std::size_t early = first.leaves_loop ? count_early(second) : 0;
    // Early arithmetic needs the registers more than a mask that most turns never read again.
    const std::string left = early > 0 ? text("left", statement.position, "#") : leaving;
    if (early > 0) code_.line("PARARUBY_SELDOM_READ Mask ", left, " = ", leaving, ";");
    emit_early(second, early);
    if (tested) {
      code_.open("if (", first.leaves_loop ? unlikely(code_.any(leaving)) : code_.any(leaving),
                 ")");
    }
    code_.line("const Mask ", staying, " = ",
               early > 0 ? "active# & ~" + left : lanes_of_arm(statement, 1), ";");
    emit_arm(statement, first, left, {false, tested});
    code_.line("active# = ", staying, ";");
    values_.activity = kAnyActivity;
    if (tested) {
      if (first.loses_lanes) skip_unless_active(second.resume_at_start);
      code_.close();
      values_.activity = {on_entry.all && !first.loses_lanes, on_entry.some};
    }
    const ir::Statement& last = first.statements.back();
    OpenScope* const block =
        last.opcode() == v1::OPCODE_BREAK && !last.merges ? &scopes_.at(last.target) : nullptr;
    if (block != nullptr) block->divider = &statement;
    code_.open();
    emit_statements(second, early);
    code_.close();
    if (block != nullptr) block->divider = nullptr;
  }

  // The float arithmetic that an arm opens with is written ahead of the test for it. It is harmless
  // there, and frees the registers of terms that the condition shares.
  [[nodiscard]] std::size_t count_early(const ir::Scope& arm) const {
    constexpr std::size_t kMostEarly = 12;
    std::size_t count = 0;
    for (const ir::Statement& statement : arm.statements) {
      const bool is_cheap = ir::is_in(statement.opcode(), ir::Family::kRing) &&
                            is_float(values_.operand(statement, 0).type);
      if (count == kMostEarly || !(is_cheap || statement.opcode() == v1::OPCODE_CONSTANT)) break;
      ++count;
    }
    return count;
  }

  void emit_early(const ir::Scope& arm, std::size_t count) {
    std::set<std::uint32_t> ends;  // the vectors that no other of these statements uses
    for (std::size_t i = 0; i < count; ++i) {
      const v1::Instruction& instruction = *arm.statements[i].instruction;
      emit_statement(arm.statements[i]);
      for (const std::uint32_t used : instruction.operands()) ends.erase(used);
      if (tree_.varying[instruction.results(0)]) ends.insert(instruction.results(0));
    }
    for (const std::uint32_t end : ends) {
      code_.line("PARARUBY_COMPUTE_HERE(", values_.value(end).text, ");");
    }
  }

  void emit_rejoining_if(const ir::Statement& statement) {
    const Activity on_entry = values_.activity;
    const bool loses_lanes = statement.scopes[0].loses_lanes || statement.scopes[1].loses_lanes;
    const std::string first = text("first", statement.position, "#");
    const std::string second = text("second", statement.position, "#");
    const std::string kept = text("kept", statement.position, "#");

    code_.line("const Mask ", first, " = ", lanes_of_arm(statement, 0), ";");
    code_.line("const Mask ", second, " = ", lanes_of_arm(statement, 1), ";");
    code_.line("Mask ", kept, " = active#;");
    if (!statement.scopes[0].statements.empty()) {
      emit_arm(statement, statement.scopes[0], first, kAnyActivity);
      if (loses_lanes) code_.line(kept, " = active#;");
    } else if (loses_lanes) {
      code_.line(kept, " = ", first, ";");
    }
    emit_arm(statement, statement.scopes[1], second, kAnyActivity);
    code_.line(loses_lanes ? "active# |= " : "active# = ", kept, ";");
    values_.activity = loses_lanes ? kAnyActivity : on_entry;
  }

  void emit_arm(const ir::Statement& owner, const ir::Scope& arm, const std::string& lanes,
                Activity activity) {
    scopes_[arm.label] = {&owner, &arm};
    code_.line("active# = ", lanes, ";");
    values_.activity = activity;
    code_.open();
    emit_statements(arm);
    code_.close();
    place_label(arm);
  }

  [[nodiscard]] std::string lanes_of_arm(const ir::Statement& statement, int arm) const {
    const bool is_else = (arm == 0) == statement.else_first;
    return values_.among_active((is_else ? "~" : "") + values_.operand(statement, 0).text);
  }

  [[nodiscard]] bool needs_lanes(const ir::Statement& statement) const {
    return statement.needs_lanes && dialect_.skips_idle_code();
  }

  // With no lane waiting anywhere, none can be missing here.
  void skip_unless_active(ir::Label resume) {
    if (!values_.activity.some && resume != ir::kNoLabel) {
      code_.line("if (!", code_.any("active#"), ") ", jump(resume));
    }
    values_.activity.some = true;
  }

  std::string jump(ir::Label label) {
    used_labels_.insert(label);
    return text("goto ", name_, "_end", label, ";");
  }

  void place_label(const ir::Scope& scope) {
    if (used_labels_.contains(scope.label)) code_.line(name_, "_end", scope.label, ":;");
  }

  static std::string gathered(const ir::Scope& block) { return text("gathered", block.label, "#"); }

  const ir::Tree& tree_;
  const std::string& name_;
  const Dialect& dialect_;
  CodeWriter& code_;
  bool has_lanes_;
  ValueWriter values_;
  MemoryWriter memory_;
  std::unordered_map<ir::Label, OpenScope> scopes_;
  std::unordered_set<ir::Label> used_labels_;
};

}  // namespace

void emit_function(const ir::Tree& tree, const v1::Stage& stage, const std::string& name,
                   const Dialect& dialect, CodeWriter& code, const RunLoop& loop) {
  Emitter(tree, stage, name, dialect, code).emit(loop);
}

}  // namespace pararuby::emit
