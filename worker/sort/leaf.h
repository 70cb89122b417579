// Sorts that one thread does, with Highway's vqsort.
#pragma once

#include <cstdint>
#include <span>

#include "support/sort_keys.h"

namespace pararuby::sort {

// Both put the keys into the columns from `begin` on, stably by rank, and spoil `keys`.
template <class Signed>
void sort_leaf(Numbers<Signed> columns, std::int64_t begin, std::span<Signed> keys);
void sort_leaf(Pairs columns, std::int64_t begin, std::span<Pairs::Key> keys);

}  // namespace pararuby::sort
