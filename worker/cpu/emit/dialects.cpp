#include "worker/cpu/emit/dialects.h"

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

bool gives_words(const v1::Stage& stage, Role role) {
  return has_tree(stage) ? role != Role::kFinish : stage.has_fold() && role == Role::kElement;
}

std::int64_t scratch_entries(const v1::Function& function) {
  return scratch_entries_before(function, function.scratch_size());
}

std::string neighbours_of_first(std::int64_t window, const std::string& offset) {
  return text("(window", window, " + (first - window_first", window, " + ", offset, "))");
}

GroupDialect::GroupDialect(const v1::Stage& stage, Role role, int group_size)
    : function_(function_of(stage, role)),
      stage_(stage),
      gives_words_(gives_words(stage, role)),
      group_size_(group_size) {
  for (std::size_t i = 0; i < static_cast<std::size_t>(role); ++i) {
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
emit::Lowered GroupDialect::interior_neighbour(int window, const std::string& offset,
                                               bool is_proven) const {
  if (is_proven) return {text("load(", neighbours_of_first(window, offset), " + done + @)")};
  const std::string place = text("(first - window_first", window, " + ", offset, " + done)");
  return {text("load_part<@>(window", window, " + ", place, ")"),
          text("!less_unsigned(", place, ", group_starts(window_length", window, ", ", group_size_,
               "))")};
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
  return text("return fault(call, done, ", position, ", ", detail, ");");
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

}  // namespace pararuby::cpu
