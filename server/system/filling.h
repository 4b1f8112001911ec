// Counts states below an energy, with bands that are linear in each simplex of a mesh.
//
// A linear interpolant lies above a convex band, on average by the sum of the second differences
// along a simplex's edges over 2 (d + 1) (d + 2). Taking that off the mesh's energies first removes
// the error of second order in the spacing.
//
// Flat bands are counted apart. One that lies at mu is half full, as it is at any temperature.
#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "absl/status/statusor.h"
#include "server/system/model.h"

namespace frg {

// Thread-safe.
class StateCount {
 public:
  explicit StateCount(const Model& model);

  // The edges of the whole spectrum.
  double bottom() const { return bottoms_.minCoeff(); }
  double top() const { return tops_.maxCoeff(); }

  // Electrons per cell at T = 0.
  double Filling(double mu) const;

  // The middle of a gap, if the filling lies in one. Inside a flat band, it fails unless that is
  // half full.
  absl::StatusOr<double> ChemicalPotential(double filling) const;

  // States per cell and energy, of both spins, averaged over a window of `width`.
  double DensityOfStates(double energy, double width) const {
    return (Filling(energy + width / 2) - Filling(energy - width / 2)) / width;
  }

  size_t bytes() const { return simplices_.size() * sizeof(Simplex); }

 private:
  // Ascending energies of the corners, above bottom() and in units of the spectrum's width.
  using Simplex = std::array<float, 4>;
  static constexpr int kBins = 1024;

  static int Bin(double x);
  double FractionBelow(const Simplex& e, double x) const;
  double Width() const;
  // Energies that differ by less than this are one level.
  double Flatness() const { return 1e-5 * Width(); }
  Eigen::MatrixXd TakeOutFlatBands(Eigen::MatrixXd energies);

  int dimension_;
  double electrons_per_band_;
  Eigen::VectorXd bottoms_, tops_;  // by band
  std::vector<double> flat_levels_;
  std::vector<Simplex> simplices_;  // ordered by the bin of their lowest corner
  std::vector<int> bin_starts_;
  float widest_ = 0;  // range of energy in a simplex
};

}  // namespace frg
