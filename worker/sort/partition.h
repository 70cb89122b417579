#pragma once

#include <cstdint>

#include "support/sort_keys.h"
#include "worker/sort/sort_threads.h"

namespace pararuby::sort {

// Sorts pairs with a copy of about `longest` of them at most, by first cutting them in place into
// ranges of keys. That loses no order, since pairs that tie are the same. Only a few sorted runs
// still take a whole copy, to be merged.
void sort_in_parts(Pairs columns, std::int64_t count, std::int64_t longest,
                   const SortThreads& sort_threads);

}  // namespace pararuby::sort
