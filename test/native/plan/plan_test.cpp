// What the plan asks of a worker. Nothing here compiles a kernel; test/arrays checks the answers.
#include "ext/pararuby/graph/plan/plan.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "ext/pararuby/cluster/data/local_worker.h"
#include "ext/pararuby/cluster/data/transfer.h"
#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/nodes/records.h"
#include "ext/pararuby/graph/plan/materialisation.h"
#include "ext/pararuby/graph/plan/prepared_plan.h"

namespace pararuby::graph {
namespace {

const CallContext kCaller;

Bytes counting(std::int64_t first, std::size_t count) {
  Bytes bytes = allocate_bytes(count * sizeof first);
  const std::span numbers(reinterpret_cast<std::int64_t*>(bytes.data.get()), count);
  std::iota(numbers.begin(), numbers.end(), first);
  return bytes;
}

Shape numbers_in(const Bytes& bytes) {
  Shape numbers(bytes.size / sizeof(std::int64_t));
  std::memcpy(numbers.data(), bytes.data.get(), bytes.size);
  return numbers;
}

NodePtr data(std::int64_t size) {
  return from_bytes({v1::DTYPE_INT64}, {size}, {counting(0, size)});
}

NodePtr slice(const NodePtr& source, std::int64_t first, std::int64_t count, std::int64_t step) {
  return view(source, {count}, first, Shape{step});
}

cluster::Pass pass_for(const NodePtr& node) {
  const Buffers buffers;
  Fusion fusion(node, node->size(), false, kCaller, buffers);
  fusion.store();
  return fusion.pass();
}

NodePtr chain(NodePtr node, int pairs) {
  while (pairs-- > 0) node = member(zip(node->shape(), {node, node}), 1);
  return node;
}

TEST(Fusion, SizesAndOffsetsShareOneStage) {
  EXPECT_EQ(pass_for(slice(data(10), 1, 3, 2)).stage, pass_for(slice(data(99), 90, 7, -5)).stage);
  EXPECT_NE(pass_for(sequence(5, {})).stage, pass_for(sequence(1LL << 31, {})).stage);
}

TEST(Fusion, AShiftIsAnInputAStrideAWindowAndATranspositionATable) {
  const NodePtr source = data(10);
  const cluster::Pass pass = pass_for(zip({4}, {slice(source, 3, 4, 1), slice(source, 9, 4, -2),
                                                view(source, {2, 2}, 0, Shape{1, 2})}));
  ASSERT_EQ(pass.windows.size(), 1);
  EXPECT_EQ(pass.windows.front().step, -2);
  EXPECT_EQ(pass.windows.front().low, 9);
  EXPECT_EQ(pass.windows.front().high, 10);
  ASSERT_EQ(pass.inputs.size(), 1);
  EXPECT_EQ(pass.inputs.front().shift, 3);
  EXPECT_EQ(pass.tables.size(), 1);
}

TEST(Reach, AComposedOneCoversEveryPositionThatIsReachedInTwoSteps) {
  const std::vector<Reach> reaches{{1, 1, -3, 2}, {1, -2, 90, 91}, {4, 7, 0, 5}, {6, -9, 200, 204},
                                   {3, 0, 2, 8},  {5, 10, 1, 3},   {1, 6, 0, 6}};
  for (const Reach& outer : reaches) {
    for (const Reach& inner : reaches) {
      const Reach both = compose(outer, inner).value();
      for (std::int64_t i = 0; i < 200; ++i) {
        const std::int64_t base = i / outer.period * outer.step;
        for (std::int64_t j = std::max(outer.low + base, 0L); j < outer.high + base; ++j) {
          const std::int64_t drift = j / inner.period * inner.step - i / both.period * both.step;
          ASSERT_LE(both.low, inner.low + drift);
          ASSERT_GE(both.high, inner.high + drift);
        }
      }
    }
  }
}

TEST(Fusion, ANodeIsReadOncePerPlace) { EXPECT_EQ(pass_for(chain(data(4), 40)).inputs.size(), 1); }

TEST(Operations, NoViewLeavesItsArray) {
  EXPECT_THROW(slice(data(10), 8, 3, 1), Error);
  EXPECT_THROW(slice(data(10), 1, 3, -1), Error);
}

TEST(Operations, AChainOfSlicesIsOneView) {
  const NodePtr source = data(1000);
  NodePtr node = source;
  while (node->size() > 1) node = slice(node, 1, node->size() - 1, 1);
  EXPECT_EQ(node->recipe()->operands.front(), source);
  EXPECT_EQ(pass_for(node).inputs.front().shift, 999);
}

TEST(Keeping, OnlyALongGraphIsHeavy) {
  EXPECT_FALSE(is_heavy(*chain(data(4), 10)));
  EXPECT_TRUE(is_heavy(*chain(data(4), 200'000)));
}

TEST(Keeping, AConsumerThatRunsAgainAddsNoUsage) {
  Usage usage;
  usage.add(7, 100, 100);
  usage.add(7, 100, 100);
  EXPECT_EQ(usage.total(), 100);
  usage.add(Usage::kRuby, 100, 100);
  usage.add(Usage::kRuby, 1, 100);
  EXPECT_EQ(usage.total(), 201);
}

NodePtr permuted(const NodePtr& node) {
  return gather(node, node->shape(), 0, Shape{0}, {{node, {node->size(), 1}}}, 0);
}

TEST(Plan, GivesAStageToWhatIsReadTwiceAndComputesNothing) {
  const NodePtr first = permuted(data(8));
  const NodePtr second = permuted(first);
  const Plan whole = plan(all_of(permuted(second)), {}, true, kCaller);

  ASSERT_EQ(whole.stages.size(), 2);
  EXPECT_EQ(whole.stages[0].node, first);
  EXPECT_EQ(whole.stages[1].node, second);
  EXPECT_EQ(whole.stages[1].reason, Plan::Reason::kReused);
  EXPECT_TRUE(std::ranges::equal(whole.last.missing(), std::array{second}));
  EXPECT_FALSE(first->stored());
}

TEST(Plan, FusesWhatWasLeftPendingAndReadsWhatIsInABuffer) {
  const NodePtr first = permuted(data(8));
  const NodePtr second = permuted(first);
  const Settled settled{{{first->serial(), data(8)->stored()}}, {second->serial()}};
  const Plan rest = plan(all_of(permuted(second)), settled, true, kCaller);

  EXPECT_TRUE(rest.stages.empty());
  EXPECT_TRUE(rest.last.missing().empty());
}

TEST(Plan, APassIsBoundToItsBuffersOnlyOnceTheyAreThere) {
  const NodePtr first = permuted(data(8));
  Outline outline;
  const auto whole = prepare(all_of(permuted(first)), outline, {}, true, kCaller);
  cluster::Pass pass;
  EXPECT_FALSE(whole->last.bind(outline, {}, pass));

  const auto result = data(8)->stored();
  ASSERT_TRUE(whole->last.bind(outline, {{first->serial(), result}}, pass));
  EXPECT_EQ(pass.tables, result->columns);
  EXPECT_EQ(pass.inputs.at(0).column, result->columns.front());
}

std::shared_ptr<const PreparedPlan> cached_plan(const NodePtr& root, cluster::Pass& pass) {
  Outline outline;
  outline.describe(all_of(root), true);
  auto prepared = prepare(all_of(root), outline, {}, true, kCaller);
  EXPECT_TRUE(prepared->last.bind(outline, {}, pass));
  return prepared;
}

TEST(Plan, ServesEveryGraphOfOneStructureWhereverItsViewsBegin) {
  const auto rows = [](const NodePtr& source, std::int64_t first, std::int64_t step) {
    return zip({4}, {slice(source, first, 4, 1), slice(source, first + 1, 4, step)});
  };
  cluster::Pass pass;
  const auto first = cached_plan(rows(data(20), 0, 2), pass);
  const NodePtr other = rows(data(20), 7, 2);
  EXPECT_EQ(cached_plan(other, pass), first);

  const cluster::Pass afresh = pass_for(other);
  EXPECT_EQ(pass.parameters, afresh.parameters);
  EXPECT_EQ(pass.inputs, afresh.inputs);
  EXPECT_EQ(pass.windows, afresh.windows);
  EXPECT_NE(cached_plan(rows(data(20), 7, 3), pass), first);
  EXPECT_NE(cached_plan(rows(data(21), 7, 2), pass), first);
}

TEST(Column, ReadsAndJoinsUnevenChunks) {
  const cluster::Context context{cluster::home_worker_set()};
  const cluster::Job job{context, kCaller};
  const std::int64_t before = cluster::bytes_held();
  {
    const auto chunk = [](auto... range) {
      return cluster::Chunk::at_home(counting(range...), kCaller);
    };
    cluster::Column column(v1::DTYPE_INT64, {chunk(0, 1), chunk(1, 4), chunk(5, 2)});
    EXPECT_EQ(column.segment(2, 7).end, 5);
    EXPECT_EQ(numbers_in(read(column, {0, 6}, job)), (Shape{0, 1, 2, 3, 4, 5}));
    EXPECT_EQ(place_whole(column, cluster::home(), job), place_whole(column, cluster::home(), job));
    EXPECT_EQ(numbers_in(read(cluster::Column(v1::DTYPE_INT64, {column.joined()}), {4, 6}, job)),
              (Shape{4, 5}));
    EXPECT_EQ(cluster::bytes_held() - before, 2 * 7 * 8);
  }
  EXPECT_EQ(cluster::bytes_held(), before);
}

TEST(Records, GathersAnyStridesAndByteOrder) {
  const Bytes source = counting(0, 6);
  const Bytes column = allocate_bytes(source.size);
  gather_strided(source.data.get() + 16, {3, 2}, {-8, 24}, 8, false, column);
  EXPECT_EQ(numbers_in(column), (Shape{2, 5, 1, 4, 0, 3}));
  gather_strided(source.data.get(), {6}, {8}, 8, true, column);
  EXPECT_EQ(numbers_in(column).at(1), 1LL << 56);
}

}  // namespace
}  // namespace pararuby::graph
