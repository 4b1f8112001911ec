#include "server/solver/parquet/results/susceptibility.h"

#include <algorithm>

#include "server/solver/parquet/algebra/spectrum.h"
#include "server/system/zone.h"

namespace frg::parquet {

Eigen::MatrixXcd Susceptibility(const Torus& torus, int channel, int star,
                                const Matrix& polarisation, bool is_screened) {
  constexpr std::array<double, kChannels> kNorms = {1, 0.5, 2};
  const int bonds = torus.bonds();
  const auto p = polarisation.middleCols(star * bonds, bonds);
  Matrix screening = Matrix::Identity(bonds, bonds);
  if (is_screened) MultiplyAdd(p, torus.bare(channel, star), screening);
  Invert(screening);
  Matrix chi(bonds, bonds);
  Multiply(screening, p, chi);

  Eigen::MatrixXcd result(torus.orbitals(), torus.orbitals());
  const auto on = [&](int a) { return torus.layout().bonds().Find({a, a, {}}); };
  for (int b = 0; b < torus.orbitals(); ++b) {
    for (int a = 0; a < torus.orbitals(); ++a) {
      result(a, b) = kNorms[channel] * Complex(chi(on(a), on(b)));
    }
  }
  return result;
}

double LargestEigenvalue(const Eigen::MatrixXcd& matrix) {
  return Spectrum((matrix + matrix.adjoint()) / 2).values.maxCoeff();
}

Peak FindPeak(const Torus& torus, int channel, const Matrix& polarisation) {
  std::vector<double> heights(torus.stars());
  for (int star = 0; star < torus.stars(); ++star) {
    heights[star] = LargestEigenvalue(Susceptibility(torus, channel, star, polarisation));
  }
  const auto top = std::ranges::max_element(heights);
  Peak peak{*top, static_cast<int>(top - heights.begin())};

  // The mean over directions of the curvature of 1 / chi.
  const unity::Layout& layout = torus.layout();
  const Lattice& lattice = layout.lattice();
  const Eigen::Matrix3d reciprocal = ReciprocalVectors(lattice) * lattice.Unit();
  double squared = 0;
  for (int direction = 0; direction < lattice.dimension; ++direction) {
    Cell step{};
    step[direction] = 1;
    const double length = reciprocal.col(direction).norm() / layout.mesh().points[direction];
    for (const Cell side : {step, -step}) {
      const double beside = heights[layout.StarOf(layout.stars()[peak.star].point + side)];
      if (beside > 0) squared += (peak.height / beside - 1) / (length * length);
    }
  }
  peak.correlation_length = std::sqrt(squared / (2 * lattice.dimension));
  return peak;
}

}  // namespace frg::parquet
