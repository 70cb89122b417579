// What reductions and scans share: the way up the tree of neighbours.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>

#include "worker/cpu/emit/program_writer.h"
#include "worker/cpu/run/work.h"

namespace pararuby::cpu {

// Writes a `run` that leaves a piece's top nodes in Call::levels, one in each lane of a group. If
// it `keeps_lefts`, it fills Call::lefts on the way.
void write_sweep_up(ProgramWriter& writer, bool keeps_lefts);

// Defines the node `name`, in one vector for each column, from two others. `write_combine` writes
// the function for one part.
void write_vector_node(ProgramWriter& writer, const std::string& name, const std::string& left,
                       const std::string& right, const std::function<void()>& write_combine);

// A scan that combines in fours keeps these three nodes of each four elements, a vector at a time.
inline constexpr std::array kKeptOfFour{"leaf0_", "front", "leaf2_"};
// Where the group at `done` has one of them in Call::lefts, after the levels above.
std::string place_of_kept(const ProgramWriter& writer, int kept, int column);

// What Call::levels takes for pieces up to this size.
std::int64_t level_words(const Work& work, std::int64_t largest_piece);

// The logarithm of a power of two.
unsigned level_of(std::int64_t size);

// The size of the tree's largest node that begins where the range does, fits in it, and is within
// the limit.
std::int64_t largest_node(IndexRange indices, std::int64_t limit);

}  // namespace pararuby::cpu
