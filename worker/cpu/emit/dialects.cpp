#include "worker/cpu/emit/dialects.h"

#include "ir/stage.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

// Each array has a spare entry in front, for idle lanes to write to.
std::int64_t scratch_entries_before(const v1::Function& function, int array) {
  std::int64_t entries = 0;
  for (int i = 0; i < array; ++i) entries += function.scratch(i).length() + 1;
  return entries;
}

}  // namespace

const v1::Function& function_of(const v1::Stage& stage, Role role) {
  return *functions_of(stage).at(static_cast<std::size_t>(role));
}

bool gives_words(const v1::Stage& stage, Role role) {
  return has_tree(stage) ? role != Role::kFinish : stage.has_fold() && role == Role::kElement;
}

std::int64_t scratch_entries(const v1::Function& function) {
  return scratch_entries_before(function, function.scratch_size());
}

std::string place_in_window(int window, const std::string& offset) {
  return text("(first - window_first", window, " + ", offset, " + done)");
}

GroupDialect::GroupDialect(const v1::Stage& stage, Role role, int group_size)
    : stage_(stage),
      function_(function_of(stage, role)),
      gives_words_(gives_words(stage, role)),
      group_size_(group_size) {
  for (std::size_t i = 0; i < static_cast<std::size_t>(role); ++i) {
    first_position_ += functions_of(stage).at(i)->body_size();
    first_scratch_entry_ += scratch_entries(*functions_of(stage).at(i));
  }
}

std::string GroupDialect::source(const v1::Instruction& instruction) const {
  const auto number = static_cast<int>(instruction.immediate());
  switch (instruction.opcode()) {
    case v1::OPCODE_INDEX:
      return "lane_offsets# + spread(first + done)";
    case v1::OPCODE_IN_BAND:
      return text("band", number, ".holds(done)");
    case v1::OPCODE_ARGUMENT:
      return emit::spell_from_word(function_.arguments(number), argument_word(number));
    default:
      return emit::spell_from_entry(stage_.inputs(number), input_entry(number));
  }
}

// The fault may be an idle lane's. The runner then repeats the group's elements one at a time,
// where no band holds, and finds none.
std::optional<emit::Lowered> GroupDialect::interior_neighbour(int window,
                                                              const std::string& offset) const {
  const std::string place = place_in_window(window, offset);
  return {{text("load_part<@>(window", window, " + ", place, ")"),
           text("!less_unsigned(", place, ", window_starts", window, ")")}};
}

std::string GroupDialect::scratch_array(int number) const {
  const std::int64_t entry = first_scratch_entry_ + scratch_entries_before(function_, number) + 1;
  return text("scratch + ", entry * group_size_);
}

std::string GroupDialect::result(int column, const std::string& value) const {
  return text(result_variable(column, gives_words_), " = ",
              gives_words_ ? emit::spell_to_word(function_.results(column), value) : value, ";");
}

std::string GroupDialect::fault(int position, const std::string& detail) const {
  return text("return fault(call, done, ", first_position_ + position, ", ", detail, ");");
}

std::string GroupDialect::poll(std::int64_t cost) const {
  return text("if (fuel.stops_after(", cost, ")) return Status::kStopped;");
}

std::string GroupDialect::poll_ahead(std::int64_t cost, const std::string& turns) const {
  return text("if (fuel.stops_after(", cost, " * ", turns, ")) return Status::kStopped;");
}

std::string GroupDialect::input_entry(int number) const {
  return text("load(input", number, " + done + @)");
}

std::string GroupDialect::argument_word(int number) const { return text("argument", number, "#"); }

std::string GroupDialect::result_variable(int column, bool /*is_word*/) const {
  return text("result", column, "#");
}

std::string SingleDialect::argument_word(int number) const { return text("words[", number, "]"); }

std::string SingleDialect::result_variable(int column, bool is_word) const {
  return is_word ? argument_word(column) : text("*output", column);
}

std::optional<emit::Lowered> InteriorDialect::interior_neighbour(int window,
                                                                 const std::string& offset) const {
  const std::string place = place_in_window(window, offset);
  if (!is_in_loop_) {
    tested_[window].insert(offset);
    return {{text("load(window", window, " + ", place, ")"),
             text("!reads", window, ".fit(", offset, ")")}};
  }
  if (has_tested(window) && tested_.at(window).contains(offset)) {
    return {{text("load(window", window, " + ", place, " + @)")}};
  }
  return {{text("load_part<@>(window", window, " + ", place, ")"),
           text("!less_unsigned(", place, ", group_starts(window_length", window, ", ", group_size_,
                "))")}};
}

std::string InteriorDialect::fault(int /*position*/, const std::string& /*detail*/) const {
  return "goto one_group;";
}

}  // namespace pararuby::cpu
