#include <random>

#include "test/native/worker/harness.h"
#include "worker/linalg/openblas.h"

namespace pararuby::test {
namespace {

// A sound request, for a test to spoil.
struct MatrixRequest {
  Stage stage;
  Task task;
};

class Matrices : public testing::Test {
 protected:
  // [[1, 2, 3], [4, 5, 6]] times [[1, 0], [0, 1], [1, 1]], plus twice [[1, 1], [1, 1]].
  MatrixRequest product() {
    MatrixRequest request = request_for(2, 2, 3);
    request.stage.mutable_gemm()->set_dtype(DTYPE_FLOAT64);
    request.stage.add_tables(DTYPE_FLOAT64);
    request.stage.add_windows(DTYPE_FLOAT64);
    request.stage.add_inputs(DTYPE_FLOAT64);
    request.task.mutable_matrices()->set_alpha(1);
    request.task.mutable_matrices()->set_beta(2);
    request.task.add_tables(client_.store<double>({1, 0, 0, 1, 1, 1}));
    request.task.add_inputs()->set_chunk(client_.store<double>({1, 1, 1, 1}));
    Task::Window& window = *request.task.add_windows();
    window.set_period(2);
    window.set_step(3);
    window.set_high(3);
    for (const std::vector<double>& entries : {std::vector{1.0, 2.0, 3.0, 4.0}, {5.0, 6.0}}) {
      Task::Window::Part& part = *window.add_parts();
      part.set_chunk(client_.store(entries));
      part.set_count(std::ssize(entries));
    }
    return request;
  }

  MatrixRequest system() {
    MatrixRequest request = request_for(2, 1, 2);
    request.stage.mutable_solve()->set_mixed(true);
    for (const std::vector<double>& entries : {std::vector{2.0, 8.0}, {0.0, 2.0, 4.0, 0.0}}) {
      request.stage.add_tables(DTYPE_FLOAT64);
      request.task.add_tables(client_.store(entries));
    }
    return request;
  }

  std::vector<double> output_of(const MatrixRequest& request) {
    const TaskResult result = client_.run(request.stage, request.task);
    return client_.fetch<double>(result.chunks(0), request.task.end() - request.task.begin());
  }

  void expect_refusal(MatrixRequest request, const std::string& reason,
                      const std::function<void(Stage&, Task&)>& spoil) {
    spoil(request.stage, request.task);
    EXPECT_TRUE(
        mentions(error_from(ErrorKind::kInvalidRequest, [&] { output_of(request); }), reason));
  }

  Client client_;

