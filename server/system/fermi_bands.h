// The bands at the Fermi level. Their width is a flow's energy unit E, and the bands far from them
// have no say in its defaults or in the name of its order.
//
// They start as the bands that mu crosses, or in a gap as those beside it. The next band joins if
// the gap to it is at most a quarter of their width, so folding them into a larger cell changes
// nothing. It also joins if they are too flat to set a scale beside the interaction.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/system/model.h"

namespace frg {

// By band, from a coarse mesh.
struct BandEdges {
  explicit BandEdges(const Model& model);

  Eigen::VectorXd bottoms, tops;
};

// The largest entry of the bare vertex: among all orbitals, or `among` some.
double LargestInteraction(const Model& model, const std::vector<bool>& among = {});

struct FermiBands {
  // The interaction is that of the orbitals which are at the Fermi level without it.
  static FermiBands Of(const Model& model, const BandEdges& edges, double mu);

  FermiBands(const BandEdges& edges, double mu, double interaction);

  int first, last;
  double width;  // to two digits; 0 only if all bands are one level
};

// By orbital, whether it has weight in those bands or carries their hoppings.
std::vector<bool> ActiveOrbitals(const Model& model, const FermiBands& bands);

// By orbital, its share of the states near mu, up to a factor. Symmetry may turn orbitals
// into each other, and those have one value.
Eigen::VectorXd WeightsAtFermiLevel(const Model& model, const FermiBands& bands, double mu);

// Wave vectors without any symmetry, the same on every call.
std::vector<Eigen::Vector3d> GenericWaveVectors(int dimension, int count);

}  // namespace frg
