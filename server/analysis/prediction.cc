#include "server/analysis/prediction.h"

#include "absl/strings/str_format.h"
#include "common/numbers.h"
#include "server/analysis/model_domain.h"
#include "server/analysis/prediction_arrays.h"
#include "server/jobs/grid.h"
#include "server/solver/contenders.h"

namespace frg {
namespace {

constexpr double kToleranceOfVertices = 0.02;
constexpr int kPredictionsPerPart = 500;

double Checked(const char* name, double value, double most) {
  if (value >= 0 && value <= most) return value;
  Refuse(name, " is ", value, ", but must be ",
         std::isinf(most) ? "at least 0" : absl::StrCat("from 0 to ", most));
}

// The network's susceptibilities, and the orders that compete by them.
void AddResponses(const pb::Model& model, const Ending& ending, pb::Prediction& prediction) {
  std::vector<Response> responses;
  for (int i = 0; i < model.orders_size(); ++i) {
    responses.push_back({model.orders(i), ending.susceptibility[i], ending.growth[i]});
    (*prediction.mutable_susceptibility())[model.orders(i)] = ending.susceptibility[i];
    (*prediction.mutable_growth())[model.orders(i)] = ending.growth[i];
  }
  if (!prediction.diverged()) return;
  for (const std::string& order : Contenders(std::move(responses))) {
    // A model from the first release gives the order that grows fastest.
    if (prediction.leading().empty()) prediction.set_leading(order);
    if (order != prediction.leading()) prediction.add_competing(order);
  }
}

void AddObservables(const Forecast& forecast, pb::Prediction& prediction) {
  for (const auto& [quantity, found] : forecast.observables) {
    pb::Observable& observable = (*prediction.mutable_observables())[quantity->name()];
    observable.set_value(found.value);
    observable.set_unit(quantity->unit());
    observable.set_spread(found.reach);
  }
}

absl::Status FromSolver(const pb::Flow& flow, pb::Prediction& prediction) {
  prediction.set_source("solver");
  prediction.set_flow(flow.id());
  *prediction.mutable_parameters() = flow.parameters();
  if (flow.state() != pb::SUCCEEDED) {
    return absl::AbortedError(flow.has_error() ? flow.error() : "its flow was cancelled");
  }
  prediction.set_estimated_error(flow.parameters().accuracy());
  CopyResult(flow, prediction);
  *prediction.mutable_competing() = flow.competing();
  *prediction.mutable_susceptibility() = flow.susceptibility();
  *prediction.mutable_growth() = flow.growth();
  *prediction.mutable_findings() = flow.findings();
  return absl::OkStatus();
}

// Its steps throw StatusError. What goes wrong at one of several points is that point's answer.
class PredictionRun {
 public:
  PredictionRun(const FlowSource& source, const Surrogate& surrogate,
                const pb::PredictRequest& request)
      : source_(source),
        surrogate_(surrogate),
        model_(surrogate.model()),
        request_(request),
        may_solve_(!request.surrogate_only() && !model_.imported_flows()),
        has_fine_flows_(surrogate.outcomes() != nullptr && surrogate.outcomes()->has_fine_flows()) {
    ReadDemands();
    const std::vector<Point> points = Locate();
    summaries_ = surrogate.Summarise(points);
    if (surrogate.outcomes() != nullptr) forecasts_ = surrogate.outcomes()->At(points);
    for (size_t i = 0; i < points.size(); ++i) {
      if (Solves(i)) refusals_[i] = MakeRoomFor(i);
    }
    // The mistake is then most likely the request's own.
    if (std::ranges::none_of(refusals_, &absl::Status::ok)) {
      throw StatusError(points.size() == 1 ? refusals_[0] : Within("point 1", refusals_[0]));
    }
  }

  // The most that a run holds.
  static size_t Memory(const Surrogate& surrogate, const pb::PredictRequest& request) {
    constexpr double kBytesPerPoint = 1500;
    const double points = std::clamp<double>(GridSize(request.grid()), 1, kMaxSweepFlows);
    return surrogate.bytes() + static_cast<size_t>(kBytesPerPoint * points) +
           (request.has_sampling() ? PredictionArrays::Memory(surrogate) : 0);
  }

  // The most memory that one of the solver's flows takes here.
  size_t room() const { return room_; }

  void Send(Fallback& fallback, const ArraySender& sender) const {
    const Fallback::Flows next_solved =
        OrThrow(fallback.Solve(PointsToSolve(), Keep(), source_.keep_going));
    const PredictionArrays arrays{request_, sender};
    pb::DataPart part;
    pb::Predictions& batch = *part.mutable_predictions();
    batch.set_model(IdOf(model_));
    for (size_t i = 0; i < locations_.size(); ++i) {
      pb::Prediction& prediction = *batch.add_predictions();
      const absl::StatusOr<PredictionArrays::Sender> send_arrays =
          Answer(i, next_solved, arrays, prediction);
      if (!send_arrays.ok()) {
        if (locations_.size() == 1) throw StatusError(send_arrays.status());
        prediction = Failure(prediction, send_arrays.status());
      }
      if (!request_.has_sampling() && batch.predictions_size() < kPredictionsPerPart &&
          i + 1 < locations_.size()) {
        continue;
      }
      OrThrow(source_.keep_going());
      OrThrow(sender.Part(part));
      if (send_arrays.ok()) (*send_arrays)();
      batch.clear_predictions();
    }
  }

