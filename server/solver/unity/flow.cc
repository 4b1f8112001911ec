#include "server/solver/unity/flow.h"

#include <algorithm>
#include <cmath>

#include "common/numbers.h"
#include "common/status.h"
#include "common/stop.h"
#include "server/numerics/dormand_prince.h"
#include "server/numerics/find_root.h"
#include "server/numerics/step_shape.h"
#include "server/solver/unity/equation/equation.h"
#include "server/solver/unity/equation/responses.h"
#include "server/solver/unity/followers.h"
#include "server/solver/unity/results/spectrum.h"
#include "server/solver/unity/results/transition.h"

namespace frg::unity {
namespace {

// Loops change over about one unit of l, and a longer step could pass a feature unseen.
constexpr double kMaxStep = 1.0;

// Its states are in the solver's units, and hold the couplings, the responses, and the followers'
// couplings.
class FlowRun {
 public:
  FlowRun(const Parameters& parameters, const Tables::Shared& shared, const FlowOptions& options,
          const Followers* followers = nullptr)
      : parameters_(parameters),
        shared_(shared),
        layout_(shared.layout),
        options_(options),
        followers_(followers),
        responses_(layout_, parameters.start_scale()),
        resolution_(parameters.accuracy),
        poles_(parameters.regulator, resolution_.pole_spacing,
               resolution_.Window(parameters.regulator)),
        unit_(parameters.start_scale() / kInternalUnit),
        state_(BareState(InternalModel(parameters), layout_)) {
    responses_.AppendTo(state_);
    first_follower_ = state_.size();
    if (followers_ != nullptr) {
      const Floats bare = BareState(InternalModel(parameters), followers_->layout);
      state_.insert(state_.end(), bare.begin(), bare.end());
    }
    result_.state.resize(responses_.frame_size());
    result_.knots = {0};
  }

  absl::Status Integrate() {
    FRG_RETURN_IF_ERROR(ComeFromInfinity());
    FRG_RETURN_IF_ERROR(Descend());
    ToFrame(state_);
    for (float& x : state_) x *= static_cast<float>(unit_);
    return absl::OkStatus();
  }

  // After Integrate(), and in the system's units.
  const Floats& state() const { return state_; }
  double final_scale() const { return result_.final_scale; }

  FlowResult Summarise() && {
    for (int channel = 0; channel < std::ssize(layout_.channels()); ++channel) {
      result_.lowest.push_back(LowestAnywhere(channel));
    }
    orders::Namer namer = NamerOf(parameters_);
    std::vector<Order> orders = FindOrders(namer, layout_, state_);
    result_.contenders =
        Measure(FindContenders(namer, layout_, state_, orders), parameters_, layout_, shared_.loops,
                state_, result_.final_scale, /*along_the_flow=*/options_.on_frame != nullptr);
    if (result_.diverged) {
      result_.orders = std::move(orders);
      const bool follower_leads = followers_ != nullptr && LetFollowersLead(namer);
      AddSoftModes(follower_leads);
    }
    result_.group = PointGroupName(layout_);
    result_.time_reversal = TimeReversal(layout_.operations()) != nullptr;
    return std::move(result_);
  }

 private:
  absl::Span<const float> FollowerState() const {
    return absl::MakeSpan(state_).subspan(first_follower_);
  }

  double LowestAnywhere(int channel) const {
    const double on_mesh = FindLowest(layout_, state_, channel).eigenvalue;
    if (followers_ == nullptr) return on_mesh;
    return std::min(on_mesh, FindLowest(followers_->layout, FollowerState(), channel).eigenvalue);
  }

  // If one of them has stopped the flow. The mesh's orders then compete.
  bool LetFollowersLead(orders::Namer& namer) {
    const Lowest lowest = FindLowest(followers_->layout, FollowerState(), kAllChannels);
    std::vector<Order>& orders = result_.orders;
    if (orders[0].eigenvalue <= (1 - kTie) * lowest.eigenvalue) return false;
    Order leader = NameOrder(
        namer, followers_->layout,
        LowestMultiplet(followers_->layout, FollowerState(), lowest.channel, lowest.star));
    std::erase_if(orders, [&](const Order& order) {
      return order.name.label == leader.name.label || order.eigenvalue > leader.eigenvalue / 2;
    });
    orders.insert(orders.begin(), std::move(leader));
    return true;
  }

