// What the unitary U of one operation must keep: H(k) at a few generic k, some matrices that the
// vertex gives, and the vertex's matrix elements between generic waves.
#pragma once

#include <algorithm>
#include <map>

#include "server/system/mixing/linear_equation.h"
#include "server/system/orbital_mixing.h"

namespace frg {

class Invariants {
 public:
  using Probe = OrbitalMixing::Probe;

  Invariants(const Model& model, const std::vector<Probe>& probes, const Operation& operation,
             double tolerance)
      : model_(model),
        probes_(probes),
        operation_(operation),
        tolerance_(tolerance),
        size_(model.lattice.size()) {
    // The images of the waves, before U mixes their orbitals.
    const Eigen::Matrix3d on_k = operation.OnWaveVectors().cast<double>();
    for (const Probe& probe : probes) {
      Probe& image = images_.emplace_back(probe);
      if (operation.antiunitary) image.amplitudes = probe.amplitudes.conjugate();
      for (int leg = 0; leg < 4; ++leg) {
        image.k[leg] = on_k * probe.k[leg];
        image.amplitudes.col(leg).array() *= ShiftPhases(image.k[leg]).array();
      }
    }
    TakeHamiltonians();
  }

  // As PermutationSearch takes them. They are known after Covariants().
  const Covariant& strengths() const { return strengths_; }
  const std::vector<Covariant>& hamiltonians() const { return hamiltonians_; }
  // The most that their Defect may be for a solution.
  double noise() const { return tolerance_ * tolerance_ * scale_; }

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

  Eigen::VectorXcd ShiftPhases(const Eigen::Vector3d& k) const {
    Eigen::VectorXcd phases(size_);
    for (int a = 0; a < size_; ++a) phases[a] = PhaseFactor(-k.dot(operation_.shifts[a].vector()));
    return phases;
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

  const Model& model_;
  const std::vector<Probe>& probes_;
  const Operation& operation_;
  double tolerance_;
  int size_;
  std::vector<Probe> images_;
  std::vector<Covariant> hamiltonians_;  // without their mean level
  double scale_ = 0;                     // the sum of their mean squared eigenvalues
  std::vector<Covariant> covariants_;
  Covariant strengths_;
  std::vector<Complex> known_elements_;
  Eigen::VectorXcd elements_;  // those of them that are in use
  std::vector<std::vector<Complex>> image_terms_;
};

}  // namespace frg
