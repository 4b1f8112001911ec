#include "server/outcomes/outcome_map.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/numbers.h"
#include "common/status.h"
#include "server/outcomes/kriging.h"

namespace frg {
namespace {

// Log-odds per unit of each kind of evidence. Along a line, an indicator is itself the probability
// that the border lies beyond the point; with more inputs it is a little too modest. Three standard
// errors give a confidence of 0.99.
constexpr double kPerIndicatorOdds = 1.6;
constexpr double kLeastIndicator = 0.02;
constexpr double kPerLogDistance = 3;
constexpr double kPerDeviation = 1.53;

// A stop has about this much noise from the solver's steps.
constexpr double kStopNoise = 0.002;
// A margin that varies is never known better than this, since it may fall steeply between flows.
constexpr double kMarginNoise = 0.06;

// The reach where too few flows have the label: a factor of 20,000 in the scale.
constexpr double kUnknownReach = 10;

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

OutcomeMap::OutcomeMap(const std::vector<Flow>& flows) {
  for (const Flow& flow : flows) {
    const auto is_here = [&](const Flow& other) {
      return (other.position - flow.position).norm() < 2 * kSamePosition;
    };
    if (std::ranges::none_of(flows_, is_here)) flows_.push_back(flow);
  }
  if (flows_.size() < 2) Refuse("the model's flows all lie at one point");
  positions_.resize(std::ssize(flows_), flows_.front().position.size());
  for (Eigen::Index i = 0; i < positions_.rows(); ++i) positions_.row(i) = flows_[i].position;
  Calibrate();
}

OutcomeMap::Forecast OutcomeMap::At(const Eigen::VectorXd& position, double max_time,
                                    bool unseen) const {
  const Evidence evidence = Weigh(position, max_time, unseen);
  return {evidence.nearest, Sigmoid(trust_ * evidence.log_odds), evidence.stop,
          std::min(deviations_ * evidence.deviation, kUnknownReach)};
}

Eigen::MatrixXd OutcomeMap::Offsets(const std::vector<int>& flows,
                                    const Eigen::VectorXd& position) const {
  Eigen::MatrixXd offsets(position.size(), flows.size());
  for (Eigen::Index j = 0; j < offsets.cols(); ++j)
    offsets.col(j) = flows_[flows[j]].position - position;
  return offsets;
}

OutcomeMap::Estimate OutcomeMap::EstimateFor(int label, const Eigen::VectorXd& position,
                                             double max_time, Eigen::VectorXd squares) const {
  for (Eigen::Index i = 0; i < squares.size(); ++i) {
    if (flows_[i].label != label) squares[i] = INFINITY;
  }
  const std::vector<int> alike = Nearest(squares, position.size());
  const Flow& nearest = flows_[alike[0]];
  if (std::ssize(alike) < position.size() + 2) return {&nearest, 0, nearest.stop, INFINITY};

  const Kriging smooth(Offsets(alike, position), Kriging::Field::kSmooth);
  const auto values_of = [&](double Flow::*member) {
    Eigen::VectorXd values(alike.size());
    for (Eigen::Index j = 0; j < values.size(); ++j) values[j] = flows_[alike[j]].*member;
    return values;
  };
  const Eigen::VectorXd margins = values_of(&Flow::margin);
  const Kriging::Estimate margin = smooth(margins);
  const double noise = std::min(kMarginNoise, (margins.maxCoeff() - margins.minCoeff()) / 4 + 1e-3);
  const double room = margin.value / std::hypot(margin.deviation, noise);
  if (!nearest.diverged) return {&nearest, room, max_time, 0};
  const Kriging::Estimate stop = smooth(values_of(&Flow::stop));
  const double deviation = std::hypot(stop.deviation, kStopNoise);
  return {&nearest, std::min(room, (max_time - stop.value) / deviation), stop.value, deviation};
}

OutcomeMap::Evidence OutcomeMap::Weigh(const Eigen::VectorXd& position, double max_time,
                                       bool unseen) const {
  Eigen::VectorXd squares = Eigen::VectorXd::Zero(positions_.rows());
  for (Eigen::Index k = 0; k < position.size(); ++k) {
    squares.array() += (positions_.col(k).array() - position[k]).square();
  }
  if (unseen) squares = (squares.array() < kSamePosition * kSamePosition).select(INFINITY, squares);

  const std::vector<int> around = Nearest(squares, position.size());
  const auto agrees = [&](int i) { return flows_[i].label == flows_[around[0]].label; };
  std::map<int, double> indicators = {{flows_[around[0]].label, 1}};
  if (!std::ranges::all_of(around, agrees)) {
    indicators.clear();
    const Kriging rough(Offsets(around, position), Kriging::Field::kRough);
    for (int j = 0; int i : around) indicators[flows_[i].label] += rough.weights()[j++];
  }
  const int label = std::ranges::max_element(indicators, {}, [](const auto& entry) {
                      return entry.second;
                    })->first;

  double against = 0;
  for (const auto& [other, indicator] : indicators) {
    if (other == label || indicator <= 0) continue;
    const double room = EstimateFor(other, position, max_time, squares).room;
    against += indicator * 2 * Sigmoid(kPerDeviation * std::min(room, 0.0));
  }
  double to_other_label = INFINITY;
  for (Eigen::Index i = 0; i < squares.size(); ++i) {
    if (flows_[i].label != label) to_other_label = std::min(to_other_label, squares[i]);
  }
  const double beyond_neighbours =
      std::sqrt(std::max(1.0, to_other_label / squares[around.back()]));
  const double indicator_odds =
      (std::max(1 - against, 0.0) + kLeastIndicator) / (against + kLeastIndicator);
  const double by_neighbours =
      kPerIndicatorOdds * std::log(indicator_odds) + kPerLogDistance * std::log(beyond_neighbours);

  const Estimate own = EstimateFor(label, position, max_time, std::move(squares));
  return {own, std::min(by_neighbours, kPerDeviation * own.room)};
}

void OutcomeMap::Calibrate() {
  constexpr double kMostLogOdds = 10;  // so that one surprise does not decide alone
  std::vector<double> log_odds_of_truth;
  std::vector<double> errors;  // of the stops, in standard errors
  for (const Flow& flow : flows_) {
    const Evidence evidence = Weigh(flow.position, flow.max_time, /*unseen=*/true);
    const bool right = evidence.nearest->label == flow.label;
    log_odds_of_truth.push_back((right ? 1 : -1) *
                                std::clamp(evidence.log_odds, 0.0, kMostLogOdds));
    if (right && flow.diverged && std::isfinite(evidence.deviation)) {
      errors.push_back(std::abs(evidence.stop - flow.stop) / evidence.deviation);
    }
  }
  deviations_ = DeviationsInReach(errors);

  // The most likely factor, if it is known beforehand to lie within about 20% of 1.
  const auto log_likelihood = [&](double trust) {
    double sum = -std::pow(std::log(trust) / 0.2, 2) / 2;
    for (double log_odds : log_odds_of_truth) sum += std::log(Sigmoid(trust * log_odds));
    return sum;
  };
  trust_ = std::ranges::max(EvenTimes(0.2, 1, 41), {}, log_likelihood);
}

}  // namespace frg
