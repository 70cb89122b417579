#pragma once

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "test/native/worker/builder.h"
#include "worker/cpu/compile/settings.h"
#include "worker/interface/engine.h"

namespace pararuby::test {

inline constexpr Word kMin = std::numeric_limits<Word>::min();
inline constexpr Word kMax = std::numeric_limits<Word>::max();

// A folder that is removed when the test program ends. Each call gives a new one.
std::filesystem::path new_folder();

// This process's settings with these NAME=VALUE entries on top.
cpu::Settings settings_with(const std::vector<std::string>& entries = {});

// A way to build kernels.
struct Toolchain {
  std::string instruction_set;
  std::string compiler;

  // Whether it is AVX-512 on a processor that lacks it.
  [[nodiscard]] bool is_emulated() const;
  [[nodiscard]] std::string name() const;
  [[nodiscard]] cpu::Settings settings() const;
};

// Every instruction set that runs or can be emulated here, with each compiler that is installed.
std::vector<Toolchain> toolchains();

// One client of a new engine.
class Client {
 public:
  explicit Client(const cpu::Settings& settings = settings_with(),
                  const std::vector<unsigned>& threads = {2});

  [[nodiscard]] Engine& engine() const { return *engine_; }
  [[nodiscard]] Worker& worker() const { return *worker_; }

  template <class Entry>
  ChunkId store(const std::vector<Entry>& entries) {
    const Bytes bytes = allocate_bytes(entries.size() * sizeof(Entry));
    if (!entries.empty()) std::memcpy(bytes.data.get(), entries.data(), bytes.size);
    return worker_->store(bytes, {});
  }

  template <class Entry = Word>
  std::vector<Entry> fetch(ChunkId chunk, std::size_t count) {
    std::vector<Entry> entries(count);
    const Bytes bytes = worker_->fetch(chunk, 0, count * sizeof(Entry), {});
    if (count > 0) std::memcpy(entries.data(), bytes.data.get(), bytes.size);
    return entries;
  }

  TaskResult run(const Stage& stage, const Task& task, const CallContext& caller = {}) {
    return worker_->run(SealedStage(stage), task, caller);
  }

 private:
  std::shared_ptr<Engine> engine_;
  std::shared_ptr<Worker> worker_;
};

// For tests that run once with each of the toolchains.
class ToolchainTest : public testing::TestWithParam<Toolchain> {
 protected:
  Client client_{GetParam().settings()};
};

#define INSTANTIATE_FOR_TOOLCHAINS(suite)                                      \
  INSTANTIATE_TEST_SUITE_P(Toolchains, suite, testing::ValuesIn(toolchains()), \
                           [](const auto& info) { return info.param.name(); })

// Sizes around each vector, group and tile.
inline const Words kSizes{0,  1,  2,  3,  4,  7,   8,   9,    15,   16,   17,   31,
                          32, 33, 63, 64, 65, 127, 129, 1000, 4095, 4096, 4097, 70'001};

// Takes `turns` turns of a loop that no compiler can shorten, and then gives `value`.
Value after_a_while(Builder& b, Value turns, Value value);

Task task_over(Word begin, Word end, Word array_size, const Words& parameters = {});
inline Task task_of(Word size, const Words& parameters = {}) {
  return task_over(0, size, size, parameters);
}

// Stores what `body` gives, in the widest dtypes. It may read that many integer parameters.
Stage store_stage(const std::function<Values(Builder&)>& body, int parameters = 0);

// The message of the Error that the code throws. The test fails unless it is of that kind.
std::string error_from(ErrorKind kind, const std::function<void()>& code);

inline testing::AssertionResult mentions(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "\"" << part << "\" is not in: " << text;
}

// A fault column's entry.
inline Word entry_of(const Fault& fault) {
  return static_cast<Word>(fault.site()) * 256 + fault.kind();
}

}  // namespace pararuby::test
