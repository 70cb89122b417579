#include <algorithm>

#include "ir/stage.h"
#include "proto/dtypes.h"
#include "worker/execute/verify_task.h"

namespace pararuby::execute {
namespace {

// BLAS takes strides as 32-bit integers, and a workspace pads its rows.
constexpr std::int64_t kLongestMatrixRow = (std::int64_t{1} << 31) - 64;

void check_table(const store::Chunk& chunk, const char* name, __int128 bytes) {
  insist(chunk.size() == bytes, name, " has ", chunk.size(), " bytes, which its sizes do not give");
}

void check_rows_of_a(const v1::Task& task) {
  const v1::Task::Matrices& sizes = task.matrices();
  const v1::Task::Window& window = task.windows(0);
  insist(window.period() == sizes.columns() && window.step() == sizes.depth() &&
             window.low() == 0 && window.high() == sizes.depth(),
         "its window does not reach one row of A for each row of the output");
  if (task.begin() == task.end()) return;
  __int128 end = window.first();
  for (const auto& part : window.parts()) end += part.count();
  const __int128 first_row = task.begin() / sizes.columns();
  const __int128 last_row = (task.end() - 1) / sizes.columns();
  insist(window.first() <= first_row * sizes.depth() && (last_row + 1) * sizes.depth() <= end,
         "its window lacks rows of A");
}

}  // namespace

void verify_matrices(const v1::Stage& stage, const v1::Task& task, const store::Chunks& tables) {
  insist(task.has_matrices() == has_matrices(stage),
         "it has the sizes of matrices if, and only if, its stage is a product or a solve");
  if (!task.has_matrices()) return;

  const v1::Task::Matrices& sizes = task.matrices();
  insist(sizes.rows() > 0 && sizes.columns() > 0 && sizes.depth() > 0, "a matrix has no entries");
  insist(std::max({sizes.columns(), sizes.depth(), has_a_as_table(stage) ? sizes.rows() : 0}) <=
             kLongestMatrixRow,
         "a matrix has rows that are too long");
  insist(static_cast<__int128>(sizes.rows()) * sizes.columns() == task.array_size(),
         "its array is not of its rows by its columns");

  const __int128 depth_bytes = static_cast<__int128>(sizes.depth()) * entry_size(stage.tables(0));
  check_table(*tables[0], "B", depth_bytes * sizes.columns());
  if (has_a_as_table(stage)) {
    check_table(*tables[1], "A", depth_bytes * sizes.rows());
  } else {
    check_rows_of_a(task);
  }

  if (stage.has_gemm()) {
    insist((sizes.beta() != 0) == (stage.inputs_size() == 1),
           "it has a C if, and only if, beta is not 0");
  } else {
    insist(sizes.rows() == sizes.depth(), "a solve needs a square matrix");
    insist(task.begin() == task.end() || task.end() - task.begin() == task.array_size(),
           "a solve makes all of its output or none");
  }
}

}  // namespace pararuby::execute
