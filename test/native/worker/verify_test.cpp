#include "ir/verify.h"

#include <random>

#include "ir/limits.h"
#include "test/native/worker/harness.h"
#include "test/native/worker/random_function.h"
#include "worker/execute/verify_task.h"

namespace pararuby::test {
namespace {

std::string refusal_of(const Stage& stage) {
  return error_from(ErrorKind::kInvalidRequest, [&] { ir::verify_stage(stage); });
}

// Of a store stage whose function is this code and then a RETURN of nothing.
std::string refusal_of(const std::function<void(Builder&)>& code) {
  return refusal_of(store_stage([&](Builder& b) {
    code(b);
    return Values{};
  }));
}

Value truth(Builder& b) { return b.make(TYPE_BOOL, OPCODE_CONSTANT, {}, 1); }

Stage first_of_two() {
  Stage stage;
  Builder element(stage.mutable_element());
  element.give({element.index()});
  Builder combine(stage.mutable_reduce()->mutable_combine());
  const Value left = combine.argument(TYPE_INTEGER);
  combine.argument(TYPE_INTEGER);
  combine.give({left});
  return stage;
}

TEST(VerifyStage, RefusesWrongTypes) {
  EXPECT_TRUE(
      mentions(refusal_of([](Builder& b) {
                 b.op(OPCODE_ADD, {b.index(), b.real(1)});
               }),
               "instruction 2 of element (OPCODE_ADD) cannot take (TYPE_INTEGER, TYPE_FLOAT64)"));
  EXPECT_TRUE(
      mentions(refusal_of([](Builder& b) { b.op(OPCODE_FLOOR, {b.index()}); }), "cannot take"));
  EXPECT_TRUE(
      mentions(refusal_of([](Builder& b) { b.branch(b.index(), [] {}); }), "not (TYPE_BOOL)"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.make(TYPE_BOOL, OPCODE_CONSTANT, {}, 2); }),
                       "neither 0 nor 1"));
  EXPECT_TRUE(mentions(
      refusal_of([](Builder& b) { b.make(static_cast<Type>(7), OPCODE_CONSTANT); }), "no type 7"));
  EXPECT_TRUE(mentions(
      refusal_of([](Builder& b) { b.block({TYPE_INTEGER}, [&] { b.leave(0, {b.real(1)}); }); }),
      "takes (TYPE_FLOAT64), not (TYPE_INTEGER)"));
}

// Each would let a client read outside its own memory.
TEST(VerifyStage, RefusesWhatOnlyAPassMayWrite) {
  for (int number = OPCODE_LANE; number <= Opcode_MAX; ++number) {
    EXPECT_TRUE(mentions(refusal_of([&](Builder& b) { b.add(static_cast<Opcode>(number)); }),
                         "only for the worker's own use"));
  }
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) {
                         b.add(OPCODE_SCRATCH_STORE, {b.index(), 0}).set_proven(true);
                       }),
                       "only for the worker's own use"));
}

TEST(VerifyStage, RefusesValuesOutOfScope) {
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.add(OPCODE_IF, {99}); }),
                       "value 99, which is not in scope"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) {
                         Value inner = 0;
                         b.branch(
                             truth(b), [&] { inner = b.index(); },
                             [&] { b.op(OPCODE_NOT, {inner}); });
                       }),
                       "not in scope"));
  EXPECT_TRUE(
      mentions(refusal_of([](Builder& b) { b.block({TYPE_INTEGER}, [&] { b.leave(0, {0}); }); }),
               "not in scope"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) {
                         const Value first = b.index();
                         b.add(OPCODE_INDEX).add_results(first);
                       }),
                       "taken"));
}

