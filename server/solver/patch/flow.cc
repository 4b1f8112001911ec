#include "server/solver/patch/flow.h"

#include <algorithm>
#include <cmath>

#include "common/status.h"
#include "server/numerics/dormand_prince.h"
#include "server/numerics/find_root.h"
#include "server/numerics/step_shape.h"
#include "server/solver/patch/response_equation.h"

namespace frg {
namespace {

// Loops change over about one unit of l, and a longer step could pass a feature unseen.
constexpr double kMaxStep = 1.0;

// The state is the vertex's wedge followed by the responses, which end with each probe's chi.
class FlowRun {
 public:
  FlowRun(const FlowParameters& parameters, const BandTables& tables, const FlowOptions& options)
      : parameters_(parameters),
        tables_(tables),
        options_(options),
        resolution_(parameters.accuracy),
        poles_(parameters.regulator, resolution_.pole_spacing),
        equation_(tables, options.diagrams),
        wedge_size_(WedgeSize(parameters.nk)),
        state_(BareVertex(tables, parameters)),
        chi_frames_(tables.probes.size()) {
    tables.loops->Evaluate(poles_.Above(kStartScale), options.stop, loops_);
    const Floats response = InitialResponse(tables, loops_);
    state_.insert(state_.end(), response.begin(), response.end());
    result_.vertex.resize(wedge_size_);
    result_.knots = {0};
  }

  absl::StatusOr<FlowResult> Run() && {
    DormandPrince stepper([this](double l, const float* y, float* slope) { Slope(l, y, slope); },
                          state_, resolution_.step_tolerance, kMaxStep);
    const double last_l = std::log(kStartScale / parameters_.scale_min);
    Floats frame(state_.size());
    for (bool ended = false; !ended;) {
      FRG_RETURN_IF_ERROR(stepper.Step());
      Record(state_, /*is_last=*/false);

      // Both ends are found on the interpolant, so that they don't change the steps before them.
      double theta = std::min(1.0, (last_l - stepper.begin()) / stepper.length());
      const auto excess = [&](double at) {
        stepper.Interpolate(at, absl::MakeSpan(state_));
        return MaxVertex() - parameters_.vstop;
      };
      result_.diverged = excess(theta) >= 0;
      ended = result_.diverged || last_l <= stepper.begin() + stepper.length();
      if (result_.diverged) {
        theta = FindRoot(0, theta, 1e-7, excess);
        stepper.Interpolate(theta, absl::MakeSpan(state_));
      }
      for (int inner = 1; inner < kFramesPerStep; ++inner) {
        stepper.InnerFrame(inner, theta, absl::MakeSpan(frame));
        Record(frame, /*is_last=*/false);
      }
      result_.knots.push_back(stepper.begin() + theta * stepper.length());
      result_.final_scale = kStartScale * std::exp(-result_.knots.back());
      if (options_.on_step) options_.on_step(result_.final_scale, MaxVertex());
    }
    Record(state_, /*is_last=*/true);
    if (!result_.diverged) result_.final_scale = parameters_.scale_min;
    Slope(result_.knots.back(), state_.data(), frame.data());
    Summarise(/*growth=*/Susceptibilities(frame));
    return std::move(result_);
  }

 private:
  void Slope(double l, const float* state, float* slope) {
    if (options_.stop.stop_requested()) throw StatusError(absl::CancelledError("cancelled"));
    if (l != loops_l_) {
      tables_.loops->Evaluate(poles_.At(kStartScale * std::exp(-l)), options_.stop, loops_);
      loops_l_ = l;
    }
    equation_.Evaluate(loops_, state, slope);
    ResponseSlope(tables_, loops_, state, equation_.Rows(VertexEquation::Over::kFirst),
                  state + wedge_size_, slope + wedge_size_);
    ++result_.evaluations;
  }

  double MaxVertex() const { return MaxAbs(absl::MakeSpan(state_).first(wedge_size_)); }

  absl::Span<const float> Susceptibilities(const Floats& state) const {
    return absl::MakeSpan(state).last(tables_.probes.size());
  }

  void Record(const Floats& frame, bool is_last) {
    const auto chi = Susceptibilities(frame);
    for (size_t p = 0; p < chi.size(); ++p) chi_frames_[p].push_back(chi[p]);
    if (!is_last && !options_.on_frame) return;
    tables_.symmetry.ToPatchOrder(frame.data(), result_.vertex.data());
    if (!is_last) options_.on_frame(result_.vertex);
  }

  void Summarise(absl::Span<const float> growth) {
    for (size_t p = 0; p < growth.size(); ++p) {
      const Probe& probe = tables_.probes[p];
      const bool scanned = probe.order < std::ssize(result_.orders);
      if (scanned && growth[p] <= result_.orders.back().growth) continue;
      result_.orders.resize(probe.order);
      result_.orders.push_back({Orders()[probe.order].name, probe.channel, chi_frames_[p].back(),
                                growth[p], probe.wave_vector, scanned, chi_frames_[p]});
    }
    result_.modes = ChannelModes(tables_.patches, state_.data());
    if (!result_.diverged) return;
    result_.verdict = Judge(SharesOfLargestEntry(tables_, loops_, state_.data()), result_.orders,
                            {result_.final_scale, parameters_.vstop, result_.modes});
  }

  const FlowParameters& parameters_;
  const BandTables& tables_;
  const FlowOptions& options_;
  Resolution resolution_;
  PoleExpansion poles_;
  VertexEquation equation_;
  Loops loops_;
  double loops_l_ = -1;
  size_t wedge_size_;
  Floats state_;  // at the last knot
  std::vector<std::vector<double>> chi_frames_;
  FlowResult result_;
};

}  // namespace

absl::StatusOr<FlowResult> SolveFlow(const FlowParameters& parameters, const BandTables& tables,
                                     const FlowOptions& options) {
  FRG_RETURN_IF_ERROR(parameters.Check());
  return Guarded([&] { return FlowRun(parameters, tables, options).Run(); });
}

}  // namespace frg
