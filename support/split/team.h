// Which executors share a job, and in which way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/split/splitter.h"

namespace pararuby::split {

struct Team {
  std::vector<std::size_t> chosen;  // the members' numbers among the candidates
  Executors executors;  // may be left out for a member that is alone, whose speed is then not kept
  Splitter::Mode mode = Splitter::Mode::kAdaptive;
};

// Under kFixed, those that have a share. Otherwise those that are worth using; and unless the job
// `suits_many_pieces`, each then gets one, by its remembered speed.
Team choose_team(IndexRange whole, Executors candidates, Splitter::Mode mode,
                 bool suits_many_pieces = true);

// The elements of a range whose inputs must first be brought to an executor.
std::int64_t elements_to_move(const Splitter::Executor& executor, IndexRange indices);

// In elements a second, or 0 if it is not known.
double rate_of(const Splitter::Executor& executor, IndexRange indices);

}  // namespace pararuby::split
