#include "server/ordered/trials.h"

#include <algorithm>
#include <numbers>
#include <optional>

#include "absl/strings/str_cat.h"
#include "common/stop.h"
#include "server/system/zone.h"

namespace frg::ordered {
namespace {

using orders::SoftMultiplet;
using orders::Wave;
using SpinFactors = std::vector<Eigen::MatrixXcd>;

int MostRows(const Model& model) { return model.lattice.dimension == 3 ? 24 : 48; }

// Whether the spin of its modes is free to point anywhere.
bool HasFreeSpin(const Model& model, const SoftMultiplet& multiplet) {
  return multiplet.has_spin && !model.spin_orbit;
}

// The matrices in spin that go with a mode: sigma_z first, and then those that turn a spin. With
// spin-orbit coupling a mode has its spin already.
SpinFactors SpinFactorsOf(const Model& model, const SoftMultiplet& multiplet) {
  if (model.spin_orbit) return {Eigen::MatrixXcd::Ones(1, 1)};
  // A pair has a further factor i sigma_y.
  const Eigen::Matrix2cd base = multiplet.arms[0].is_pair ? Complex(0, 1) * Pauli(2) : Pauli(0);
  if (!multiplet.has_spin) return {base};
  const Eigen::Matrix2cd raising = (Pauli(1) + Complex(0, 1) * Pauli(2)) / std::numbers::sqrt2;
  return {Pauli(3) * base, raising * base, raising.transpose() * base};
}

// Pairs are antisymmetric, and a density whose q and -q coincide is its own adjoint.
Wave Physical(Wave wave) {
  if (wave.is_pair) wave.Add(-1, wave.Reversed());
  if (!wave.is_pair && IsWhole(2 * wave.q)) wave.Add(1, wave.Adjoint());
  return wave;
}

// An orthonormal basis of what real combinations of `waves` span. It leaves out the little that a
// mode from another q has beyond that.
std::vector<Wave> RealBasis(std::vector<Wave> waves) {
  const double noise = 0.1 * std::ranges::max(waves, {}, &Wave::Weight).Weight();
  std::vector<Wave> basis;
  while (true) {
    PollStop();
    // Of those that are about the largest, the first: rounding must not decide the order.
    const double largest = std::ranges::max(waves, {}, &Wave::Weight).Weight();
    if (largest <= noise) return basis;
    const Wave& next = *std::ranges::find_if(
        waves, [&](const Wave& wave) { return wave.Weight() > 0.7 * largest; });
    const Wave& unit = basis.emplace_back(next.Times(1 / std::sqrt(next.Weight())));
    for (Wave& wave : waves) wave.Add(-unit.Overlap(wave).real(), unit);
  }
}

std::vector<Field> FieldsOf(int multiplet, const std::vector<Wave>& arms,
                            const SpinFactors& spins) {
  std::vector<Field> fields;
  for (int a = 0; a < std::ssize(arms); ++a) {
    const Wave& arm = arms[a];
    const auto is_same = [&](const Wave& other) {
      return IsWhole(other.q - arm.q) || (!arm.is_pair && IsWhole(other.q + arm.q));
    };
    if (std::any_of(arms.begin(), arms.begin() + a, is_same)) continue;
    std::vector<Wave> waves;
    for (const Complex phase : {Complex(1), Complex(0, 1)}) {
      for (const Eigen::MatrixXcd& spin : spins) {
        for (const orders::Amplitudes& mode : WithSpin(arm, phase * spin).parts)
          waves.push_back(Physical({arm.is_pair, arm.q, {mode}}));
      }
    }
    const bool has_adjoint = !arm.is_pair && !IsWhole(2 * arm.q);
    for (const Wave& unit : RealBasis(std::move(waves))) {
      fields.push_back({multiplet, a,
                        has_adjoint ? Operator{unit, unit.Adjoint()}
                                    : Operator{unit.Times(std::numbers::sqrt2)}});
    }
  }
  return fields;
}

class Planner {
 public:
  Planner(const Model& model, const orders::SoftModes& modes) : model_(model), modes_(modes) {}

  Trials Plan() && {
    if (!Lead(0)) {
      throw StatusError(absl::OutOfRangeError(
          absl::StrCat("the order ", modes_[0].label, " needs a Hamiltonian of more than ",
                       MostRows(model_), " rows, for its cells, orbitals, spins and holes")));
    }
    for (int competitor = 1; competitor < std::ssize(modes_); ++competitor) {
      bool has_joined = false;
      for (Trial& trial : trials_.all) has_joined |= Join(competitor, trial);
      if (has_joined) continue;
      trials_.notes.push_back(
          absl::StrCat("The close competitor ", modes_[competitor].label,
                       Lead(competitor) ? " was tried only alone" : " was left out",
                       ", since it needs too large a cell."));
    }
    return std::move(trials_);
  }

