#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ir/opcodes.h"

namespace pararuby::test {

using namespace v1;  // the IR's enumerators carry their own prefixes

using Value = std::uint32_t;
using Values = std::vector<Value>;
using Word = std::int64_t;
using Words = std::vector<Word>;

inline Word word_of(double value) { return std::bit_cast<Word>(value); }
inline double float_of(Word word) { return std::bit_cast<double>(word); }

// Appends instructions to a function, and checks nothing.
class Builder {
 public:
  using Code = std::function<void()>;

  explicit Builder(Function* function) : function_(*function) {}

  [[nodiscard]] Type type_of(Value value) const {
    return function_.values(static_cast<int>(value));
  }

  // Each instruction's site is 1000 plus its position.
  Instruction& add(Opcode opcode, const Values& operands = {}, Word immediate = 0) {
    Instruction& instruction = *function_.add_body();
    instruction.set_opcode(opcode);
    instruction.mutable_operands()->Add(operands.begin(), operands.end());
    instruction.set_immediate(immediate);
    instruction.set_site(999 + function_.body_size());
    return instruction;
  }

  Value make(Type type, Opcode opcode, const Values& operands = {}, Word immediate = 0) {
    return define(add(opcode, operands, immediate), {type})[0];
  }

  // For an operation that gives a bool if it compares, and otherwise its last operand's type.
  Value op(Opcode opcode, const Values& operands) {
    const bool compares = ir::is_in(opcode, ir::Family::kComparison);
    return make(compares ? TYPE_BOOL : type_of(operands.back()), opcode, operands);
  }

  Value math(const std::string& name, const Values& operands) {
    Instruction& instruction = add(OPCODE_MATH, operands);
    instruction.set_name(name);
    return define(instruction, {type_of(operands[0])})[0];
  }

  Value integer(Word value) { return make(TYPE_INTEGER, OPCODE_CONSTANT, {}, value); }
  Value real(double value) { return make(TYPE_FLOAT64, OPCODE_CONSTANT, {}, word_of(value)); }
  Value index() { return make(TYPE_INTEGER, OPCODE_INDEX); }
  Value input(int number, Type type = TYPE_INTEGER) { return make(type, OPCODE_INPUT, {}, number); }
  Value parameter(int number, Type type = TYPE_INTEGER) {
    return make(type, OPCODE_PARAMETER, {}, number);
  }

  Value argument(Type type) {
    function_.add_arguments(type);
    return make(type, OPCODE_ARGUMENT, {}, function_.arguments_size() - 1);
  }

  void scratch(Type type, std::uint32_t length) {
    Scratch& array = *function_.add_scratch();
    array.set_type(type);
    array.set_length(length);
  }

  Values block(const std::vector<Type>& types, const Code& body) {
    Values results = define(add(OPCODE_BLOCK), types);
    body();
    add(OPCODE_END);
    return results;
  }

  void loop(const Values& initial, const std::function<Values(const Values&)>& body) {
    std::vector<Type> types;
    for (const Value value : initial) types.push_back(type_of(value));
    add(OPCODE_END, body(define(add(OPCODE_LOOP, initial), types)));
  }

  void branch(Value condition, const Code& first, const Code& second = {}) {
    add(OPCODE_IF, {condition});
    first();
    if (second) {
      add(OPCODE_ELSE);
      second();
    }
    add(OPCODE_END);
  }

  void leave(int depth, const Values& results = {}) { add(OPCODE_BREAK, results, depth); }

  // Carries values while the condition holds, and gives them as they then are.
  Values repeat(const Values& initial, const std::function<Value(const Values&)>& condition,
                const std::function<Values(const Values&)>& step) {
    std::vector<Type> types;
    for (const Value value : initial) types.push_back(type_of(value));
    return block(types, [&] {
      loop(initial, [&](const Values& carried) {
        return block(types, [&] {
          branch(
              condition(carried), [&] { leave(0, step(carried)); }, [&] { leave(1, carried); });
        });
      });
    });
  }

  void give(const Values& results) {
    for (const Value value : results) function_.add_results(type_of(value));
    add(OPCODE_RETURN, results);
  }

 private:
  Values define(Instruction& instruction, const std::vector<Type>& types) {
    Values results;
    for (const Type type : types) {
      results.push_back(function_.values_size());
      instruction.add_results(results.back());
      function_.add_values(type);
    }
    return results;
  }

  Function& function_;
};

}  // namespace pararuby::test
