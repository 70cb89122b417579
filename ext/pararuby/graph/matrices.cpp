#include <map>
#include <tuple>
#include <utility>

#include "ext/pararuby/graph/nodes/operations.h"
#include "ext/pararuby/graph/plan/evaluation.h"
#include "ext/pararuby/graph/plan/primitive.h"
#include "ext/pararuby/graph/primitives.h"

namespace pararuby::graph {
namespace {

// The operands are B, A and perhaps C. They are bound as kernel.proto says.
class MatrixPrimitive final : public Primitive {
 public:
  MatrixPrimitive(std::shared_ptr<const SealedStage> stage, v1::Task::Matrices sizes,
                  std::string name, std::uint32_t site = 0)
      : stage_(std::move(stage)), sizes_(std::move(sizes)), name_(std::move(name)), site_(site) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] const SealedStage* unfused_stage() const override { return stage_.get(); }
  [[nodiscard]] bool makes_ranges() const override { return stage_->message().has_gemm(); }
  [[nodiscard]] bool has_exact_ranges() const override { return false; }

  [[nodiscard]] cluster::Columns make(const Node& node, const Recipe& recipe, IndexRange indices,
                                      const cluster::Job& job) const override {
    cluster::Pass pass;
    pass.stage = stage_;
    pass.array_size = node.size();
    pass.matrices = sizes_;
    const auto a = computed_column(recipe.operands[1], job);
    pass.tables.push_back(computed_column(recipe.operands[0], job));
    if (stage_->message().windows().empty()) {
      pass.tables.push_back(a);
    } else {
      pass.windows.push_back({a, sizes_.columns(), sizes_.depth(), 0, sizes_.depth()});
    }
    if (recipe.operands.size() > 2)
      pass.inputs.push_back({computed_column(recipe.operands[2], job)});
    if (!makes_ranges()) pass.cuts = {node.size()};

    cluster::Outcome outcome = cluster::run(pass, indices.begin, indices.end, job);
    if (!outcome.fault) return std::move(outcome.columns);
    Fault fault;
    fault.kind = outcome.fault->kind();
    fault.site = site_;
    fault.detail = outcome.fault->detail();
    throw Fault(std::move(fault));
  }

 private:
  static std::shared_ptr<cluster::Column> computed_column(const NodePtr& operand,
                                                          const cluster::Job& job) {
    needed_by_all([&] { compute(operand, job); });
    return operand->stored()->columns.front();
  }

  std::shared_ptr<const SealedStage> stage_;
  v1::Task::Matrices sizes_;
  std::string name_;
  std::uint32_t site_;
};

void require_matrix(const Node& node, v1::Dtype dtype, std::int64_t rows, std::int64_t columns) {
  require(node.dtypes() == std::vector{dtype} && rows > 0 && columns > 0 &&
              static_cast<__int128>(rows) * columns == node.size(),
          "a matrix is not of the size or the dtype that it should be");
}

// Null unless the matrix is a pending transposition of all of another.
NodePtr transposed_source(const Node& node, std::int64_t rows, std::int64_t columns) {
  const std::shared_ptr<const Recipe> recipe = node.recipe();
  const View* const view = recipe ? std::get_if<View>(&recipe->operation) : nullptr;
  if (view == nullptr || view->offset != 0 || view->axes.size() != 2) return nullptr;
  const View::Axis down = view->axes[0];
  const View::Axis across = view->axes[1];
  const NodePtr& source = recipe->operands.front();
  const bool is_transposition =
      down.length == rows && down.stride == 1 && across.length == columns && across.stride == rows;
  // Its rows become a stride, which BLAS takes in 32 bits.
  return is_transposition && source->size() == node.size() && rows < (1 << 30) ? source : nullptr;
}

std::shared_ptr<const SealedStage> gemm_stage(v1::Dtype dtype, bool transposes_a, bool transposes_b,
                                              bool has_c) {
  thread_local std::map<std::tuple<v1::Dtype, bool, bool, bool>, std::shared_ptr<const SealedStage>>
      stages;
  std::shared_ptr<const SealedStage>& sealed = stages[{dtype, transposes_a, transposes_b, has_c}];
  if (sealed) return sealed;
  v1::Stage stage;
  stage.mutable_gemm()->set_dtype(dtype);
  stage.mutable_gemm()->set_transpose_a(transposes_a);
  stage.mutable_gemm()->set_transpose_b(transposes_b);
  stage.add_tables(dtype);
  (transposes_a ? stage.mutable_tables() : stage.mutable_windows())->Add(dtype);
  if (has_c) stage.add_inputs(dtype);
  return sealed = std::make_shared<const SealedStage>(std::move(stage));
}

}  // namespace

NodePtr gemm(const NodePtr& a, const NodePtr& b, const NodePtr& c, const v1::Task::Matrices& sizes,
             std::string name) {
  const v1::Dtype dtype = a->type().dtype;
  require_matrix(*a, dtype, sizes.rows(), sizes.depth());
  require_matrix(*b, dtype, sizes.depth(), sizes.columns());
  if (c) require_matrix(*c, dtype, sizes.rows(), sizes.columns());
  const NodePtr a_source = transposed_source(*a, sizes.rows(), sizes.depth());
  const NodePtr b_source = transposed_source(*b, sizes.depth(), sizes.columns());
  Operands operands{b_source ? b_source : b, a_source ? a_source : a};

  if (c) operands.push_back(c);
  auto stage = gemm_stage(dtype, a_source != nullptr, b_source != nullptr, c != nullptr);
  return pending(
      {dtype}, {sizes.rows(), sizes.columns()},
      {Barrier{std::make_shared<MatrixPrimitive>(std::move(stage), sizes, std::move(name))},
       std::move(operands)});
}

NodePtr solve(const NodePtr& a, const NodePtr& b, std::int64_t rows, bool mixed,
              std::uint32_t site) {
  require_matrix(*a, v1::DTYPE_FLOAT64, rows, rows);
  v1::Task::Matrices sizes;
  sizes.set_rows(rows);
  sizes.set_columns(b->size() / rows);
  sizes.set_depth(rows);
  require_matrix(*b, v1::DTYPE_FLOAT64, rows, sizes.columns());

  v1::Stage stage;
  stage.mutable_solve()->set_mixed(mixed);
  stage.add_tables(v1::DTYPE_FLOAT64);
  stage.add_tables(v1::DTYPE_FLOAT64);
  return pending({v1::DTYPE_FLOAT64}, {rows, sizes.columns()},
                 {Barrier{std::make_shared<MatrixPrimitive>(
                      std::make_shared<const SealedStage>(std::move(stage)), sizes, "solve", site)},
                  {b, a}});
}

}  // namespace pararuby::graph
