#include "server/trajectory/compute.h"

#include <Eigen/Core>
#include <chrono>
#include <cmath>

#include "absl/cleanup/cleanup.h"
#include "common/status.h"
#include "server/numerics/step_shape.h"
#include "server/solver/solvers.h"
#include "server/trajectory/frame_codec.h"

namespace frg {
namespace {

// Rounds each frame as coarsely as its weight allows.
class FrameRecorder {
 public:
  explicit FrameRecorder(stored::Result& result) : result_(result) {}

  void operator()(absl::Span<const float> frame) {
    // Five frames' rounding errors add up to at most 2 quanta, and to 0.45 quanta in the mean.
    constexpr double kQuantumPerRms = 4e-5;
    const int index = result_.frames_size() % kFramesPerStep;
    if (index == 0) {
      const Eigen::Map<const Eigen::VectorXf> values(frame.data(), std::ssize(frame));
      rms_ = values.cast<double>().norm() / std::sqrt(frame.size());
    }
    const auto quantum = static_cast<float>(kQuantumPerRms * rms_ / kStepShapeBounds[index]);
    const bool fits = std::isnormal(quantum) && MaxAbs(frame) < quantum * (1 << 22);
    std::string packed = EncodeFrame(frame, fits ? quantum : 0);
    packed.shrink_to_fit();  // its spare room would add up over the trajectory
    result_.add_frames(std::move(packed));
  }

 private:
  stored::Result& result_;
  double rms_ = 0;  // of the vertex at the start of the step
};

// Describes the last `steps` steps.
void LayOut(const Solution& solution, int steps, stored::Layout& layout) {
  layout.set_kind(stored::Layout::STEPS);
  layout.mutable_knots()->Add(solution.knots.end() - steps - 1, solution.knots.end());
  const int frames = steps * kFramesPerStep + 1;
  for (const Solution::Series& chi : solution.susceptibilities) {
    auto& series = *layout.add_susceptibilities();
    series.set_order(chi.order);
    series.mutable_frames()->Add(chi.frames.end() - frames, chi.frames.end());
  }
}

// `steps` holds the scale and the size after each step.
double Plateau(const std::vector<std::pair<double, double>>& steps, const pb::Flow& summary) {
  double largest = 0;
  for (const auto& [scale, size] : steps) {
    if (!summary.diverged() || scale > 3 * summary.final_scale()) largest = std::max(largest, size);
  }
  return largest;
}

}  // namespace

absl::StatusOr<stored::Result> ComputeFlow(const Problem& problem, TableCache& tables,
                                           const ComputeOptions& options) {
  return Guarded([&]() -> absl::StatusOr<stored::Result> {
    const auto start = std::chrono::steady_clock::now();
    const absl::Cleanup trim = [&] { tables.Trim(); };
    stored::Result result;
    result.set_keep(options.keep);
    std::vector<std::pair<double, double>> steps;
    SolveOptions solve{.stop = options.stop, .on_step = [&](double scale, double size) {
                         steps.emplace_back(scale, size);
                         if (options.on_step) options.on_step(scale, size);
                       }};
    if (options.keep == pb::TRAJECTORY) solve.on_frame = FrameRecorder(result);
    FRG_ASSIGN_OR_RETURN(Solution solution, problem.Solve(*tables.Get(problem), solve));
    FRG_RETURN_IF_ERROR(CheckWeakCoupling(solution.summary, problem.Bandwidth()));

    if (options.keep != pb::SUMMARY) {
      LayOut(solution, result.frames_size() / kFramesPerStep, *result.mutable_layout());
      result.add_frames(EncodeFrame(solution.last, 0));
    }
    *result.mutable_details() = std::move(solution.details);
    pb::Flow& summary = *result.mutable_summary() = std::move(solution.summary);
    const pb::Parameters parameters = problem.Parameters();
    for (auto& [name, observable] : *summary.mutable_observables()) {
      observable.set_unit(QuantityOf(SolverOf(parameters), name).unit());
    }
    if (!solution.knots.empty()) {
      summary.set_plateau(Plateau(steps, summary) / parameters.vstop());
      summary.set_start_scale(problem.StartScale());
      summary.set_start_time(0);
      summary.set_final_time(solution.knots.back());
    }
    summary.set_solver(problem.Version().name);
    summary.set_solver_version(problem.Version().number);
    summary.set_run_seconds(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return result;
  });
}

pb::Failure FailureOf(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return pb::BAD_INPUT;
  if (absl::IsOutOfRange(status)) return pb::OUTSIDE_THE_METHOD;
  if (absl::IsResourceExhausted(status)) return pb::OUT_OF_RESOURCES;
  return absl::IsDataLoss(status) ? pb::DAMAGED : pb::BROKEN;
}

}  // namespace frg