  void AddSoftModes(bool follower_leads) {
    constexpr double kCloseCompetitor = 0.8;  // of the leader's transition temperature
    const double stop = result_.final_scale;
    const double lowest = std::max(parameters_.scale_min, unit_ * shared_.loops.lowest_scale());
    std::optional<orders::SoftMultiplet> leader =
        Soften(parameters_, follower_leads ? followers_->layout : layout_,
               follower_leads ? followers_->loops : shared_.loops, result_.orders[0], stop, lowest);
    if (!leader) return;
    const double close = std::max(lowest, kCloseCompetitor * leader->transition_temperature);
    result_.soft.push_back(*std::move(leader));
    for (size_t i = 1; options_.softens_competitors && i < result_.orders.size(); ++i) {
      auto competitor = Soften(parameters_, layout_, shared_.loops, result_.orders[i], stop, close);
      if (competitor) result_.soft.push_back(*std::move(competitor));
    }
  }

  // Above E the loops fall like 1 / Lambda, so the flow is smooth in s = E / Lambda, from 0 to 1.
  absl::Status ComeFromInfinity() {
    const auto slope = [this](double s, const float* state, float* out) {
      s = std::max(s, 1e-4);
      Slope(kInternalUnit / s, 1 / s, state, out);
    };
    DormandPrince stepper(slope, state_, resolution_.step_tolerance, /*max_step=*/2);
    bool is_below_vstop = Excess() < 0;
    for (bool has_arrived = false; is_below_vstop && !has_arrived;) {
      FRG_RETURN_IF_ERROR(stepper.Step());
      const double theta = (1 - stepper.begin()) / stepper.length();  // where s = 1 in this step
      has_arrived = theta <= 1;
      stepper.Interpolate(std::min(1.0, theta), absl::MakeSpan(state_));
      is_below_vstop = Excess() < 0;
    }
    if (is_below_vstop) return absl::OkStatus();
    return absl::OutOfRangeError(absl::StrCat(
        "the coupling reaches vstop at a scale above the bandwidth of ", parameters_.start_scale(),
        ": the interaction is too strong or vstop too close to it, and that is outside the "
        "method"));
  }

  absl::Status Descend() {
    const auto slope = [this](double l, const float* state, float* out) {
      Slope(kInternalUnit * std::exp(-l), 1, state, out);
    };
    DormandPrince stepper(slope, state_, resolution_.step_tolerance, kMaxStep);
    const double free_level = std::min(parameters_.start_scale() / 2,
                                       FreeLevelScale(*parameters_.model(), parameters_.mu));
    const double loops_end = unit_ * shared_.loops.lowest_scale();
    const double resolved = RoundToDigits(std::max(free_level, loops_end), 2);
    const double last_l =
        std::log(parameters_.start_scale() / std::max(parameters_.scale_min, resolved));
    for (bool ended = false; !ended;) {
      // PollStop() asks only every few milliseconds, which are many steps of a small flow.
      FRG_RETURN_IF_ERROR(Until(options_.stop)());
      FRG_RETURN_IF_ERROR(stepper.Step());
      if (options_.on_frame) options_.on_frame(ToFrame(state_));

      // Both ends are found on the interpolant, so that they don't change the steps before them.
      double theta = std::min(1.0, (last_l - stepper.begin()) / stepper.length());
      double last_excess = 0;
      const auto excess = [&](double at) {
        stepper.Interpolate(at, absl::MakeSpan(state_));
        return last_excess = Excess();
      };
      result_.diverged = excess(theta) >= 0;
      ended = result_.diverged || last_l <= stepper.begin() + stepper.length();
      if (result_.diverged) theta = FindRoot(0, theta, 1e-5, excess);
      for (int inner = 1; options_.on_frame && inner < kFramesPerStep; ++inner) {
        stepper.InnerFrame(inner, theta, absl::MakeSpan(state_));
        options_.on_frame(ToFrame(state_));
      }
      if (options_.on_frame || result_.diverged) stepper.Interpolate(theta, absl::MakeSpan(state_));
      result_.knots.push_back(stepper.begin() + theta * stepper.length());
      result_.final_scale = ended && !result_.diverged
                                ? parameters_.scale_min
                                : parameters_.start_scale() * std::exp(-result_.knots.back());
      if (options_.on_step) options_.on_step(result_.final_scale, parameters_.vstop + last_excess);
    }
    if (result_.diverged || resolved <= parameters_.scale_min) return absl::OkStatus();
    return absl::OutOfRangeError(absl::StrCat(
        "the flow has not diverged down to the scale ", resolved,
        free_level > loops_end
            ? ", and rounding errors would decide it below that, since a level without hopping "
              "lies at mu; give it a hopping, move mu, or raise scale_min to that"
            : ", and in three dimensions the loops cannot resolve a lower one; raise scale_min to "
              "that"));
  }