TEST(VerifyStage, RefusesBrokenStructure) {
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.add(OPCODE_END); }), "closes no scope"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.add(OPCODE_ELSE); }), "follows no first arm"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.add(OPCODE_BLOCK); }), "inside a scope"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.block({}, [&] { b.leave(1); }); }),
                       "no BLOCK to leave"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.block({TYPE_BOOL}, [] {}); }),
                       "its BLOCK has results"));
  EXPECT_TRUE(
      mentions(refusal_of([](Builder& b) { b.loop({}, [](const Values& none) { return none; }); }),
               "unreachable"));
  EXPECT_TRUE(mentions(refusal_of(Stage{}), "without a RETURN"));
}

TEST(VerifyStage, RefusesUnknownNames) {
  EXPECT_TRUE(
      mentions(refusal_of([](Builder& b) { b.math("exp2f", {b.real(1)}); }), "unknown function"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.input(0); }), "names input 0 of 0"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.parameter(-1); }), "names parameter -1 of 0"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.add(OPCODE_CHECK, {truth(b)}, 200); }),
                       "unknown kind"));
  EXPECT_TRUE(
      mentions(refusal_of([](Builder& b) { b.add(static_cast<Opcode>(19)); }), "(19) is unknown"));
}

TEST(VerifyStage, RefusesSinksThatDoNotFit) {
  Stage stage = store_stage([](Builder& b) { return Values{b.real(1)}; });
  stage.mutable_store()->set_outputs(0, DTYPE_INT8);
  EXPECT_TRUE(mentions(refusal_of(stage), "the outputs hold (TYPE_INTEGER)"));
  stage.clear_store();
  EXPECT_TRUE(mentions(refusal_of(stage), "it has no sink"));

  stage = first_of_two();
  stage.mutable_reduce()->mutable_combine()->mutable_body(1)->set_opcode(OPCODE_INDEX);
  EXPECT_TRUE(mentions(refusal_of(stage), "only for the element function"));
  stage.mutable_reduce()->mutable_combine()->mutable_arguments()->RemoveLast();
  EXPECT_TRUE(mentions(refusal_of(stage), "combine takes"));
}

TEST(VerifyStage, StatesItsLimits) {
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) { b.scratch(TYPE_BOOL, 1U << 31); }),
                       "scratch entries are more than"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) {
                         for (int i = 0; i <= ir::kDeepestNesting; ++i) b.add(OPCODE_BLOCK);
                       }),
                       "nested scopes are more than the limit of 500"));
  EXPECT_TRUE(mentions(refusal_of([](Builder& b) {
                         for (int i = 0; i < ir::kMostInstructions; ++i) b.index();
                       }),
                       "instructions are more than"));
}

TEST(VerifyStage, TheDeepestNestingRuns) {
  const std::function<Value(Builder&, int)> nest = [&](Builder& b, int depth) {
    if (depth == 0) return b.index();
    return b.block({TYPE_INTEGER}, [&] { b.leave(0, {nest(b, depth - 1)}); })[0];
  };
  const Stage stage = store_stage([&](Builder& b) { return Values{nest(b, ir::kDeepestNesting)}; });
  for (const Toolchain& toolchain : toolchains()) {
    if (toolchain.instruction_set != "portable") continue;
    Client client(toolchain.settings());
    EXPECT_EQ(client.fetch(client.run(stage, task_of(3)).chunks(0), 3), (Words{0, 1, 2}));
  }
}

TEST(VerifyStage, WhatItAcceptsOfDamagedStagesCanBeGenerated) {
  const Client client;
  std::mt19937 random(1);
  int accepted = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    Stage stage = random_stage(seed);
    auto& body = *stage.mutable_element()->mutable_body();
    const auto position = [&] { return static_cast<int>(random() % body.size()); };
    Instruction& damaged = body[position()];
    if (seed % 4 == 0) damaged.set_opcode(static_cast<Opcode>(random() % 100));
    if (seed % 4 == 1) damaged.set_immediate(static_cast<Word>(random() % 6) - 2);
    if (seed % 4 == 2) damaged.Swap(&body[position()]);
    if (seed % 4 == 3) body.DeleteSubrange(position(), 1);
    try {
      EXPECT_TRUE(
          mentions(client.worker().explain(SealedStage(stage), v1::DEVICE_KIND_CPU, false, {}),
                   "Status run("));
      ++accepted;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kInvalidRequest) << error.what();
    }
  }
  EXPECT_GT(accepted, 100);
  EXPECT_LT(accepted, 1000);
}

