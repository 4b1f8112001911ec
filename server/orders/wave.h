// An order parameter on the lattice, and how it changes with the cell and the gauge.
//
// psi(R)[a,b] exp(2 pi i q.X) is the amplitude between orbital a in cell X and orbital b in cell
// X + R. It is that of c+_a c+_b for a pair, and else of c+_a c_b. So hoppings are a wave too.
#pragma once

#include <Eigen/Core>
#include <functional>
#include <vector>

#include "server/system/symmetry.h"

namespace frg::orders {

using Amplitudes = ByCell;

inline void AddTo(Amplitudes& amplitudes, Cell cell, const Eigen::MatrixXcd& matrix) {
  const auto [entry, is_new] = amplitudes.try_emplace(cell, matrix);
  if (!is_new) entry->second += matrix;
}

// <left|right>
Complex Overlap(const Amplitudes& left, const Amplitudes& right);

struct Wave {
  // The sum of |psi|^2 over all parts.
  double Weight() const;
  // The sum over parts of <own|other's>.
  Complex Overlap(const Wave& other) const;

  const Amplitudes& LargestPart() const;

  // Part by part.
  void Add(double factor, const Wave& other);
  Wave Times(Complex factor) const;

  // With `change` applied to each matrix.
  Wave Mapped(const std::function<Eigen::MatrixXcd(const Eigen::MatrixXcd&)>& change) const;
  // In the basis whose orbitals are the columns of `basis`.
  Wave InBasis(const Eigen::MatrixXcd& basis) const;
  // The image under a symmetry.
  Wave Moved(const Operation& operation) const;
  // With the two sites of each bond swapped.
  Wave Reversed() const;
  // That of a density, which lies at -q.
  Wave Adjoint() const;
  // In the gauge in which the momentum `centre` is zero.
  Wave Centred(const Eigen::Vector3d& centre) const;
  // The same shape about each bond's middle, at another wave vector.
  Wave At(const Eigen::Vector3d& other_q, const Lattice& lattice) const;

  bool is_pair = false;
  Eigen::Vector3d q = Eigen::Vector3d::Zero();
  std::vector<Amplitudes> parts;  // degenerate modes, or a mode's spin components
};

// Adds a term to a sum that has one wave for each kind and q.
void Accumulate(double factor, const Wave& term, std::vector<Wave>& sum);
double WeightOf(const std::vector<Wave>& sum);

// In the gauge in which the momentum `centre` is zero.
Model CentredAt(const Eigen::Vector3d& centre, Model model);

// From a cell to a smaller or an equal one.
class Folding {
 public:
  // `basis` holds the new lattice vectors in units of the old ones. Orbitals with the same `kind`
  // are images of each other, and kinds count from 0.
  Folding(const Lattice& lattice, const Eigen::Matrix3d& basis, const std::vector<int>& kinds);

  const Lattice& lattice() const { return lattice_; }
  // Where an orbital of the old home cell lies.
  const Site& site(int orbital) const { return sites_[orbital]; }

  // The wave's component at q + g, where g is a reciprocal vector of the old cell.
  Wave Component(const Wave& wave, Cell g = {}) const;
  // All of them, with their q in the first zone.
  std::vector<Wave> Components(const Wave& wave) const;
  // The largest one. Of those that are nearly as large, it is the one with the longest wavelength.
  Wave MainComponent(const Wave& wave) const;

 private:
  Lattice lattice_;
  Eigen::Matrix3d basis_;
  Eigen::Matrix3i cells_;  // the old lattice vectors in units of the new ones
  std::vector<Site> sites_;
};

}  // namespace frg::orders
