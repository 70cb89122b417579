#pragma once

#include <cstdint>
#include <functional>

#include "support/thread_team.h"
#include "worker/linalg/blas.h"

namespace pararuby::linalg {

// Some of a CPU device's threads, at work on one job's matrices. Each makes calls of its own to
// OpenBLAS, so there is one pool of threads, and work can stop between any two calls.
//
// All of these throw kCancelled if the job stops wanting them. What a thread throws is in the job.
class Host {
 public:
  // Is called with the rows and the columns of a tile of C.
  using TileHook = std::function<void(IndexRange, IndexRange)>;

  Host(const ThreadTeam& team, unsigned threads, execute::Job& job)
      : team_(team), threads_(job.may_wait() ? threads : 1), job_(job) {}

  [[nodiscard]] Host alone() const { return {team_, 1, job_}; }

  // Calls `work` for ranges that cover 0...count. One index costs about as much as reading
  // `entries` entries.
  void for_ranges(std::int64_t count, std::int64_t entries,
                  const std::function<void(IndexRange)>& work) const;

  // `before` and `after` may be empty.
  void multiply(const Update& update, const TileHook& before = {},
                const TileHook& after = {}) const;
  // The same, but one of the threads does the errand before it joins in.
  void multiply_beside(const Update& update, const std::function<void()>& errand) const;

  // As in blas.h, at any size.
  void solve(const Matrix& square, blas::Triangle triangle, const Matrix& b) const;
  void swap_rows(const Matrix& matrix, std::int64_t first, std::span<const int> pivots) const;

 private:
  [[nodiscard]] unsigned threads_for(double cost) const;
  void run(unsigned threads, std::int64_t count,
           const std::function<void(std::int64_t)>& work) const;
  void multiply_tile(const Update& tile) const;

  const ThreadTeam& team_;
  unsigned threads_;
  execute::Job& job_;
};

// About how long a product takes on a CPU, in multiplications.
double cost_of(std::int64_t rows, std::int64_t columns, std::int64_t depth);

}  // namespace pararuby::linalg