store::Chunks as_chunks(const std::vector<Bytes>& columns) {
  store::Chunks chunks;
  for (const Bytes& bytes : columns) chunks.push_back(std::make_shared<store::Chunk>(bytes));
  return chunks;
}

std::string refusal_of(const Stage& stage, const Task& task, const std::vector<Bytes>& inputs = {},
                       const std::vector<Bytes>& tables = {}) {
  return error_from(ErrorKind::kInvalidRequest, [&] {
    execute::verify_task(stage, task, as_chunks(inputs), as_chunks(tables));
  });
}

TEST(VerifyTask, RefusesBadRangesAndCounts) {
  Stage stage = first_of_two();
  for (const Task& task : {task_over(-1, 2, 2), task_over(2, 1, 2), task_over(0, 3, 2)}) {
    EXPECT_TRUE(mentions(refusal_of(stage, task), "is no range of an array of 2"));
  }
  EXPECT_TRUE(mentions(refusal_of(stage, task_of(1, {5})), "1 parameters, and its stage needs 0"));
  Task deferring = task_of(1);
  deferring.set_defer_faults(true);
  EXPECT_TRUE(mentions(refusal_of(stage, deferring), "only a store"));
}

TEST(VerifyTask, RefusesReadsOutsideAChunk) {
  Stage stage = first_of_two();
  stage.add_inputs(DTYPE_INT32);
  Task task = task_of(4);
  Task::Input& input = *task.add_inputs();
  for (const Word offset : {Word{-1}, Word{1}, kMax}) {
    input.set_offset(offset);
    EXPECT_TRUE(mentions(refusal_of(stage, task, {Bytes{nullptr, 16}}), "input 0 has 4 entries"));
  }
  EXPECT_TRUE(mentions(refusal_of(stage, task, {Bytes{nullptr, 17}}), "no column of int32"));
}

TEST(VerifyTask, HoldsAStageToItsShortParameters) {
  Stage stage = first_of_two();
  stage.add_parameters(TYPE_INTEGER);
  stage.add_parameters(TYPE_FLOAT64);
  stage.add_short_parameters(0);
  EXPECT_NO_THROW(ir::verify_stage(stage));
  EXPECT_NO_THROW(execute::verify_task(stage, task_of(1, {(1L << 31) - 1, -1}), {}, {}));
  for (const Word outside : {-1L, 1L << 31}) {
    EXPECT_TRUE(mentions(refusal_of(stage, task_of(1, {outside, 0})), "not as short"));
  }
  stage.add_short_parameters(0);
  for (const std::uint32_t second : {0, 1, 2}) {
    stage.set_short_parameters(1, second);
    EXPECT_THROW(ir::verify_stage(stage), Error);
  }
}

TEST(VerifyTask, HoldsAStageToItsShortIndices) {
  Stage stage = first_of_two();
  stage.set_short_indices(true);
  EXPECT_NO_THROW(execute::verify_task(stage, task_of(1L << 31), {}, {}));
  EXPECT_TRUE(mentions(refusal_of(stage, task_of((1L << 31) + 1)), "too high"));
  stage.add_tables(DTYPE_UINT8);
  Task task = task_of(1);
  task.add_tables(1);
  EXPECT_TRUE(mentions(refusal_of(stage, task, {}, {Bytes{nullptr, 1UL << 31}}), "too long"));
}

