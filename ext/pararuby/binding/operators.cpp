// The binary operators of NDArray. lib/ has the block of each, and converts unusual operands.
#include <array>
#include <limits>
#include <string>

#include "ext/pararuby/binding/arrays.h"
#include "ext/pararuby/binding/definitions.h"
#include "ext/pararuby/binding/sites.h"
#include "proto/dtypes.h"

namespace pararuby::binding {
namespace {

using frontend::Capture;

constexpr std::array kOperators{"+", "-", "*",  "/", "%",  "**", "&", "|",
                                "^", "<", "<=", ">", ">=", "eq", "ne"};

// A number is captured, so changing it compiles nothing. Only squaring is worth a kernel of its
// own.
enum Form : std::uint8_t { kArrays, kNumberOnLeft, kNumberOnRight, kSquare, kForms };

struct Operator {
  VALUE name = Qnil;
  std::string_view text;
  std::array<frontend::Block*, kForms> blocks{};

  frontend::Block& block(Form form) {
    if (blocks[form] == nullptr) {
      const VALUE made = call_library("Operators", "block", name, INT2FIX(form));
      rb_gc_register_mark_object(made);
      blocks[form] = &Handle<frontend::Block>::from(made);
    }
    return *blocks[form];
  }

  // From operands that are not negative, these never give more bits than they were given.
  [[nodiscard]] bool stays_unsigned() const { return text.find_first_of("&|^/%") == 0; }
};

std::array<Operator, kOperators.size()> operators;

bool is_usual(VALUE operand) {
  if (RB_FLOAT_TYPE_P(operand) || operand == Qtrue || operand == Qfalse) return true;
  if (!RB_INTEGER_TYPE_P(operand)) return Handle<Array>::is(operand);
  const std::optional<__int128> wide = wide_integer_from_ruby(operand);
  return wide && *wide >= std::numeric_limits<std::int64_t>::min();
}

bool gives_uint64(const graph::Operands& arrays, const graph::Captures& numbers) {
  bool has_uint64 = false;
  for (const graph::NodePtr& array : arrays) {
    if (!graph::holds_integers(*array) || traits_of(array->type().dtype).lowest < 0) return false;
    has_uint64 = has_uint64 || array->type().dtype == v1::DTYPE_UINT64;
  }
  if (numbers.values.empty()) return has_uint64;
  const Capture& number = numbers.values.front();
  return number.kind == Capture::Kind::kUnsigned ||
         (has_uint64 && number.kind == Capture::Kind::kInteger && number.bits >= 0);
}

// Gives the shape of the result.
graph::Shape broadcast(const Operator& own, VALUE left, VALUE right, graph::Operands& nodes) {
  const Array& first = array_in(left);
  if (const Array& second = array_in(right);
      first.shape == second.shape &&
      (!graph::is_symbolic(first.shape) || first.node->extent() == second.node->extent())) {
    nodes = {first.node, second.node};
    return open_shape(first);
  }
  const std::array arrays{from_ruby<Array>(left), from_ruby<Array>(right)};
  const std::optional<graph::Shape> shape = graph::broadcast(arrays[0].shape, arrays[1].shape);
  if (!shape) {
    throw Error(ErrorKind::kShape, "`" + std::string(own.text) + "` cannot broadcast shapes " +
                                       graph::to_string(arrays[0].shape) + " and " +
                                       graph::to_string(arrays[1].shape));
  }
  for (const Array& array : arrays) nodes.push_back(stretch(array, *shape).node);
  return *shape;
}

Array operate(Operator& own, VALUE left, VALUE right) {
  if (!is_usual(left)) left = call_library("Operators", "operand", own.name, left, right);
  if (!is_usual(right)) right = call_library("Operators", "operand", own.name, right, left);
  Form form = !Handle<Array>::is(left)    ? kNumberOnLeft
              : !Handle<Array>::is(right) ? kNumberOnRight
                                          : kArrays;
  graph::Operands nodes;
  graph::Shape shape;
  graph::Captures number;
  if (form == kArrays) {
    shape = broadcast(own, left, right, nodes);
  } else {
    const Array& array = array_in(form == kNumberOnLeft ? right : left);
    nodes = {array.node};
    shape = open_shape(array);
    add_number(form == kNumberOnLeft ? left : right, number);
  }
  std::optional<frontend::ElementType> dtype;
  if (own.stays_unsigned() && gives_uint64(nodes, number)) dtype = {v1::DTYPE_UINT64};
  if (right == INT2FIX(2) && own.text == "**") form = kSquare;
  return map_nodes(own.block(form), number, std::move(nodes), shape, false, dtype,
                   site_of_caller(own.name));
}

template <std::size_t kNumber>
Array apply_operator(VALUE left, VALUE right) {
  refuse_block_and_keywords(kOperators[kNumber]);
  return operate(operators[kNumber], left, right);
}

Array apply_named(VALUE name, VALUE left, VALUE right) {
  auto* const found = std::ranges::find(operators, name, &Operator::name);
  graph::require(found != operators.end(), "there is no such operator");
  return operate(*found, left, right);
}

}  // namespace

void define_operators(VALUE native) {
  [&]<std::size_t... kNumber>(std::index_sequence<kNumber...>) {
    operators = {Operator{to_ruby(Symbol{kOperators[kNumber]}), kOperators[kNumber]}...};
    (define_method<apply_operator<kNumber>>(Handle<Array>::ruby_class(), kOperators[kNumber]), ...);
  }
  (std::make_index_sequence<kOperators.size()>{});
  define_function<apply_named>(native, "operate");
}

}  // namespace pararuby::binding
