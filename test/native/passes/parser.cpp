#include "test/native/passes/parser.h"

#include <algorithm>
#include <bit>
#include <regex>
#include <sstream>
#include <stdexcept>

#include "ir/printer.h"
#include "ir/verify.h"
#include "proto/dtypes.h"

namespace pararuby::test {
namespace {

template <class Enum>
Enum named(const std::string& word) {
  const auto& all = *google::protobuf::GetEnumDescriptor<Enum>();
  for (int i = 0; i < all.value_count(); ++i) {
    if (ir::word_for(all.value(i)->name()) == word)
      return static_cast<Enum>(all.value(i)->number());
  }
  throw std::invalid_argument("there is no " + all.name() + " " + word);
}

template <class Enum>
void read_list(std::istream& words, google::protobuf::RepeatedField<int>& list) {
  for (std::string word; words >> word;) list.Add(named<Enum>(word));
}

void read_instruction(const std::string& line, v1::Function& function) {
  v1::Instruction& instruction = *function.add_body();
  v1::Type type = v1::TYPE_UNSPECIFIED;
  std::istringstream words(std::regex_replace(line, std::regex("[,=\"]"), " "));
  for (std::string word; words >> word;) {
    if (word.ends_with(':')) {
      const int value = std::stoi(word.substr(1));
      words >> word;
      function.mutable_values()->Resize(std::max(function.values_size(), value + 1), v1::TYPE_BOOL);
      function.set_values(value, type = named<v1::Type>(word));
      instruction.add_results(value);
    } else if (instruction.opcode() == v1::OPCODE_UNSPECIFIED) {
      instruction.set_opcode(named<v1::Opcode>(word));
    } else if (word.starts_with('#')) {
      const bool is_real = instruction.opcode() == v1::OPCODE_CONSTANT && is_float(type);
      instruction.set_immediate(is_real ? std::bit_cast<std::int64_t>(std::stod(word.substr(1)))
                                        : std::stoll(word.substr(1)));
    } else if (word.starts_with('v')) {
      instruction.add_operands(std::stoi(word.substr(1)));
    } else {
      instruction.set_name(word);
    }
  }
}

v1::Dtype widest(int type) {
  if (type == v1::TYPE_INTEGER) return v1::DTYPE_INT64;
  return named<v1::Dtype>(ir::word_for(v1::Type_Name(type)));
}

}  // namespace

v1::Stage parse(const std::string& text) {
  v1::Stage stage;
  stage.set_short_indices(true);
  v1::Function* function = stage.mutable_element();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string first;
    if (!(words >> first) || first == "sink" || first == "element") continue;
    if (first == "inputs") {
      read_list<v1::Dtype>(words, *stage.mutable_inputs());
    } else if (first == "tables") {
      read_list<v1::Dtype>(words, *stage.mutable_tables());
    } else if (first == "windows") {
      read_list<v1::Dtype>(words, *stage.mutable_windows());
    } else if (first == "parameters") {
      read_list<v1::Type>(words, *stage.mutable_parameters());
    } else if (first == "takes") {
      read_list<v1::Type>(words, *function->mutable_arguments());
    } else if (first == "gives") {
      read_list<v1::Type>(words, *function->mutable_results());
    } else if (first == "step") {
      function = stage.mutable_fold()->mutable_step();
    } else {
      read_instruction(line, *function);
    }
  }
  auto& outputs = stage.has_fold() ? *stage.mutable_fold()->mutable_outputs()
                                   : *stage.mutable_store()->mutable_outputs();
  for (const int type : function->results()) outputs.Add(widest(type));
  ir::verify_stage(stage);
  return stage;
}

}  // namespace pararuby::test
