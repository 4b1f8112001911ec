#include "server/analysis/model_domain.h"

#include <algorithm>
#include <limits>

#include "common/numbers.h"

namespace frg {
namespace {

// Where a flow ends unless it diverges.
double MaxTime(double start_scale, double scale_min) {
  return start_scale > 0 ? std::log(start_scale / scale_min) : 0;
}

std::string KnowsOnly(const std::string& name, const std::string& value, const std::string& known) {
  return absl::StrCat(name, " is ", value, ", but the model knows only ", known);
}

// Of the parameters that are no single number.
std::string OtherSetting(const pb::Parameters& asked, const pb::Parameters& fixed) {
  if (asked.system_id() != fixed.system_id()) return "the system is not the model's";
  if (&SolverOf(asked) != &SolverOf(fixed)) return "the solver is not the model's";
  if (asked.regulator() != fixed.regulator()) {
    return KnowsOnly("regulator", asked.regulator(), fixed.regulator());
  }
  if (std::ranges::equal(asked.mesh(), fixed.mesh()) || MeshText(asked) == MeshText(fixed))
    return "";
  return KnowsOnly("mesh", MeshText(asked), MeshText(fixed));
}

}  // namespace

bool IsSameValue(double a, double b, bool imported) {
  // Above the rounding of canonical parameters and of the search for a filling. Imported inputs
  // have often been float32.
  const double rounding = imported ? std::numeric_limits<float>::epsilon() : 1e-9;
  return std::abs(a - b) <= rounding * std::max(std::abs(a), std::abs(b)) + 1e-11;
}

Eigen::VectorXd InputsAt(const pb::Model& model, const Eigen::VectorXd& position) {
  Eigen::VectorXd inputs(position.size());
  for (int i = 0; i < inputs.size(); ++i) {
    inputs[i] = std::lerp(model.inputs(i).low(), model.inputs(i).high(), position[i]);
  }
  return inputs;
}

Eigen::VectorXd CentreOf(const pb::Model& model) {
  return InputsAt(model, Eigen::VectorXd::Constant(model.inputs_size(), 0.5));
}

Point PointAt(const pb::Model& model, const Eigen::VectorXd& inputs) {
  if (model.imported_flows()) {
    return {inputs, model.ends_at_max_time() ? model.max_time() : INFINITY};
  }
  // A default that follows the bands differs a little from flow to flow, and one stands for all.
  double scale_min = (model.fixed().has_scale_min() ? model.fixed() : model.example()).scale_min();
  for (int i = 0; i < inputs.size(); ++i) {
    if (model.inputs(i).name() == "scale_min") scale_min = inputs[i];
  }
  return {inputs, MaxTime(model.start_scale(), scale_min)};
}

ModelDomain::ModelDomain(const pb::Model& model, SystemFinder find)
    : model_(model), find_(std::move(find)), fixed_(Sorted(model.fixed_inputs())) {
  for (const std::string& name : ParameterNames(model.fixed())) {
    const std::optional<double> value = GetParameter(model.fixed(), name);
    if (value && name != "mesh") fixed_[name] = *value;
  }
}

absl::StatusOr<Location> ModelDomain::Locate(const pb::Parameters& given,
                                             const std::map<std::string, double>& inputs) const {
  if (model_.imported_flows()) return LocateImported(given, inputs);
  if (!inputs.empty()) {
    return Invalid(inputs.begin()->first.substr(0, 40), " is not an input of this model");
  }
  Location location{Overridden(model_.fixed(), given)};
  // To resolve a request for a system may take a count of its states.
  if (NamesASystem(location.requested) && IsPlainlyCovered(location)) return location;
  FRG_ASSIGN_OR_RETURN(location.problem, Resolve(location.requested, find_));
  location.outside = WhyNotCovered(location);
  return location;
}

absl::StatusOr<Location> ModelDomain::Locate(const pb::Flow& flow) const {
  if (flow.imported()) return Locate(flow.parameters(), Sorted(flow.inputs()));
  // The model's fixed values must not stand in for the flow's defaults.
  pb::Parameters given = flow.parameters();
  const pb::Parameters& requested = flow.requested();
  if (requested.has_filling()) given.set_filling(requested.filling());
  SetResolution(model_.fixed(), given);
  return Locate(given);
}

pb::Parameters ModelDomain::RequestAt(const Eigen::VectorXd& inputs) const {
  pb::Parameters request = model_.fixed();
  for (int i = 0; i < inputs.size(); ++i) {
    OrThrow(SetParameter(request, model_.inputs(i).name(), inputs[i]));
  }
  if (model_.checked()) SetResolution({}, request);
  return request;
}

bool ModelDomain::Knows(const std::string& name) const {
  return fixed_.contains(name) ||
         std::ranges::count(model_.inputs(), name, &pb::Model::Input::name) > 0;
}

// Whether the request has just the model's own names, with values that the model covers.
bool ModelDomain::IsPlainlyCovered(Location& location) const {
  const pb::Parameters& requested = location.requested;
  const auto is_foreign = [&](const std::string& name) {
    return name != "mesh" && GetParameter(requested, name) && !Knows(name);
  };
  const auto value_of = [&](const std::string& name) {
    return GetParameter(requested, name).value_or(NAN);
  };
  // The solver refuses a name both as a field and among the values.
  const auto has_field = [](const auto& value) { return HasField(value.first); };
  return std::ranges::none_of(ParameterNames(requested), is_foreign) &&
         std::ranges::none_of(requested.values(), has_field) &&
         OtherSetting(requested, model_.fixed()).empty() && Place(value_of, location.point).empty();
}

std::string ModelDomain::WhyNotCovered(Location& location) const {
  const Problem& problem = *location.problem;
  const pb::Parameters complete = problem.Parameters();
  // A filling that was given has more digits than one that is counted.
  const auto value_of = [&](const std::string& name) {
    const std::optional<double> given = GetParameter(location.requested, name);
    return given ? *given : problem.Value(name);
  };
  std::string why = Place(value_of, location.point);
  location.point.max_time = MaxTime(problem.StartScale(), complete.scale_min());
  if (std::string setting = OtherSetting(complete, model_.fixed()); !setting.empty())
    return setting;
  if (!why.empty()) return why;

  // A system's parameter may follow an input by its default, such as hund = "u / 6".
  for (const std::string& name : ParameterNames(location.requested)) {
    const std::optional<double> value = GetParameter(location.requested, name);
    if (!value || name == "mesh" || IsLevel(name) || Knows(name)) continue;
    const absl::StatusOr<ProblemPtr> own = Resolve(RequestAt(location.point.inputs), find_);
    const double followed = own.ok() ? (*own)->Value(name) : NAN;
    if (!IsSameValue(*value, followed)) {
      return KnowsOnly(name, Shortest(*value),
                       std::isnan(followed) ? "its default" : Shortest(followed));
    }
  }
  return "";
}

std::string ModelDomain::Place(absl::FunctionRef<double(const std::string&)> value_of,
                               Point& point) const {
  const bool imported = model_.imported_flows();
  std::string why;
  Eigen::VectorXd inputs(model_.inputs_size());
  for (int i = 0; i < inputs.size(); ++i) {
    const pb::Model::Input& input = model_.inputs(i);
    const double value = value_of(input.name());
    inputs[i] = std::isfinite(value) ? value : input.low();
    if (!IsSameValue(value, std::clamp(inputs[i], input.low(), input.high()), imported) ||
        !std::isfinite(value)) {
      why = absl::StrCat(input.name(), " is ", value, ", outside the model's range from ",
                         input.low(), " to ", input.high());
    }
  }
  for (const auto& [name, fixed] : fixed_) {
    if (const double value = value_of(name); !IsSameValue(value, fixed, imported)) {
      why = KnowsOnly(name, Shortest(value), Shortest(fixed));
    }
  }
  point = PointAt(model_, inputs);
  return why;
}

absl::StatusOr<Location> ModelDomain::LocateImported(const pb::Parameters& given,
                                                     std::map<std::string, double> values) const {
  for (const std::string& name : ParameterNames(given)) {
    if (HasParameter(given, name)) values[name] = GetParameter(given, name).value_or(0);
  }
  for (const pb::Model::Input& input : model_.inputs()) {
    if (!values.contains(input.name())) {
      return Invalid(input.name(), " is missing; the model needs it");
    }
  }
  for (const auto& [name, value] : values) {
    if (!Knows(name)) return Invalid(name.substr(0, 40), " is not an input of this model");
  }
  values.insert(fixed_.begin(), fixed_.end());
  Location location{given};
  location.requested.clear_values();
  location.outside =
      Place([&](const std::string& name) { return values.at(name); }, location.point);
  return location;
}

}  // namespace frg
