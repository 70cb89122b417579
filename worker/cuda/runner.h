#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/cuda/call.h"
#include "worker/cuda/builder.h"
#include "worker/cuda/columns.h"
#include "worker/cuda/program.h"

namespace pararuby::cuda {

// A program once it is loaded on a device.
struct Executable {
  const Device* device = nullptr;
  std::shared_ptr<Card> card;
  std::shared_ptr<const Library> library;
  Layout layout;
};

// One GPU's work on one stretch of a job, in batches. A batch is queued as a whole and then waited
// for, and what it found comes back in one small copy.
class Runner {
 public:
  Runner(const Executable& executable, schedule::Job& job, schedule::Stretch stretch);

  // The batches must go from left to right. Returns false if there is no point in going on.
  bool run(schedule::Stretch batch);
  // After the last batch.
  void keep_results() { columns_.keep(); }

  void merge_earlier_nodes();

 private:
  void begin_batch(schedule::Stretch batch, std::int64_t array_size, std::int64_t rank);
  bool launch_elements(schedule::Stretch batch);
  void launch_merge(DeviceAddress lower_nodes, int lower_level, std::int64_t blocks);
  void launch(const Function& function, std::int64_t blocks);
  // Waits for the batch. Returns false if it was stopped.
  bool end_batch();

  bool store(schedule::Stretch batch);
  void add_deferred_faults(schedule::Stretch batch);
  bool reduce(schedule::Stretch batch);
  void add_nodes(schedule::Stretch batch, int top_level, std::int64_t sound_end);
  bool combine(std::int64_t* words, std::int64_t index);

  // The batch's lowest fault, if it has one.
  [[nodiscard]] std::optional<std::int64_t> fault_index() const;
  void add_fault(std::int64_t index);

  [[nodiscard]] bool inputs_are_aligned() const;
  [[nodiscard]] DeviceAddress slot_address(std::int64_t slot) const;
  [[nodiscard]] std::size_t node_bytes() const { return node_words_ * sizeof(std::int64_t); }
  DeviceAddress workspace(std::size_t size);

  const Executable& executable_;
  schedule::Job& job_;
  std::size_t node_words_;
  schedule::Combine combine_;

  kernels::Report report_{};
  std::vector<std::int64_t> findings_;  // a Report, and for a reduction its slots

  Card::Loan pipeline_;
  schedule::Job::HorizonMirror mirror_;
  Columns columns_;
  kernels::Call call_{};
  std::vector<std::int64_t> parameter_;  // the Call, and the words of Layout
  DeviceAddress workspace_ = 0;
  std::size_t workspace_size_ = 0;
};

}  // namespace pararuby::cuda