 private:
  bool WantsVertices() const { return request_.has_sampling() && !request_.omit_vertices(); }
  pb::Keep Keep() const { return request_.has_sampling() ? pb::TRAJECTORY : pb::SUMMARY; }
  bool Solves(size_t i) const { return may_solve_ && refusals_[i].ok() && !Doubt(i).empty(); }
  double Stop(size_t i) const {
    return forecasts_.empty() ? summaries_[i].ending.stop : forecasts_[i].stop;
  }

  void ReadDemands() {
    if (request_.has_confidence())
      demands_.confidence = Checked("confidence", request_.confidence(), 1);
    if (request_.has_scale_tolerance()) {
      demands_.scale_tolerance = Checked("scale_tolerance", request_.scale_tolerance(), INFINITY);
    }
    // Without outcomes, the trajectory's error is all that a model knows of its own.
    if (WantsVertices() || surrogate_.outcomes() == nullptr) tolerance_ = kToleranceOfVertices;
    if (request_.has_tolerance()) tolerance_ = Checked("tolerance", request_.tolerance(), INFINITY);
    if (has_fine_flows_ && WantsVertices() && !may_solve_) Refuse(OnlyCoarseVertices());
    // A bad number of snapshots is the request's mistake, and not each point's.
    if (request_.sampling().has_snapshots()) OrThrow(SampleTimes(request_.sampling(), {}).status());
  }

  std::string OnlyCoarseVertices() const {
    return absl::StrCat("the model has learnt no vertices at ", ResolutionOf(model_.fixed()));
  }

  std::vector<Point> Locate() {
    const ModelDomain domain(model_, source_.finder());
    const std::map<std::string, double> inputs = Sorted(request_.inputs());
    const pb::Solver& solver = SolverOf(model_.fixed());
    std::vector<Point> points;
    for (const pb::Parameters& given : OrThrow(ExpandGrid(request_.grid()))) {
      absl::StatusOr<Location> location = domain.Locate(given, inputs);
      if (location.ok() && !location->outside.empty() && !may_solve_) {
        location = Invalid(location->outside);
      }
      refusals_.push_back(location.status());
      // The surrogate takes all points at once, so the centre stands in for a refused one.
      if (!location.ok()) {
        location = Location{Overridden(model_.fixed(), given), PointAt(model_, CentreOf(model_))};
      }
      locations_.push_back(*std::move(location));
      checked_.push_back(model_.checked() && !GivesResolution(solver, given));
      points.push_back(locations_.back().point);
      if (points.size() % kPredictionsPerPart == 0) OrThrow(source_.keep_going());
    }
    return points;
  }

  pb::Parameters ForSolver(size_t i) const {
    pb::Parameters point = locations_[i].requested;
    if (checked_[i]) SetResolution({}, point);
    return point;
  }

  // Fails if the queue would refuse the point, and with it the sweep of all the others.
  absl::Status MakeRoomFor(size_t i) {
    OrThrow(source_.keep_going());
    FRG_ASSIGN_OR_RETURN(const FlowRecord flow,
                         source_.engine.queue().Prepare(ForSolver(i), Keep()));
    const ProblemPtr problem = flow.course.next().problem;
    const Scheduler& scheduler = source_.engine.scheduler();
    for (int check = 0; check <= (checked_[i] ? kMostChecks : 0); ++check) {
      const ProblemPtr step = check == 0 ? problem : problem->Finer(check, Purpose::kCheck);
      const size_t bytes = step && !scheduler.remote(*step) ? step->Memory(Keep()) : 0;
      if (bytes <= scheduler.memory_budget()) room_ = std::max(room_, bytes);
    }
    return absl::OkStatus();
  }

  std::vector<pb::Parameters> PointsToSolve() const {
    std::vector<pb::Parameters> points;
    for (size_t i = 0; i < locations_.size(); ++i) {
      if (Solves(i)) points.push_back(ForSolver(i));
    }
    return points;
  }

  // Why the surrogate is not to be trusted at point i, if so.
  std::string Doubt(size_t i) const {
    if (!locations_[i].outside.empty()) return locations_[i].outside;
    if (may_solve_ && IsOutdated(model_)) {
      return absl::StrCat("the model learnt from solver version ", model_.solver_version());
    }
    if (has_fine_flows_ && WantsVertices()) return OnlyCoarseVertices();
    if (const double error = summaries_[i].estimated_error; error > tolerance_) {
      return absl::StrFormat("the estimated error %.3g exceeds the tolerance %g", error,
                             tolerance_);
    }
    return forecasts_.empty() ? "" : demands_.Doubt(forecasts_[i]);
  }

