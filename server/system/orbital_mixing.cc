#include "server/system/orbital_mixing.h"

#include <algorithm>
#include <cmath>

#include "absl/types/span.h"
#include "server/system/mixing/invariants.h"
#include "server/system/mixing/permutation_search.h"

namespace frg {
namespace {

constexpr int kMostProbes = 64;
constexpr size_t kFewUnknowns = 36;

// A way to guess U. The search starts from the solution of the linear equation nearest to a guess.
struct Strategy {
  enum Base { kInPlace, kInPlaceWithSigns, kRandom } base;
  bool is_real;  // otherwise its noise is complex if Gauss-Newton steps follow
  int tries;
};
// In this order, so that U leaves orbitals in place and is real where it can.
constexpr std::array<Strategy, 4> kStrategies = {{{Strategy::kInPlace, true, 1},
                                                  {Strategy::kInPlaceWithSigns, true, 2},
                                                  {Strategy::kInPlaceWithSigns, false, 3},
                                                  {Strategy::kRandom, false, 6}}};

bool IsRough(double tolerance) {
  return tolerance > 100 * kExactTolerance && tolerance <= kRoughTolerance;
}

// The search for one operation. U is a vector of its free entries.
class UnitarySearch {
 public:
  UnitarySearch(const Model& model, const std::vector<Invariants::Probe>& probes,
                const Operation& operation, double tolerance)
      : model_(model),
        operation_(operation),
        tolerance_(tolerance),
        size_(model.lattice.size()),
        invariants_(model, probes, operation, tolerance) {
    for (int i = 0; i < size_ * size_; ++i) {
      if (operation.unitary(i) != 0.0) free_.push_back(i);
    }
  }

  // Stored frames depend on which U comes first, and so on the order of these attempts.
  bool Run() {
    if (TryInPlace()) return true;
    if (free_.size() > kFewUnknowns && !invariants_.KeepsSpectra()) return false;
    if (free_.size() > kManyUnknowns) return TryPermutations() || TryAmongManyUnknowns();
    solutions_ = NullSpace(Defect(invariants_.hamiltonians(), free_), invariants_.noise());
    if (solutions_.cols() == 0) return false;
    if (TryGuesses(/*descend=*/false)) return true;
    if (!invariants_.KeepsSpectra()) return false;
    // Time reversal and inversion decide the blocks of a frame. For them steps come first for as
    // long as they tend to succeed, and otherwise for as long as they are quick.
    const int dimension = model_.lattice.dimension;
    const int trace = operation_.rotation.topLeftCorner(dimension, dimension).trace();
    const int most_for_steps_first = std::abs(trace) == dimension ? 50 : 16;
    if (solutions_.cols() <= most_for_steps_first) {
      return TryGuesses(/*descend=*/true) || TryPermutations();
    }
    return TryPermutations() || TryGuesses(/*descend=*/true);
  }

  const Eigen::MatrixXcd& unitary() const { return unitary_; }

  // Whether it has left out attempts, for lack of constraints.
  bool gave_up() const { return gave_up_; }

 private:
  bool TryAmongManyUnknowns() {
    // Noise mixes close eigenvectors, so a rough symmetry needs all unknowns.
    if (IsRough(tolerance_) && free_.size() <= kMostRoughUnknowns) {
      solutions_ = FewNullVectors(Defect(invariants_.hamiltonians(), free_), invariants_.noise());
      if (solutions_.cols() == 0) return false;
      // A guess in place may be orthogonal to them, and then take its phases from their noise.
      if (TryGuesses(/*descend=*/false, {kStrategies.back()})) return true;
    }
    const auto found =
        SolveInEigenbases(invariants_.Covariants(), operation_.unitary.real(), free_, tolerance_);
    if (found) solutions_ = *found;
    gave_up_ = !found;
    return TryGuesses(/*descend=*/false) || TryGuesses(/*descend=*/true);
  }

  // Takes `unitary` if it is a symmetry.
  bool Try(const Eigen::MatrixXcd& unitary, double tolerance) {
    if (!invariants_.KeepsHoppings(unitary, tolerance)) return false;
    invariants_.Prepare(/*solutions=*/1);
    unitary_ = unitary;
    return invariants_.Change(unitary).norm() <= tolerance;
  }