 private:
  static MatrixRequest request_for(Word rows, Word columns, Word depth) {
    MatrixRequest request{{}, task_of(rows * columns)};
    request.task.mutable_matrices()->set_rows(rows);
    request.task.mutable_matrices()->set_columns(columns);
    request.task.mutable_matrices()->set_depth(depth);
    return request;
  }
};

TEST_F(Matrices, MakesAnyRangeOfAProduct) {
  const std::vector<double> whole{6, 7, 12, 13};
  for (Word begin = 0; begin <= 4; ++begin) {
    for (Word end = begin; end <= 4; ++end) {
      MatrixRequest request = product();
      request.task.set_begin(begin);
      request.task.set_end(end);
      EXPECT_EQ(output_of(request), std::vector(whole.begin() + begin, whole.begin() + end));
    }
  }
  EXPECT_EQ(output_of(system()), (std::vector<double>{2, 1}));
}

TEST_F(Matrices, RefusesAStageThatIsBoundWrongly) {
  expect_refusal(product(), "float32 or float64",
                 [](Stage& stage, Task&) { stage.mutable_gemm()->set_dtype(DTYPE_INT64); });
  expect_refusal(product(), "differ in dtype",
                 [](Stage& stage, Task&) { stage.set_inputs(0, DTYPE_UINT8); });
  expect_refusal(product(), "wrong number",
                 [](Stage& stage, Task&) { stage.mutable_gemm()->set_transpose_a(true); });
  expect_refusal(product(), "no element", [](Stage& stage, Task&) { stage.mutable_element(); });
  expect_refusal(system(), "wrong number",
                 [](Stage& stage, Task&) { stage.add_inputs(DTYPE_FLOAT64); });
}

TEST_F(Matrices, RefusesSizesThatTheChunksDoNotHave) {
  expect_refusal(product(), "only if, its stage",
                 [](Stage&, Task& task) { task.clear_matrices(); });
  expect_refusal(product(), "no entries",
                 [](Stage&, Task& task) { task.mutable_matrices()->set_columns(0); });
  expect_refusal(product(), "too long",
                 [](Stage&, Task& task) { task.mutable_matrices()->set_depth(kMax); });
  expect_refusal(product(), "rows by its columns",
                 [](Stage&, Task& task) { task.mutable_matrices()->set_rows(kMax); });
  expect_refusal(product(), "B has 48 bytes",
                 [](Stage&, Task& task) { task.mutable_matrices()->set_depth(4); });
  expect_refusal(product(), "one row of A",
                 [](Stage&, Task& task) { task.mutable_windows(0)->set_step(2); });
  expect_refusal(product(), "lacks rows", [](Stage&, Task& task) {
    task.mutable_windows(0)->mutable_parts()->RemoveLast();
  });
  expect_refusal(product(), "lacks rows",
                 [](Stage&, Task& task) { task.mutable_windows(0)->set_first(1); });
  expect_refusal(product(), "beta", [](Stage& stage, Task& task) {
    stage.clear_inputs();
    task.clear_inputs();
  });
  expect_refusal(product(), "only a store", [](Stage&, Task& task) { task.set_sort(true); });
  expect_refusal(system(), "A has 16 bytes",
                 [](Stage&, Task& task) { task.set_tables(1, task.tables(0)); });
  expect_refusal(system(), "all of its output", [](Stage&, Task& task) { task.set_begin(1); });
  expect_refusal(system(), "square", [](Stage&, Task& task) {
    task.set_tables(1, task.tables(0));
    task.mutable_matrices()->set_rows(1);
    task.set_array_size(1);
    task.set_end(1);
  });
}

TEST_F(Matrices, RunsOrRefusesAnyNumbers) {
  const Words numbers{kMin, -1, 0, 1, 2, 3, 4, 6, Word{1} << 31, Word{1} << 32, kMax};
  std::mt19937 random(1);
  int refusals = 0;
  constexpr int kRounds = 3000;
  for (int round = 0; round < kRounds; ++round) {
    MatrixRequest request = round % 2 == 0 ? product() : system();
    Task& task = request.task;
    std::vector<google::protobuf::Message*> messages{&task, task.mutable_matrices()};
    if (round % 2 == 0) messages.push_back(task.mutable_windows(0));
    for (int change = 0; change < 3; ++change) {
      auto* const message = messages[random() % messages.size()];
      const auto* const fields = message->GetDescriptor();
      const auto* const field = fields->field(static_cast<int>(random() % fields->field_count()));
      if (field->is_repeated() || field->cpp_type() != field->CPPTYPE_INT64) continue;
      message->GetReflection()->SetInt64(message, field, numbers[random() % numbers.size()]);
    }
    try {
      output_of(request);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::kInvalidRequest) << error.what();
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
  EXPECT_LT(refusals, kRounds);
}

TEST(OpenBlas, GetsKernelsThatSuitAProcessorItDoesNotKnow) {
  EXPECT_STREQ(linalg::better_core("Prescott", true, true), "SkylakeX");
  EXPECT_STREQ(linalg::better_core("Zen", true, true), "SkylakeX");
  EXPECT_STREQ(linalg::better_core("Barcelona", true, false), "Haswell");
  EXPECT_EQ(linalg::better_core("Prescott", false, false), nullptr);
  EXPECT_EQ(linalg::better_core("Zen", true, false), nullptr);
  EXPECT_EQ(linalg::better_core("Cooperlake", true, true), nullptr);
}

}  // namespace
}  // namespace pararuby::test