  // Gives what sends the arrays that follow the prediction, if any.
  absl::StatusOr<PredictionArrays::Sender> Answer(size_t i, const Fallback::Flows& next_solved,
                                                  const PredictionArrays& arrays,
                                                  pb::Prediction& prediction) const {
    prediction.set_default_resolution(checked_[i]);
    if (!refusals_[i].ok()) {
      *prediction.mutable_parameters() = locations_[i].requested;
      *prediction.mutable_inputs() = request_.inputs();
      return refusals_[i];
    }
    for (int k = 0; const pb::Model::Input& input : model_.inputs()) {
      (*prediction.mutable_inputs())[input.name()] = locations_[i].point.inputs[k++];
    }
    if (const std::string doubt = Doubt(i); !doubt.empty()) prediction.set_reason(doubt);
    if (Solves(i)) {
      FRG_RETURN_IF_ERROR(FromSolver(next_solved(), prediction));
    } else {
      FromSurrogate(i, prediction);
    }
    if (prediction.diverged()) prediction.set_critical_scale(prediction.final_scale());
    if (!request_.has_sampling()) return [] {};
    return prediction.has_flow() ? arrays.Computed(source_, prediction.flow())
                                 : arrays.Predicted(surrogate_, locations_[i].point, Stop(i));
  }

  // It keeps of `attempt` only which point that is, and its flow.
  pb::Prediction Failure(const pb::Prediction& attempt, const absl::Status& cause) const {
    pb::Prediction failure;
    *failure.mutable_parameters() = attempt.parameters();
    *failure.mutable_inputs() = attempt.inputs();
    failure.set_default_resolution(attempt.default_resolution());
    if (attempt.has_flow()) {
      failure.set_source(attempt.source());
      failure.set_flow(attempt.flow());
    }
    if (!model_.imported_flows()) failure.set_leading(kUnresolved);
    failure.set_error(std::string(cause.message()));
    failure.set_reason(failure.error());
    return failure;
  }

  void FromSurrogate(size_t i, pb::Prediction& prediction) const {
    const auto scale_at = [&](double time) {
      return RoundToDigits(model_.start_scale() * std::exp(-time), 12);
    };
    const Location& location = locations_[i];
    *prediction.mutable_parameters() =
        location.problem ? location.problem->Parameters() : location.requested;
    prediction.set_source("surrogate");
    if (model_.has_note()) prediction.set_note(model_.note());
    if (!forecasts_.empty()) AddObservables(forecasts_[i], prediction);
    if (!HasNetwork(model_)) {
      if (!forecasts_[i].leading.empty()) prediction.set_leading(forecasts_[i].leading);
      return;
    }
    prediction.set_estimated_error(summaries_[i].estimated_error);
    prediction.set_final_scale(scale_at(Stop(i)));
    prediction.set_diverged(forecasts_.empty() ? summaries_[i].ending.diverged
                                               : forecasts_[i].diverged);
    if (!model_.imported_flows() && !prediction.diverged()) prediction.set_leading(kNoOrder);
    if (!forecasts_.empty()) {
      const Forecast& forecast = forecasts_[i];
      if (!model_.imported_flows()) prediction.set_leading(forecast.leading);
      if (forecast.instability != nullptr)
        *prediction.mutable_instability() = *forecast.instability;
      prediction.set_confidence(forecast.confidence);
      if (forecast.diverged) {
        prediction.set_critical_scale_low(scale_at(forecast.stop + forecast.reach));
        prediction.set_critical_scale_high(scale_at(forecast.stop - forecast.reach));
      }
    }
    if (!has_fine_flows_) AddResponses(model_, summaries_[i].ending, prediction);
  }

  const FlowSource& source_;
  const Surrogate& surrogate_;
  const pb::Model& model_;
  const pb::PredictRequest& request_;
  bool may_solve_;
  bool has_fine_flows_;
  Demands demands_;
  double tolerance_ = INFINITY;  // for the trajectory
  size_t room_ = 0;
  std::vector<Location> locations_;
  std::vector<absl::Status> refusals_;  // of the points that neither surrogate nor solver takes
  std::vector<bool> checked_;           // whether the solver would check its answer there
  std::vector<Surrogate::Summary> summaries_;
  std::vector<Forecast> forecasts_;  // none from a model of the first release
};

}  // namespace

absl::Status Predict(const FlowSource& source, Fallback& fallback, const Surrogate& surrogate,
                     const pb::PredictRequest& request, const ArraySender& sender) {
  return Guarded([&] {
    if (request.has_sampling() && !HasNetwork(surrogate.model())) {
      return Invalid("the model has no vertex or snapshots, but only observables");
    }
    Scheduler& scheduler = source.engine.scheduler();
    Scheduler::Reservation wanted{"a prediction", PredictionRun::Memory(surrogate, request)};
    std::shared_ptr<void> memory = OrThrow(scheduler.Reserve(wanted, source.keep_going));
    const PredictionRun run(source, surrogate, request);
    // Only now is it known which flows must find room beside it.
    wanted.room = run.room();
    if (wanted.room > 0) {
      memory.reset();
      memory = OrThrow(scheduler.Reserve(wanted, source.keep_going));
    }
    run.Send(fallback, sender);
    return absl::OkStatus();
  });
}

}  // namespace frg
