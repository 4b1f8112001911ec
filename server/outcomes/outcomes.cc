#include "server/outcomes/outcomes.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "common/status.h"
#include "server/numerics/parallel.h"
#include "server/solver/solvers.h"

namespace frg {
namespace {

// These have a row for each flow: its position, and then the columns below.
constexpr const char* kCoarseArray = "outcomes/flows";
constexpr const char* kFineArray = "outcomes/fine_flows";
enum Column { kLabel, kDiverged, kInstability, kStop, kMaxTime, kMargin, kColumns };
// Each observable has one too, as ObservableMap takes it.
// Beside a scale, an observable is a temperature or an energy that follows it. Its ratio to the
// scale is smooth within an order, so each label has an array with the logarithm of that.
constexpr int kAllLabels = -1;
std::string ObservableArray(const pb::Solver::Quantity& quantity, int label) {
  return absl::StrCat(label == kAllLabels ? "observables/" : absl::StrCat("ratios/", label, "/"),
                      quantity.name());
}

// Stands for infinity, which a model's arrays do not hold.
constexpr double kNever = 1e30;

// The share of vstop that a channel other than the leading one has reached.
double RivalOf(const pb::Flow& flow) {
  double rival = 0;
  for (const auto& [channel, eigenvalue] : flow.lowest()) {
    if (channel.starts_with(flow.instability().channel())) continue;
    rival = std::max(rival, -eigenvalue / flow.parameters().vstop());
  }
  return rival;
}

void AppendRow(const Eigen::VectorXd& row, Array& array) {
  for (double value : row) array.values.push_back(static_cast<float>(value));
  array.shape = {std::ssize(array.values) / row.size(), row.size()};
}

void RequireOf(const std::string& array, bool holds) {
  if (!holds) Refuse("the array ", array, " does not fit the model");
}

// With a column for each flow.
Eigen::MatrixXd TableIn(const Arrays& arrays, const std::string& name, int cells) {
  constexpr int kMostFlows = 20'000;
  const Array& array = arrays.at(name);
  RequireOf(name,
            array.shape.size() == 2 && array.shape[0] <= kMostFlows && array.shape[1] == cells);
  const auto table = Eigen::MatrixXf::Map(array.values.data(), cells, array.shape[0]);
  RequireOf(name, table.size() > 0 && table.allFinite());
  return table.cast<double>();
}

// Numbers a model's labels and instabilities as they appear.
class Tabulator {
 public:
  explicit Tabulator(pb::Model& model) : model_(model) {
    model.clear_labels();
    model.clear_instabilities();
  }

  void AddRow(const Outcome& outcome, Array& array) {
    const Eigen::Index inputs = outcome.point.inputs.size();
    Eigen::VectorXd row(inputs + kColumns);
    row << PositionIn(model_, outcome.point.inputs), Label(outcome.leading),
        outcome.diverged ? 1 : 0, outcome.instability ? Instability(*outcome.instability) : -1,
        outcome.stop, std::min(outcome.point.max_time, kNever), outcome.margin;
    AppendRow(row, array);
  }

  int Label(const std::string& leading) {
    const auto [entry, is_new] = labels_.emplace(leading, labels_.size());
    if (is_new) model_.add_labels(leading);
    return entry->second;
  }

 private:
  int Instability(pb::Instability instability) {
    instability.clear_weights();
    instability.clear_remarks();
    const auto [entry, is_new] =
        instabilities_.emplace(instability.SerializeAsString(), instabilities_.size());
    if (is_new) *model_.add_instabilities() = instability;
    return entry->second;
  }

