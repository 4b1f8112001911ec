#include "server/ordered/search.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/status.h"

namespace frg::ordered {
namespace {

// Of the rule with which minima are sought, which puts their gain within some percent.
constexpr double kFirstTolerance = 0.01;
// Two minima are the same if their gains differ by less than this share.
constexpr double kSameGain = 1e-3;

}  // namespace

Search::Search(const Model& model, const orders::SoftModes& modes, Trial trial,
               const Conditions& conditions)
    : trial_(std::move(trial)),
      conditions_(conditions),
      field_(model, conditions.mu, trial_.twist, trial_.Operators()),
      zone_(ReducedZone(field_)),
      stiffness_(Eigen::VectorXd::NullaryExpr(field_.count(), [&](Eigen::Index i) {
        return modes[trial_.fields[i].multiplet].stiffness;
      })) {
  for (const Field& field : trial_.fields) {
    if (multiplets_.empty() || multiplets_.back() != field.multiplet)
      multiplets_.push_back(field.multiplet);
    scale_ = std::max(scale_, modes[field.multiplet].transition_temperature);
  }
}

std::vector<Candidate> Search::Explore(
    absl::FunctionRef<std::string(const Candidate&)> name) const {
  std::vector<Candidate> found = ExploreAt(kFirstTolerance, name);
  // Just below the transition the gain is less than the error of that sum.
  if (found.empty() && conditions_.temperature < scale_)
    return ExploreAt(kFirstTolerance / 100, name);
  return found;
}

// From random fields, until several in a row have led to nothing new.
std::vector<Candidate> Search::ExploreAt(
    double tolerance, absl::FunctionRef<std::string(const Candidate&)> name) const {
  constexpr int kMostStarts = 40;
  std::mt19937 random(1);
  const std::optional<ZoneRule> rule =
      RuleFor(field_, zone_, Start(0, random), conditions_.temperature, scale_, tolerance);
  if (!rule) {
    throw StatusError(
        absl::OutOfRangeError("the transition temperature is too low for a sum over this zone"));
  }
  FreeEnergy energy(field_, stiffness_, *rule, conditions_);
  const int patience = std::min(field_.count(), 5);
  std::map<std::string, Candidate> by_name;
  const auto goes_on = [&](int number, int idle) {
    return (multiplets_.size() > 1 && number < SymmetricStarts()) ||
           (idle < patience && number < kMostStarts);
  };
  for (int number = 0, idle = 0; goes_on(number, idle); ++number) {
    const Candidate start{this, {Start(number, random)}};
    const Candidate found = Descend(energy, start, kSameGain / 10);
    ++idle;
    if (!Orders(found)) continue;
    const auto [known, is_new] = by_name.try_emplace(name(found), found);
    if (is_new || found.gain() > (1 + kSameGain) * known->second.gain()) idle = 0;
    if (found.gain() > known->second.gain()) known->second = found;
  }
  std::vector<Candidate> found;
  found.reserve(by_name.size());
  for (const auto& [known, candidate] : by_name) found.push_back(candidate);
  return found;
}

// Each multiplet first has three that are near states of high symmetry, whose basins may be small:
// all arms take their first field, with either sign, or each takes another. Later ones are random,
// and every other favours few fields.
Eigen::VectorXd Search::Start(int number, std::mt19937& random) const {
  Eigen::VectorXd phi(field_.count());
  for (double& entry : phi) entry = std::ldexp(random(), -31) - 1;
  if (number >= SymmetricStarts()) {
    if (number % 2 == 0) phi = phi.array().pow(5);
    return 2 * scale_ * phi.normalized();
  }
  std::map<int, std::vector<int>> by_arm;
  for (int i = 0; i < field_.count(); ++i) {
    const Field& field = trial_.fields[i];
    if (field.multiplet == multiplets_[number / 3]) by_arm[field.arm].push_back(i);
  }
  phi *= 0.1;
  for (size_t turn = 0; const auto& [arm, own] : by_arm)
    phi[own[number % 3 == 2 ? turn++ % own.size() : 0]] = number % 3 == 1 ? -1 : 1;
  return 2 * scale_ * phi.normalized();
}

Candidate Search::Descend(FreeEnergy& energy, Candidate start, double tolerance) const {
  // Just below the transition, gains are about this small.
  const double smallest = 1e-3 * stiffness_[0] * scale_ * scale_;
  start.minimum = Minimise(std::ref(energy), start.minimum, 0.3 * start.minimum.at.norm(),
                           {tolerance, tolerance * smallest});
  start.shift = energy.shift();
  return start;
}

double Search::OmegaOf(const Candidate& candidate) const {
  return stiffness_.dot(candidate.minimum.at.cwiseAbs2()) + candidate.gain();
}

std::optional<ZoneRule> Search::RuleNear(const Candidate& candidate, double temperature,
                                         double tolerance) const {
  Eigen::VectorXd probe(field_.count() + 1);
  probe << candidate.minimum.at, candidate.shift;
  return RuleFor(field_, zone_, probe, temperature, scale_, tolerance);
}

// A rule holds only near the fields that it was fitted to. One that is not affordable gives way to
// a coarser one.
void Search::Refine(double relative_error, Candidate& candidate) const {
  constexpr int kMostRules = 4;
  constexpr double kNearby = 0.05;
  // The error of Omega was at most 2.6 times the rule's tolerance in some 60 random flows.
  constexpr double kSafety = 3;
  for (int rules = 0; rules < kMostRules && Orders(candidate); ++rules) {
    const double tolerance = relative_error * candidate.gain() / OmegaOf(candidate) / kSafety;
    const std::optional<ZoneRule> rule = RuleNear(candidate, conditions_.temperature, tolerance);
    if (!rule) {
      relative_error *= 10;
      continue;
    }
    const Eigen::VectorXd probe = candidate.minimum.at;
    FreeEnergy energy(field_, stiffness_, *rule, conditions_, candidate.shift);
    candidate = Descend(energy, candidate, 3e-4 * relative_error);
    candidate.error = kSafety * tolerance * OmegaOf(candidate);
    if ((candidate.minimum.at - probe).norm() < kNearby * probe.norm() &&
        candidate.error < 2 * relative_error * candidate.gain()) {
      return;
    }
  }
}

// Each temperature starts from the minimum at the one before, with the amplitude that BCS theory
// suggests.
std::vector<double> Search::AmplitudesAt(const std::vector<double>& temperatures,
                                         Candidate candidate) const {
  const auto bcs = [&](double temperature) {
    return std::tanh(1.74 * std::sqrt(std::max(scale_ / temperature - 1, 0.03)));
  };
  std::optional<ZoneRule> rule;
  for (double tolerance = conditions_.accuracy / 3 * candidate.gain() / OmegaOf(candidate); !rule;
       tolerance *= 4)
    rule = RuleNear(candidate, 0.3 * scale_, tolerance);
  Conditions conditions = conditions_;
  std::vector<double> amplitudes;
  amplitudes.reserve(temperatures.size());
  for (const double temperature : temperatures) {
    if (Orders(candidate)) {
      const double shrinking = bcs(temperature) / bcs(conditions.temperature);
      // Where the transition is of first order, the amplitude hardly shrinks.
      if (temperature < scale_) candidate.minimum.at *= shrinking;
      candidate.minimum.inverse_hessian /= shrinking * shrinking;
      conditions.temperature = temperature;
      FreeEnergy energy(field_, stiffness_, *rule, conditions, candidate.shift);
      candidate = Descend(energy, candidate, 1e-2 * conditions_.accuracy);
    }
    amplitudes.push_back(Orders(candidate) ? candidate.minimum.at.norm() : 0);
  }
  return amplitudes;
}

bool Search::Orders(const Candidate& candidate) const {
  return candidate.gain() > 0 && candidate.minimum.at.norm() > 1e-2 * scale_;
}

std::vector<bool> Search::Present(const Candidate& candidate) const {
  constexpr double kLeftOver = 1e-3;  // of the squared amplitude
  const Eigen::VectorXd& phi = candidate.minimum.at;
  std::map<std::pair<int, int>, double> squares;
  for (int i = 0; const Field& field : trial_.fields)
    squares[{field.multiplet, field.arm}] += std::pow(phi[i++], 2);
  std::vector<bool> present;
  present.reserve(trial_.fields.size());
  for (const Field& field : trial_.fields)
    present.push_back(squares[{field.multiplet, field.arm}] > kLeftOver * phi.squaredNorm());
  return present;
}

Condensate Search::StateOf(const Candidate& candidate) const {
  Condensate state{.twist = trial_.twist, .mu = conditions_.mu + candidate.shift};
  const std::vector<bool> present = Present(candidate);
  for (int i = 0; i < field_.count(); ++i) {
    for (const orders::Wave& wave : trial_.fields[i].waves) {
      if (present[i]) orders::Accumulate(candidate.minimum.at[i], wave, state.waves);
    }
  }
  return state;
}

std::vector<int> Search::MultipletsOf(const Candidate& candidate) const {
  std::set<int> multiplets;
  const std::vector<bool> present = Present(candidate);
  for (int i = 0; i < field_.count(); ++i) {
    if (present[i]) multiplets.insert(trial_.fields[i].multiplet);
  }
  return {multiplets.begin(), multiplets.end()};
}

}  // namespace frg::ordered
