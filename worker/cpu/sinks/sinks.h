// Each sink writes its kernel's loop, and runs that kernel over a range.
#pragma once

#include "worker/cpu/emit/program_writer.h"
#include "worker/cpu/run/work.h"

namespace pararuby::cpu {

// The stage must have been verified.
Program generate_program(const v1::Stage& stage, const InstructionSet& instruction_set);

void write_store(ProgramWriter& writer);
void run_store(const Work& work);

void write_reduce(ProgramWriter& writer);
void run_reduce(const Work& work);
void merge_earlier_nodes(const Work& work);

void write_scan(ProgramWriter& writer);
bool run_scan(const Work& work, execute::NodeStack& nodes, bool with_outputs);

void write_select(ProgramWriter& writer);
void run_select(const Work& work);

void write_count(ProgramWriter& writer);
void run_count(const Work& work);

void write_fold(ProgramWriter& writer);
void run_fold(const Work& work);

}  // namespace pararuby::cpu
