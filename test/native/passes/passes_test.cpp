// Each test gives a pass some IR, and has the IR that it should give back.
#include "ir/passes/passes.h"

#include <gtest/gtest.h>

#include <regex>

#include "ir/passes/pipeline.h"
#include "ir/printer.h"
#include "support/error.h"
#include "test/native/passes/parser.h"

namespace pararuby::test {
namespace {

// The last function after the pass and without its dead code, or "unchanged".
template <class Pass, class... Options>
std::string after(const char* text, const Pass& pass, const Options&... options) {
  const v1::Stage stage = parse(text);
  ir::Pipeline function(stage, stage.has_fold() ? Role::kCombine : Role::kElement,
                        ir::Lanes::kMany);
  if (!function.run(v1::PASS_UNSPECIFIED, pass, options...)) return "unchanged";
  function.run(v1::PASS_DCE, ir::eliminate_dead_code);
  return "\n" + std::regex_replace(ir::print(*function.tree().function),
                                   std::regex(" *(takes|gives).*\n"), "");
}

// The sum of table[k] * x for k below a limit.
std::string weighted_sum(const std::string& limit) {
  return R"(sink store
inputs float64
tables float64
parameters integer
element
  gives float64
  v0: float64 = input #0
  v1: integer = constant #0
  v2: integer = constant #1
  v3: integer = )" +
         limit + R"(
  v4: float64 = block
    v5: integer, v6: float64 = loop v1 v0
      v7: bool = less v5 v3
      if v7
      else
        break #0 v6
      end
      v8: float64 = load #0 v5
      v9: float64 = multiply v6 v8
      v10: integer = add v5 v2
    end v10 v9
  end
  return v4
)";
}

TEST(Printer, WritesWhatTheParserRead) {
  const std::string text = weighted_sum("parameter #0");
  EXPECT_EQ(ir::print(parse(text)), text);
}

TEST(Dce, KeepsWhatMayFaultAndDropsChecksThatCannot) {
  EXPECT_EQ(after(R"(
    inputs uint8 int64
    gives integer
    v0: integer = input #0
    v1: integer = input #1
    v2: integer = multiply v0 v0
    v3: integer = multiply v1 v1
    v4: integer = constant #0
    v5: bool = less v0 v4
    check #3 v5
    return v0)",
                  ir::eliminate_dead_code),
            R"(
  v0: integer = input #0
  v1: integer = input #1
  v2: integer = multiply v1 v1
  return v0
)");
}

TEST(Cse, ReusesOnlyWhatIsInScope) {
  EXPECT_EQ(after(R"(
    inputs int64 bool
    tables int64
    gives integer integer
    v0: integer = input #0
    v1: bool = input #1
    if v1
      v2: integer = load #0 v0
    end
    v3: integer = load #0 v0
    v4: integer = input #0
    v5: integer = load #0 v4
    return v3 v5)",
                  ir::eliminate_common_subexpressions),
            R"(
  v0: integer = input #0
  v1: bool = input #1
  if v1
    v2: integer = load #0 v0
  end
  v3: integer = load #0 v0
  return v3 v3
)");
}

TEST(Unrolling, WritesOutALoopThatConstantsEnd) {
  EXPECT_EQ(after(weighted_sum("constant #2").c_str(), ir::unroll_loops, 100), R"(
  v0: float64 = input #0
  v1: integer = constant #0
  v2: integer = constant #1
  v3: float64 = load #0 v1
  v4: float64 = multiply v0 v3
  v5: float64 = load #0 v2
  v6: float64 = multiply v4 v5
  return v6
)");
}

TEST(Unrolling, LeavesALoopThatIsLongOrEndsByData) {
  EXPECT_EQ(after(weighted_sum("constant #50").c_str(), ir::unroll_loops, 100), "unchanged");
  EXPECT_EQ(after(weighted_sum("parameter #0").c_str(), ir::unroll_loops, 100), "unchanged");
}

TEST(LoopVersioning, ProvesTheIndicesOfOneVersion) {
  EXPECT_EQ(after(weighted_sum("parameter #0").c_str(), ir::version_loops), R"(
  v0: float64 = input #0
  v1: integer = constant #0
  v2: integer = constant #1
  v3: integer = parameter #0
  v4: float64 = block
    v5: integer = constant #1
    v6: bool = less v1 v3
    v7: integer = wrapping_subtract v3 v5
    v8: integer = wrapping_add v7 v5
    v9: integer = wrapping_subtract v8 v1
    v10: bool = less v7 v8
    v11: bool = and v6 v10
    v12: integer = constant #1198372
    v13: bool = less_unsigned v9 v12
    v14: bool = and v11 v13
    v15: integer = table_length #0
    v16: bool = less_unsigned v1 v15
    v17: bool = and v14 v16
    v18: bool = less_unsigned v7 v15
    v19: bool = and v17 v18
    if v19
      v20: integer, v21: float64, v22: integer = proven loop v1 v0 v9
        v23: bool = less v20 v3
        if v23
        else
          break #0 v21
        end
        v24: float64 = proven load #0 v20
        v25: float64 = multiply v21 v24
        v26: integer = add v20 v2
      end v26 v25 v9
    else
      v27: integer, v28: float64 = loop v1 v0
        v29: bool = less v27 v3
        if v29
        else
          break #0 v28
        end
        v30: float64 = load #0 v27
        v31: float64 = multiply v28 v30
        v32: integer = add v27 v2
      end v32 v31
    end
  end
  return v4
)");
}

