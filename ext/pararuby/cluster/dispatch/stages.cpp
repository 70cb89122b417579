#include "ext/pararuby/cluster/dispatch/stages.h"

#include <utility>

#include "ir/builder.h"
#include "proto/dtypes.h"

namespace pararuby::cluster {
namespace {

// Writes a pass over some columns, whose element is straight-line code.
class PassWriter {
 public:
  explicit PassWriter(const Columns& columns) {
    pass_.array_size = columns.front()->size();
    for (const auto& column : columns) {
      inputs_.push_back(code_.compute(v1::OPCODE_INPUT, traits_of(column->dtype()).type, {},
                                      stage_.inputs_size()));
      stage_.add_inputs(column->dtype());
      pass_.inputs.push_back({column});
    }
  }

  [[nodiscard]] v1::Stage& stage() { return stage_; }
  [[nodiscard]] ir::Builder& code() { return code_; }
  [[nodiscard]] const ir::Values& inputs() const { return inputs_; }

  ir::Value add_parameter(std::int64_t value) {
    stage_.add_parameters(v1::TYPE_INTEGER);
    pass_.parameters.push_back(value);
    return code_.integer(v1::OPCODE_PARAMETER, {}, stage_.parameters_size() - 1);
  }

  Pass returning(const ir::Values& results) {
    v1::Function& function = *stage_.mutable_element();
    code_.add(v1::OPCODE_RETURN, results);
    for (const ir::Value result : results)
      function.add_results(function.values(static_cast<int>(result)));
    pass_.stage = std::make_shared<const SealedStage>(std::move(stage_));
    return std::move(pass_);
  }

 private:
  Pass pass_;
  v1::Stage stage_;
  ir::Builder code_{*stage_.mutable_element()};
  ir::Values inputs_;
};

}  // namespace

Pass copying(const Columns& columns) {
  PassWriter writer(columns);
  *writer.stage().mutable_store()->mutable_outputs() = writer.stage().inputs();
  return writer.returning(writer.inputs());
}

Pass sampling(const Columns& columns, std::int64_t step) {
  PassWriter writer(columns);
  *writer.stage().mutable_select()->mutable_outputs() = writer.stage().inputs();
  ir::Builder& code = writer.code();
  const ir::Value index = code.integer(v1::OPCODE_INDEX, {});
  const ir::Value rest = code.integer(v1::OPCODE_AND, {index, writer.add_parameter(step - 1)});
  ir::Values results{code.test(v1::OPCODE_EQUAL, {rest, code.constant(0)})};
  results.insert(results.end(), writer.inputs().begin(), writer.inputs().end());
  return writer.returning(results);
}

Pass adding(const Columns& columns) {
  PassWriter writer(columns);
  writer.stage().mutable_store()->add_outputs(v1::DTYPE_INT64);
  return writer.returning({writer.code().integer(v1::OPCODE_WRAPPING_ADD, writer.inputs())});
}

}  // namespace pararuby::cluster
