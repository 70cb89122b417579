// Changes to bytes seldom leave a stage that verifies, so most mutations work on the messages.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "ir/limits.h"
#include "ir/math_functions.h"
#include "ir/opcodes.h"
#include "test/libfuzzer/request.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace pararuby::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Limits = std::numeric_limits<std::int64_t>;

class Mutation {
 public:
  explicit Mutation(unsigned seed) : random_(seed) {}

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  void change(Request& request) {
    const int kind = below(8);
    if (kind < 3) return change_field(request.task);
    if (kind < 5) return change_field(request.stage);
    v1::Function& function = any_function(request.stage);
    if (function.body().empty()) return;
    const int position = below(function.body_size());
    kind == 5 ? rewire(function, position) : insert_operation(function, position);
  }

 private:
  std::int64_t number_near(std::int64_t old) {
    constexpr std::array<std::int64_t, 9> kEdges{
        0, 32, 64, 4096, 1L << 31, 1L << 32, 1L << 53, ir::kFarthestEntry, Limits::min()};
    const int kind = below(4);
    if (kind == 0) return below(100);
    const std::uint64_t base = kind == 1 ? kEdges.at(below(kEdges.size())) : old;
    const std::uint64_t near = base + below(5) - 2;
    return static_cast<std::int64_t>(below(8) == 0 ? -near : near);
  }

  // Any field at any depth, so that one added to the protocol is covered at once.
  void change_field(Message& message) {
    const auto& access = *message.GetReflection();
    std::vector<const FieldDescriptor*> present;
    access.ListFields(message, &present);
    const FieldDescriptor* field =
        present.empty() || below(4) == 0
            ? message.GetDescriptor()->field(below(message.GetDescriptor()->field_count()))
            : present[below(present.size())];
    if (below(16) == 0) return access.ClearField(&message, field);
    const bool is_message = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
    if (!field->is_repeated()) {
      return is_message ? descend(*access.MutableMessage(&message, field))
                        : change_scalar(message, field);
    }

    const int size = access.FieldSize(message, field);
    if (size > 0 && below(8) == 0) {
      return access.SwapElements(&message, field, below(size), below(size));
    }
    if (size > 0 && below(8) == 0) return access.RemoveLast(&message, field);
    if (is_message && size > 0 && below(8) != 0) {
      return descend(*access.MutableRepeatedMessage(&message, field, below(size)));
    }
    append(message, field);
    if (size > 0 && below(4) != 0) {
      access.SwapElements(&message, field, below(size), size);
      access.RemoveLast(&message, field);
    }
  }

  void descend(Message& message) {
    if (message.GetDescriptor()->field_count() > 0) change_field(message);
  }

  int enumerator(const FieldDescriptor* field) {
    const auto& type = *field->enum_type();
    return below(16) == 0 ? below(200) - 50 : type.value(below(type.value_count()))->number();
  }

