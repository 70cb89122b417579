#include <cmath>
#include <numeric>

#include "ir/math_functions.h"
#include "proto/dtypes.h"
#include "test/native/worker/harness.h"
#include "test/native/worker/interpreter.h"

namespace pararuby::test {
namespace {

// Writes one operation on two operands.
using Operation = std::function<Value(Builder&, Value, Value)>;

struct Case {
  std::string name;
  Type type;  // of the operands
  Operation operation;
  bool uniform = false;
};

Words edge_integers() {
  Words edges{0,
              1,
              -1,
              2,
              3,
              -3,
              7,
              -7,
              63,
              64,
              65,
              1'000'000'007,
              3'037'000'500,
              kMax / 3,
              kMax / 3 + 1,
              kMin / 3 - 1,
              kMax,
              kMin,
              kMin + 1,
              (1L << 53) + 1,
              (1L << 60) + (1L << 36) + 1};
  for (const int bits : {31, 32, 50, 51}) {
    edges.insert(edges.end(), {1L << bits, (1L << bits) - 1, -(1L << bits), -(1L << bits) - 1});
  }
  return edges;
}

Words edge_floats() {
  Words edges;
  for (const double value : {0.0, 0.1, 0.5, 1.0, 2.5, 3.0, 0.3, 1e15 + 0.5, 0x1p51, 0x1p52 + 1,
                             0x1p63, 3e38, 1e-200, 5e-324, 1.7e308, HUGE_VAL, std::nan("")}) {
    edges.insert(edges.end(), {word_of(value), word_of(-value)});
  }
  return edges;
}

Operation binary(Opcode opcode) {
  return [=](Builder& b, Value x, Value y) { return b.op(opcode, {x, y}); };
}

Operation unary(Opcode opcode, Type result = TYPE_UNSPECIFIED) {
  return [=](Builder& b, Value x, Value) {
    return b.make(result == TYPE_UNSPECIFIED ? b.type_of(x) : result, opcode, {x});
  };
}

Operation on_bools(Opcode opcode) {
  return [=](Builder& b, Value x, Value y) {
    const Values bools{b.op(OPCODE_LESS, {x, y}), b.op(OPCODE_LESS, {x, b.integer(0)}),
                       b.op(OPCODE_LESS, {y, b.integer(2)})};
    const int count = opcode == OPCODE_NOT ? 1 : opcode == OPCODE_SELECT ? 3 : 2;
    return b.op(opcode, {bools.begin(), bools.begin() + count});
  };
}

Value smaller(Builder& b, Value x, Value y) {
  return b.op(OPCODE_SELECT, {b.op(OPCODE_LESS, {x, y}), x, y});
}

// Every operation, on operands about which nothing is known.
std::vector<Case> general_cases() {
  std::vector<Case> cases;
  const auto add = [&](Opcode opcode, Type type, const Operation& operation) {
    cases.push_back({Opcode_Name(opcode) + " of " + Type_Name(type), type, operation});
  };
  for (int number = OPCODE_AND; number <= OPCODE_MODULO_UNSIGNED; ++number) {
    const auto opcode = static_cast<Opcode>(number);
    if (Opcode_IsValid(number)) add(opcode, TYPE_INTEGER, binary(opcode));
  }
  add(OPCODE_WRAP_INDEX, TYPE_INTEGER, binary(OPCODE_WRAP_INDEX));
  for (const Opcode opcode : {OPCODE_NOT, OPCODE_BIT_LENGTH})
    add(opcode, TYPE_INTEGER, unary(opcode));
  for (const Opcode opcode : {OPCODE_SELECT, OPCODE_NOT, OPCODE_AND, OPCODE_OR, OPCODE_XOR}) {
    cases.push_back({Opcode_Name(opcode) + " of bools", TYPE_INTEGER, on_bools(opcode)});
  }
  for (const Opcode opcode : {OPCODE_MULTIPLY_MODULO, OPCODE_MULTIPLY_MODULO_UNSIGNED}) {
    add(opcode, TYPE_INTEGER, [=](Builder& b, Value x, Value y) {
      return b.op(opcode,
                  {x, b.op(OPCODE_SHIFT_RIGHT, {y, b.integer(1)}), b.op(OPCODE_XOR, {x, y}), y});
    });
  }
  add(OPCODE_NARROW, TYPE_INTEGER, [](Builder& b, Value x, Value y) {
    return b.make(TYPE_INTEGER, OPCODE_NARROW, {x, b.op(OPCODE_LESS, {y, b.integer(0)})});
  });
  add(OPCODE_SELECT, TYPE_INTEGER, smaller);
  add(OPCODE_FLOAT_BITS, TYPE_FLOAT64, unary(OPCODE_FLOAT_BITS, TYPE_INTEGER));

  for (const Type type : {TYPE_FLOAT32, TYPE_FLOAT64}) {
    for (const Opcode opcode : {OPCODE_EQUAL, OPCODE_LESS, OPCODE_LESS_EQUAL, OPCODE_ADD,
                                OPCODE_SUBTRACT, OPCODE_MULTIPLY, OPCODE_DIVIDE, OPCODE_MODULO}) {
      add(opcode, type, binary(opcode));
    }
    for (int number = OPCODE_NEGATE; number <= OPCODE_TRUNCATE; ++number) {
      add(static_cast<Opcode>(number), type, unary(static_cast<Opcode>(number)));
    }
    add(OPCODE_SELECT, type, smaller);
    add(OPCODE_CONVERT, type, unary(OPCODE_CONVERT, TYPE_INTEGER));
    add(OPCODE_CHECK, type, [](Builder& b, Value x, Value) {
      const Value infinity = b.make(b.type_of(x), OPCODE_CONSTANT, {}, word_of(HUGE_VAL));
      const Value is_finite = b.op(OPCODE_LESS, {b.op(OPCODE_ABSOLUTE, {x}), infinity});
      b.add(OPCODE_CHECK, {b.op(OPCODE_NOT, {is_finite})}, FAULT_KIND_NOT_FINITE);
      return b.make(TYPE_INTEGER, OPCODE_CONVERT, {x});
    });
    add(OPCODE_CONVERT, TYPE_INTEGER, unary(OPCODE_CONVERT, type));
    add(OPCODE_CONVERT_UNSIGNED, TYPE_INTEGER, unary(OPCODE_CONVERT_UNSIGNED, type));
  }
  return cases;
}

// The cheaper forms that constants and known ranges allow.
std::vector<Case> special_cases() {
  std::vector<Case> cases;
  // `bits` is how many of the operand's are kept: as a signed number, or if negative, unsigned.
  const auto cut = [](Builder& b, Value x, int bits) {
    if (bits == 64) return x;
    if (bits < 0) return b.op(OPCODE_AND, {x, b.integer(kMax >> (63 + bits))});
    const Value unused = b.integer(64 - bits);
    return b.op(OPCODE_SHIFT_RIGHT, {b.op(OPCODE_WRAPPING_SHIFT_LEFT, {x, unused}), unused});
  };
  const auto with_constant = [&](Opcode opcode, int bits, Word constant) {
    cases.push_back({Opcode_Name(opcode) + " of " + std::to_string(bits) + " bits by " +
                         std::to_string(constant),
                     TYPE_INTEGER, [=](Builder& b, Value x, Value) {
                       return b.op(opcode, {cut(b, x, bits), b.integer(constant)});
                     }});
  };
  const auto with_ranges = [&](Opcode opcode, int bits) {
    cases.push_back({Opcode_Name(opcode) + " of " + std::to_string(bits) + " bits", TYPE_INTEGER,
                     [=](Builder& b, Value x, Value y) {
                       return b.op(opcode, {cut(b, x, bits), cut(b, y, bits)});
                     }});
  };
  for (const Opcode opcode : {OPCODE_DIVIDE, OPCODE_MODULO}) {
    with_constant(opcode, 64, 8);
    with_constant(opcode, -31, 7);
    with_constant(opcode, -31, (1L << 31) - 1);
    with_constant(opcode, 52, -3);
  }
  for (const Opcode opcode : {OPCODE_DIVIDE_UNSIGNED, OPCODE_MODULO_UNSIGNED})
    with_constant(opcode, 64, 8);
  for (const Word constant : {3L, -1L}) with_constant(OPCODE_MULTIPLY, 64, constant);
  for (const Word constant : {12L, 63L, 64L}) with_constant(OPCODE_SHIFT_LEFT, 64, constant);
  with_constant(OPCODE_ADD, 64, 1);
  with_constant(OPCODE_SUBTRACT, 64, kMin);
  with_constant(OPCODE_WRAP_INDEX, 3, 4);
  with_ranges(OPCODE_ADD, -63);
  with_ranges(OPCODE_MULTIPLY, 32);
  with_ranges(OPCODE_WRAPPING_MULTIPLY, -32);
  cases.push_back({"negation", TYPE_INTEGER, [](Builder& b, Value x, Value) {
                     return b.op(OPCODE_SUBTRACT, {b.integer(0), x});
                   }});
  cases.push_back({"small conversion", TYPE_INTEGER, [=](Builder& b, Value x, Value) {
                     return b.make(TYPE_FLOAT64, OPCODE_CONVERT, {cut(b, x, 52)});
                   }});
  for (const Word modulus : {1L << 40, 1'000'003L}) {
    cases.push_back({"product modulo " + std::to_string(modulus), TYPE_INTEGER,
                     [=](Builder& b, Value x, Value y) {
                       return b.op(OPCODE_MULTIPLY_MODULO,
                                   {cut(b, x, 20), cut(b, y, modulus % 2 == 0 ? 64 : 20),
                                    b.integer(5), b.integer(modulus)});
                     }});
  }
  return cases;
}

// Operands are inputs 0 and 1, or 2 and 3 for floats; if uniform, the same parameters. Gives an
// integer and a float64, one of which is the result.
Values write_case(Builder& b, const Case& one) {
  Values operands;
  for (const int number : {0, 1}) {
    const bool floats = is_float(one.type);
    const Value operand =
        b.make(floats ? TYPE_FLOAT64 : TYPE_INTEGER, one.uniform ? OPCODE_PARAMETER : OPCODE_INPUT,
               {}, number + (floats ? 2 : 0));
    operands.push_back(one.type == TYPE_FLOAT32 ? b.make(TYPE_FLOAT32, OPCODE_CONVERT, {operand})
                                                : operand);
  }
  Value result = one.operation(b, operands[0], operands[1]);
  if (b.type_of(result) == TYPE_BOOL) result = b.make(TYPE_INTEGER, OPCODE_CONVERT, {result});
  if (b.type_of(result) == TYPE_FLOAT32) result = b.make(TYPE_FLOAT64, OPCODE_CONVERT, {result});
  return b.type_of(result) == TYPE_INTEGER ? Values{result, b.real(0)}
                                           : Values{b.integer(0), result};
}

// One kernel for all the cases, which spares the compiler's time. Parameter 4 picks one.
Stage stage_of_cases(const std::vector<Case>& cases) {
  Stage stage = store_stage([&](Builder& b) {
    return b.block({TYPE_INTEGER, TYPE_FLOAT64}, [&] {
      const Value chosen = b.parameter(4);
      for (int i = 0; i < std::ssize(cases); ++i) {
        b.branch(b.op(OPCODE_EQUAL, {chosen, b.integer(i)}),
                 [&] { b.leave(0, write_case(b, cases[i])); });
      }
      b.add(OPCODE_FAIL, {}, FAULT_KIND_RAISED);
    });
  });
  for (const Dtype dtype : {DTYPE_INT64, DTYPE_INT64, DTYPE_FLOAT64, DTYPE_FLOAT64}) {
    stage.add_inputs(dtype);
    stage.add_parameters(traits_of(dtype).type);
  }
  stage.add_parameters(TYPE_INTEGER);
  return stage;
}

// Every pair of edge values, as the four operands.
std::vector<Words> edge_rows() {
  const Words integers = edge_integers();
  const Words floats = edge_floats();
  const std::size_t count = std::max(integers.size(), floats.size());
  std::vector<Words> rows;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < count; ++j) {
      rows.push_back({integers[i % integers.size()], integers[j % integers.size()],
                      floats[i % floats.size()], floats[j % floats.size()]});
    }
  }
  return rows;
}

