#include "server/system/orbital_mixing.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "common/eigensolver.h"
#include "common/stop.h"
#include "server/system/permutation_search.h"

namespace frg {

// Numbers in [-1, 1] that are the same with every standard library.
class GenericNumbers {
 public:
  double operator()() { return 2.0 * static_cast<double>(engine_()) / std::minstd_rand::max() - 1; }
  Complex Pair() { return {(*this)(), (*this)()}; }

 private:
  std::minstd_rand engine_{123456789};
};

namespace {

constexpr int kMostProbes = 64;
// Of the guesses for U. The first leave each orbital near its place, and the others are random.
constexpr int kStarts = 12;
constexpr int kStartsInPlace = 6;
constexpr size_t kFewUnknowns = 36;
// A linear equation's time grows with the cube of its unknowns. Above the first number they are
// reduced, and the second holds 16 equal pairs of orbitals.
constexpr size_t kManyUnknowns = 400;
constexpr size_t kMostUnknowns = 512;
constexpr size_t kMostRoughUnknowns = 2048;

bool IsRough(double tolerance) {
  return tolerance > 100 * kExactTolerance && tolerance <= kRoughTolerance;
}

using HermitianSolver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>;

// The nearest unitary matrix, A (A+ A)^(-1/2). If A is singular, the result is not unitary.
Eigen::MatrixXcd NearestUnitary(const Eigen::MatrixXcd& a) {
  const Eigen::MatrixXcd gram = a.adjoint() * a;
  const HermitianSolver solver(gram);
  if (solver.info() != Eigen::Success) return a;  // a bad guess is no error
  const Eigen::MatrixXcd scaled =
      solver.eigenvectors() * solver.eigenvalues().cwiseSqrt().cwiseInverse().asDiagonal();
  const Eigen::MatrixXcd root = scaled * solver.eigenvectors().adjoint();
  return a * root;
}

// Eigen's iteration can stall on many eigenvalues at zero, so this moves them away.
HermitianSolver SolveShifted(Eigen::MatrixXcd matrix, double shift,
                             int options = Eigen::ComputeEigenvectors) {
  matrix.diagonal().array() += shift;
  return Converged(HermitianSolver(matrix, options));
}

// The sum of |U before - after U|^2, as a quadratic form in these `free` entries of U.
Eigen::MatrixXcd Defect(const std::vector<Covariant>& covariants, const std::vector<int>& free) {
  const int size = static_cast<int>(covariants[0].before.rows());
  const Eigen::Index unknowns = std::ssize(free);
  Eigen::MatrixXcd gram = Eigen::MatrixXcd::Zero(unknowns, unknowns);
  for (const auto& [before, after] : covariants) {
    const Eigen::MatrixXcd before_squared = before * before;
    const Eigen::MatrixXcd after_squared = after * after;
    for (int u = 0; u < unknowns; ++u) {
      const auto [j, i] = std::div(free[u], size);
      for (int v = 0; v < unknowns; ++v) {
        const auto [l, k] = std::div(free[v], size);
        gram(u, v) += (i == k ? before_squared(l, j) : 0) + (j == l ? after_squared(i, k) : 0) -
                      2.0 * after(i, k) * before(l, j);
      }
    }
  }
  return gram;
}

// The vectors on which that form is at most `noise`, as orthonormal columns.
Eigen::MatrixXcd NullSpace(const Eigen::MatrixXcd& gram, double noise) {
  // Rounding can decide which U is found, so the shift is for where it is needed.
  HermitianSolver solver(gram);
  if (solver.info() != Eigen::Success) {
    const double shift = gram.diagonal().real().maxCoeff();
    solver = SolveShifted(gram, shift);
    noise += shift;
  }
  return solver.eigenvectors().leftCols((solver.eigenvalues().array() <= noise).count());
}

// The same by inverse iteration, which is much quicker, but finds no more than a few. Weak hoppings
// give many that are nearly null, so this keeps only those below the widest gap.
Eigen::MatrixXcd FewNullVectors(Eigen::MatrixXcd gram, double noise) {
  constexpr int kVectors = 32;
  constexpr int kIterations = 6;
  const double shift = 1e-6 * gram.diagonal().real().maxCoeff();
  gram.diagonal().array() += shift;
  const Eigen::LLT<Eigen::MatrixXcd> factors(gram);
  GenericNumbers generic;
  Eigen::MatrixXcd vectors(gram.rows(), kVectors);
  for (Complex& entry : vectors.reshaped()) entry = generic.Pair();
  for (int i = 0; i < kIterations; ++i) {
    PollStop();
    vectors = NearestUnitary(Converged(factors).solve(vectors));
  }
  if (!vectors.allFinite()) return {};
  const Eigen::MatrixXcd back = vectors.adjoint();
  const HermitianSolver solver = SolveShifted(back * Eigen::MatrixXcd(gram * vectors), 0);
  const Eigen::ArrayXd values = solver.eigenvalues();
  const Eigen::Index count = (values.head(kVectors - 1) <= noise + shift).count();
  if (count == 0) return {};
  Eigen::Index last = 0;
  (values.segment(1, count) / values.head(count)).maxCoeff(&last);
  return vectors * Eigen::MatrixXcd(solver.eigenvectors().leftCols(last + 1));
}

}  // namespace

// The search for one operation. U is a vector of its free entries.
class OrbitalMixing::Search {
 public:
  Search(const OrbitalMixing& mixing, const Operation& operation, double tolerance)
      : model_(mixing.model_),
        tolerance_(tolerance),
        probes_(mixing.probes_),
        operation_(operation),
        size_(model_.lattice.size()) {
    for (int i = 0; i < size_ * size_; ++i) {
      if (operation.unitary(i) != 0.0) free_.push_back(i);
    }
    // The images of the waves, before U mixes their orbitals.
    const Eigen::Matrix3d on_k = operation.OnWaveVectors().cast<double>();
    for (const Probe& probe : mixing.probes_) {
      Probe& image = images_.emplace_back(probe);
      if (operation.antiunitary) image.amplitudes = probe.amplitudes.conjugate();
      for (int leg = 0; leg < 4; ++leg) {
        image.k[leg] = on_k * probe.k[leg];
        image.amplitudes.col(leg).array() *= ShiftPhases(image.k[leg]).array();
      }
    }
    TakeHamiltonians();
  }

