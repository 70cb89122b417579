// Runs a store beside the interpreter.
#pragma once

#include <string>
#include <vector>

#include "test/native/worker/harness.h"

namespace pararuby::test {

// What a task reads, as words.
struct Given {
  std::vector<Words> inputs;
  Words parameters = {};
  std::vector<Words> tables = {};
  Word begin = 0;
};

Task task_for(Client& client, const Stage& stage, const Given& given);

// Compares the first fault with the interpreter's, and then every element that has none. Returns
// how many have one.
int expect_store_as_interpreted(Client& client, const Stage& stage, const Given& given);

// The IR after each pass with its schedule, and the C++ that is written for it.
std::string listing_of(Client& client, const Stage& stage);
std::string source_of(Client& client, const Stage& stage);

Stage with_columns(Stage stage, const std::vector<Dtype>& inputs,
                   const std::vector<Dtype>& tables = {});

}  // namespace pararuby::test
