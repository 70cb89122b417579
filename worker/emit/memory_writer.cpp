#include "worker/emit/memory_writer.h"

#include "worker/emit/spelling.h"

namespace pararuby::emit {
namespace {

// All of a function's rows share this many words of the stack, which then stay in the first cache.
constexpr int kRowWords = 4096;

Operand integer_variable(const std::string& name, bool varying) {
  return {varying ? name + "#" : name, v1::TYPE_INTEGER, varying};
}

std::string is_outside(const Operand& index, const Operand& length) {
  return text(index.varying ? "~" : "!", "less_unsigned(", index.text, ", ",
              length.as(index.varying), ")");
}

}  // namespace

void MemoryWriter::write_wrap_index(const ir::Statement& statement) {
  values_.define(statement, checked_index(statement, values_.operand(statement, 1)).text);
}

Operand MemoryWriter::checked_index(const ir::Statement& statement, const Operand& length) {
  Operand index = values_.operand(statement, 0);
  if (statement.instruction->proven()) return index;
  const Lowered lowered = lower_index(index, length);
  const bool varying = index.varying || length.varying;
  // A negative index is rare, so on a CPU it shares a branch with the faults.
  const bool wraps_aside = dialect_.predicts_branches() && index.range.low < 0 &&
                           length.range.low >= 0 && !lowered.fault.empty() && !statement.is_steady;
  if (!wraps_aside) {
    values_.fault_if(statement, lowered.fault, varying, values_.first_lane(index));
    return {lowered.value, v1::TYPE_INTEGER, varying};
  }
  Operand place = integer_variable(text("place", statement.position), varying);
  const std::string outside = is_outside(place, length);
  code_.line(declaration(place), " = ", index.as(varying), ";");
  code_.open("if (", unlikely(varying ? code_.any(values_.among_active(outside)) : outside), ")");
  // One index that is too large stays so. A second branch here would upset the compiler's layout.
  code_.line(place.text, " = ",
             varying ? lowered.value : text("wrapping_add(", place.text, ", ", length.text, ")"),
             ";");
  values_.fault_if(statement, outside, varying, values_.first_lane(index));
  code_.close();
  return place;
}

void MemoryWriter::write_load(const ir::Statement& statement) {
  const auto table = static_cast<int>(statement.instruction->immediate());
  const Operand length{text("table_length", table), v1::TYPE_INTEGER, false,
                       ir::range_of_table_length(stage_)};
  if (statement.row) return write_row_load(statement, length);
  const std::string entry = read(statement, text("table", table), checked_index(statement, length));
  values_.define(statement, spell_from_entry(stage_.tables(table), entry));
}

void MemoryWriter::declare_row(const ir::Statement& load) {
  const int size = code_.shape().size();
  const int capacity = load.row->column ? kRowWords / (tree_.rows * size) : 1;
  code_.line("Row<", capacity, "> row", load.position, ";");
  code_.line("Integers row_words", load.position, "[", (capacity + 1) * code_.shape().parts, "];");
}

// It gathers for idle lanes too, since they may be active when the column is next wanted.
void MemoryWriter::write_row_load(const ir::Statement& statement, const Operand& length) {
  const auto table = static_cast<int>(statement.instruction->immediate());
  const v1::Type type = tree_.type_of(statement.instruction->results(0));
  const std::string row = text("row", statement.position);
  const std::string slot = text("slot", statement.position);
  const std::string column =
      statement.row->column ? values_.value(*statement.row->column).text : "0";
  const std::string start =
      text("row_words", statement.position, " + ", slot, " * ", code_.shape().parts);
  const std::string words = text("(", start, ")[@ / kLanes]");

  code_.line("Integer ", slot, " = ", row, ".slot_of(", column, ");");
  code_.open("if (", unlikely(text("!", row, ".holds(", slot, ")")), ")");
  const Operand place = checked_index(statement, length);
  code_.line("const Mask outside# = ", is_outside(place, length), ";");
  code_.line(slot, " = ", row, ".make_room(", column, ", !", code_.any("outside#"), ");");
  const std::string entry = text("gather(table", table, ", ", place.text, ", ~outside#)");
  code_.line(words, " = ", spell_to_word(type, spell_from_entry(stage_.tables(table), entry)), ";");
  code_.close();
  values_.define(statement, spell_from_word(type, words));
}

Operand MemoryWriter::place_in_window(const ir::Statement& statement, const Operand& entry) {
  const Operand first{text("window_first", statement.instruction->immediate())};
  return intermediate(text("place", statement.position), v1::OPCODE_WRAPPING_SUBTRACT, entry,
                      first);
}

void MemoryWriter::write_window_load(const ir::Statement& statement, const Operand& entry) {
  const auto window = static_cast<int>(statement.instruction->immediate());
  const Operand place = place_in_window(statement, entry);
  const Operand length{text("window_length", window)};
  values_.fault_if(statement, is_outside(place, length), place.varying, values_.first_lane(entry));
  values_.define(statement, spell_from_entry(stage_.windows(window),
                                             read(statement, text("window", window), place)));
}

// It reads for idle lanes too, so both ends must be inside whichever lanes are active.
void MemoryWriter::write_strided_load(const ir::Statement& statement) {
  const auto number = static_cast<int>(statement.instruction->immediate());
  const bool is_window = statement.opcode() == v1::OPCODE_STRIDED_WINDOW_LOAD;
  const char* const kind = is_window ? "window" : "table";
  const std::string column = text(kind, number);
  const Operand length{text(kind, "_length", number)};
  const Operand given = values_.operand(statement, 0);
  const Operand first = is_window ? place_in_window(statement, given) : given;
  const Operand stride = values_.operand(statement, 1);
  const bool is_contiguous = stride.range == ir::Interval{1, 1};
  const std::string start = text(column, " + ", first.text, " + @");
  std::string outside = text("!less_unsigned(", first.text, ", group_starts(", length.text, ", ",
                             code_.shape().size(), "))");
  std::string entries = text("load(", start, ")");
  if (!is_contiguous) {
    const Operand last = intermediate(text("last", statement.position), v1::OPCODE_WRAPPING_ADD,
                                      first, values_.operand(statement, 2));
    outside = text(is_outside(first, length), " || ", is_outside(last, length));
    entries = text("load_apart(", start, " * ", stride.text, ", ", stride.text, ", EveryLane{})");
  }
  if (!statement.instruction->proven()) {
    code_.line("if (", unlikely(outside), ") ", dialect_.fault(statement.origin, first.text));
  }
  if (is_window && is_contiguous) {
    code_.line(column, "_forerunner.follow<", code_.shape().size(), ">(", column, " + ", first.text,
               ");");
  }
  values_.define(
      statement,
      spell_from_entry(is_window ? stage_.windows(number) : stage_.tables(number), entries));
}

void MemoryWriter::write_neighbours_check(const ir::Statement& statement) {
  values_.fault_if(statement,
                   text("!window", statement.instruction->immediate(), "_reads.fit(",
                        values_.operand(statement, 0).text, ")"),
                   false, "0");
}

void MemoryWriter::write_neighbour(const ir::Statement& statement) {
  const auto window = static_cast<int>(statement.instruction->immediate());
  const Operand offset = values_.operand(statement, 0);
  v1::Instruction index_instruction;
  index_instruction.set_opcode(v1::OPCODE_INDEX);
  const Operand index{text("(", dialect_.source(index_instruction), ")"), v1::TYPE_INTEGER,
                      has_lanes()};

  const bool is_proven = statement.instruction->proven();
  if (is_proven || (statement.in_band && !offset.varying)) {
    const Lowered lowered = dialect_.interior_neighbour(window, offset.text, is_proven);
    values_.fault_if(statement, lowered.fault, false,
                     text("wrapping_add(", values_.first_lane(index), ", ", offset.text, ")"));
    return values_.define(statement, spell_from_entry(stage_.windows(window), lowered.value));
  }
  write_window_load(statement, intermediate(text("entry", statement.position),
                                            v1::OPCODE_WRAPPING_ADD, index, offset));
}

void MemoryWriter::write_scratch_access(const ir::Statement& statement) {
  const auto number = static_cast<int>(statement.instruction->immediate());
  const v1::Scratch& array = tree_.function->scratch(number);
  const std::int64_t length = array.length();
  const Operand index =
      checked_index(statement, {spell_integer(length), v1::TYPE_INTEGER, false, {length, length}});
  const std::string words = dialect_.scratch_array(number);
  const std::string place = has_lanes()
                                ? text(words, " + @, ", code_.shape().size(), ", ", index.text)
                                : text("(", words, ")[", index.text, "]");

  if (statement.opcode() == v1::OPCODE_SCRATCH_LOAD) {
    const std::string word =
        has_lanes() ? text("scratch_load(", place, ", ", values_.active(), ")") : place;
    return values_.define(statement, spell_from_word(array.type(), word));
  }
  const std::string word =
      spell_to_word(array.type(), values_.operand(statement, 1).as(has_lanes()));
  if (!has_lanes()) return code_.line(place, " = ", word, ";");
  code_.line("scratch_store(", place, ", ", word, ", ", values_.active(), ");");
}

// Names the result of an operation on integers that cannot fault.
Operand MemoryWriter::intermediate(const std::string& name, v1::Opcode opcode, const Operand& a,
                                   const Operand& b) {
  Operand result = integer_variable(name, a.varying || b.varying);
  values_.define(result, values_.compute(opcode, {a, b}));
  return result;
}

std::string MemoryWriter::read(const ir::Statement& load, const std::string& column,
                               const Operand& index) const {
  if (!index.varying) return text(column, "[", index.text, "]");
  return text(load.is_scattered ? "gather_apart(" : "gather(", column, ", ", index.text, ", ",
              values_.active(), ")");
}

}  // namespace pararuby::emit