TEST(VerifyTask, RefusesNodesThatAreNotTheTrees) {
  const auto with_nodes = [](const std::vector<std::pair<Word, unsigned>>& nodes) {
    Task task = task_over(8, 9, 9);
    for (const auto& [begin, level] : nodes) {
      TreeNode& node = *task.add_earlier_nodes();
      node.set_begin(begin);
      node.set_level(level);
      node.add_value(0);
    }
    return task;
  };
  const Stage stage = first_of_two();
  EXPECT_NO_THROW(execute::verify_task(stage, with_nodes({{2, 1}, {4, 2}}), {}, {}));
  EXPECT_TRUE(mentions(refusal_of(stage, with_nodes({{6, 2}})), "no node of level 2 at 6"));
  EXPECT_TRUE(mentions(refusal_of(stage, with_nodes({{0, 64}})), "no node of level 64"));
  EXPECT_TRUE(mentions(refusal_of(stage, with_nodes({{0, 1}, {4, 2}})), "gap or overlap"));
  EXPECT_TRUE(mentions(refusal_of(stage, with_nodes({{0, 2}})), "do not end where it begins"));
  Task task = with_nodes({{0, 3}});
  task.mutable_earlier_nodes(0)->clear_value();
  EXPECT_TRUE(mentions(refusal_of(stage, task), "0 columns in a node"));
}

Stage running_first() {
  Stage stage = first_of_two();
  const Function combine = stage.reduce().combine();
  *stage.mutable_scan()->mutable_combine() = combine;
  Builder finish(stage.mutable_scan()->mutable_finish());
  finish.give({finish.argument(TYPE_INTEGER)});
  stage.mutable_scan()->add_outputs(DTYPE_INT8);
  return stage;
}

TEST(VerifyStage, ChecksAllThreeFunctionsOfAScan) {
  EXPECT_NO_THROW(ir::verify_stage(running_first()));
  const auto refusal_after = [](const std::function<void(Stage::Scan&)>& change) {
    Stage stage = running_first();
    change(*stage.mutable_scan());
    return refusal_of(stage);
  };
  EXPECT_TRUE(mentions(refusal_after([](auto& scan) { scan.clear_combine(); }), "combine takes"));
  EXPECT_TRUE(mentions(refusal_after([](auto& scan) { scan.clear_finish(); }), "finish takes ()"));
  EXPECT_TRUE(mentions(refusal_after([](auto& scan) { scan.set_outputs(0, DTYPE_FLOAT32); }),
                       "finish gives (TYPE_INTEGER) but the outputs hold (TYPE_FLOAT32)"));
  for (const Opcode opcode : {OPCODE_INDEX, OPCODE_IN_BAND, OPCODE_WINDOW_LOAD, OPCODE_NEIGHBOUR}) {
    const auto change = [&](Stage::Scan& scan) {
      scan.mutable_finish()->mutable_body(0)->set_opcode(opcode);
    };
    EXPECT_TRUE(mentions(refusal_after(change), "is only for the element function"));
  }
}

Stage first_in_order() {
  Stage stage = first_of_two();
  const Function combine = stage.reduce().combine();
  *stage.mutable_fold()->mutable_step() = combine;
  stage.mutable_fold()->add_outputs(DTYPE_INT64);
  stage.add_tables(DTYPE_INT64);
  return stage;
}

TEST(VerifyStage, ChecksTheStateOfAFold) {
  EXPECT_NO_THROW(ir::verify_stage(first_in_order()));
  const auto refusal_after = [](const std::function<void(Stage&)>& change) {
    Stage stage = first_in_order();
    change(stage);
    return refusal_of(stage);
  };
  EXPECT_TRUE(mentions(refusal_after([](Stage& s) { s.clear_tables(); }), "its fold's state"));
  EXPECT_TRUE(mentions(refusal_after([](Stage& s) { s.set_tables(0, DTYPE_INT8); }), "state"));
  EXPECT_TRUE(mentions(refusal_after([](Stage& s) { s.mutable_fold()->clear_step(); }), "takes"));
  const auto by_key = [](Stage& s) { s.mutable_fold()->set_keeps(Stage::Fold::KEEPS_BY_KEY); };
  EXPECT_TRUE(mentions(refusal_after(by_key), "step takes"));
}