  // Stored frames depend on which U comes first, and so on the order of these attempts.
  bool Run() {
    if (TryInPlace()) return true;
    if (free_.size() > kFewUnknowns && !KeepsSpectra()) return false;
    if (free_.size() > kManyUnknowns) {
      if (TryPermutations()) return true;
      // Noise mixes close eigenvectors, so a rough symmetry needs all unknowns.
      if (IsRough(tolerance_) && free_.size() <= kMostRoughUnknowns) {
        solutions_ = FewNullVectors(Defect(hamiltonians_, free_), tolerance_ * tolerance_ * scale_);
        if (solutions_.cols() == 0) return false;
        // A guess in place may be orthogonal to them, and then take its phases from their noise.
        if (TryGuesses(/*descend=*/false, /*first_start=*/kStartsInPlace)) return true;
      }
      SolveInEigenbases();
      return TryGuesses(/*descend=*/false) || TryGuesses(/*descend=*/true);
    }
    solutions_ = NullSpace(Defect(hamiltonians_, free_), tolerance_ * tolerance_ * scale_);
    if (solutions_.cols() == 0) return false;
    if (TryGuesses(/*descend=*/false)) return true;
    if (!KeepsSpectra()) return false;
    // Time reversal and inversion decide the blocks of a frame. For them steps come first for as
    // long as they tend to succeed, and otherwise for as long as they are quick.
    const int dimension = model_.lattice.dimension;
    const int trace = operation_.rotation.topLeftCorner(dimension, dimension).trace();
    if (solutions_.cols() <= (std::abs(trace) == dimension ? 50 : 16)) {
      return TryGuesses(/*descend=*/true) || TryPermutations();
    }
    return TryPermutations() || TryGuesses(/*descend=*/true);
  }

  const Eigen::MatrixXcd& unitary() const { return unitary_; }

  // Whether it has left out attempts, for lack of constraints.
  bool gave_up() const { return gave_up_; }

