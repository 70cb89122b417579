#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ir/stage.h"
#include "kernels/cuda/call.h"
#include "worker/cuda/run/columns.h"
#include "worker/cuda/run/executable.h"

namespace pararuby::cuda {

// One GPU's work on one range of a job, in batches. A batch is queued as a whole and then waited
// for, and what it found comes back in one small copy. Each sink has a subclass in sinks/.
class BatchRunner {
 public:
  BatchRunner(const BatchRunner&) = delete;
  BatchRunner& operator=(const BatchRunner&) = delete;
  virtual ~BatchRunner() = default;

  // The batch that begins at an index, with at most 2^level elements.
  [[nodiscard]] virtual IndexRange batch_from(std::int64_t begin, int level) const;
  // The batches must go from left to right. Returns false if there is no point in going on.
  virtual bool run(IndexRange batch) = 0;
  // After the last batch.
  virtual void keep_results() { columns_.keep(); }

 protected:
  // The sink's own findings are that many words, which come back with each Report.
  BatchRunner(const Executable& executable, execute::Job& job, IndexRange indices,
              bool with_outputs, std::size_t finding_words = 0);

  [[nodiscard]] const TileLayout& layout() const { return executable_.layout; }
  [[nodiscard]] execute::Job& job() const { return job_; }
  [[nodiscard]] IndexRange indices() const { return indices_; }
  [[nodiscard]] Pipeline& pipeline() { return *pipeline_; }
  [[nodiscard]] Columns& columns() { return columns_; }
  [[nodiscard]] kernels::Call& call() { return call_; }
  void set_output(int column, DeviceAddress address);

  // The horizon stops the batch once it is below `rank`.
  void begin_batch(IndexRange batch, std::int64_t rank);
  // Queues the kernel at that place in the sink's list for the whole batch, with the copies that it
  // needs. Each block takes 2^block_level elements, counting from `origin`.
  bool launch_elements(int kernel, std::int64_t origin, int block_level);
  void launch(int kernel, std::int64_t blocks);
  // Waits for the batch. Returns false if it was stopped.
  bool end_batch();

  [[nodiscard]] const kernels::Report& report() const { return report_; }
  [[nodiscard]] const std::vector<std::int64_t>& findings() const { return findings_; }
  [[nodiscard]] DeviceAddress findings_address() const { return call_.report + sizeof report_; }

  // The batch's lowest fault, if it has one.
  [[nodiscard]] std::optional<std::int64_t> fault_index() const;
  void add_fault(std::int64_t index);
  // Gives the job the batch's fault, and says whether there was none.
  bool check_soundness();

  // For one batch: the next call may give the same memory.
  DeviceAddress workspace(std::size_t size);
  // Makes the workspace the blocks' posts, for nodes of that many columns over these indices.
  void clear_posts(IndexRange indices, int columns);

 private:
  [[nodiscard]] bool are_aligned(int first_word, const Dtypes& dtypes) const;
  void set_windows(std::int64_t end);
  void set_bands();
  [[nodiscard]] std::int64_t* words_from(int first);

  const Executable& executable_;
  execute::Job& job_;
  IndexRange indices_;

  kernels::Report report_{};
  std::vector<std::int64_t> findings_;
  std::vector<std::int64_t> downloaded_;  // both of those

  Card::Loan pipeline_;
  execute::Job::HorizonMirror mirror_;
  Columns columns_;
  kernels::Call call_{};
  std::vector<std::int64_t> parameter_;  // the Call, and the words of TileLayout
  DeviceAddress workspace_ = 0;
  std::size_t workspace_size_ = 0;
};

inline std::int64_t round_down(std::int64_t index, int level) { return index >> level << level; }

// How many nodes of a level have some of these elements.
inline std::int64_t nodes_over(IndexRange elements, int level) {
  return ((elements.end - 1) >> level) - (elements.begin >> level) + 1;
}

}  // namespace pararuby::cuda