  // `rate` is dl over the step of the integrator's own variable.
  void Slope(double scale, double rate, const float* state, float* slope) {
    PollStop();
    if (scale != loops_scale_ || rate != loops_rate_) {
      PoleWeights poles = poles_.At(scale);
      for (float& weight : poles.weights) weight *= static_cast<float>(rate);
      shared_.loops.Evaluate(poles, loops_);
      if (followers_ != nullptr) followers_->loops.Evaluate(poles, follower_loops_);
      loops_scale_ = scale;
      loops_rate_ = rate;
    }
    LadderGains(layout_, state, loops_, slope);
    PassiveGains passive;
    if (followers_ != nullptr) {
      passive = {static_cast<size_t>(followers_->layout.padded_stars()), followers_->waves.data(),
                 slope + first_follower_};
      LadderGains(followers_->layout, state + first_follower_, follower_loops_, passive.gains);
    }
    if (options_.share_entries) AddSharedEntries(layout_, shared_.entries, slope, passive);
    responses_.Slope(state, loops_, slope);
    ++result_.evaluations;
  }

  // How far the lowest eigenvalue is below -vstop, in the system's units.
  double Excess() const { return -unit_ * LowestAnywhere(kAllChannels) - parameters_.vstop; }

  const Floats& ToFrame(const Floats& state) {
    layout_.ToFrame(state, unit_, absl::MakeSpan(result_.state));
    responses_.ToFrame(state, absl::MakeSpan(result_.state));
    return result_.state;
  }

  const Parameters& parameters_;
  const Tables::Shared& shared_;
  const Layout& layout_;
  const FlowOptions& options_;
  const Followers* followers_;
  Responses responses_;
  Resolution resolution_;
  PoleExpansion poles_;
  double unit_;   // the solver's, in the system's
  Floats state_;  // at the last knot
  size_t first_follower_;
  Floats loops_, follower_loops_;
  double loops_scale_ = 0, loops_rate_ = 0;
  FlowResult result_;
};

absl::StatusOr<FlowResult> Run(const Parameters& parameters, const Tables::Shared& shared,
                               const FlowOptions& options, const Followers* followers = nullptr) {
  FlowRun run(parameters, shared, options, followers);
  FRG_RETURN_IF_ERROR(run.Integrate());
  return std::move(run).Summarise();
}

// A first run shows where the peaks are. Callers see only the run that gives the result.
absl::StatusOr<FlowResult> RunWithFollowers(const Parameters& parameters,
                                            const Tables::Shared& shared,
                                            const FlowOptions& options) {
  std::vector<std::pair<double, double>> steps;
  const FlowOptions quiet{
      .stop = options.stop,
      .on_step = [&](double scale, double size) { steps.emplace_back(scale, size); },
      .softens_competitors = options.softens_competitors,
      .share_entries = options.share_entries};
  std::optional<FlowRun> scout(std::in_place, parameters, shared, quiet);
  FRG_RETURN_IF_ERROR(scout->Integrate());
  std::optional<Layout> chosen =
      ChooseFollowers(parameters, shared.layout, scout->state(), scout->final_scale());
  if (!chosen && !options.on_frame) {
    for (const auto& [scale, size] : steps) {
      if (options.on_step) options.on_step(scale, size);
    }
    return std::move(*scout).Summarise();
  }
  scout.reset();
  if (!chosen) return Run(parameters, shared, options);
  const Followers followers(parameters, *std::move(chosen), shared.entries);
  return Run(parameters, shared, options, &followers);
}

}  // namespace

absl::StatusOr<FlowResult> SolveFlow(const Parameters& parameters, const Tables& tables,
                                     const FlowOptions& options) {
  FRG_RETURN_IF_ERROR(parameters.Check());
  return Stoppable(Until(options.stop), [&]() -> absl::StatusOr<FlowResult> {
    const Tables::Shared& shared =
        tables.For(parameters, OrThrow(LayoutOf(parameters, options.use_symmetry)));
    return parameters.zoom > 1 ? RunWithFollowers(parameters, shared, options)
                               : Run(parameters, shared, options);
  });
}

}  // namespace frg::unity
