#include "worker/linalg/solve.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "worker/linalg/host_kernel.h"
#include "worker/linalg/refinement.h"
#include "worker/linalg/rows.h"

namespace pararuby::linalg {
namespace {

// Refining more right-hand sides than this takes longer than float32 saves.
std::int64_t most_refined(std::int64_t order) { return 8 + order / 128; }

class Solver {
 public:
  Solver(execute::Job& job, const Host& host, StepSplitter& splitter, v1::TaskResult& report)
      : job_(job),
        host_(host),
        splitter_(splitter),
        report_(report),
        order_(job.task().matrices().rows()),
        a_(host, matrix_in(job.tables()[1], order_)),
        b_(matrix_in(job.tables()[0], job.task().matrices().columns())),
        x_(matrix_in(job.outputs()[0], b_.columns)),
        pivots_(order_) {}

  // Gives the column whose pivot is zero, if there is one.
  std::optional<std::int64_t> solve() {
    if (a_.has_nan()) {
      // A search for pivots may pass over a NaN, and then find a zero that means nothing.
      std::fill_n(x_.row<double>(0), order_ * x_.columns, std::numeric_limits<double>::quiet_NaN());
      return std::nullopt;
    }
    if (job_.stage().solve().mixed() && may_refine()) {
      if (a_.is_finite() && solve_in(v1::DTYPE_FLOAT32)) return std::nullopt;
      report_.set_fell_back(true);
    }
    return solve_in(v1::DTYPE_FLOAT64) ? std::nullopt : zero_pivot_;
  }

  // Since it was last done with a factorisation.
  [[nodiscard]] double seconds_substituting() const {
    return std::chrono::duration<double>(execute::Clock::now() - factored_).count();
  }

 private:
  [[nodiscard]] Matrix matrix_in(const Bytes& bytes, std::int64_t columns) const {
    return {bytes.data.get(), v1::DTYPE_FLOAT64, order_, columns, columns};
  }

  [[nodiscard]] bool may_refine() const { return b_.columns <= most_refined(order_); }

  // Returns false for a zero pivot, and if float32 factors will not do.
  bool solve_in(v1::Dtype dtype) {
    const Workspace workspace(dtype, order_, order_);
    const Matrix& factors = workspace.matrix();
    do {
      factor_into(factors);
    } while (!factors.is_single() && lifts_tiny_pivot(factors));
    factored_ = execute::Clock::now();
    if (zero_pivot_) return false;

    // Partial pivoting alone may lose the small unknowns of a badly scaled system.
    if (factors.is_single() || (a_.is_scaled() && may_refine())) {
      return refine(factors) || !factors.is_single();
    }
    const Exponents moves = a_.scale(b_, x_);
    substitute(host_, factors, pivots_, x_);
    a_.unscale(x_, moves);
    return true;
  }

  bool refine(const Matrix& factors) {
    const Workspace b(v1::DTYPE_FLOAT64, order_, b_.columns);
    const Exponents moves = a_.scale(b_, b.matrix());
    Refiner refiner(host_, a_, factors, pivots_);
    const bool has_converged = refiner.solve(b.matrix(), x_);
    report_.set_refinements(report_.refinements() + refiner.steps());
    if (has_converged || !factors.is_single()) a_.unscale(x_, moves);
    return has_converged;
  }

  void copy_a(const Matrix& to) const {
    a_.by_rows(2, [&](IndexRange some, const Matrix& tile) {
      for (std::int64_t i = 0; i < tile.rows; ++i) {
        if (to.is_single()) {
          rows::narrow(tile.entries(i), to.row<float>(some.begin + i));
        } else {
          std::ranges::copy(tile.entries(i), to.row<double>(some.begin + i));
        }
      }
    });
  }

  void factor_into(const Matrix& factors) {
    for (;;) {
      copy_a(factors);
      try {
        zero_pivot_ =
            factor(host_, factors, pivots_, splitter_.panel_width(order_), [&](const Step& step) {
              splitter_.take(step);
              note_progress(step.trailing.product.rows);
            });
        return;
      } catch (const SpoiledFactors&) {
        continue;
      }
    }
  }

  // OpenBLAS multiplies by a pivot's reciprocal, which a subnormal one may not have. So nothing
  // after the first of those can be trusted.
  bool lifts_tiny_pivot(const Matrix& factors) {
    for (std::int64_t i = 0; i < zero_pivot_.value_or(order_) && a_.is_finite(); ++i) {
      if (std::fpclassify(factors.row<double>(i)[i]) != FP_SUBNORMAL) continue;
      a_.lift_column(i);
      return true;
    }
    return false;
  }

  // The work that is left goes with the cube of the rows that are.
  void note_progress(std::int64_t rows_left) {
    const double left = std::pow(static_cast<double>(rows_left) / static_cast<double>(order_), 3);
    const auto done =
        static_cast<std::int64_t>((1 - left) * static_cast<double>(job_.task().end()));
    if (done > progress_) job_.note_progress(done - std::exchange(progress_, done));
  }

  execute::Job& job_;
  const Host& host_;
  StepSplitter& splitter_;
  v1::TaskResult& report_;
  std::int64_t order_;
  ScaledMatrix a_;
  Matrix b_;
  Matrix x_;
  std::vector<int> pivots_;
  std::optional<std::int64_t> zero_pivot_;
  execute::Clock::time_point factored_ = execute::Clock::now();
  std::int64_t progress_ = 0;
};

}  // namespace

void solve(execute::Job& job, std::uint64_t stage_hash, const SolveDevices& devices,
           execute::Clock::time_point arrival, v1::TaskResult& report) {
  const IndexRange whole = job.indices();
  if (whole.empty()) return;
  job.attempt([&] {
    job.bring_inputs_to_host(whole);
    const Host host =
        static_cast<const HostKernel&>(*devices.host.kernel).host(job, devices.host.threads);
    StepSplitter splitter(job, host, devices, stage_hash, arrival, report);
    Solver solver(job, host, splitter, report);
    if (const std::optional<std::int64_t> column = solver.solve()) {
      report.mutable_fault()->set_kind(v1::FAULT_KIND_SINGULAR);
      report.mutable_fault()->set_detail(*column);
      return;
    }
    job.mark_outputs_on_host(whole);
    execute::DeviceGroup group(job, stage_hash, arrival, report);
    const double seconds = solver.seconds_substituting();
    group.add_span(devices.host, whole.size(), {true, group.now() - seconds, seconds}, 0);
  });
}

}  // namespace pararuby::linalg
