#include "ext/pararuby/frontend/values/builder.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ext/pararuby/frontend/values/kernel.h"
#include "ir/opcodes.h"
#include "proto/dtypes.h"

namespace pararuby::frontend {

Builder::Inside::Inside(Builder& builder, Body& body)
    : builder_(builder), outer_(std::exchange(builder.current_, &body)) {
  builder.reachable = true;
}

Builder::Builder() {
  global(v1::OPCODE_CONSTANT, v1::TYPE_BOOL, 0);  // kNo
  global(v1::OPCODE_CONSTANT, v1::TYPE_BOOL, 1);  // kYes
}

void Builder::restart() {
  locals_.clear();
  oversized_.clear();
  root_.clear();
  reachable = true;
}

void Builder::refuse(const std::string& message) const { throw CompileError(site, message); }

const Builder::Definition& Builder::definition(Id id) const {
  // After a sure fault, a method goes on with values that have no parts, and writes nothing.
  if (id == kAbsent && !reachable) return globals_.front();
  return id < kFirstLocal ? globals_.at(id) : locals_.at(id - kFirstLocal);
}

std::optional<std::int64_t> Builder::integer_constant(Id id) const {
  if (id >= kFirstLocal) return std::nullopt;
  const Definition& known = definition(id);
  if (known.opcode != v1::OPCODE_CONSTANT || known.type != v1::TYPE_INTEGER) return std::nullopt;
  return known.immediate;
}

std::optional<double> Builder::float_constant(Id id) const {
  if (id >= kFirstLocal) return std::nullopt;
  const Definition& known = definition(id);
  if (known.opcode != v1::OPCODE_CONSTANT || !is_float(known.type)) return std::nullopt;
  return std::bit_cast<double>(known.immediate);
}

std::optional<Int128> Builder::oversized_constant(Id id) const {
  const auto found = oversized_.find(id);
  return found == oversized_.end() ? std::nullopt : std::optional(found->second);
}

Id Builder::oversized(Int128 value) {
  const auto low = static_cast<std::int64_t>(value);
  const Id faulting = apply(v1::OPCODE_NARROW, {integer(low), low < 0 ? kNo : kYes});
  oversized_[faulting] = value;
  return faulting;
}

Id Builder::real(double value, v1::Type type) {
  const double rounded = type == v1::TYPE_FLOAT32 ? static_cast<float>(value) : value;
  return global(v1::OPCODE_CONSTANT, type, std::bit_cast<std::int64_t>(rounded));
}

Id Builder::global(v1::Opcode opcode, v1::Type type, std::int64_t immediate, bool never_negative) {
  const auto [entry, added] =
      global_names_.try_emplace({opcode, type, immediate}, static_cast<Id>(globals_.size()));
  if (opcode == v1::OPCODE_CONSTANT) never_negative = immediate >= 0;
  if (added) globals_.push_back({type, opcode, immediate, {}, never_negative});
  return entry->second;
}

Id Builder::local(Definition definition) {
  locals_.push_back(std::move(definition));
  return next_local() - 1;
}

Id Builder::apply(v1::Opcode opcode, std::initializer_list<Id> operands) {
  const bool compares = ir::is_in(opcode, ir::Family::kComparison);
  const Id model = opcode == v1::OPCODE_SELECT ? operands.begin()[1] : *operands.begin();
  return emit(opcode, compares ? v1::TYPE_BOOL : type_of(model), operands);
}

Id Builder::emit(v1::Opcode opcode, v1::Type type, std::vector<Id> operands, std::int64_t immediate,
                 std::string_view name) {
  if (const std::optional<Id> known = fold(*this, opcode, type, operands)) return *known;
  const bool never_negative = type == v1::TYPE_INTEGER && yields_no_negative(opcode, operands);
  const Id result = local({type, opcode, immediate, operands, never_negative});
  if (reachable) append({opcode, site, {result}, std::move(operands), immediate, name});
  return result;
}

bool Builder::yields_no_negative(v1::Opcode opcode, const std::vector<Id>& operands) const {
  const auto sure = [&](Id id) { return definition(id).never_negative; };
  switch (opcode) {
    case v1::OPCODE_AND:
      return std::any_of(operands.begin(), operands.end(), sure);
    case v1::OPCODE_OR:
    case v1::OPCODE_XOR:
    case v1::OPCODE_ADD:
    case v1::OPCODE_MULTIPLY:
    case v1::OPCODE_DIVIDE:
      return std::all_of(operands.begin(), operands.end(), sure);
    case v1::OPCODE_SHIFT_LEFT:
    case v1::OPCODE_SHIFT_RIGHT:
      return sure(operands.front());
    case v1::OPCODE_MODULO:
    case v1::OPCODE_MULTIPLY_MODULO:
      return sure(operands.back());
    case v1::OPCODE_SHIFT_RIGHT_UNSIGNED:
      return integer_constant(operands.back()).value_or(0) != 0;
    default:
      return opcode == v1::OPCODE_WRAP_INDEX || opcode == v1::OPCODE_BIT_LENGTH;
  }
}

Id Builder::convert(Id a, v1::Type type) {
  return type_of(a) == type ? a : emit(v1::OPCODE_CONVERT, type, {a});
}

Id Builder::is_finite(Id real) {
  return less(apply(v1::OPCODE_ABSOLUTE, {real}),
              like(real, std::numeric_limits<double>::infinity()));
}

void Builder::check(Id failed, v1::FaultKind kind, Id detail) {
  if (!reachable || failed == kNo) return;
  std::vector<Id> operands{failed};
  if (detail != kAbsent) operands.push_back(detail);
  // FAIL has no detail, so a sure fault that has one is a CHECK first.
  if (failed != kYes || detail != kAbsent) append({v1::OPCODE_CHECK, site, {}, operands, kind});
  if (failed != kYes) return;
  append({v1::OPCODE_FAIL, site, {}, {}, kind});
  reachable = false;
}

Statement& Builder::append(std::unique_ptr<Statement> statement) {
  return *current_->emplace_back(std::move(statement));
}

Statement& Builder::append(Statement statement) {
  return append(std::make_unique<Statement>(std::move(statement)));
}

void Builder::splice(Body& body) {
  for (auto& statement : body) append(std::move(statement));
  body.clear();
}

}  // namespace pararuby::frontend
