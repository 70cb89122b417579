// Counted loops whose indices are tested before the first turn.
#include "test/native/worker/comparison.h"

namespace pararuby::test {
namespace {

enum LoopParameter { kStart, kEnd, kScale, kShift, kLength, kLoopParameters };

struct LoopShape {
  Opcode test;
  bool is_counter_left;
  bool reads_first;  // before the counter's test
};

Stage counted_stage(const LoopShape& shape) {
  const auto body = [&](Builder& b) {
    Values given;
    for (int i = 0; i < kLoopParameters; ++i) given.push_back(b.parameter(i));
    const Value own = b.input(0);
    const auto read = [&](Value counter, Value total) {
      const Value scaled = b.op(OPCODE_WRAPPING_MULTIPLY, {counter, given[kScale]});
      const Value place = b.op(OPCODE_ADD, {scaled, given[kShift]});
      const Value column = b.op(OPCODE_WRAP_INDEX, {counter, given[kLength]});
      const Value entries =
          b.op(OPCODE_WRAPPING_ADD, {b.make(TYPE_INTEGER, OPCODE_LOAD, {place}),
                                     b.make(TYPE_INTEGER, OPCODE_LOAD, {column})});
      return b.op(OPCODE_XOR, {b.op(OPCODE_WRAPPING_ADD, {total, total}), entries});
    };
    return b.block({TYPE_INTEGER}, [&] {
      b.loop({given[kStart], own}, [&](const Values& now) {
        const Value before = shape.reads_first ? read(now[0], now[1]) : now[1];
        if (shape.is_counter_left) {
          b.branch(
              b.op(shape.test, {now[0], given[kEnd]}), [] {}, [&] { b.leave(0, {before}); });
        } else {
          b.branch(b.op(shape.test, {given[kEnd], now[0]}), [&] { b.leave(0, {before}); });
        }
        return Values{b.op(OPCODE_WRAPPING_ADD, {now[0], b.integer(1)}),
                      shape.reads_first ? before : read(now[0], before)};
      });
    });
  };
  return with_columns(store_stage(body, kLoopParameters), {DTYPE_INT64}, {DTYPE_INT64});
}

TEST(LoopVersioning, PassOnlyLoopsThatStayInside) {
  Client client;
  Given given{{{5, -7, 11}}, {}, {{3, 1, 4, 15, 9, 26, 5, 35}}};
  // The last comes back inside the table after four turns.
  const std::vector<std::pair<Word, Word>> places{{1, 0},  {1, 1}, {1, -1},   {2, 0},
                                                  {-1, 7}, {0, 8}, {1, kMax}, {1L << 62, 0}};
  for (int bits = 0; bits < 8; ++bits) {
    const Stage stage =
        counted_stage({bits % 2 == 0 ? OPCODE_LESS : OPCODE_LESS_EQUAL, bits % 4 < 2, bits < 4});
    EXPECT_TRUE(mentions(listing_of(client, stage), "proven loop"));
    int sound = 0;
    for (const Word start : {-1L, 0L, 3L, 7L, kMin}) {
      for (const Word end : {-2L, 0L, 3L, 4L, 5L, 7L, 8L, 9L, kMax}) {
        for (const auto& [scale, shift] : places) {
          for (const Word length : {-8, 5, 8}) {
            given.parameters = {start, end, scale, shift, length};
            SCOPED_TRACE(testing::PrintToString(given.parameters) + std::to_string(bits));
            if (expect_store_as_interpreted(client, stage, given) == 0) ++sound;
          }
        }
      }
    }
    EXPECT_GT(sound, 100);
  }
}

}  // namespace
}  // namespace pararuby::test