 private:
  Covariant Pair(Eigen::MatrixXcd before, Eigen::MatrixXcd after, int probe) const {
    if (operation_.antiunitary) before = before.conjugate();
    const Eigen::VectorXcd phases = ShiftPhases(images_[probe].k[0]);
    before = phases.asDiagonal() * before * phases.conjugate().asDiagonal();
    return {std::move(before), std::move(after)};
  }

  void TakeHamiltonians() {
    constexpr int kPoints = 6;
    double level = 0;
    for (int p = 0; p < kPoints; ++p) {
      hamiltonians_.push_back(
          Pair(model_.Hamiltonian(probes_[p].k[0]), model_.Hamiltonian(images_[p].k[0]), p));
      level += hamiltonians_.back().before.trace().real() / (size_ * kPoints);
    }
    for (auto& [before, after] : hamiltonians_) {
      before.diagonal().array() -= level;
      after.diagonal().array() -= level;
      scale_ += before.squaredNorm() / size_;
    }
  }

  // With the vertex T at a probe's wave vectors: the sum of T(a, x) T*(b, x) over the other legs x,
  // and the sum of |T(a, b, y)|^2 over the last two legs.
  std::array<Eigen::MatrixXcd, 2> VertexMoments(const Probe& probe) const {
    const std::vector<Complex> terms = Terms(probe);
    std::map<std::array<int, 3>, std::map<int, Complex>> tensor;
    for (size_t i = 0; i < terms.size(); ++i) {
      const std::array<Site, 4>& s = model_.vertex[i].sites;
      tensor[{s[1].orbital, s[2].orbital, s[3].orbital}][s[0].orbital] += terms[i];
    }
    Eigen::MatrixXcd moment = Eigen::MatrixXcd::Zero(size_, size_);
    Eigen::MatrixXcd strengths = moment;
    for (const auto& [others, column] : tensor) {
      for (const auto& [a, left] : column) {
        strengths(a, others[0]) += std::norm(left);
        for (const auto& [b, right] : column) moment(a, b) += std::conj(left) * right;
      }
    }
    return {moment, strengths};
  }

  // Hartree's potential at a probe's first wave vector, of a density like H at its second.
  Eigen::MatrixXcd Potential(Probe probe) const {
    probe.k = {probe.k[0], probe.k[1], probe.k[0], probe.k[1]};
    const std::vector<Complex> terms = Terms(probe);
    Eigen::MatrixXcd density = model_.Hamiltonian(probe.k[1]);
    density.diagonal().array() -= density.trace() / static_cast<double>(size_);
    Eigen::MatrixXcd potential = Eigen::MatrixXcd::Zero(size_, size_);
    for (size_t i = 0; i < terms.size(); ++i) {
      const std::array<Site, 4>& s = model_.vertex[i].sites;
      potential(s[2].orbital, s[0].orbital) += terms[i] * density(s[1].orbital, s[3].orbital);
    }
    return potential;
  }

  // The Hamiltonians, and moments and potentials of the vertex, with eigenvalues of order 1.
  const std::vector<Covariant>& Covariants() {
    if (!covariants_.empty()) return covariants_;
    const auto scaled = [](const Covariant& covariant, double unit) {
      const double factor = unit > 0 ? 1 / unit : 0;
      return Covariant{factor * covariant.before, factor * covariant.after};
    };
    for (const Covariant& h : hamiltonians_) covariants_.push_back(scaled(h, std::sqrt(scale_)));
    for (int p = 0; p < 2; ++p) {
      const auto [moment, strengths] = VertexMoments(probes_[p]);
      const auto [image_moment, image_strengths] = VertexMoments(images_[p]);
      covariants_.push_back(scaled(Pair(moment, image_moment, p), moment.norm()));
      covariants_.push_back(scaled(Pair(Potential(probes_[p]), Potential(images_[p]), p),
                                   std::sqrt(moment.norm() * scale_)));
      strengths_ = scaled({strengths, image_strengths}, moment.norm());
    }
    return covariants_;
  }

