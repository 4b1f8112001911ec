// The free energy per cell of the system, from that of the normal state:
//
//   F(phi) = sum K_i phi_i^2 + Omega(phi) - Omega(0) - phi . grad Omega(0),
//   Omega  = -T sum over k and levels of ln 2 cosh(E / 2T).
//
// The last term of F is 0 for a mode that breaks a symmetry. At a fixed filling a shift of mu is
// one more field, without stiffness, and F is the maximum over it. All terms are summed over the
// same k, so most of their errors cancel.
#pragma once

#include "server/numerics/minimise.h"
#include "server/ordered/zone_cells.h"

namespace frg::ordered {

class FreeEnergy {
 public:
  // Sums over two Gauss points along each direction of each box. `field` must outlive it.
  FreeEnergy(const MeanField& field, const std::vector<Box>& boxes, double temperature,
             bool holds_filling);

  ValueAndGradient operator()(const Eigen::VectorXd& phi);
  // Of mu, in the last call.
  double shift() const { return shift_; }

  const std::vector<Eigen::Vector3d>& points() const { return points_; }

 private:
  // `phi` ends with the shift of mu.
  ValueAndGradient Omega(const Eigen::VectorXd& phi) const;
  ValueAndGradient Relative(const Eigen::VectorXd& phi) const;
  // Writes the occupation of each pair of rows less that at E = 0, and gives that k's Omega.
  double Occupy(const Eigen::MatrixXcd& hamiltonian, Eigen::MatrixXcd& density) const;

  const MeanField& field_;
  double temperature_;
  bool holds_filling_;
  std::vector<Eigen::Vector3d> points_;
  std::vector<double> weights_;
  ValueAndGradient normal_;
  double shift_ = 0;
  double compressibility_ = 0;  // an estimate of d filling / d mu
};

}  // namespace frg::ordered
