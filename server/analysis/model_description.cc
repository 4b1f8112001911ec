#include "server/analysis/model_description.h"

#include <algorithm>

#include "server/analysis/model_domain.h"
#include "server/solver/imported/dense_space.h"
#include "server/surrogate/surrogate.h"

namespace frg {
namespace {

// The parameters of a set of flows. Its methods throw StatusError.
class FlowValues {
 public:
  FlowValues(const std::vector<pb::Flow>& flows, const SystemFinder& find)
      : flows_(flows), find_(find) {}

  pb::Model::Input Range(const std::string& name) const {
    pb::Model::Input range;
    range.set_name(name);
    range.set_low(INFINITY);
    range.set_high(-INFINITY);
    for (const pb::Flow& flow : flows_) {
      const double value = Value(flow, name);
      range.set_low(std::min(range.low(), value));
      range.set_high(std::max(range.high(), value));
    }
    return range;
  }

  // Of mu, dmu and filling: one that is constant, or else the one that the flows were given in.
  std::string Level() const {
    const pb::Flow& first = flows_.front();
    const char* by_default = std::isfinite(Value(first, "dmu")) ? "dmu" : "mu";
    const pb::Parameters& requested = first.requested();
    const char* given = requested.has_filling() ? "filling"
                        : requested.has_mu()    ? "mu"
                                                : by_default;
    if (const auto range = Range(given); IsSameValue(range.low(), range.high())) return given;
    for (const char* level : {"dmu", "mu", "filling"}) {
      if (GivesEveryMu(level, Value(first, level))) return level;
    }
    return given;
  }

  bool WasGiven(const std::string& name) const {
    return std::ranges::any_of(
        flows_, [&](const pb::Flow& flow) { return HasParameter(flow.requested(), name); });
  }

 private:
  double Value(const pb::Flow& flow, const std::string& name) const {
    if (flow.imported()) return flow.inputs().at(name);
    for (const pb::Parameters* parameters : {&flow.parameters(), &flow.requested()}) {
      if (const std::optional<double> value = GetParameter(*parameters, name)) return *value;
    }
    return OrThrow(Resolve(flow.parameters(), find_))->Value(name);
  }

  bool GivesEveryMu(const std::string& level, double value) const {
    return std::ranges::all_of(flows_, [&](const pb::Flow& flow) {
      pb::Parameters parameters = flow.parameters();
      OrThrow(SetParameter(parameters, level, value));
      const absl::StatusOr<ProblemPtr> problem = Resolve(parameters, find_);
      return problem.ok() && IsSameValue((*problem)->Value("mu"), flow.parameters().mu());
    });
  }

