// The bands of a model. Energies do not include the chemical potential.
#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "server/system/model.h"

namespace frg {

// Ascending.
Eigen::VectorXd Energies(const Model& model, const Eigen::Vector3d& k);

// H along a line in the last direction of k, where it is a short Fourier series.
class RowOfZone {
 public:
  // The last component of `start` has no effect.
  RowOfZone(const Model& model, Eigen::Vector3d start);

  Eigen::MatrixXcd At(double last) const;
  // A column for each cell along that direction, from the most negative one.
  const Eigen::MatrixXcd& series() const { return series_; }

 private:
  int size_;
  Eigen::MatrixXcd series_;
};

// A column for each point.
Eigen::MatrixXd EnergiesOnMesh(const Model& model, const Mesh& mesh);

// A mesh with the `wanted` points per direction in one, two or three dimensions, or with fewer
// where that would take seconds. It holds the points at halves and thirds of the zone.
Mesh AffordableMesh(const Model& model, const std::array<int, 3>& wanted);

// An upper bound on |d energy / d (2 pi k_i)|, by direction, up to the error of sampling.
Eigen::Vector3d LargestVelocities(const Model& model);

struct FermiPoint {
  Eigen::Vector3d k;  // the image nearest to Gamma
  int band;
};

// Where the bands cross `mu` on the edges of a mesh with `points` per direction. In three
// dimensions it is the section at k_3 = 0.
std::vector<FermiPoint> FermiSurface(const Model& model, double mu, int points = 96);

}  // namespace frg