// The integer, the float and the kind of fault, with all NaNs alike.
Words observation(Word integer, Word real, Word fault) {
  return {integer, std::isnan(float_of(real)) ? -1 : real, fault % 256};
}

Words expected_for(const Function& function, const Words& row) {
  const Outcome outcome = interpret(function, {0, row, row});
  return outcome.fault ? observation(0, 0, outcome.fault->kind())
                       : observation(outcome.results[0], outcome.results[1], 0);
}

std::vector<Words> observe(Client& client, const SealedStage& stage, Task task) {
  task.set_defer_faults(true);
  const TaskResult result = client.worker().run(stage, task, {});
  const std::size_t count = task.end() - task.begin();
  const Words integers = client.fetch(result.chunks(0), count);
  const Words floats = client.fetch(result.chunks(1), count);
  const Words faults =
      result.fault_chunk() == 0 ? Words(count) : client.fetch(result.fault_chunk(), count);
  for (const ChunkId chunk : {result.chunks(0), result.chunks(1), result.fault_chunk()})
    client.worker().release(chunk);
  std::vector<Words> observations;
  for (std::size_t i = 0; i < count; ++i)
    observations.push_back(observation(integers[i], floats[i], faults[i]));
  return observations;
}

// Runs the rows side by side, and then each by itself, so that both the fast and the slow path of
// an operation see every row that they can.
void expect_cases_as_interpreted(Client& client, const std::vector<Case>& cases) {
  const SealedStage stage(stage_of_cases(cases));
  const std::vector<Words> rows = edge_rows();
  Task task = task_of(std::ssize(rows), Words(5));
  for (int column = 0; column < 4; ++column) {
    Words entries;
    for (const Words& row : rows) entries.push_back(row[column]);
    task.add_inputs()->set_chunk(client.store(entries));
  }

  for (int number = 0; number < std::ssize(cases); ++number) {
    const Case& one = cases[number];
    const Stage alone = store_stage([&](Builder& b) { return write_case(b, one); });
    task.set_parameters(4, number);
    const std::vector<Words> together = observe(client, stage, task);
    Task single = task;
    single.set_end(1);
    for (int i = 0; i < std::ssize(rows); ++i) {
      for (int column = 0; column < 4; ++column) {
        single.mutable_inputs(column)->set_offset(i);
        single.set_parameters(column, rows[i][column]);
      }
      const Words expected = expected_for(alone.element(), rows[i]);
      ASSERT_EQ(observe(client, stage, single)[0], expected)
          << one.name << ", " << testing::PrintToString(rows[i]);
      if (one.uniform) continue;
      ASSERT_EQ(together[i], expected) << one.name << ", " << testing::PrintToString(rows[i]);
    }
  }
}

