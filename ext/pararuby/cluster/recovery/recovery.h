// Makes again the data that a worker or a GPU has lost: only those bytes, and only if they are
// needed.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "ext/pararuby/cluster/dispatch/task.h"

namespace pararuby::cluster {

// Some entries of a column, which must outlive this.
struct Need {
  const Column* column = nullptr;
  IndexRange entries;
};

// All that these elements of a pass read.
std::vector<Need> needs_of(const Pass& pass, IndexRange elements);

// For a loop that tries something until it works.
class Setbacks {
 public:
  explicit Setbacks(const Job& job) : job_(job) {}

  // Puts right what `error` reports, so that the needs can be met. Throws it instead if it is no
  // setback, or one too many. Throws kConnection if no worker is left, and kDataLost for what
  // cannot be made again.
  void overcome(const Error& error, const std::vector<Need>& needs);
  // Says that there has been progress.
  void forgive() { count_ = 0; }

 private:
  const Job& job_;
  std::size_t count_ = 0;
};

// Does work that reads some entries of a column, and starts it again after each setback.
template <class Work>
auto despite_setbacks(const Need& need, const Job& job, const Work& work) {
  for (Setbacks setbacks(job);;) {
    try {
      return work();
    } catch (const Error& error) {
      setbacks.overcome(error, {need});
    }
  }
}

}  // namespace pararuby::cluster
