// Takes the spin out of a wave.
#pragma once

#include <Eigen/Core>
#include <string>

#include "server/orders/wave.h"

namespace frg::orders {

// psi = (scalar + vector . sigma) / sqrt(2) in spin, times i sigma_y for a pair.
struct SpinParts {
  // Of a wave whose orbitals each appear twice, up and then down.
  static SpinParts Of(const Wave& wave);
  // Of a wave without spin. A singlet is even under the exchange of its two sites.
  static SpinParts Without(const Wave& wave, bool is_spin);

  // One wave, with the scalar and then the three axes as its parts. For a single mode.
  Wave Four() const;

  Wave scalar;  // the singlet or the charge
  Wave vector;  // the triplet or the spin, with a part for each axis
  // Shares of the scalar and of each axis.
  Eigen::Vector4d weights = Eigen::Vector4d::Zero();
  Eigen::Matrix3d directions = Eigen::Matrix3d::Zero();  // Re <vector_i|vector_j>
};

// The mean of the two spins' own entries.
Wave SpinMean(const Wave& wave);

// Such as "along z" or "in the xy plane".
std::string DirectionInWords(const Eigen::Matrix3d& directions);

}  // namespace frg::orders