  // A necessary condition, and a generous one. It is much quicker than a search that fails.
  bool KeepsSpectra() {
    const double most = (3 * tolerance_ + 1e-4) * std::sqrt(size_);
    const auto spectrum = [&](const Eigen::MatrixXcd& matrix) -> Eigen::VectorXd {
      return SolveShifted(matrix, size_, Eigen::EigenvaluesOnly).eigenvalues();
    };
    const Eigen::MatrixXd images = operation_.unitary.real();
    const Eigen::MatrixXd partners = images.transpose() * images;
    return std::ranges::all_of(Covariants(), [&](const Covariant& covariant) {
      // Each atom has the same trace as its image.
      const Eigen::VectorXd change = partners.cwiseSign() * covariant.before.diagonal().real() -
                                     images.transpose() * covariant.after.diagonal().real();
      if ((change.array().abs() / partners.diagonal().array().sqrt()).maxCoeff() > most)
        return false;
      return (spectrum(covariant.before) - spectrum(covariant.after)).norm() <= most;
    });
  }

  bool KeepsHoppings(const Eigen::MatrixXcd& unitary, double tolerance) const {
    double change = 0;
    for (const auto& [before, after] : hamiltonians_) {
      change += (unitary * before - after * unitary).squaredNorm();
    }
    return change <= tolerance * tolerance * scale_ * size_;
  }

  // Takes `unitary` if it is a symmetry.
  bool Try(const Eigen::MatrixXcd& unitary, double tolerance) {
    if (!KeepsHoppings(unitary, tolerance)) return false;
    Prepare(/*solutions=*/1);
    unitary_ = unitary;
    return Change(unitary).norm() <= tolerance;
  }

  // A rough symmetry may be better served by a U near this one.
  bool TryInPlace() {
    GenericNumbers unused;
    return Try(InPlace(unused, /*with_signs=*/false).cwiseSign(),
               std::min(tolerance_, kExactTolerance));
  }

  bool TryPermutations() {
    const std::vector<Covariant>& covariants = Covariants();
    return PermutationSearch(operation_.unitary, covariants, strengths_, tolerance_,
                             [&](const Eigen::MatrixXcd& u) { return Try(u, tolerance_); })
        .Run();
  }

  // U takes each eigenspace of a generic covariant on an atom to that of the same eigenvalue on the
  // atom's image. In those bases there are far fewer unknowns.
  void SolveInEigenbases() {
    GenericNumbers generic;
    Covariant sum{Eigen::MatrixXcd::Zero(size_, size_), Eigen::MatrixXcd::Zero(size_, size_)};
    for (const auto& [before, after] : Covariants()) {
      const double weight = generic();
      sum.before += weight * (before + before * before);
      sum.after += weight * (after + after * after);
    }
    const Eigen::MatrixXd allowed = operation_.unitary.real();
    // An atom and its image share a label, which keeps its eigenvalues apart from the others'.
    const auto on_atoms = [&](const Eigen::MatrixXcd& matrix, const Eigen::MatrixXd& same_atom,
                              const Eigen::VectorXd& labels) {
      Eigen::MatrixXcd part = matrix.cwiseProduct(same_atom.cwiseSign());
      part /= std::max(sum.before.norm(), 1e-300);
      part.diagonal() += 4 * labels;
      return SolveShifted(part, 2);
    };
    Eigen::VectorXd labels(size_);
    Eigen::VectorXd image_labels(size_);
    for (int entry : free_) {
      const auto [a, b] = std::div(entry, size_);
      int first = 0;
      allowed.col(a).maxCoeff(&first);
      labels[a] = image_labels[b] = first;
    }
    const HermitianSolver from = on_atoms(sum.before, allowed.transpose() * allowed, labels);
    const HermitianSolver to = on_atoms(sum.after, allowed * allowed.transpose(), image_labels);

    const double gap = std::min(1.0, tolerance_ + 1e-3);
    std::vector<int> spaces(size_);
    for (int i = 1; i < size_; ++i) {
      spaces[i] = from.eigenvalues()[i] - from.eigenvalues()[i - 1] > gap ? i : spaces[i - 1];
    }
    std::vector<int> free;
    for (int i = 0; i < size_ * size_; ++i) {
      if (spaces[i / size_] == spaces[i % size_]) free.push_back(i);
    }
    gave_up_ = free.size() > kMostUnknowns;
    if (gave_up_) return;
    const auto between = [](const Eigen::MatrixXcd& left, const Eigen::MatrixXcd& middle,
                            const Eigen::MatrixXcd& right) -> Eigen::MatrixXcd {
      return Eigen::MatrixXcd(left * middle) * right;
    };
    const Eigen::MatrixXcd from_back = from.eigenvectors().adjoint();
    const Eigen::MatrixXcd to_back = to.eigenvectors().adjoint();
    std::vector<Covariant> turned;
    for (const auto& [before, after] : Covariants()) {
      turned.push_back({between(from_back, before, from.eigenvectors()),
                        between(to_back, after, to.eigenvectors())});
    }
    const Eigen::MatrixXcd found = NullSpace(Defect(turned, free), tolerance_ * tolerance_);
    solutions_.resize(std::ssize(free_), found.cols());
    for (int i = 0; i < found.cols(); ++i) {
      Eigen::MatrixXcd matrix = Eigen::MatrixXcd::Zero(size_, size_);
      matrix.reshaped()(free) = found.col(i);
      solutions_.col(i) = between(to.eigenvectors(), matrix, from_back).reshaped()(free_);
    }
  }

