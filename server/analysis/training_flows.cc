#include "server/analysis/training_flows.h"

#include <random>

#include "server/analysis/model_description.h"
#include "server/analysis/model_domain.h"
#include "server/analysis/training_plan.h"
#include "server/jobs/names.h"
#include "server/outcomes/picker.h"
#include "server/trajectory/compute.h"

namespace frg {
namespace {

constexpr const char* kChecks = "checks";
constexpr const char* kExploring = "exploring the box";

std::string Round(int round) { return absl::StrCat("round-", round); }

std::mt19937 RandomFor(const pb::Model& model, int round) {
  std::seed_seq seeds{model.request().seed(), static_cast<uint32_t>(round), 0xf10U};
  return std::mt19937(seeds);
}

}  // namespace

std::string SweepPrefix(int64_t model) { return absl::StrCat(kOwnPrefix, "model-", model, "-"); }

TrainingFlows::TrainingFlows(const FlowSource& source, int64_t id, pb::Model& model,
                             const Surrogate* start, Show show)
    : source_(source), id_(id), model_(model), show_(std::move(show)) {
  const std::vector<pb::Flow> flows = request().has_box() ? FirstFlowsOfBox() : FlowsOfSweep();
  std::vector<pb::Flow> succeeded = flows;
  std::erase_if(succeeded, IsOutsideTheMethod);
  OrThrow(PlanTraining(source_, std::move(succeeded), start, model_));
  if (model_.imported_flows()) {
    training_ = WithTrajectories(source_, model_, flows);
    HoldOutChecks();
    for (const pb::Flow& flow : training_) known_.push_back(OutcomeOf(flow));
    for (const pb::Flow& flow : calibration_) known_.push_back(OutcomeOf(flow));
    return;
  }
  Add(flows);
  from_sweep_ = static_cast<int>(training_.size());
  if (!request().fine().empty()) AddTwins();
  if (HasNetwork(model_)) AddChecks();
  if (request().has_box()) ExploreBox();
  for (int round = 1; round <= model_.rounds(); ++round) AwaitRound(round);
}

std::vector<pb::Flow> TrainingFlows::FlowsOfSweep() {
  show_("waiting for the sweep", 0, 0);
  std::vector<pb::Flow> flows = OrThrow(source_.Await({request().sweep()}));
  if (!NeedsRenewal(flows)) return flows;
  Start("renewed", [&] {
    std::vector<pb::Parameters> points;
    points.reserve(flows.size());
    for (const pb::Flow& flow : flows) points.push_back(flow.requested());
    return points;
  });
  return Await("renewed", "computing the sweep again");
}

// A quarter of the budget is spread evenly, to find the phases.
std::vector<pb::Flow> TrainingFlows::FirstFlowsOfBox() {
  OrThrow(DescribeBox(source_.finder(), model_));
  const auto everywhere = [](const std::vector<Point>& points) {
    return std::vector<double>(points.size(), 1);
  };
  const int count = std::max(8, BudgetOfBox(request()) / 4);
  Start("box-1", [&] { return MostUrgent(count, 1, everywhere, {}); });
  return Await("box-1", kExploring);
}

// The rest goes, in rounds, to where the outcome is in doubt. Elsewhere flows end up three times as
// far apart, which is how further phases are found.
void TrainingFlows::ExploreBox() {
  constexpr double kUrgencyIfSure = 0.3;
  const int budget = BudgetOfBox(request());
  for (int round = 2; computed_ < budget; ++round) {
    const std::vector<Outcome> known = OutcomesOfAll();
    const auto in_doubt = [&](const std::vector<Point>& points) {
      pb::Model so_far = model_;
      const Outcomes outcomes(so_far, Outcomes::Tabulate(known, {}, so_far));
      std::vector<double> urgencies;
      for (const Forecast& forecast : outcomes.At(points)) {
        const bool hopeless = forecast.leading == kUnresolved && forecast.confidence > 0.9;
        urgencies.push_back(hopeless || Demands().Doubt(forecast).empty() ? kUrgencyIfSure : 1);
      }
      return urgencies;
    };
    const int count = std::min(budget - computed_, std::max(4, budget / 30));
    const std::string part = absl::StrCat("box-", round);
    Start(part, [&] { return MostUrgent(count, round, in_doubt, known); });
    Add(Await(part, kExploring));
  }
}

void TrainingFlows::AddRound(const Surrogate& surrogate, int count) {
  const int round = model_.rounds() + 1;
  const auto by_error = [&](const std::vector<Point>& points) {
    std::vector<double> errors;
    for (const auto& summary : surrogate.Summarise(points))
      errors.push_back(summary.estimated_error);
    return errors;
  };
  Start(Round(round), [&] { return MostUrgent(count, round, by_error, known_); });
  model_.set_rounds(round);
  AwaitRound(round);
}

void TrainingFlows::AwaitRound(int round) {
  const std::vector<pb::Flow> flows = Await(Round(round), "computing more flows");
  added_ += static_cast<int>(flows.size());
  Add(flows);
}

void TrainingFlows::AddTwins() {
  show_("waiting for the fine sweep", 0, 0);
  fine_ = OrThrow(AwaitFineFlows(source_, model_));
  const int left = BudgetOfBox(request()) - computed_ - CountOfChecks(request(), 0);
  if (request().has_box() && std::ssize(fine_) > left) {
    Refuse("budget is too small: each of the ", fine_.size(),
           " fine flows takes one more at the box's resolution");
  }
  const auto points = [&] {
    const ModelDomain domain(model_, source_.finder());
    std::vector<pb::Parameters> twins;
    twins.reserve(fine_.size());
    for (const pb::Flow& flow : fine_)
      twins.push_back(domain.RequestAt(OutcomeOf(flow).point.inputs));
    return twins;
  };
  Start("twins", points, pb::SUMMARY);
  for (const pb::Flow& flow : Await("twins", "computing coarse flows beside the fine ones")) {
    twins_.push_back(OutcomeOf(flow));
  }
  known_.insert(known_.end(), twins_.begin(), twins_.end());
}

void TrainingFlows::AddChecks() {
  Start(kChecks, [&] {
    const int count = CountOfChecks(request(), training_.size());
    const ModelDomain domain(model_, source_.finder());
    std::vector<pb::Parameters> points;
    for (const Point& point : RandomPoints(100 * count, 0)) {
      const pb::Parameters parameters = domain.RequestAt(point.inputs);
      if (Resolve(parameters, source_.finder()).ok()) points.push_back(parameters);
      if (std::ssize(points) == count) return points;
    }
    Refuse("nearly all of the box is invalid parameters");
  });
  const std::vector<pb::Flow> flows =
      Await(kChecks, request().has_box() ? kExploring : "computing checks");
  for (const pb::Flow& flow : WithTrajectories(source_, model_, flows)) {
    (calibration_.size() > unseen_.size() ? unseen_ : calibration_).push_back(flow);
  }
  if (unseen_.empty()) {
    throw StatusError(
        absl::AbortedError("too few of the checks are within the method; give more --checks"));
  }
  for (const pb::Flow& flow : flows) {
    if (std::ranges::count(unseen_, flow.id(), &pb::Flow::id) == 0)
      known_.push_back(OutcomeOf(flow));
  }
}

// The flows that span the box stay in training.
void TrainingFlows::HoldOutChecks() {
  std::mt19937 random = RandomFor(model_, 0);
  const int flows = static_cast<int>(training_.size());
  for (int left = std::max(4, flows * 3 / 10), tries = 0; left > 0; ++tries) {
    const auto flow = training_.begin() + static_cast<int>(random() % training_.size());
    const auto is_on_edge = [&](const pb::Model::Input& input) {
      const double value = flow->inputs().at(input.name());
      return value == input.low() || value == input.high();
    };
    if (std::ranges::any_of(model_.inputs(), is_on_edge) && tries < 20 * flows) continue;
    (left-- % 2 == 0 ? calibration_ : unseen_).push_back(*flow);
    training_.erase(flow);
  }
}

void TrainingFlows::Add(const std::vector<pb::Flow>& flows) {
  const ModelDomain domain(model_, source_.finder());
  for (const pb::Flow& flow : flows) {
    // A flow without an interaction may lie outside what the others span.
    const Location location = OrThrow(domain.Locate(flow));
    if (location.outside.empty()) known_.push_back(Outcome::Of(flow, location.point));
  }
  for (pb::Flow& flow : WithTrajectories(source_, model_, flows))
    training_.push_back(std::move(flow));
}

std::vector<Outcome> TrainingFlows::OutcomesOfAll() const {
  std::vector<Outcome> outcomes = known_;
  for (const pb::Flow& flow : unseen_) outcomes.push_back(OutcomeOf(flow));
  return outcomes;
}

std::vector<Outcomes::Pair> TrainingFlows::Pairs() const {
  std::vector<Outcomes::Pair> pairs;
  pairs.reserve(fine_.size());
  for (size_t i = 0; i < fine_.size(); ++i) pairs.push_back({twins_.at(i), OutcomeOf(fine_[i])});
  return pairs;
}

Outcome TrainingFlows::OutcomeOf(const pb::Flow& flow) const {
  return Outcome::Of(flow, OrThrow(ModelDomain(model_, source_.finder()).Locate(flow)).point);
}

std::vector<Point> TrainingFlows::RandomPoints(int count, int round) const {
  std::mt19937 random = RandomFor(model_, round);
  std::vector<Point> points;
  for (Eigen::VectorXd position(model_.inputs_size()); std::ssize(points) < count;) {
    for (double& share : position) share = std::ldexp(random(), -32);
    points.push_back(PointAt(model_, InputsAt(model_, position)));
  }
  return points;
}

std::vector<pb::Parameters> TrainingFlows::MostUrgent(int count, int round, const Urgency& urgency,
                                                      const std::vector<Outcome>& known) const {
  const std::vector<Point> points = RandomPoints(8000 + 20 * count, round);
  std::vector<Candidate> candidates;
  for (double value : urgency(points)) {
    candidates.push_back({PositionIn(model_, points[candidates.size()].inputs), value});
  }
  std::vector<Eigen::VectorXd> taken;
  taken.reserve(known.size());
  for (const Outcome& outcome : known) taken.push_back(PositionIn(model_, outcome.point.inputs));

  const ModelDomain domain(model_, source_.finder());
  const auto is_valid = [&](size_t i) {
    OrThrow(source_.keep_going());
    return Resolve(domain.RequestAt(points[i].inputs), source_.finder()).ok();
  };
  std::vector<pb::Parameters> picks;
  for (size_t i : Pick(candidates, taken, count, is_valid)) {
    picks.push_back(domain.RequestAt(points[i].inputs));
  }
  if (picks.empty()) Refuse("nearly all of the box is invalid parameters");
  return picks;
}

void TrainingFlows::Start(const std::string& part, const Points& points, pb::Keep keep) const {
  Sweeps& sweeps = source_.engine.sweeps();
  const std::string name = SweepPrefix(id_) + part;
  if (!sweeps.Get(name).ok())
    OrThrow(sweeps.CreateOwn({name, points(), keep, id_}, source_.keep_going));
}

std::vector<pb::Flow> TrainingFlows::Await(const std::string& part, const std::string& phase) {
  Sweeps& sweeps = source_.engine.sweeps();
  const std::string name = SweepPrefix(id_) + part;
  OrThrow(source_.engine.changes().Await(source_.keep_going, [&]() -> absl::StatusOr<bool> {
    FRG_ASSIGN_OR_RETURN(const pb::Sweep sweep, sweeps.Get(name));
    const int total = static_cast<int>(sweep.counts().total());
    const int done = total - static_cast<int>(sweep.counts().pending());
    if (request().has_box()) {
      show_(phase, computed_ + done, BudgetOfBox(request()));
    } else {
      show_(phase, done, total);
    }
    return HasEnded(sweep.state());
  }));
  std::vector<pb::Flow> flows = OrThrow(sweeps.Await(name, source_.keep_going));
  for (const pb::Flow& flow : flows) {
    if (!IsOutsideTheMethod(flow)) OrThrow(CheckSucceeded(name, {flow}));
  }
  computed_ += static_cast<int>(flows.size());
  return flows;
}

}  // namespace frg
