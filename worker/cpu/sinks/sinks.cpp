#include "worker/cpu/sinks/sinks.h"

namespace pararuby::cpu {

Program generate_program(const v1::Stage& stage, const InstructionSet& instruction_set) {
  ProgramWriter writer(stage, instruction_set);
  if (stage.has_store()) write_store(writer);
  if (stage.has_reduce()) write_reduce(writer);
  if (stage.has_scan()) write_scan(writer);
  if (stage.has_select()) write_select(writer);
  if (stage.has_count()) write_count(writer);
  if (stage.has_fold()) write_fold(writer);
  return writer.program();
}

}  // namespace pararuby::cpu