constexpr const char* kStencil = R"(
    windows uint8
    parameters integer integer integer integer
    gives integer
    v0: bool = in_band #0
    v1: integer = block
      if v0
        v2: integer = parameter #3
        v3: integer = neighbour #0 v2
        v4: integer = multiply v3 v2
        break #0 v4
      end
      v5: integer = index
      break #0 v5
    end
    return v1)";

TEST(AssumeInterior, GivesUpOutsideTheBand) {
  EXPECT_EQ(after(kStencil, ir::assume_interior), R"(
  v0: bool = in_band #0
  v1: bool = not v0
  check #7 v1
  v2: integer = parameter #3
  v3: integer = neighbour #0 v2
  v4: integer = multiply v3 v2
  return v4
)");
  EXPECT_EQ(after(weighted_sum("constant #2").c_str(), ir::assume_interior), "unchanged");
}

TEST(AssumeSmall, BoundsTheScalarsThatMeetVectors) {
  EXPECT_EQ(after(R"(
    inputs uint8
    parameters integer
    gives integer
    v0: integer = input #0
    v1: integer = parameter #0
    v2: integer = multiply v0 v1
    return v2)",
                  ir::assume_small, ir::Interval{-9, 9}),
            R"(
  v0: integer = input #0
  v1: integer = parameter #0
  v2: integer = constant #-9
  v3: bool = less v1 v2
  check #7 v3
  v4: integer = constant #9
  v5: bool = less v4 v1
  check #7 v5
  v6: integer = multiply v0 v1
  return v6
)");
}

TEST(Hoisting, ChecksAFixedNeighbourOnceAndLeavesTheRestInItsBranch) {
  EXPECT_EQ(after(kStencil, ir::hoist_out_of_run), R"(
  v0: bool = in_band #0
  v1: integer = parameter #3
  check_neighbours #0 v1
  each_group
  v2: integer = block
    if v0
      v3: integer = proven neighbour #0 v1
      v4: integer = multiply v3 v1
      break #0 v4
    end
    v5: integer = index
    break #0 v5
  end
  return v2
)");
}

TEST(ScalariseAddresses, LoadsARowAsAVectorAndAColumnAsAScalar) {
  EXPECT_EQ(after(R"(
    tables float64
    parameters integer
    gives float64
    v0: integer = index
    v1: integer = parameter #0
    v2: integer = divide_unsigned v0 v1
    v3: integer = wrapping_multiply v2 v1
    v4: integer = wrapping_subtract v0 v3
    v5: float64 = load #0 v2
    v6: float64 = load #0 v4
    v7: float64 = multiply v5 v6
    return v7)",
                  ir::scalarise_addresses),
            R"(
  v0: integer = last_lane
  v1: integer = constant #1
  v2: integer = first_index
  v3: integer = parameter #0
  v4: integer = row #0
  v5: integer = wrapping_multiply v4 v3
  v6: integer = wrapping_subtract v2 v5
  v7: float64 = load #0 v4
  v8: float64 = strided_load #0 v6 v1 v0
  v9: float64 = multiply v7 v8
  return v9
)");
}

TEST(Regrouping, LetsALoopLeaveTheFunction) {
  EXPECT_EQ(after(R"(
    inputs bool
    gives bool
    v0: bool = input #0
    block
      loop
        if v0
          break #0
        end
      end
    end
    return v0)",
                  ir::allow_regrouping),
            R"(
  v0: bool = constant #1
  v1: bool = constant #1
  v2: bool, v3: bool = block
    v4: bool = input #0
    block
      loop
        v5: bool = sets_aside
        if v5
          break #1 v0 v1
        end
        if v4
          break #0
        end
      end
    end
    v6: bool = constant #0
    break #0 v4 v6
  end
  return v2 v3
)");
}

TEST(IfConversion, SelectsBetweenBothArms) {
  EXPECT_EQ(after(R"(
    inputs int64
    tables int64
    gives integer
    v0: integer = input #0
    return v0
    step
    takes integer integer
    gives integer
    v0: integer = argument #0
    v1: integer = argument #1
    v2: bool = less v0 v1
    v3: integer = block
      if v2
        v4: integer = add v0 v1
        break #0 v4
      else
        break #0 v1
      end
    end
    return v3)",
                  ir::convert_branches),
            R"(
  v0: integer = argument #0
  v1: integer = argument #1
  v2: bool = less v0 v1
  v3: bool = not v2
  v4: integer = add v0 v1
  v5: integer = select v3 v1 v4
  return v5
)");
}

TEST(Pipeline, SkipsADisabledPass) {
  v1::Stage stage = parse(weighted_sum("constant #2"));
  stage.add_disabled_passes(v1::PASS_UNROLLING);
  ir::Pipeline function(stage, Role::kElement, ir::Lanes::kMany);
  EXPECT_FALSE(function.run(v1::PASS_UNROLLING, ir::unroll_loops, 100));
  EXPECT_EQ(function.listing(), "");
}

TEST(Pipeline, RefusesWhatABrokenPassWrites) {
  const v1::Stage stage = parse(weighted_sum("constant #2"));
  ir::Pipeline function(stage, Role::kElement, ir::Lanes::kMany);
  const auto drop_return = [](const ir::Tree& tree) {
    v1::Function broken = *tree.function;
    broken.mutable_body()->RemoveLast();
    return ir::Rewritten(broken);
  };
  EXPECT_THROW(function.run(v1::PASS_DCE, drop_return), Error);
}

}  // namespace
}  // namespace pararuby::test
