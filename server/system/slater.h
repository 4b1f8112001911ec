// The rotationally invariant interaction of one p, d or f shell, between real harmonics Y:
//
//   V(a,b,c,d) = sum over k of F_k <<Y_a Y_c (r) P_k(r.r') Y_b Y_d (r')>>.
//
// U is F_0. J is F_2 / 5 for p, (F_2 + F_4) / 14 for d, and (286 F_2 + 195 F_4 + 250 F_6) / 6435
// for f, where F_4 = 0.668 F_2 and F_6 = 0.494 F_2. The harmonics have Wannier90's names and signs.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace frg {

struct Harmonics {
  // From names such as "dxy", "xy" or "Fe_dxy". They must differ, and be of one shell.
  static absl::StatusOr<Harmonics> Named(const std::vector<std::string>& names);

  // V(a,b,c,d) is the entry (a n + c, b n + d), for n harmonics.
  Eigen::MatrixXd Interaction(double u, double j, std::optional<double> f4_over_f2) const;

  int l;
  std::vector<int> indices;  // among those of all shells
};

}  // namespace frg