// Copies an input of each dtype, and gathers from a table of each at the index in the last input.
Stage memory_stage() {
  Stage stage;
  Builder b(stage.mutable_element());
  const Value index = b.input(Dtype_MAX);
  Values results;
  for (int number = 0; number < Dtype_MAX; ++number) {
    const auto dtype = static_cast<Dtype>(number + 1);
    const Type type = traits_of(dtype).type;
    stage.add_inputs(dtype);
    stage.add_tables(dtype);
    results.insert(results.end(),
                   {b.input(number, type), b.make(type, OPCODE_LOAD, {index}, number)});
    stage.mutable_store()->add_outputs(type == TYPE_INTEGER ? DTYPE_INT64 : dtype);
    stage.mutable_store()->add_outputs(dtype);
  }
  stage.add_inputs(DTYPE_INT64);
  b.give(results);
  return stage;
}

// Reduces to a pair that changes if any two elements change places.
Stage ordered_stage() {
  Stage stage;
  Builder element(stage.mutable_element());
  element.give({element.index(), element.integer(3)});
  Builder b(stage.mutable_reduce()->mutable_combine());
  const Values v{b.argument(TYPE_INTEGER), b.argument(TYPE_INTEGER), b.argument(TYPE_INTEGER),
                 b.argument(TYPE_INTEGER)};
  b.give({b.op(OPCODE_WRAPPING_ADD, {b.op(OPCODE_WRAPPING_MULTIPLY, {v[0], v[3]}), v[2]}),
          b.op(OPCODE_WRAPPING_MULTIPLY, {v[1], v[3]})});
  return stage;
}