  const std::vector<pb::Flow>& flows_;
  const SystemFinder& find_;
};

void DescribeImported(const std::vector<pb::Flow>& flows, const FlowValues& values,
                      pb::Model& model) {
  *model.mutable_fixed() = flows.front().parameters();
  model.set_ends_at_max_time(std::ranges::count(flows, model.max_time(), &pb::Flow::final_time) >
                             1);
  for (const auto& [name, value] : Sorted(flows.front().inputs())) {
    const pb::Model::Input range = values.Range(name);
    if (IsSameValue(range.low(), range.high())) {
      (*model.mutable_fixed_inputs())[name] = range.low();
    } else {
      *model.add_inputs() = range;
    }
  }
}

void DescribeComputed(const std::vector<pb::Flow>& flows, const FlowValues& values,
                      pb::Model& model) {
  const pb::Flow& first = flows.front();
  model.set_solver(first.solver());
  model.set_solver_version(first.solver_version());
  model.set_checked(first.default_resolution());
  for (const auto& rate : Sorted(first.growth())) {
    const auto has_it = [&](const pb::Flow& flow) { return flow.growth().contains(rate.first); };
    if (std::ranges::all_of(flows, has_it)) model.add_orders(rate.first);
  }

  const pb::Parameters& complete = first.parameters();
  pb::Parameters& fixed = *model.mutable_fixed();
  CopySolverAndSystem(complete, fixed);
  SetResolution(complete, fixed);
  if (complete.has_regulator()) fixed.set_regulator(complete.regulator());
  for (const std::string& own : ParameterNames(complete)) {
    if (!GetParameter(complete, own) || IsResolution(ParameterOf(SolverOf(complete), own)))
      continue;
    const std::string name = IsLevel(own) ? values.Level() : own;
    const pb::Model::Input range = values.Range(name);
    // One that varies and was never given follows another, and is left to its default.
    if (IsSameValue(range.low(), range.high())) {
      OrThrow(SetParameter(fixed, name, range.low()));
    } else if (IsLevel(name) || values.WasGiven(name)) {
      *model.add_inputs() = range;
    }
  }
}

absl::Status CheckInputCount(const pb::Model& model) {
  if (model.inputs().empty())
    return Invalid("no parameter varies, but a model needs one that does");
  if (model.inputs_size() <= kMaxInputs) return absl::OkStatus();
  return Invalid(model.inputs_size(), " parameters vary, but a model takes at most ", kMaxInputs);
}

}  // namespace

absl::Status DescribeFlows(const std::vector<pb::Flow>& flows, const SystemFinder& find,
                           pb::Model& model) {
  const pb::Flow& first = flows.front();
  for (const pb::Flow& flow : flows) {
    if (flow.parameters().regulator() != first.parameters().regulator()) {
      return Invalid("flows ", first.id(), " and ", flow.id(), " differ in their regulator");
    }
    if (flow.start_scale() != first.start_scale()) {
      return Invalid("flows ", first.id(), " and ", flow.id(), " start at the scales ",
                     first.start_scale(), " and ", flow.start_scale(),
                     ", since their bands differ too much in width, but a model needs one start");
    }
    if (flow.start_time() != first.start_time()) {
      return Invalid("flows ", first.id(), " and ", flow.id(), " start at l = ", first.start_time(),
                     " and ", flow.start_time(), ", but a model needs one start");
    }
  }
  model.clear_inputs();
  model.clear_orders();
  model.clear_fixed();
  model.set_nk(first.parameters().nk());
  model.set_imported_flows(first.imported());
  model.set_start_scale(first.start_scale());
  model.set_start_time(first.start_time());
  model.set_max_time(std::ranges::max_element(flows, {}, &pb::Flow::final_time)->final_time());
  return Guarded([&] {
    const FlowValues values(flows, find);
    if (first.imported()) {
      DescribeImported(flows, values, model);
    } else {
      DescribeComputed(flows, values, model);
    }
    return CheckInputCount(model);
  });
}

absl::Status DescribeBox(const SystemFinder& find, pb::Model& model) {
  const pb::Box& box = model.request().box();
  *model.mutable_fixed() = box.base();
  model.set_checked(!GivesResolution(box.base()));
  model.clear_inputs();
  pb::Parameters given = box.base();
  for (const pb::Sample::Side& side : box.sides()) {
    const std::string name = side.parameter().substr(0, 40);
    const pb::Solver::Parameter& parameter = ParameterOf(SolverOf(given), name);
    if (IsResolution(parameter) || parameter.whole()) {
      return Invalid(name, " is a range, but a model has one resolution");
    }
    if (HasParameter(given, name) ||
        (IsLevel(name) && given.level_case() != pb::Parameters::LEVEL_NOT_SET)) {
      return Invalid(IsLevel(name) ? "the level" : name, " is given twice");
    }
    if (IsSameValue(side.first(), side.last()) || !std::isfinite(side.first() - side.last())) {
      return Invalid(name, " is a range, whose ends must be finite and differ");
    }
    FRG_RETURN_IF_ERROR(SetParameter(given, name, side.first()));
    pb::Model::Input& input = *model.add_inputs();
    input.set_name(name);
    input.set_low(std::min(side.first(), side.last()));
    input.set_high(std::max(side.first(), side.last()));
  }
  FRG_RETURN_IF_ERROR(CheckInputCount(model));

  // Corners may be invalid, such as a mu outside the band, but the middle of no face.
  const ModelDomain domain(model, find);
  for (int i = 0; i < model.inputs_size(); ++i) {
    for (double end : {model.inputs(i).low(), model.inputs(i).high()}) {
      Eigen::VectorXd inputs = CentreOf(model);
      inputs[i] = end;
      FRG_RETURN_IF_ERROR(Resolve(domain.RequestAt(inputs), find).status());
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDescription(const pb::Model& model, const SystemFinder& find) {
  const auto is_range = [](const pb::Model::Input& input) {
    return input.low() < input.high() && std::isfinite(input.high() - input.low());
  };
  const pb::Parameters& example = model.example();
  const bool has_times = std::isfinite(model.max_time() - model.start_time()) &&
                         model.max_time() > model.start_time() &&
                         std::isnormal(model.start_scale()) && model.start_scale() > 0;
  if (has_times != HasNetwork(model) || has_times == model.architecture().empty() ||
      model.nk() != example.nk() || !std::ranges::all_of(model.inputs(), is_range)) {
    return Invalid("the model's ranges are not valid");
  }
  FRG_RETURN_IF_ERROR(CheckInputCount(model));
  if (model.imported_flows()) {
    const bool fits = model.nk() >= 2 && model.nk() <= kMaxImportedPatches;
    return fits ? absl::OkStatus() : Invalid("the model's nk is not valid");
  }
  return Guarded([&] {
    FRG_RETURN_IF_ERROR(Resolve(example, find).status());
    pb::Parameters centre = ModelDomain(model, find).RequestAt(CentreOf(model));
    SetResolution(model.fixed(), centre);
    return Resolve(centre, find).status();
  });
}

}  // namespace frg
