#include "worker/cpu/sinks/tree.h"

#include <algorithm>
#include <bit>

namespace pararuby::cpu {
namespace {

// Deals the waiting group's nodes, and then the new one's, into left and right arguments.
void write_neighbours(ProgramWriter& writer, int column) {
  emit::CodeWriter& code = writer.code();
  const int parts = code.shape().parts;
  code.line("const Integers earlier", column, "# = load(waiting + ", column * writer.group_size(),
            " + @);");
  const auto vector = [&](int position) {
    return text(position < parts ? "earlier" : "result", column, "_", position % parts);
  };
  for (int part = 0; part < parts; ++part) {
    const std::string pair = text("(", vector(2 * part), ", ", vector(2 * part + 1), ")");
    code.line("const Integers argument", column, "_", part, " = evens", pair, ", argument",
              writer.columns() + column, "_", part, " = odds", pair, ";");
  }
}

void write_low_node(ProgramWriter& writer, int level, const std::string& name,
                    const std::string& left, const std::string& right) {
  write_vector_node(writer, name, left, right,
                    [&] { writer.write_bounded_combine(level, 1, name); });
}

// Every lane of such a column has the same value, so it needs no dealing.
bool is_constant(const v1::Function& element, int column) {
  const v1::Instruction& last = *element.body().rbegin();
  return last.opcode() == v1::OPCODE_RETURN &&
         std::ranges::any_of(element.body(), [&](const v1::Instruction& each) {
           return each.opcode() == v1::OPCODE_CONSTANT && each.results(0) == last.operands(column);
         });
}

// Turns a group's four parts into one vector of nodes of level 2, and goes on up only when four of
// those have made a group. Dealing the leaves once moves far fewer lanes than dealing each level.
void write_fours(ProgramWriter& writer, bool keeps_lefts) {
  emit::CodeWriter& code = writer.code();
  const int size = writer.group_size();
  code.open("if (count > ", size, ")");
  for (int column = 0; column < writer.columns(); ++column) {
    const std::string part = text("result", column, "_");
    const bool is_uniform = is_constant(writer.stage().element(), column);
    for (int leaf = 0; leaf < 4; ++leaf) {
      const std::string dealt =
          text("fourths<", leaf, ">(", part, "0, ", part, "1, ", part, "2, ", part, "3)");
      code.line("const Integers leaf", leaf, "_", column, " = ", is_uniform ? text(part, 0) : dealt,
                ";");
    }
  }
  write_low_node(writer, 0, "front", "leaf0_", "leaf1_");
  write_low_node(writer, 0, "back", "leaf2_", "leaf3_");
  write_low_node(writer, 1, "four", "front", "back");
  for (int column = 0; column < writer.columns(); ++column) {
    for (int kept = 0; keeps_lefts && kept < std::ssize(kKeptOfFour); ++kept) {
      code.line("store(", place_of_kept(writer, kept, column), ", ", kKeptOfFour.at(kept), column,
                ");");
    }
    code.line("store(levels + ", column * size, " + ((done & ", 3 * size, ") >> 2), four", column,
              ");");
  }
  code.line("if (~done & ", 3 * size, ") continue;");
  for (int column = 0; column < writer.columns(); ++column) {
    code.line("result", column, "# = load(levels + ", column * size, " + @);");
  }
  if (keeps_lefts) code.line("entry = (entry - ", 3 * size, ") >> 2;");
  code.line("waiting += ", 2 * writer.columns() * size, ";");
  code.close();
}

}  // namespace

// A group at level k holds consecutive nodes of 2^k elements. Two of them make one of the next
// level, so they carry like the digits of a binary counter.
void write_sweep_up(ProgramWriter& writer, bool keeps_lefts) {
  emit::CodeWriter& code = writer.code();
  const int size = writer.group_size();
  const int columns = writer.columns();
  writer.open_run();
  code.line("Integer* const levels = call.levels;");
  if (keeps_lefts) code.line("Integer* const lefts = call.lefts;");
  writer.open_group_loop();
  code.line("Integer* waiting = levels;");
  if (keeps_lefts) code.line("Integer entry = count + done;");
  const bool in_fours = writer.layout().combines_fours;
  if (in_fours) write_fours(writer, keeps_lefts);
  code.open("for (Integer bit = ", in_fours ? 4 * size : size,
            "; done & bit; bit *= 2, waiting += ", columns * size, ")");
  for (int column = 0; column < columns; ++column) write_neighbours(writer, column);
  if (keeps_lefts) code.line("entry = (entry - ", size, ") >> 1;");
  for (int column = 0; keeps_lefts && column < columns; ++column) {
    code.line("store(lefts + entry * ", columns, " + ", column * size, " + @, argument", column,
              "#);");
  }
  if (in_fours) {
    writer.write_bounded_combine(static_cast<int>(level_of(kLargestTile)), 4, "combine");
  } else {
    writer.write_body(Role::kCombine, "combine");
  }
  code.close();
  for (int column = 0; column < columns; ++column) {
    code.line("store(waiting + ", column * size, " + @, result", column, "#);");
  }
  code.close();
  writer.close_function();
}

void write_vector_node(ProgramWriter& writer, const std::string& name, const std::string& left,
                       const std::string& right, const std::function<void()>& write_combine) {
  emit::CodeWriter& code = writer.code();
  const int columns = writer.columns();
  for (int column = 0; column < columns; ++column) code.line("Integers ", name, column, ";");
  code.open();
  for (int column = 0; column < columns; ++column) {
    code.line("const Integers argument", column, "_0 = ", left, column, ", argument",
              columns + column, "_0 = ", right, column, ";");
    code.line("Integers& result", column, "_0 = ", name, column, ";");
  }
  write_combine();
  code.close();
}

std::string place_of_kept(const ProgramWriter& writer, int kept, int column) {
  const int columns = writer.columns();
  return text("lefts + (count >> 2) * ", columns, " + (done >> 2) * ", 3 * columns, " + ",
              (3 * column + kept) * writer.layout().group.lanes);
}

std::int64_t level_words(const Work& work, std::int64_t largest_piece) {
  const std::int64_t groups = std::max<std::int64_t>(largest_piece / work.group_size(), 1);
  return (level_of(power_of_two_within(groups)) + 1) * work.group_size() *
         work.stage.element().results_size();
}

unsigned level_of(std::int64_t size) { return std::countr_zero(static_cast<std::uint64_t>(size)); }

std::int64_t largest_node(IndexRange indices, std::int64_t limit) {
  return std::int64_t{1} << level_of(indices.begin |
                                     power_of_two_within(std::min(indices.size(), limit)));
}

}  // namespace pararuby::cpu