  // A rough symmetry may be better served by a U near this one.
  bool TryInPlace() {
    return Try(InPlace(/*with_signs=*/false).cwiseSign(), std::min(tolerance_, kExactTolerance));
  }

  bool TryPermutations() {
    const std::vector<Covariant>& covariants = invariants_.Covariants();
    return PermutationSearch(operation_.unitary, covariants, invariants_.strengths(), tolerance_,
                             [&](const Eigen::MatrixXcd& u) { return Try(u, tolerance_); })
        .Run();
  }

  // Looks among the solutions for a U that keeps the interaction too.
  bool TryGuesses(bool descend, absl::Span<const Strategy> strategies = kStrategies) {
    const Eigen::Index count = solutions_.cols();
    if (count == 0 || (descend && count == 1)) return false;
    // With more solutions than the probes can tell apart, steps would end at a false symmetry. Many
    // also take seconds, and at a rough tolerance no spectrum rules out the hopeless cases.
    const int most_for_steps = tolerance_ <= kRoughTolerance ? 2 * kMostProbes - 8 : 64 / size_;
    if (descend && count > most_for_steps) {
      gave_up_ = true;
      return false;
    }
    invariants_.Prepare(count);
    for (const Strategy& strategy : strategies) {
      for (int i = 0; i < strategy.tries; ++i) {
        PollStop();
        Eigen::VectorXcd mixture = Mixture(Guess(strategy, descend));
        if (count == 1 && !std::isnormal(mixture.squaredNorm())) mixture.setOnes();
        if (descend) Descend(mixture);
        unitary_ = Unitary(mixture);
        if (IsSymmetry(unitary_)) return true;
        if (count == 1) return false;  // any other guess gives the same U
      }
    }
    return false;
  }

  // The noise is drawn even where it is not used, since later guesses depend on that.
  Eigen::MatrixXcd Guess(const Strategy& strategy, bool descend) {
    constexpr double kNoise = 0.01;
    Eigen::MatrixXcd noise(size_, size_);
    for (Complex& entry : noise.reshaped())
      entry = descend && !strategy.is_real ? generic_.Pair() : generic_();
    if (strategy.base == Strategy::kRandom) return noise;
    const bool with_signs = strategy.base == Strategy::kInPlaceWithSigns;
    return (with_signs || descend ? kNoise : 0) * noise + InPlace(with_signs);
  }

  // Takes the n-th orbital of an atom to the n-th of its image, and flips spins if it reverses
  // time.
  Eigen::MatrixXcd InPlace(bool with_signs) {
    Eigen::MatrixXcd guess = Eigen::MatrixXcd::Zero(size_, size_);
    for (int a = 0; a < size_; ++a) {
      int b = 0;
      while (b + 1 < size_ && (operation_.unitary(b, a) == 0.0 || !guess.row(b).isZero())) ++b;
      guess(b, a) = with_signs ? generic_() : 1.0 / (1 + a);
    }
    for (int a = 0; model_.spin_orbit && operation_.antiunitary && a < size_; a += 2) {
      guess.col(a).swap(guess.col(a + 1));
      guess.col(a + 1) *= -1;
    }
    return guess;
  }

  Eigen::MatrixXcd Unitary(const Eigen::VectorXcd& mixture) const {
    Eigen::MatrixXcd matrix = Eigen::MatrixXcd::Zero(size_, size_);
    matrix.reshaped()(free_) = Eigen::VectorXcd(solutions_ * mixture);
    return NearestUnitary(matrix);
  }

  Eigen::VectorXcd Mixture(const Eigen::MatrixXcd& unitary) const {
    return solutions_.adjoint() * Eigen::VectorXcd(unitary.reshaped()(free_));
  }

  // A singular mixture gives a matrix that is not unitary, or is no solution.
  bool IsSymmetry(const Eigen::MatrixXcd& unitary) const {
    if (!(invariants_.Change(unitary).norm() <= tolerance_) || !unitary.isUnitary(1e-8))
      return false;
    if (Mixture(unitary).squaredNorm() > size_ - 1e-9 - tolerance_ * tolerance_) return true;
    // Among many orbitals, noise leaves the solutions themselves too far from unitary.
    const bool is_noisy = IsRough(tolerance_) && free_.size() > kFewUnknowns;
    return is_noisy && invariants_.KeepsHoppings(unitary, tolerance_);
  }

