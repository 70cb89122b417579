#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "ext/pararuby/frontend/values/tree.h"

namespace pararuby::frontend {

__extension__ using Int128 = __int128;

// Writes straight-line instructions, and folds those whose operands are constants. Nothing is
// written at a point that cannot be reached.
class Builder {
 public:
  struct Definition {
    v1::Type type = v1::TYPE_UNSPECIFIED;
    v1::Opcode opcode = v1::OPCODE_UNSPECIFIED;  // unspecified where paths meet
    std::int64_t immediate = 0;
    std::vector<Id> operands{};
    bool never_negative = false;
  };

  // Sends what is written to another body while it lives.
  class Inside {
   public:
    Inside(Builder& builder, Body& body);
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    ~Inside() { builder_.current_ = outer_; }

   private:
    Builder& builder_;
    Body* outer_;
  };

  Builder();

  // Starts the body again. Global values keep their names.
  void restart();

  std::uint32_t site = 0;
  bool reachable = true;

  // Throws a CompileError at the current site.
  [[noreturn]] void refuse(const std::string& message) const;

  [[nodiscard]] const Definition& definition(Id id) const;
  [[nodiscard]] v1::Type type_of(Id id) const { return definition(id).type; }
  [[nodiscard]] std::optional<std::int64_t> integer_constant(Id id) const;
  [[nodiscard]] std::optional<double> float_constant(Id id) const;
  [[nodiscard]] std::optional<Int128> oversized_constant(Id id) const;
  // Every local value made from now on has this name or a higher one.
  [[nodiscard]] Id next_local() const { return kFirstLocal + static_cast<Id>(locals_.size()); }

  Id integer(std::int64_t value) { return global(v1::OPCODE_CONSTANT, v1::TYPE_INTEGER, value); }
  // A constant beyond 64 bits, such as 2**64. It can be folded, but faults if it is used.
  Id oversized(Int128 value);
  Id real(double value, v1::Type type = v1::TYPE_FLOAT64);
  Id zero(v1::Type type) { return global(v1::OPCODE_CONSTANT, type, 0); }
  Id global(v1::Opcode opcode, v1::Type type, std::int64_t immediate, bool never_negative = false);
  // A result of a BLOCK or a LOOP.
  Id meeting(v1::Type type) { return local({.type = type}); }

  // An instruction whose result has the type that its opcode and operands imply.
  Id apply(v1::Opcode opcode, std::initializer_list<Id> operands);
  Id emit(v1::Opcode opcode, v1::Type type, std::vector<Id> operands, std::int64_t immediate = 0,
          std::string_view name = {});

  Id both(Id a, Id b) { return apply(v1::OPCODE_AND, {a, b}); }
  Id any(Id a, Id b) { return apply(v1::OPCODE_OR, {a, b}); }
  Id invert(Id a) { return apply(v1::OPCODE_NOT, {a}); }
  Id equal(Id a, Id b) { return apply(v1::OPCODE_EQUAL, {a, b}); }
  Id less(Id a, Id b) { return apply(v1::OPCODE_LESS, {a, b}); }
  Id at_most(Id a, Id b) { return apply(v1::OPCODE_LESS_EQUAL, {a, b}); }
  Id select(Id condition, Id a, Id b) { return apply(v1::OPCODE_SELECT, {condition, a, b}); }
  Id convert(Id a, v1::Type type);
  // The constant `value` in the type of the float `model`.
  Id like(Id model, double value) { return real(value, type_of(model)); }
  Id is_nan(Id real) { return invert(equal(real, real)); }
  Id is_finite(Id real);

  void check(Id failed, v1::FaultKind kind, Id detail = kAbsent);

  Statement& append(std::unique_ptr<Statement> statement);
  Statement& append(Statement statement);
  void splice(Body& body);
  Body& root() { return root_; }

 private:
  Id local(Definition definition);
  [[nodiscard]] bool yields_no_negative(v1::Opcode opcode, const std::vector<Id>& operands) const;

  std::vector<Definition> globals_;
  std::map<std::tuple<v1::Opcode, v1::Type, std::int64_t>, Id> global_names_;
  std::vector<Definition> locals_;
  std::map<Id, Int128> oversized_;
  Body root_;
  Body* current_ = &root_;
};

// The value of an instruction, if that is known without running it.
std::optional<Id> fold(Builder& builder, v1::Opcode opcode, v1::Type type,
                       const std::vector<Id>& operands);
// The same for logic on bools, where one is kNo or kYes. NOT has its operand in both places.
std::optional<Id> fold_logic(v1::Opcode opcode, Id a, Id b);

}  // namespace pararuby::frontend
