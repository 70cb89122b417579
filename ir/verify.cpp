#include "ir/verify.h"

#include <algorithm>
#include <span>
#include <string>

#include "ir/limits.h"
#include "ir/stage.h"
#include "ir/verify_function.h"
#include "proto/dtypes.h"
#include "support/error.h"

namespace pararuby::ir {
namespace {

Types widened_types(const Dtypes& dtypes, const std::string& what) {
  check_limit(dtypes.size(), kMostColumns, what);
  Types types;
  for (const int number : dtypes) {
    if (number == v1::DTYPE_UNSPECIFIED || !v1::Dtype_IsValid(number)) {
      refuse_stage("there is no dtype " + std::to_string(number));
    }
    types.push_back(traits_of(static_cast<v1::Dtype>(number)).type);
  }
  return types;
}

Sources sources_of(const v1::Stage& stage) {
  return {widened_types(stage.inputs(), "inputs"), widened_types(stage.tables(), "tables"),
          widened_types(stage.windows(), "windows"),
          checked_types(stage.parameters(), kMostParameters, "parameters"), true};
}

void verify_matrix_stage(const v1::Stage& stage) {
  const int dtype = stage.has_gemm() ? stage.gemm().dtype() : v1::DTYPE_FLOAT64;
  if (dtype != v1::DTYPE_FLOAT32 && dtype != v1::DTYPE_FLOAT64) {
    refuse_stage("a product is of float32 or float64");
  }
  if (stage.has_element() || !stage.parameters().empty()) {
    refuse_stage("matrices take no element and no parameters");
  }
  const int tables = has_a_as_table(stage) ? 2 : 1;
  if (stage.tables_size() != tables || stage.windows_size() != 2 - tables ||
      stage.inputs_size() > (stage.has_gemm() ? 1 : 0)) {
    refuse_stage("it has the wrong number of tables, windows or inputs for its matrices");
  }
  for (const Dtypes* columns : {&stage.inputs(), &stage.tables(), &stage.windows()}) {
    if (std::ranges::count(*columns, dtype) != columns->size()) {
      refuse_stage("its matrices differ in dtype");
    }
  }
}

void verify_combine(const v1::Function& function, const Types& columns, const Sources& sources) {
  if (columns.empty()) refuse_stage("a reduction needs a column");
  Types both = columns;
  both.insert(both.end(), columns.begin(), columns.end());
  const Types results = verify_function(function, "combine", both, sources);
  if (results != columns)
    refuse_stage("combine gives " + spell(results) + ", not " + spell(columns));
}

void check_outputs(const v1::Stage& stage, const std::string& giver, const Types& given) {
  const Types outputs = widened_types(outputs_of(stage), "outputs");
  if (outputs != given) {
    refuse_stage(giver + " gives " + spell(given) + " but the outputs hold " + spell(outputs));
  }
}

void verify_fold(const v1::Stage& stage, std::span<const v1::Type> columns,
                 const Sources& sources) {
  if (!v1::Stage::Fold::Keeps_IsValid(stage.fold().keeps())) refuse_stage("its fold keeps nothing");
  if (folds_by_key(stage)) {
    if (columns.empty() || columns.front() != v1::TYPE_INTEGER) {
      refuse_stage("a fold by key needs an integer first");
    }
    columns = columns.subspan(1);
  }
  const Dtypes& states = outputs_of(stage);
  if (states.empty() || stage.tables_size() < states.size() ||
      !std::equal(states.begin(), states.end(), stage.tables().end() - states.size())) {
    refuse_stage("its last tables do not hold its fold's state");
  }
  Types arguments = widened_types(states, "outputs");
  arguments.insert(arguments.end(), columns.begin(), columns.end());
  check_outputs(stage, "step", verify_function(stage.fold().step(), "step", arguments, sources));
}

void check_short_parameters(const v1::Stage& stage) {
  std::int64_t before = -1;
  for (const std::int64_t number : stage.short_parameters()) {
    if (number <= before || number >= stage.parameters_size() ||
        stage.parameters(static_cast<int>(number)) != v1::TYPE_INTEGER) {
      refuse_stage("its short parameters are not integer ones in ascending order");
    }
    before = number;
  }
}

}  // namespace

void verify_stage(const v1::Stage& stage) {
  check_short_parameters(stage);
  if (has_matrices(stage)) return verify_matrix_stage(stage);
  Sources sources = sources_of(stage);
  const Types columns = verify_function(stage.element(), "element", {}, sources);
  sources.has_index = false;

  if (has_tree(stage)) verify_combine(combine_of(stage), columns, sources);
  switch (stage.sink_case()) {
    case v1::Stage::kReduce:
      return;
    case v1::Stage::kStore:
    case v1::Stage::kCount:
      return check_outputs(stage, "element", columns);
    case v1::Stage::kScan:
      return check_outputs(stage, "finish",
                           verify_function(stage.scan().finish(), "finish", columns, sources));
    case v1::Stage::kSelect:
      if (columns.empty() || columns.front() != v1::TYPE_BOOL) {
        refuse_stage("element gives " + spell(columns) + " but a select needs a bool first");
      }
      return check_outputs(stage, "after its bool, element", {columns.begin() + 1, columns.end()});
    case v1::Stage::kFold:
      return verify_fold(stage, columns, sources);
    default:
      refuse_stage("it has no sink");
  }
}

void verify_rewritten(const v1::Stage& stage, const v1::Function& function,
                      const std::string& name) {
  Sources sources = sources_of(stage);
  sources.is_rewritten = true;
  try {
    verify_function(function, name,
                    checked_types(function.arguments(), 2 * kMostColumns, "arguments"), sources);
  } catch (const Error& error) {
    throw Error(ErrorKind::kInternal, error.what());
  }
}

}  // namespace pararuby::ir