TEST(VerifyTask, AFoldRestartsInsideItsRange) {
  const auto refusal_with = [](std::size_t states, const std::vector<Word>& restarts) {
    Task task = task_of(10);
    task.add_tables(1);
    task.mutable_restarts()->Add(restarts.begin(), restarts.end());
    return refusal_of(first_in_order(), task, {}, {allocate_bytes(8 * states)});
  };
  for (const std::vector<Word>& restarts : {std::vector<Word>{0}, {10}, {5, 5}}) {
    EXPECT_TRUE(mentions(refusal_with(1, restarts), "restarts do not ascend"));
  }
  EXPECT_TRUE(mentions(refusal_with(2, {5}), "is not 1 states"));
}

TEST(VerifyStage, ChecksWhatSelectsAndCountsAreGiven) {
  Stage stage = store_stage([](Builder& b) { return Values{truth(b), b.index()}; });
  stage.mutable_count();
  EXPECT_TRUE(mentions(refusal_of(stage), "but the outputs hold (TYPE_INTEGER)"));
  stage.mutable_select();
  EXPECT_TRUE(mentions(refusal_of(stage), "after its bool, element gives (TYPE_INTEGER)"));
  stage.mutable_select()->add_outputs(DTYPE_UINT8);
  EXPECT_NO_THROW(ir::verify_stage(stage));
  for (Stage other : {first_of_two(), store_stage([](Builder&) { return Values{}; })}) {
    other.mutable_select();
    EXPECT_TRUE(mentions(refusal_of(other), "needs a bool first"));
  }
}

TEST(VerifyStage, ChecksWindowsAndBands) {
  Stage stage = store_stage(
      [](Builder& b) { return Values{b.make(TYPE_INTEGER, OPCODE_NEIGHBOUR, {b.index()})}; });
  EXPECT_TRUE(mentions(refusal_of(stage), "names window 0 of 0"));
  stage.add_windows(DTYPE_UNSPECIFIED);
  EXPECT_TRUE(mentions(refusal_of(stage), "no dtype 0"));
  stage.set_windows(0, DTYPE_FLOAT32);
  EXPECT_TRUE(mentions(refusal_of(stage), "gives (TYPE_INTEGER), not (TYPE_FLOAT32)"));

  const auto band_from = [](Word number) {
    return store_stage(
        [&](Builder& b) { return Values{b.make(TYPE_BOOL, OPCODE_IN_BAND, {}, number)}; }, 3);
  };
  EXPECT_TRUE(mentions(refusal_of(band_from(1)), "names parameter 3 of 3"));
  EXPECT_TRUE(mentions(refusal_of(band_from(kMax)), "names parameter"));
  stage = band_from(0);
  stage.set_parameters(2, TYPE_FLOAT64);
  EXPECT_TRUE(mentions(refusal_of(stage), "three integer parameters"));
}

