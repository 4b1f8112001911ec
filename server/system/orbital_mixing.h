// Solves for the unitary U of a symmetry operation (see symmetry.h). The parts of that search are
// in mixing/.
#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "server/system/model.h"
#include "server/system/symmetry.h"

namespace frg {

// Above this tolerance a search that fails is slow, and nothing stored depends on its result.
inline constexpr double kRoughTolerance = 0.05;

class OrbitalMixing {
 public:
  // Four Bloch waves, on the legs of the vertex.
  struct Probe {
    std::array<Eigen::Vector3d, 4> k;
    Eigen::MatrixXcd amplitudes;  // a column for each leg
  };

  OrbitalMixing(const Model& model, double tolerance);

  // On entry, operation.unitary marks the entries that may be nonzero. Returns whether there is a U
  // that keeps hoppings and interactions, and if so puts it there.
  bool Solve(Operation& operation) const;

  // The most memory that Solve takes.
  static size_t Bytes(const Model& model, double tolerance);

 private:
  const Model& model_;
  double tolerance_;
  std::vector<Probe> probes_;
};

// Without rounding noise in place of zeros, and with the phase that FindSymmetry promises.
Eigen::MatrixXcd Tidied(Eigen::MatrixXcd unitary);

}  // namespace frg