 private:
  bool Fits(const Trial& trial) const {
    return MeanField::CountRows(model_, trial.twist, trial.Operators()) <= MostRows(model_);
  }

  bool Add(Trial trial) {
    if (trial.fields.empty() || !Fits(trial)) return false;
    trials_.all.push_back(std::move(trial));
    return true;
  }

  // A twist keeps the fields that it makes uniform.
  std::vector<Field> FieldsUnder(const Twist& twist, int number) const {
    std::vector<Field> fields =
        FieldsOf(number, modes_[number].arms, SpinFactorsOf(model_, modes_[number]));
    if (twist.by_spin == Twist().by_spin) return fields;
    std::erase_if(fields,
                  [&](const Field& field) { return !IsWhole(twist.Apply(field.waves[0]).q); });
    return fields;
  }

  bool Join(int competitor, Trial& trial) const {
    Trial joint = trial;
    std::ranges::move(FieldsUnder(trial.twist, competitor), std::back_inserter(joint.fields));
    if (joint.fields.size() == trial.fields.size() || !Fits(joint)) return false;
    trial = std::move(joint);
    return true;
  }

  // Whether any trial fits.
  bool Lead(int number) {
    const SoftMultiplet& multiplet = modes_[number];
    const Eigen::Vector3d q = multiplet.arms[0].q;
    const bool is_pair = multiplet.arms[0].is_pair;
    const Twist twist{{q / 2, is_pair ? Eigen::Vector3d(q / 2) : -q / 2}};
    const auto add_twist = [&] { return Add({"twist", twist, FieldsUnder(twist, number)}); };
    if (is_pair && multiplet.arms.size() == 1 && !IsWhole(q)) return add_twist();
    if (Add({"exact_cell", {}, FieldsUnder({}, number)})) return true;

    // A star is moved no further than half a step of the coarsest usual mesh.
    SpinFactors spins = SpinFactorsOf(model_, multiplet);
    const bool has_star = AddNearest(number, multiplet.arms, spins, 1.0 / 24);
    std::vector<Wave> arms = multiplet.arms;
    std::erase_if(arms,
                  [&](const Wave& arm) { return !IsWhole(arm.q - q) && !IsWhole(arm.q + q); });
    if (!has_star && arms.size() < multiplet.arms.size()) {
      trials_.notes.push_back("Only one direction of the wave " + multiplet.label +
                              " was tried, since several need too large a cell.");
    }
    // The twist has the spirals.
    spins.resize(1);
    const bool has_line = AddNearest(number, arms, spins, 1.0 / 12);
    const bool has_twist = (is_pair || HasFreeSpin(model_, multiplet)) && add_twist();
    return has_star || has_line || has_twist;
  }

  // Rounds the wave vectors to the fractions that are nearest, among those whose cell fits.
  // `furthest` is in units of the reciprocal vectors.
  bool AddNearest(int number, const std::vector<Wave>& arms, const SpinFactors& spins,
                  double furthest) {
    const auto rounded = [](const Wave& arm, int parts) -> Eigen::Vector3d {
      return (parts * arm.q).array().round() / parts;
    };
    std::vector<std::pair<float, int>> by_distance;
    for (int parts = 1; parts <= MostRows(model_); ++parts) {
      const Eigen::Vector3d change = rounded(arms[0], parts) - arms[0].q;
      if (change.cwiseAbs().maxCoeff() > furthest + 1e-9) continue;
      by_distance.emplace_back(1e-9 + (ReciprocalVectors(model_.lattice) * change).norm(), parts);
    }
    std::ranges::sort(by_distance);
    for (const auto& [distance, parts] : by_distance) {
      std::vector<Wave> moved;
      moved.reserve(arms.size());
      for (const Wave& arm : arms) moved.push_back(arm.At(rounded(arm, parts), model_.lattice));
      const char* periodicity = distance < 1e-6 ? "exact_cell" : "nearest_cell";
      if (Add({periodicity, {}, FieldsOf(number, moved, spins)})) return true;
    }
    return false;
  }

  const Model& model_;
  const orders::SoftModes& modes_;
  Trials trials_;
};

}  // namespace

std::vector<Operator> Trial::Operators() const {
  std::vector<Operator> operators;
  operators.reserve(fields.size());
  for (const Field& field : fields) operators.push_back(field.waves);
  return operators;
}

Trials TrialsFor(const Model& model, const orders::SoftModes& modes) {
  return Planner(model, modes).Plan();
}

}  // namespace frg::ordered