  // Looks among the solutions for a U that keeps the interaction too.
  bool TryGuesses(bool descend, int first_start = 0) {
    const Eigen::Index count = solutions_.cols();
    if (count == 0 || (descend && count == 1)) return false;
    // With more solutions than the probes can tell apart, steps would end at a false symmetry. Many
    // also take seconds, and at a rough tolerance no spectrum rules out the hopeless cases.
    if (descend && count > (tolerance_ <= kRoughTolerance ? 2 * kMostProbes - 8 : 64 / size_)) {
      gave_up_ = true;
      return false;
    }
    Prepare(count);
    // The first guesses are real, so that U is real where it can be.
    for (int start = first_start; start < (count == 1 ? first_start + 1 : kStarts); ++start) {
      PollStop();
      Eigen::MatrixXcd guess(size_, size_);
      for (Complex& entry : guess.reshaped()) {
        entry = descend && start > 2 ? generic_.Pair() : generic_();
      }
      if (start < kStartsInPlace) {
        const double noise = start == 0 && !descend ? 0 : 0.01;
        guess = noise * guess + InPlace(generic_, /*with_signs=*/start > 0);
      }
      Eigen::VectorXcd mixture = Mixture(guess);
      if (count == 1 && !std::isnormal(mixture.squaredNorm())) mixture.setOnes();
      if (descend) Descend(mixture);
      unitary_ = Unitary(mixture);
      if (Change(unitary_).norm() <= tolerance_ && IsSolution(unitary_)) return true;
      // Among many orbitals, noise leaves the solutions themselves too far from unitary.
      const bool is_noisy = IsRough(tolerance_) && free_.size() > kFewUnknowns;
      if (is_noisy && unitary_.isUnitary(1e-8) && KeepsHoppings(unitary_, tolerance_) &&
          Change(unitary_).norm() <= tolerance_)
        return true;
    }
    return false;
  }

  Eigen::VectorXcd ShiftPhases(const Eigen::Vector3d& k) const {
    Eigen::VectorXcd phases(size_);
    for (int a = 0; a < size_; ++a) phases[a] = PhaseFactor(-k.dot(operation_.shifts[a].vector()));
    return phases;
  }

  // Takes the n-th orbital of an atom to the n-th of its image, and flips spins if it reverses
  // time.
  Eigen::MatrixXcd InPlace(GenericNumbers& generic, bool with_signs) const {
    Eigen::MatrixXcd guess = Eigen::MatrixXcd::Zero(size_, size_);
    for (int a = 0; a < size_; ++a) {
      int b = 0;
      while (b + 1 < size_ && (operation_.unitary(b, a) == 0.0 || !guess.row(b).isZero())) ++b;
      guess(b, a) = with_signs ? generic() : 1.0 / (1 + a);
    }
    for (int a = 0; model_.spin_orbit && operation_.antiunitary && a < size_; a += 2) {
      guess.col(a).swap(guess.col(a + 1));
      guess.col(a + 1) *= -1;
    }
    return guess;
  }

  // The terms of the vertex's matrix element between a probe's waves, but for their amplitudes.
  std::vector<Complex> Terms(const Probe& probe) const {
    std::vector<Complex> terms;
    terms.reserve(model_.vertex.size());
    for (const VertexEntry& entry : model_.vertex) {
      double turns = 0;
      for (int leg = 0; leg < 4; ++leg) {
        turns += (leg < 2 ? 1 : -1) * probe.k[leg].dot(entry.sites[leg].cell.vector());
      }
      terms.push_back(entry.value * PhaseFactor(turns));
    }
    return terms;
  }