  pb::Model& model_;
  std::map<std::string, int> labels_, instabilities_;
};

void AddObservables(const Outcome& flow, int label, const pb::Model& model, Arrays& arrays) {
  const bool has_scale = HasVertex(model.fixed());
  if (flow.leading == kUnresolved || (has_scale && !flow.diverged)) return;
  for (const pb::Solver::Quantity& quantity : SolverOf(model.fixed()).observables()) {
    const auto found = flow.observables.find(quantity.name());
    Eigen::VectorXd row(model.inputs_size() + 2);
    row << PositionIn(model, flow.point.inputs), 0, 0;
    if (found != flow.observables.end()) {
      const double value = found->second.value();
      row.tail<2>() << (has_scale ? std::log(value) + flow.stop : value), 1;
    }
    AppendRow(row, arrays[ObservableArray(quantity, has_scale ? label : kAllLabels)]);
  }
}

OutcomeMap MapOf(const pb::Model& model, const Arrays& arrays, const char* name) {
  const int inputs = model.inputs_size();
  const Eigen::MatrixXd table = TableIn(arrays, name, inputs + kColumns);
  std::vector<OutcomeMap::Flow> flows;
  for (Eigen::Index i = 0; i < table.cols(); ++i) {
    const Eigen::VectorXd position = table.col(i).head(inputs);
    const Eigen::VectorXd cells = table.col(i).tail(kColumns);
    RequireOf(name, cells[kLabel] >= 0 && cells[kLabel] < model.labels_size() &&
                        cells[kInstability] >= -1 &&
                        cells[kInstability] < model.instabilities_size());
    flows.push_back({.position = position,
                     .label = static_cast<int>(cells[kLabel]),
                     .diverged = cells[kDiverged] != 0,
                     .instability = static_cast<int>(std::floor(cells[kInstability])),
                     .stop = cells[kStop],
                     .max_time = cells[kMaxTime],
                     .margin = cells[kMargin]});
  }
  return OutcomeMap(flows);
}

}  // namespace

Eigen::VectorXd PositionIn(const pb::Model& model, const Eigen::VectorXd& inputs) {
  Eigen::VectorXd position(inputs.size());
  for (int i = 0; const pb::Model::Input& input : model.inputs()) {
    position[i] = (inputs[i] - input.low()) / (input.high() - input.low());
    ++i;
  }
  constexpr double kFarOutside = 1e6;  // whose squares are still finite
  return position.cwiseMax(-kFarOutside).cwiseMin(kFarOutside);
}

Outcome Outcome::Of(const pb::Flow& flow, const Point& point) {
  constexpr double kFarAway = 0.05;  // as a share of vstop
  const bool diverged = flow.imported() ? flow.final_time() < point.max_time : flow.diverged();
  Outcome outcome{point, flow.leading(), {}, diverged, flow.final_time()};
  if (flow.imported() && !diverged) outcome.leading = kNoOrder;
  if (flow.state() != pb::SUCCEEDED) outcome.leading = kUnresolved;
  if (outcome.leading == kUnresolved) {
    outcome.diverged = false;
  } else {
    if (flow.has_instability()) outcome.instability = flow.instability();
    outcome.observables = flow.observables();
  }
  const double closeness = std::max(flow.plateau(), outcome.instability ? RivalOf(flow) : 0);
  outcome.margin = -std::log(std::clamp(closeness, kFarAway, 1.0));
  return outcome;
}

std::string Demands::Doubt(const Forecast& forecast) const {
  if (forecast.leading == kUnresolved) return "the nearest training flows leave the order open";
  if (forecast.confidence < confidence) {
    return absl::StrFormat("the confidence in the order is %.3f, below %g",
                           std::floor(1000 * forecast.confidence) / 1000, confidence);
  }
  if (forecast.reach > std::log1p(scale_tolerance)) {
    return absl::StrFormat("the scale may be off by a factor %.3g, beyond the tolerance %g",
                           std::exp(forecast.reach), scale_tolerance);
  }
  // Where there is a scale, the answer goes by that, and the observables come with their spread.
  if (forecast.diverged) return "";
  for (const auto& [quantity, found] : forecast.observables) {
    if (const double leeway = Leeway(*quantity, found.value); !(found.reach <= leeway)) {
      return absl::StrFormat("%s may be off by %.2g, beyond its tolerance of %.2g",
                             quantity->name(), found.reach, leeway);
    }
  }
  return "";
}

Arrays Outcomes::Tabulate(const std::vector<Outcome>& flows, const std::vector<Pair>& pairs,
                          pb::Model& model) {
  Arrays arrays;
  Tabulator tabulator(model);
  for (const Outcome& flow : flows) {
    tabulator.AddRow(flow, arrays[kCoarseArray]);
    AddObservables(flow, tabulator.Label(flow.leading), model, arrays);
  }
  for (const auto& [coarse, fine] : pairs) {
    Outcome change = fine;
    if (fine.leading != coarse.leading) change = {fine.point, kUnresolved};
    change.point.max_time = kNever;
    change.stop = fine.stop - coarse.stop;
    tabulator.AddRow(change, arrays[kFineArray]);
  }
  return arrays;
}

bool Outcomes::AreIn(const Arrays& arrays) { return arrays.contains(kCoarseArray); }

Outcomes::Outcomes(const pb::Model& model, const Arrays& arrays)
    : model_(model), coarse_(MapOf(model, arrays, kCoarseArray)) {
  arrays_[kCoarseArray] = arrays.at(kCoarseArray);
  for (const pb::Solver::Quantity& quantity : SolverOf(model.fixed()).observables()) {
    for (int label = kAllLabels; label < model.labels_size(); ++label) {
      const std::string name = ObservableArray(quantity, label);
      if (!arrays.contains(name)) continue;
      observables_.push_back(
          {&quantity, label, ObservableMap(TableIn(arrays, name, model.inputs_size() + 2))});
      arrays_[name] = arrays.at(name);
    }
  }
  if (!arrays.contains(kFineArray)) return;
  arrays_[kFineArray] = arrays.at(kFineArray);
  fine_.emplace(MapOf(model, arrays, kFineArray));
}

Forecast Outcomes::At(const Point& point, bool unseen) const {
  const Eigen::VectorXd position = PositionIn(model_, point.inputs);
  OutcomeMap::Forecast found = coarse_.At(position, point.max_time, unseen);
  if (fine_) {
    const OutcomeMap::Forecast change = fine_->At(position, kNever, unseen);
    if (change.nearest->label == found.nearest->label) {
      found = {change.nearest, std::min(found.confidence, change.confidence),
               found.stop + change.stop, std::hypot(found.reach, change.reach)};
    } else {
      found.confidence = 0;
    }
    // The fine flow may end before it diverges.
    if (found.nearest->diverged && found.stop + found.reach > point.max_time) {
      found.confidence = std::min(found.confidence, 0.5);
    }
  }
  const OutcomeMap::Flow& nearest = *found.nearest;
  constexpr double kShortest = 1e-3;  // in l
  const double stop =
      std::min(std::max(found.stop, model_.start_time() + kShortest), point.max_time);
  Forecast forecast{
      .leading = model_.labels(nearest.label),
      .instability = nearest.instability < 0 ? nullptr : &model_.instabilities(nearest.instability),
      .diverged = nearest.diverged,
      .confidence = found.confidence,
      .stop = nearest.diverged ? stop : point.max_time,
      .reach = nearest.diverged ? found.reach : 0};
  for (const auto& [quantity, label, map] : observables_) {
    if (label != kAllLabels && label != nearest.label) continue;
    std::optional<ObservableMap::Forecast> own = map.At(position, unseen);
    if (!own) continue;
    if (label != kAllLabels) {
      const double value = std::exp(own->value - forecast.stop);
      own = {value, value * std::expm1(std::hypot(own->reach, forecast.reach))};
    }
    forecast.observables.emplace_back(quantity, *own);
  }
  return forecast;
}

std::vector<Forecast> Outcomes::At(const std::vector<Point>& points) const {
  constexpr size_t kCycles = 30'000;
  std::vector<Forecast> forecasts(points.size());
  ParallelFor(static_cast<int>(points.size()), kCycles,
              [&](int i) { forecasts[i] = At(points[i]); });
  return forecasts;
}

}  // namespace frg