  // Damped Gauss-Newton steps, with derivatives from differences.
  void Descend(Eigen::VectorXcd& mixture) const {
    constexpr int kSteps = 25;
    constexpr double kDifference = 1e-7;
    const Eigen::Index count = mixture.size();
    for (int step = 0; step < kSteps; ++step) {
      mixture = Mixture(Unitary(mixture));
      const Eigen::VectorXd change = invariants_.Change(Unitary(mixture));
      if (!(change.norm() > 1e-12)) return;
      Eigen::MatrixXd jacobian(change.size(), 2 * count);
      for (int i = 0; i < 2 * count; ++i) {
        PollStop();
        Eigen::VectorXcd moved = mixture;
        moved[i % count] += i < count ? Complex(kDifference, 0) : Complex(0, kDifference);
        jacobian.col(i) = (invariants_.Change(Unitary(moved)) - change) / kDifference;
      }
      Eigen::MatrixXd normal = jacobian.transpose() * jacobian;
      normal.diagonal().array() += change.squaredNorm() + 1e-12;
      const Eigen::VectorXd move = normal.llt().solve(jacobian.transpose() * change);
      if (move.norm() < 1e-3 * change.norm()) return;  // at a minimum that is no solution
      mixture -= move.head(count) + Complex(0, 1) * move.tail(count);
    }
  }

  const Model& model_;
  const Operation& operation_;
  double tolerance_;
  int size_;
  Invariants invariants_;
  std::vector<int> free_;       // indices into U, by columns
  Eigen::MatrixXcd solutions_;  // an orthonormal basis, as columns
  GenericNumbers generic_;
  bool gave_up_ = false;
  Eigen::MatrixXcd unitary_;  // the last candidate
};

}  // namespace

OrbitalMixing::OrbitalMixing(const Model& model, double tolerance)
    : model_(model), tolerance_(tolerance) {
  const int size = model.lattice.size();
  GenericNumbers generic;
  probes_.resize(std::min(kMostProbes, 6 + 2 * size * size));
  for (Probe& probe : probes_) {
    for (Eigen::Vector3d& k : probe.k) {
      k.setZero();
      for (double& component : k.head(model.lattice.dimension)) component = generic();
    }
    probe.k[3] = probe.k[0] + probe.k[1] - probe.k[2];
    probe.amplitudes.resize(size, 4);
    for (Complex& amplitude : probe.amplitudes.reshaped()) amplitude = generic.Pair();
  }
}

bool OrbitalMixing::Solve(Operation& operation) const {
  // A tighter tolerance leaves fewer choices, and what it accepts is a symmetry all the more.
  for (double tolerance = tolerance_; true; tolerance = std::max(kExactTolerance, tolerance / 30)) {
    PollStop();
    UnitarySearch search(model_, probes_, operation, tolerance);
    if (search.Run()) {
      operation.unitary = Tidied(search.unitary());
      return true;
    }
    if (!search.gave_up() || tolerance <= kExactTolerance) return false;
  }
}

size_t OrbitalMixing::Bytes(const Model& model, double tolerance) {
  const size_t entries = static_cast<size_t>(model.lattice.size()) * model.lattice.size();
  const size_t unknowns = std::min(entries, kMostUnknowns);
  const size_t rough =
      IsRough(tolerance) && entries > kManyUnknowns ? std::min(entries, kMostRoughUnknowns) : 0;
  // The linear equation, the matrices of the group and the search, and the probes' terms.
  return sizeof(Complex) * ((4 * unknowns + entries) * unknowns + 2 * rough * rough +
                            300 * entries + (kMostProbes + 16) * model.vertex.size());
}

Eigen::MatrixXcd Tidied(Eigen::MatrixXcd unitary) {
  constexpr double kNoise = 1e-5;
  int first = 0;
  while (std::abs(unitary(first, 0)) < 0.01) ++first;
  unitary *= std::abs(unitary(first, 0)) / Complex(unitary(first, 0));
  const auto cleaned = [](double x) { return std::abs(x) < kNoise ? 0 : x; };
  for (Complex& entry : unitary.reshaped()) entry = {cleaned(entry.real()), cleaned(entry.imag())};
  return unitary;
}

}  // namespace frg
