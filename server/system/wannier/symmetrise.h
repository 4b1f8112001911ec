// Makes the symmetry exact that hoppings from a fit have only roughly.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <string>
#include <vector>

#include "server/system/model.h"
#include "server/system/symmetry.h"

namespace frg {

// The default tolerance, as a share of the strongest bond or of the largest interaction.
inline constexpr double kUsualTolerance = 5e-3;

// To ten digits of `largest`, which hides the noise of symmetrising from the system's id.
double WithoutNoise(double x, double largest);

struct Symmetrised {
  ByCell hoppings;
  std::string group;
  double change = 0;  // the largest
};

struct Symmetrising {
  Symmetrised result;
  std::optional<Symmetrised> near_miss;  // a higher symmetry, beyond the tolerance
};

// Averages the hoppings over the largest group that it finds for which none changes by more than
// `tolerance`.
Symmetrising Symmetrise(const Model& model, double tolerance);

// Those of FindSymmetry, and a translation by a part of the cell if there is one.
std::vector<Operation> OperationsToAverage(const Model& model, double roughness);

// Whether each takes an orbital to one other, with a phase.
bool OnlyPermute(const std::vector<Operation>& operations);

// Localising mixes an atom's functions in any way that it likes. Symmetry then turns each into all
// others, which makes a flow many times slower, and time reversal may leave none of them real.
// This gives the combinations that symmetry picks, as columns, each in the place of the function
// that it is most like. Only functions with the same label mix. It gives none if the functions are
// such combinations already. The model must be symmetric exactly.
std::optional<Eigen::MatrixXcd> AdaptedOrbitals(const Model& model, const std::vector<int>& labels);

ByCell Difference(ByCell to, const ByCell& from);

}  // namespace frg
