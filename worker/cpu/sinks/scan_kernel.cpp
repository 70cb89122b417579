// The grouping of a scan is Brent and Kung's. On the way up, a tile keeps each node's left child.
// On the way down, a right child's prefix is its parent's, and a left child's is the one before its
// parent combined with it.
#include <string>

#include "worker/cpu/sinks/sinks.h"
#include "worker/cpu/sinks/tree.h"
#include "worker/emit/spelling.h"

namespace pararuby::cpu {
namespace {

// Defines the arguments of `finish` as one of the two groups of prefixes below a group of parents.
void write_children(ProgramWriter& writer, int half) {
  const int parts = writer.code().shape().parts;
  for (int column = 0; column < writer.columns(); ++column) {
    for (int part = 0; part < parts; ++part) {
      const int position = half * parts + part;
      const std::string suffix = text(column, "_", position / 2);
      writer.code().line("const Integers argument", column, "_", part, " = ",
                         position % 2 == 0 ? "zip_low" : "zip_high", "(left", suffix, ", parent",
                         suffix, ");");
    }
  }
}

// Defines the prefixes of a group of parents, and those of their left children.
void write_level_step(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  const int columns = writer.columns();
  for (int column = 0; column < columns; ++column) code.line("Integers left", column, "#;");
  code.open();
  for (int column = 0; column < columns; ++column) {
    code.line("const Integers argument", column, "# = load(prefixes", column, " + entry - 1 + @), ",
              "argument", columns + column, "# = load(lefts + entry * ", columns, " + ",
              column * writer.group_size(), " + @);");
  }
  writer.declare_results(Role::kCombine);
  writer.write_body(Role::kCombine, "combine");
  for (int column = 0; column < columns; ++column)
    code.line("left", column, "# = result", column, "#;");
  code.close();
  for (int column = 0; column < columns; ++column) {
    code.line("const Integers parent", column, "# = load(prefixes", column, " + entry + @);");
  }
}

void write_lower_prefixes(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  for (const int half : {0, 1}) {
    code.open();
    write_children(writer, half);
    for (int column = 0; column < writer.columns(); ++column) {
      code.line("store(prefixes", column, " + 2 * entry + ", half * writer.group_size(),
                " + @, argument", column, "#);");
    }
    code.close();
  }
}

void write_finish(ProgramWriter& writer, const std::string& name, const std::string& place) {
  writer.declare_results(Role::kFinish);
  writer.write_body(Role::kFinish, name);
  writer.write_stores(Role::kFinish, place);
}

// This takes the place of the last entry of the level above, which has done its work.
void write_carry(ProgramWriter& writer) {
  for (int column = 0; column < writer.columns(); ++column) {
    writer.code().line("prefixes", column, "[nodes - 1] = call.carry[", column, "];");
  }
}

void open_levels(ProgramWriter& writer, const char* last_level) {
  emit::CodeWriter& code = writer.code();
  code.line("Integer nodes = ", writer.group_size(), ";");
  code.open("for (; nodes < ", last_level, "; nodes *= 2)");
  write_carry(writer);
  code.open("for (Integer entry = nodes; entry < 2 * nodes; entry += ", writer.group_size(), ")");
  code.line("const Integer done = 0;");
  write_level_step(writer);
}

void write_down_in_twos(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  open_levels(writer, "count");
  code.open("if (2 * nodes < count)");
  write_lower_prefixes(writer);
  code.line("continue;");
  code.close();
  for (const int half : {0, 1}) {
    code.open();
    write_children(writer, half);
    write_finish(writer, text("finish", half),
                 text("(2 * entry - count + ", half * writer.group_size(), ")"));
    code.close();
  }
  code.close();
  code.close();
}

// The lowest two levels stay in registers, with the four elements below a node in one lane. So most
// of the work is in the loop that waits for memory anyway.
void write_down_in_fours(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  open_levels(writer, "count >> 2");
  write_lower_prefixes(writer);
  code.close();
  code.close();

  write_carry(writer);
  code.open("for (Integer done = 0; done < count; done += ", writer.group_size(), ")");
  if (writer.stage().inputs_size() > 0) {
    code.line("fetch_for_later<", writer.group_size(), ">(static_cast<const ",
              emit::spell_dtype(writer.stage().inputs(0)), "*>(call.upcoming) + done);");
  }
  for (int column = 0; column < writer.columns(); ++column) {
    const std::string parents = text("prefixes", column, " + nodes + (done >> 2)");
    code.line("const Integers before", column, " = load(", parents, " - 1), prefix3_", column,
              " = load(", parents, ");");
    for (int kept = 0; kept < std::ssize(kKeptOfFour); ++kept) {
      code.line("const Integers ", kKeptOfFour.at(kept), column, " = load(",
                place_of_kept(writer, kept, column), ");");
    }
  }
  for (int kept = 0; kept < std::ssize(kKeptOfFour); ++kept) {
    const std::string name = text("prefix", kept, "_");
    write_vector_node(writer, name, kept < 2 ? "before" : "prefix1_", kKeptOfFour.at(kept),
                      [&] { writer.write_narrow_combine(name); });
  }
  for (int column = 0; column < writer.columns(); ++column) {
    code.line("const Integers argument", column, "# = zip_fours<@ / kLanes>(prefix0_", column,
              ", prefix1_", column, ", prefix2_", column, ", prefix3_", column, ");");
  }
  write_finish(writer, "finish", "done");
  code.close();
}

void write_sweep_down(ProgramWriter& writer) {
  emit::CodeWriter& code = writer.code();
  writer.include("sinks");
  writer.open_function("sweep_down");
  writer.write_output_pointers();
  code.line("const bool bypass_cache = call.bypass_cache;");
  code.line("const Integer* const lefts = call.lefts;");
  for (int column = 0; column < writer.columns(); ++column) {
    code.line("Integer* const prefixes", column, " = call.prefixes + ", column,
              " * call.column_stride;");
  }
  if (writer.layout().combines_fours) {
    write_down_in_fours(writer);
  } else {
    write_down_in_twos(writer);
  }
  writer.close_function();
}

}  // namespace

void write_scan(ProgramWriter& writer) {
  write_sweep_up(writer, true);
  write_sweep_down(writer);
  writer.write_single(Role::kCombine);
  writer.write_single(Role::kFinish);
}

}  // namespace pararuby::cpu
