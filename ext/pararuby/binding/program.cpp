#include "ext/pararuby/binding/program.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ext/pararuby/binding/conversions.h"
#include "support/error.h"

namespace pararuby::binding {
namespace {

using frontend::Operation;

// In the order of Operation::Kind.
constexpr std::array<std::string_view, 19> kKindNames{
    "nil",    "bool",   "integer", "float",  "object",       "capture", "copy",
    "assign", "tuple",  "range",   "unpack", "expect",       "send",    "call",
    "raise",  "escape", "jump",    "branch", "branch_if_nil"};

void expect(bool sound) {
  if (!sound) throw Error(ErrorKind::kInternal, "the reader built a malformed program");
}

VALUE field(VALUE array, long position) {
  expect(RB_TYPE_P(array, T_ARRAY) && position < RARRAY_LEN(array));
  return rb_ary_entry(array, position);
}

std::int64_t to_number(VALUE number) {
  expect(RB_INTEGER_TYPE_P(number));
  std::int64_t bits = 0;
  rb_integer_pack(number, &bits, 1, sizeof bits, 0,
                  INTEGER_PACK_NATIVE_BYTE_ORDER | INTEGER_PACK_2COMP);
  return bits;
}

template <class Item>
std::vector<Item> to_list(VALUE array, Item (*convert)(VALUE)) {
  std::vector<Item> items;
  items.reserve(length_of(array));
  for (long i = 0; i < length_of(array); ++i) items.push_back(convert(field(array, i)));
  return items;
}

std::size_t to_count(VALUE number) { return from_ruby<std::size_t>(number); }

std::string to_name(VALUE symbol) { return from_ruby<Symbol>(symbol).name; }

Operation to_operation(VALUE row) {
  const auto* const kind = std::find(kKindNames.begin(), kKindNames.end(), to_name(field(row, 0)));
  expect(kind != kKindNames.end());
  return {.kind = static_cast<Operation::Kind>(kind - kKindNames.begin()),
          .site = static_cast<std::uint32_t>(to_number(field(row, 1))),
          .targets = to_list(field(row, 2), to_count),
          .operands = to_list(field(row, 3), to_count),
          .numbers = to_list(field(row, 4), to_number),
          .name = to_name(field(row, 5))};
}

frontend::BasicBlock to_basic_block(VALUE row) {
  return {to_count(field(row, 0)), to_list(field(row, 1), to_operation)};
}

frontend::Function to_function(VALUE row) {
  return {.site = static_cast<std::uint32_t>(to_number(field(row, 0))),
          .label = to_number(field(row, 1)),
          .first_local = to_count(field(row, 2)),
          .first_slot = to_count(field(row, 3)),
          .end = to_count(field(row, 4)),
          .parameters = {to_list(field(row, 5), to_count), to_count(field(row, 6)),
                         RTEST(field(row, 7))},
          .strict = RTEST(field(row, 8)),
          .spreads = RTEST(field(row, 9)),
          .blocks = to_list(field(row, 10), to_basic_block)};
}

}  // namespace

frontend::Program program_from_ruby(VALUE program) {
  return {to_count(field(program, 0)), to_list(field(program, 1), to_function),
          RTEST(field(program, 2)), RTEST(field(program, 3))};
}

}  // namespace pararuby::binding