  void change_scalar(Message& message, const FieldDescriptor* field) {
    constexpr std::array kReals{0.0, 1.0, -1.0, 0.5, 1e308, double{INFINITY}, double{NAN}};
    const auto& access = *message.GetReflection();
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT64:
        return access.SetInt64(&message, field, number_near(access.GetInt64(message, field)));
      case FieldDescriptor::CPPTYPE_UINT64:
        return access.SetUInt64(
            &message, field,
            number_near(static_cast<std::int64_t>(access.GetUInt64(message, field))));
      case FieldDescriptor::CPPTYPE_UINT32:
        return access.SetUInt32(&message, field, number_near(access.GetUInt32(message, field)));
      case FieldDescriptor::CPPTYPE_BOOL:
        return access.SetBool(&message, field, !access.GetBool(message, field));
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return access.SetDouble(&message, field, kReals.at(below(kReals.size())));
      case FieldDescriptor::CPPTYPE_ENUM:
        return access.SetEnumValue(&message, field, enumerator(field));
      case FieldDescriptor::CPPTYPE_STRING:
        return access.SetString(&message, field,
                                std::string(kMathFunctions.at(below(kMathFunctions.size())).name) +
                                    (below(8) == 0 ? "\"\n#error" : ""));
      default:
        return;
    }
  }

  void append(Message& message, const FieldDescriptor* field) {
    const auto& access = *message.GetReflection();
    const int size = access.FieldSize(message, field);
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_INT64:
        return access.AddInt64(&message, field, number_near(0));
      case FieldDescriptor::CPPTYPE_UINT64:
        return access.AddUInt64(&message, field, number_near(0));
      case FieldDescriptor::CPPTYPE_UINT32:
        return access.AddUInt32(&message, field, below(40));
      case FieldDescriptor::CPPTYPE_ENUM:
        return access.AddEnumValue(&message, field, enumerator(field));
      case FieldDescriptor::CPPTYPE_MESSAGE: {
        Message& added = *access.AddMessage(&message, field);
        if (size > 0) added.CopyFrom(access.GetRepeatedMessage(message, field, below(size)));
        return descend(added);
      }
      default:
        return;
    }
  }

  v1::Function& any_function(v1::Stage& stage) {
    if (stage.has_reduce() && below(2) == 0) return *stage.mutable_reduce()->mutable_combine();
    if (stage.has_scan() && below(3) == 0) return *stage.mutable_scan()->mutable_combine();
    if (stage.has_scan() && below(2) == 0) return *stage.mutable_scan()->mutable_finish();
    return *stage.mutable_element();
  }

  static v1::Type type_of(const v1::Function& function, std::uint32_t value) {
    const bool is_known = value < static_cast<std::uint32_t>(function.values_size());
    return is_known ? function.values(static_cast<int>(value)) : v1::TYPE_UNSPECIFIED;
  }

  // A value that an earlier instruction defines. It may be out of scope.
  std::uint32_t value_before(const v1::Function& function, int position) {
    for (int earlier = below(position + 1) - 1; earlier >= 0; --earlier) {
      const auto& results = function.body(earlier).results();
      if (!results.empty()) return results[below(results.size())];
    }
    return 0;
  }

  // Gives an operand another value of its type.
  void rewire(v1::Function& function, int position) {
    for (std::uint32_t& operand : *function.mutable_body(position)->mutable_operands()) {
      const std::uint32_t other = value_before(function, position);
      if (type_of(function, other) == type_of(function, operand)) operand = other;
    }
  }

  // Has an operand come from a new constant or a new, well-typed operation.
  void insert_operation(v1::Function& function, int position) {
    auto& operands = *function.mutable_body(position)->mutable_operands();
    if (operands.empty()) return;
    std::uint32_t& operand = operands[below(operands.size())];
    const v1::Type type = type_of(function, operand);
    v1::Instruction added = operation_giving(type, function, position, operand);
    added.add_results(operand = function.values_size());
    function.add_values(type);
    *function.add_body() = std::move(added);
    auto& body = *function.mutable_body();
    std::rotate(body.pointer_begin() + position, body.pointer_end() - 1, body.pointer_end());
  }

  v1::Instruction operation_giving(v1::Type type, const v1::Function& function, int position,
                                   std::uint32_t old) {
    v1::Instruction operation;
    for (int tries = 0; tries < 60; ++tries) {
      operation.set_opcode(static_cast<v1::Opcode>(below(v1::Opcode_MAX + 1)));
      operation.clear_operands();
      ir::Types types;
      for (int count = 1 + below(4); count > 0; --count) {
        const std::uint32_t value = below(3) == 0 ? old : value_before(function, position);
        operation.add_operands(value);
        types.push_back(type_of(function, value));
        if (ir::fits_signature(operation.opcode(), types, type)) return operation;
      }
    }
    operation.set_opcode(v1::OPCODE_CONSTANT);
    operation.clear_operands();
    operation.set_immediate(type == v1::TYPE_BOOL ? below(2) : number_near(0));
    return operation;
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace pararuby::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  pararuby::fuzz::Mutation mutation(seed);
  auto request = pararuby::fuzz::Request::parse({data, size});
  if (!request || mutation.below(8) == 0) return LLVMFuzzerMutate(data, size, most);
  mutation.change(*request);
  const std::string bytes = request->bytes();
  if (bytes.size() > most) return LLVMFuzzerMutate(data, size, most);
  std::copy(bytes.begin(), bytes.end(), data);
  return bytes.size();
}
