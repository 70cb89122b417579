// Runs tasks on the CUDA device: the test driver's, or with TEST_GPU=real the host's own. Tests
// share their stages and vary the parameters, since each kernel takes the test driver a second.
#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "test/native/worker/builder.h"
#include "worker/interface/worker.h"

namespace pararuby::test {

inline constexpr Word kMin = std::numeric_limits<Word>::min();
inline constexpr Word kMax = std::numeric_limits<Word>::max();
// While data streams, a launch takes this many elements, and a first batch twice as many.
inline constexpr Word kSlab = 1 << 19;

// Scattered bits.
inline Word scramble(Word seed) {
  const std::uint64_t product = (static_cast<std::uint64_t>(seed) + 1) * 0x9e3779b97f4a7c15;
  return static_cast<Word>(product ^ product >> 29);
}

// 0, and both sides of each power of two up to the limit.
Words sizes_up_to(Word limit);

class CudaTest : public testing::Test {
 protected:
  CudaTest();

  static Task task_over(Word begin, Word end, const Words& parameters = {});

  TaskResult run(const Stage& stage, const Task& task, const CallContext& caller = {}) {
    return worker_->run(SealedStage(stage), task, caller);
  }

  template <class Entry>
  ChunkId store(const std::vector<Entry>& entries) {
    const Bytes bytes = allocate_bytes(entries.size() * sizeof(Entry));
    if (!entries.empty()) std::memcpy(bytes.data.get(), entries.data(), bytes.size);
    return worker_->store(bytes, {});
  }

  template <class Entry>
  void add_input(Task& task, const std::vector<Entry>& entries, Word offset = 0) {
    Task::Input& input = *task.add_inputs();
    input.set_chunk(store(entries));
    input.set_offset(offset);
  }

  template <class Entry = Word>
  std::vector<Entry> fetch(ChunkId chunk, std::size_t count) {
    std::vector<Entry> entries(count);
    const Bytes bytes = worker_->fetch(chunk, 0, count * sizeof(Entry), {});
    if (count > 0) std::memcpy(entries.data(), bytes.data.get(), bytes.size);
    return entries;
  }

 private:
  std::shared_ptr<Worker> worker_;
};

// A failure names the first entry that differs.
template <class Entry>
testing::AssertionResult same(const std::vector<Entry>& found, const std::vector<Entry>& expected) {
  if (found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " entries, not " << expected.size();
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == expected[i]) continue;
    return testing::AssertionFailure()
           << "entry " << i << " is " << +found[i] << ", not " << +expected[i];
  }
  return testing::AssertionSuccess();
}

// Loops for ever at the indices from `first` on.
void add_endless_elements(Builder& element, Value first);

}  // namespace pararuby::test