// The float32's root, or the byte's third.
Stage packed_stage(Dtype dtype) {
  Stage stage = store_stage([&](Builder& b) {
    const Value x = b.input(0, traits_of(dtype).type);
    return Values{smaller(b, x,
                          dtype == DTYPE_FLOAT32 ? b.op(OPCODE_SQUARE_ROOT, {x})
                                                 : b.op(OPCODE_DIVIDE, {x, b.integer(3)}))};
  });
  stage.add_inputs(dtype);
  stage.mutable_store()->set_outputs(0, dtype);
  return stage;
}

std::vector<Case> varying_cases() {
  std::vector<Case> cases = general_cases();
  for (const Case& special : special_cases()) cases.push_back(special);
  return cases;
}

class Lanes : public ToolchainTest {};

TEST_P(Lanes, EveryOperationFollowsTheScalarRule) {
  expect_cases_as_interpreted(client_, varying_cases());
}

TEST_P(Lanes, EveryDtypeIsLoadedGatheredAndStored) {
  constexpr int kCount = 67;
  std::vector<std::uint8_t> bytes(kCount * sizeof(Word));
  for (std::size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = i % 5 == 0 ? 0 : (i * 37) & 0xbf;  // no NaN
  Words indices(kCount);
  for (int i = 0; i < kCount; ++i) indices[i] = i < 32 ? i + 5 : i * 29 % kCount;

  Task task = task_of(kCount);
  const ChunkId chunk = client_.store(bytes);
  for (int number = 0; number < Dtype_MAX; ++number) {
    task.add_inputs()->set_chunk(chunk);
    task.add_tables(chunk);
  }
  task.add_inputs()->set_chunk(client_.store(indices));
  const Stage stage = memory_stage();
  const TaskResult result = client_.run(stage, task);

  for (int column = 0; column < result.chunks_size(); ++column) {
    const DtypeTraits& from = traits_of(stage.inputs(column / 2));
    const std::size_t width = traits_of(stage.store().outputs(column)).bytes;
    const auto stored = client_.fetch<std::uint8_t>(result.chunks(column), kCount * width);
    for (int i = 0; i < kCount; ++i) {
      const std::uint8_t* entry = &bytes[(column % 2 == 0 ? i : indices[i]) * from.bytes];
      std::vector<std::uint8_t> expected(entry, entry + from.bytes);
      if (from.type == TYPE_BOOL) expected[0] = expected[0] == 0 ? 0 : 1;
      expected.resize(width, from.lowest < 0 && expected.back() >= 0x80 ? 0xff : 0);
      ASSERT_TRUE(std::equal(expected.begin(), expected.end(), &stored[i * width]))
          << from.name << " at " << i;
    }
  }
}

TEST_P(Lanes, ReductionsKeepTheirOrder) {
  constexpr Word kCount = 5000;
  std::uint64_t expected = 0;
  for (Word i = 0; i < kCount; ++i) expected = expected * 3 + i;
  EXPECT_EQ(client_.run(ordered_stage(), task_of(kCount)).nodes(0).value(0),
            static_cast<Word>(expected));
}

TEST_P(Lanes, LargeOutputsAreStoredPastTheCache) {
  constexpr Word kCount = (1 << 22) + 3;
  const Stage stage = store_stage([](Builder& b) { return Values{b.index()}; });
  Words expected(kCount);
  std::iota(expected.begin(), expected.end(), 5);
  EXPECT_TRUE(client_.fetch(client_.run(stage, task_over(5, kCount + 5, kMax)).chunks(0), kCount) ==
              expected);
}

TEST_P(Lanes, MathIsTheSameWhetherUniformOrNot) {
  Stage stage = store_stage([](Builder& b) {
    Values results;
    for (const MathFunction& function : kMathFunctions) {
      for (const Value x : {b.input(0, TYPE_FLOAT64), b.parameter(0, TYPE_FLOAT64)}) {
        const Values operands = function.arity == 1 ? Values{x} : Values{x, b.real(3)};
        results.push_back(b.math(std::string(function.name), operands));
      }
    }
    return results;
  });
  stage.add_inputs(DTYPE_FLOAT64);
  stage.add_parameters(TYPE_FLOAT64);
  const std::vector<double> arguments{0.3, 1.7, -0.9, 700.5, 1e-310, HUGE_VAL, 0.0, 26.1, 1e22};
  Task task = task_of(std::ssize(arguments), {0});
  task.add_inputs()->set_chunk(client_.store(arguments));

  for (std::size_t i = 0; i < arguments.size(); ++i) {
    task.set_parameters(0, word_of(arguments[i]));
    const TaskResult result = client_.run(stage, task);
    for (int row = 0; row < std::ssize(kMathFunctions); ++row) {
      const std::string_view name = kMathFunctions.at(row).name;
      const Word varying = client_.fetch(result.chunks(2 * row), arguments.size())[i];
      ASSERT_EQ(varying, client_.fetch(result.chunks(2 * row + 1), 1)[0])
          << name << " of " << arguments[i];
      if (name == "exp") {
        EXPECT_DOUBLE_EQ(float_of(varying), std::exp(arguments[i]));
      } else if (name == "scalb") {
        EXPECT_EQ(float_of(varying), arguments[i] * 8);
      }
    }
  }
}

INSTANTIATE_FOR_TOOLCHAINS(Lanes);

TEST(UniformValues, EveryOperationFollowsTheScalarRule) {
  std::vector<Case> cases = varying_cases();
  for (Case& one : cases) one.uniform = true;
  Client client;
  expect_cases_as_interpreted(client, cases);
}

#ifdef __x86_64__
// Where AVX-512 is emulated, nothing above has shown that the real builtins are called rightly.
TEST(Avx512, KernelsCompileWithTheRealBuiltins) {
  for (const Toolchain& toolchain : toolchains()) {
    if (!toolchain.is_emulated()) continue;
    cpu::Settings settings =
        settings_with({"PARARUBY_SIMD=avx512", "PARARUBY_CXX=" + toolchain.compiler});
    settings.choices.front().runs_here = true;
    Client client(settings);
    for (const Stage& stage : {stage_of_cases(general_cases()), memory_stage(), ordered_stage(),
                               packed_stage(DTYPE_FLOAT32), packed_stage(DTYPE_UINT8)}) {
      Task nothing = task_of(0, Words(stage.parameters_size()));
      for (int i = 0; i < stage.inputs_size(); ++i)
        nothing.add_inputs()->set_chunk(client.store(Words{}));
      for (int i = 0; i < stage.tables_size(); ++i) nothing.add_tables(client.store(Words{}));
      EXPECT_NO_THROW(client.run(stage, nothing)) << toolchain.compiler;
    }
  }
}
#endif

}  // namespace
}  // namespace pararuby::test