  Complex Element(const std::vector<Complex>& terms, const Eigen::MatrixXcd& amplitudes) const {
    Complex sum = 0;
    for (size_t i = 0; i < terms.size(); ++i) {
      const auto on = [&](int leg) { return amplitudes(model_.vertex[i].sites[leg].orbital, leg); };
      sum += terms[i] * on(0) * on(1) * std::conj(on(2) * on(3));
    }
    return sum;
  }

  // Takes enough probes to choose among that many solutions.
  void Prepare(Eigen::Index solutions) {
    const Eigen::Index count = std::min(std::ssize(images_), 6 + 2 * solutions);
    for (Eigen::Index p = std::ssize(image_terms_); p < count; ++p) {
      PollStop();
      const Complex element = Element(Terms(probes_[p]), probes_[p].amplitudes);
      known_elements_.push_back(operation_.antiunitary ? std::conj(element) : element);
      image_terms_.push_back(Terms(images_[p]));
    }
    elements_ = Eigen::VectorXcd::Map(known_elements_.data(), count);
  }

  // Of the matrix elements, relative to their size, as real and imaginary parts.
  Eigen::VectorXd Change(const Eigen::MatrixXcd& unitary) const {
    Eigen::VectorXcd change = -elements_;
    for (int p = 0; p < change.size(); ++p) {
      change[p] += Element(image_terms_[p], unitary * images_[p].amplitudes);
    }
    Eigen::VectorXd parts(2 * change.size());
    parts << change.real(), change.imag();
    return parts / std::max(elements_.norm(), 1e-300);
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
  bool IsSolution(const Eigen::MatrixXcd& unitary) const {
    return unitary.isUnitary(1e-8) &&
           Mixture(unitary).squaredNorm() > size_ - 1e-9 - tolerance_ * tolerance_;
  }

  // Damped Gauss-Newton steps, with derivatives from differences.
  void Descend(Eigen::VectorXcd& mixture) const {
    constexpr int kSteps = 25;
    constexpr double kDifference = 1e-7;
    const Eigen::Index count = mixture.size();
    for (int step = 0; step < kSteps; ++step) {
      mixture = Mixture(Unitary(mixture));
      const Eigen::VectorXd change = Change(Unitary(mixture));
      if (!(change.norm() > 1e-12)) return;
      Eigen::MatrixXd jacobian(change.size(), 2 * count);
      for (int i = 0; i < 2 * count; ++i) {
        PollStop();
        Eigen::VectorXcd moved = mixture;
        moved[i % count] += i < count ? Complex(kDifference, 0) : Complex(0, kDifference);
        jacobian.col(i) = (Change(Unitary(moved)) - change) / kDifference;
      }
      Eigen::MatrixXd normal = jacobian.transpose() * jacobian;
      normal.diagonal().array() += change.squaredNorm() + 1e-12;
      const Eigen::VectorXd move = normal.llt().solve(jacobian.transpose() * change);
      if (move.norm() < 1e-3 * change.norm()) return;  // at a minimum that is no solution
      mixture -= move.head(count) + Complex(0, 1) * move.tail(count);
    }
  }

  const Model& model_;
  double tolerance_;
  const std::vector<Probe>& probes_;
  const Operation& operation_;
  int size_;
  std::vector<int> free_;  // indices into U, by columns

  std::vector<Probe> images_;
  std::vector<Covariant> hamiltonians_;  // without their mean level
  double scale_ = 0;                     // the sum of their mean squared eigenvalues
  std::vector<Covariant> covariants_;
  Covariant strengths_;
  Eigen::MatrixXcd solutions_;  // an orthonormal basis, as columns
  GenericNumbers generic_;
  bool gave_up_ = false;
  Eigen::MatrixXcd unitary_;  // the last candidate
  std::vector<Complex> known_elements_;
  Eigen::VectorXcd elements_;  // those of them that are in use
  std::vector<std::vector<Complex>> image_terms_;
};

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
    Search search(*this, operation, tolerance);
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
