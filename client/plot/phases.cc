#include "client/plot/phases.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/report.h"
#include "client/values.h"
#include "common/descriptions.h"
#include "common/numbers.h"
#include "common/parameters.h"
#include "common/status.h"

namespace frg::plot {
namespace {

using Values = std::map<std::string, Table::Cell>;

pb::Parameters Pinned(const PhaseOptions& options) {
  pb::Parameters pinned;
  for (const std::string& text : options.at) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
    if (sides.first.empty() || sides.second.empty()) {
      throw StatusError(Invalid("at is '", text, "', but must be PARAMETER=VALUE"));
    }
    OrThrow(ParseParameter(sides.first, sides.second, pinned));
  }
  return pinned;
}

// Those after the = of --curves, ascending.
std::vector<double> CurveValues(const PhaseOptions& options) {
  const size_t equals = options.curves.find('=');
  if (equals == std::string::npos) return {};
  std::set<double> values;
  for (const auto item : absl::StrSplit(options.curves.substr(equals + 1), ',')) {
    const std::optional<double> value = ParseNumber(std::string(item));
    if (!value || !std::isfinite(*value)) {
      throw StatusError(Invalid("curves is '", options.curves, "', but must be like u or u=2,3"));
    }
    values.insert(*value);
  }
  return {values.begin(), values.end()};
}

Values AsValues(const NamedCells& cells) { return {cells.begin(), cells.end()}; }

bool Matches(const Values& values, const Values& pinned) {
  return std::all_of(pinned.begin(), pinned.end(), [&](const auto& pin) {
    const auto found = values.find(pin.first);
    if (found == values.end()) return false;
    const double* number = std::get_if<double>(&pin.second);
    const double* value = std::get_if<double>(&found->second);
    return number != nullptr && value != nullptr ? std::abs(*number - *value) < 1e-9
                                                 : found->second == pin.second;
  });
}

// The parameters that the flows were asked for with different values. Others only follow from them,
// like mu from the filling, or have risen to resolve a point.
std::vector<std::string> Varying(const std::vector<pb::Flow>& flows) {
  std::map<std::string, std::set<Table::Cell>> distinct;
  for (const pb::Flow& flow : flows) {
    for (const auto& [name, cell] : Coordinates({}, flow.requested())) distinct[name].insert(cell);
  }
  std::vector<std::string> names = ParameterNames(flows.front().parameters());
  std::erase_if(names, [&](const std::string& name) { return distinct[name].size() < 2; });
  return names;
}

// With both axes named, more parameters may vary.
Phases WithAxes(const std::string& what, std::vector<std::string> varying, PhaseOptions options) {
  const bool as_curves = !options.curves.empty();
  if (as_curves) options.y = options.curves.substr(0, options.curves.find('='));
  const std::string all = absl::StrJoin(varying, ", ");
  if (varying.empty()) throw StatusError(Invalid("no parameter varies in ", what));
  if (varying.size() > 2 && (options.x.empty() || options.y.empty())) {
    throw StatusError(
        Invalid(all, " vary in ", what, "; choose two with --x and --y, or fix some with --at"));
  }
  for (const std::string& name : {options.x, options.y}) {
    if (!name.empty() && std::erase(varying, name) == 0) {
      throw StatusError(Invalid("the axes must be distinct parameters that vary in ", what, " (",
                                all, "), unlike '", name, "'"));
    }
  }
  Phases phases{.x = options.x, .y = options.y, .as_curves = as_curves, .linear = options.linear};
  for (std::string* axis : {&phases.x, &phases.y}) {
    if (!axis->empty() || varying.empty()) continue;
    *axis = varying.front();
    varying.erase(varying.begin());
  }
  if (as_curves && phases.x.empty()) {
    throw StatusError(Invalid("curves is ", options.y, ", but nothing else varies in ", what));
  }
  if (phases.x.empty()) std::swap(phases.x, phases.y);
  return phases;
}

void AddPoint(Phases& phases, const Values& values, Phase point) {
  for (const auto& [name, coordinate] : {std::pair{phases.x, &point.x}, {phases.y, &point.y}}) {
    if (name.empty()) continue;
    if (!values.contains(name) || !std::holds_alternative<double>(values.at(name))) {
      throw StatusError(Invalid("flow ", point.flow, " was not given by its ", name));
    }
    *coordinate = std::get<double>(values.at(name));
  }
  phases.points.push_back(std::move(point));
}

// With the level as it was asked for, which may be van Hove filling where a solver knows dmu.
pb::Parameters AsAsked(const pb::Flow& flow, const pb::Solver& solver) {
  pb::Parameters parameters = flow.parameters();
  const pb::Parameters& requested = flow.requested();
  if (requested.has_filling()) {
    parameters.set_filling(requested.filling());
  } else if (!requested.has_mu() && !ParameterOf(solver, "dmu").name().empty()) {
    parameters.set_dmu(requested.dmu());
  }
  return parameters;
}

pb::Parameters SharedBy(const std::vector<pb::Flow>& flows, const pb::Solver& solver) {
  pb::Parameters shared = AsAsked(flows.front(), solver);
  const std::vector<std::string> names = ParameterNames(shared);
  for (const pb::Flow& flow : flows) {
    const pb::Parameters own = AsAsked(flow, solver);
    for (const std::string& name : names) {
      if (GetParameter(own, name) != GetParameter(shared, name)) ClearParameter(shared, name);
    }
  }
  return shared;
}

// Empty for the critical scale.
std::string ObservableToDraw(const pb::Solver& solver, const std::string& wanted) {
  if (solver.name().empty()) throw StatusError(Invalid("the daemon lacks these results' solver"));
  std::vector<std::string> names;
  for (const auto& quantity : solver.observables()) names.push_back(quantity.name());
  if (wanted.empty()) return solver.vertex().empty() && !names.empty() ? names.front() : "";
  if (std::ranges::count(names, wanted) > 0) return wanted;
  throw StatusError(Invalid("observable is '", wanted, "', but the ", solver.name(), " solver has ",
                            names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

// Of a flow or a prediction.
template <typename Result>
Phase Observed(const Result& result, const std::string& name) {
  if (!result.observables().contains(name)) return {.scale = NAN, .order = result.leading()};
  const pb::Observable& observable = result.observables().at(name);
  const double spread = observable.has_spread() ? observable.spread() : NAN;
  return {.scale = observable.value(),
          .order = result.leading(),
          .low = observable.value() - spread,
          .high = observable.value() + spread};
}

Phase PhaseOf(const pb::Flow& flow, const std::string& observable) {
  if (!observable.empty()) {
    Phase point = Observed(flow, observable);
    point.flow = flow.id();
    return point;
  }
  Phase point{.scale = flow.final_scale(),
              .order = flow.leading(),
              .flow = flow.id(),
              .incommensurate = flow.instability().incommensurate()};
  if (flow.has_spread() && flow.leading() != kUnresolved) {
    point.low = point.scale * (1 - flow.spread());
    point.high = point.scale * (1 + flow.spread());
  }
  return point;
}

// Its q is only that of a flow nearby, so it is never marked as incommensurate.
Phase PhaseOf(const pb::Prediction& prediction, const std::string& observable) {
  if (!observable.empty()) {
    Phase point = Observed(prediction, observable);
    point.unsure = prediction.has_reason();
    return point;
  }
  Phase point{.scale = prediction.final_scale(),
              .order = prediction.leading(),
              .unsure = prediction.has_reason()};
  if (prediction.has_critical_scale_low()) {
    point.low = prediction.critical_scale_low();
    point.high = prediction.critical_scale_high();
  }
  return point;
}

void RequireValues(const Phases& phases) {
  if (!std::ranges::all_of(phases.points,
                           [](const Phase& point) { return std::isnan(point.scale); }))
    return;
  Refuse("observable is '", phases.observable, "', but none of these results has it");
}

void KeepCurves(Phases& phases, const std::vector<double>& values) {
  if (values.empty()) return;
  const auto is_at = [](double y) {
    return [y](double other) { return std::abs(y - other) < 1e-9; };
  };
  for (double value : values) {
    if (std::ranges::none_of(phases.points, is_at(value), &Phase::y)) {
      throw StatusError(Invalid("the sweep has no finished flow at ", phases.y, "=", value));
    }
  }
  std::erase_if(phases.points,
                [&](const Phase& point) { return std::ranges::none_of(values, is_at(point.y)); });
}

std::vector<Channel> ChannelsToDraw(const pb::Flow& flow) {
  if (!flow.modes().empty()) {
    return {{"spin_pi", "af", "spin, q = (π, π)"},
            {"pairing", "sc_d", "pairing"},
            {"spin_0", "fm", "spin, q = 0"}};
  }
  std::vector<Channel> channels = {{"spin", "af", "spin"},
                                   {"particle_hole", "af", "particle-hole"},
                                   {"pairing", "sc_d", "pairing"},
                                   {"charge", "cdw", "charge"}};
  std::erase_if(channels,
                [&](const Channel& channel) { return !flow.lowest().contains(channel.name); });
  return channels;
}

}  // namespace

Phases SweepPhases(Context& context, const std::string& name, const PhaseOptions& options) {
  const Values pinned = AsValues(Coordinates({}, Pinned(options)));
  const pb::Job job = context.daemon().Get(name);
  if (!job.has_sweep()) throw StatusError(Invalid("'", name, "' is not a sweep"));
  if (job.sweep().imported()) {
    throw StatusError(Invalid("sweep ", name, " is imported, and has no orders to draw"));
  }
  Warn(context.Wait(job));
  std::vector<pb::Flow> flows = context.daemon().FlowsOf(name);
  std::erase_if(flows, [&](const pb::Flow& flow) {
    return flow.state() != pb::SUCCEEDED || !Matches(AsValues(Coordinates(flow)), pinned);
  });
  if (flows.empty()) {
    throw StatusError(Invalid("sweep ", name, " has no finished flow", pinned.empty() ? "" : " at ",
                              absl::StrJoin(options.at, ", ")));
  }
  const std::vector<std::string> varying = Varying(flows);
  if (std::count(varying.begin(), varying.end(), "regulator") > 0) {
    throw StatusError(
        Invalid("sweep ", name, " has several regulators; choose one with --at regulator=NAME"));
  }
  Phases phases = WithAxes("sweep " + name, varying, options);
  phases.words = Words(context, flows.front().parameters());
  phases.observable = ObservableToDraw(phases.words.solver(), options.observable);
  phases.fixed = SharedBy(flows, phases.words.solver());
  phases.outdated = job.sweep().has_note();
  // A list's flows lack their modes.
  phases.channels = ChannelsToDraw(context.daemon().Get(std::to_string(flows.front().id())).flow());
  for (const pb::Flow& flow : flows) {
    AddPoint(phases, AsValues(Coordinates(flow)), PhaseOf(flow, phases.observable));
  }
  KeepCurves(phases, CurveValues(options));
  RequireValues(phases);
  std::stable_sort(phases.points.begin(), phases.points.end(),
                   [](const Phase& a, const Phase& b) { return a.x < b.x; });
  return phases;
}

Phases ModelPhases(Context& context, const pb::Model& model, const PhaseOptions& options) {
  if (model.imported_flows()) {
    throw StatusError(
        Invalid("model ", IdOf(model), " is of imported flows, and has no orders to draw"));
  }
  pb::PredictRequest request;
  request.set_model(IdOf(model));
  request.set_surrogate_only(true);
  pb::Parameters& base = *request.mutable_grid()->mutable_base() = Pinned(options);
  std::vector<std::string> varying;
  std::map<std::string, pb::Model::Input> inputs;
  for (const pb::Model::Input& input : model.inputs()) {
    if (GetParameter(base, input.name())) continue;
    varying.push_back(input.name());
    inputs[input.name()] = input;
  }
  Phases phases = WithAxes("model " + IdOf(model), varying, options);
  phases.of_model = true;
  phases.words = Words(context, model.fixed());
  phases.observable = ObservableToDraw(phases.words.solver(), options.observable);
  phases.outdated = model.has_note();

  const auto spread = [&](const std::string& name, int count) {
    return EvenTimes(inputs.at(name).low(), inputs.at(name).high(), count);
  };
  const std::vector<double> xs = spread(phases.x, options.points.value_or(200));
  std::vector<double> ys = CurveValues(options);
  if (ys.empty() && !phases.y.empty()) {
    ys = spread(phases.y, phases.as_curves ? 3 : static_cast<int>(xs.size()));
  }
  for (const auto& [name, values] : {std::pair{phases.x, xs}, {phases.y, ys}}) {
    if (inputs.erase(name) == 0) continue;
    pb::Axis& axis = *request.mutable_grid()->add_axes();
    axis.set_parameter(name);
    axis.mutable_values()->Add(values.begin(), values.end());
  }
  for (const auto& [name, input] : inputs) {
    OrThrow(SetParameter(base, name, (input.low() + input.high()) / 2));
  }
  phases.fixed = model.fixed();
  phases.fixed.MergeFrom(base);

  if (ys.empty()) ys = {0};
  context.daemon().Stream(&Daemon::Stub::Predict, request, [&](const pb::DataPart& part) {
    for (const pb::Prediction& prediction : part.predictions().predictions()) {
      if (prediction.has_error()) throw StatusError(Invalid(prediction.error()));
      const size_t index = phases.points.size();
      Phase& point = phases.points.emplace_back(PhaseOf(prediction, phases.observable));
      point.x = xs.at(index / ys.size());
      point.y = ys[index % ys.size()];
    }
  });
  RequireValues(phases);
  return phases;
}

}  // namespace frg::plot