TEST(VerifyTask, RefusesOptionsThatItsSinkLacks) {
  const auto refusal_with = [](const Stage& stage, const std::function<void(Task&)>& change) {
    Task task = task_of(1);
    change(task);
    return refusal_of(stage, task);
  };
  const auto sort = [](Task& task) { task.set_sort(true); };
  Stage stage = store_stage([](Builder& b) { return Values{b.index()}; });
  EXPECT_TRUE(
      mentions(refusal_with(stage, [](Task& t) { t.set_only_nodes(true); }), "only a scan"));
  EXPECT_TRUE(mentions(refusal_with(stage, [](Task& t) { t.set_bins(1); }), "only a count"));
  EXPECT_TRUE(mentions(refusal_with(stage, [](Task& t) { t.set_split(Split{3}); }), "no split 3"));
  for (const double share : {-0.1, 1.1, std::numeric_limits<double>::quiet_NaN()}) {
    EXPECT_TRUE(mentions(refusal_with(stage, [&](Task& t) { t.set_gpu_share(share); }), "0 to 1"));
  }
  const auto sort_and_defer = [&](Task& task) {
    sort(task);
    task.set_defer_faults(true);
  };
  EXPECT_TRUE(mentions(refusal_with(stage, sort_and_defer), "both sort and defer"));
  EXPECT_TRUE(mentions(refusal_with(first_of_two(), sort), "only a store can sort"));
  for (const Stage& unsortable :
       {store_stage([](Builder&) { return Values{}; }),
        store_stage([](Builder& b) { return Values{truth(b)}; }), store_stage([](Builder& b) {
          return Values{b.index(), b.index()};
        })}) {
    EXPECT_TRUE(mentions(refusal_with(unsortable, sort), "one column of numbers or two of uint64"));
  }
  stage.mutable_count();
  EXPECT_TRUE(mentions(refusal_with(stage, [](Task& t) { t.set_bins(-1); }), "-1 bins"));
}

TEST(VerifyTask, AScanNeedsWholeNodesFromTheStart) {
  const Stage stage = running_first();
  Task task = task_over(4, 6, 6);
  EXPECT_TRUE(mentions(refusal_of(stage, task), "all earlier elements"));
  TreeNode& node = *task.add_earlier_nodes();
  node.set_begin(2);
  node.set_level(1);
  node.add_value(0);
  EXPECT_TRUE(mentions(refusal_of(stage, task), "all earlier elements"));
  task.set_only_nodes(true);
  EXPECT_NO_THROW(execute::verify_task(stage, task, {}, {}));

  task.set_begin(6);
  node.set_begin(0);
  node.set_level(3);
  EXPECT_TRUE(mentions(refusal_of(stage, task), "no node of level 3 at 0"));
}

TEST(VerifyTask, RefusesWindowsOutsideTheirChunksOrTheIntegers) {
  Stage stage = first_of_two();
  stage.add_windows(DTYPE_INT32);
  EXPECT_TRUE(mentions(refusal_of(stage, task_of(9)), "0 windows, and its stage needs 1"));

  using Change = std::function<void(Task::Window&)>;
  const auto verify_after = [&](const Change& change) {
    Task task = task_of(9);
    Task::Window& window = *task.add_windows();
    window.set_period(1);
    window.add_parts()->set_count(4);
    change(window);
    execute::verify_task(stage, task, {}, {}, std::array{as_chunks({Bytes{nullptr, 16}})});
  };
  EXPECT_NO_THROW(verify_after([](auto&) {}));
  const std::vector<std::pair<Change, std::string>> cases{
      {[](auto& w) { w.mutable_parts(0)->set_offset(1); }, "4 entries, not 4 from 1"},
      {[](auto& w) { w.mutable_parts(0)->set_offset(-1); }, "4 entries, not 4 from -1"},
      {[](auto& w) { w.mutable_parts(0)->set_count(kMin); }, "4 entries, not -"},
      {[](auto& w) { w.set_first(ir::kFarthestEntry); }, "holds entries that are too far"},
      {[](auto& w) { w.set_first(kMin); }, "holds entries that are too far"},
      {[](auto& w) { w.set_period(0); }, "a period of 0"},
      {[](auto& w) { w.set_low(1); }, "ends before it begins"},
      {[](auto& w) { w.set_low(kMin); }, "reaches entries that are too far"},
      {[](auto& w) { w.set_high(kMax); }, "reaches entries that are too far"},
      {[](auto& w) { w.set_step(ir::kFarthestEntry / 7); }, "reaches entries that are too far"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(mentions(error_from(ErrorKind::kInvalidRequest, [&] { verify_after(each.first); }),
                         each.second));
  }
}

}  // namespace
}  // namespace pararuby::test
