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
#include "server/ordered/zone_rule.h"

namespace frg::ordered {

struct Conditions {
  double mu;
  double temperature;
  std::optional<double> filling;  // that of the normal state at mu, if it is held
  double accuracy;                // aimed at in the condensation energy
};

// How many levels a held filling fills, if that is a whole number and may make an insulator.
std::optional<int> WholeBands(const MeanField& field, const Conditions& conditions);

// The most values of an integrand that one rule may take: some seconds' worth.
size_t AffordableValues(const MeanField& field);

// A rule for Omega near the fields `probe`, which resolves the Fermi surface to `scale`.
// Nothing if that is not affordable.
std::optional<ZoneRule> RuleFor(const MeanField& field, const Zone& zone,
                                const Eigen::VectorXd& probe, double temperature, double scale,
                                double tolerance);

// Summed over a rule on all threads.
Hamiltonian::Potential PotentialOf(const Hamiltonian& hamiltonian, const ZoneRule& rule,
                                   double temperature);

class FreeEnergy {
 public:
  // `field` and `rule` must outlive it. `shift` is a first guess at that of mu.
  FreeEnergy(const MeanField& field, Eigen::VectorXd stiffness, const ZoneRule& rule,
             const Conditions& conditions, double shift = 0);

  ValueAndGradient operator()(const Eigen::VectorXd& phi);
  // Of mu, in the last call.
  double shift() const { return shift_; }

 private:
  // `phi` ends with the shift of mu.
  ValueAndGradient Omega(const Eigen::VectorXd& phi) const;
  ValueAndGradient Relative(const Eigen::VectorXd& phi) const;

  const MeanField& field_;
  Eigen::VectorXd stiffness_;
  const ZoneRule& rule_;
  Conditions conditions_;
  ValueAndGradient normal_;
  double shift_;
  double compressibility_ = 0;  // an estimate of d filling / d mu
};

}  // namespace frg::ordered
