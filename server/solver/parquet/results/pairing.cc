#include "server/solver/parquet/results/pairing.h"

#include "server/solver/parquet/algebra/spectrum.h"

namespace frg::parquet {
namespace {

// In both matrices an index is (positive s, bond), with the bond fastest.
Matrix EvenInteraction(const Solved& solved, const Torus& wide) {
  const Equations& equations = *solved.equations;
  const unity::Layout& own = equations.setting().torus.layout();
  const SharedEntries far(own, wide.layout().bonds());
  const Reducible phi =
      equations.Apply(solved.point.pass.next, solved.point.margin() / 2, far).next.phi;
  const Line& line = equations.grids().lines[0];
  const int half = line.size() / 2;
  Matrix sum = wide.bare(kPairing, 0).replicate(half, half);
  const auto index = [&](int node, int bond) {
    return (std::max(node, line.Mirrored(node)) - half) * wide.bonds() + bond;
  };
  for (int pattern = 1; pattern < kPatterns; ++pattern) {
    const Matrix j = equations.projection(0).Relabelled(equations.grids(), far, phi, 0, pattern);
    for (int e = 0; e < far.size(); ++e) {
      const auto fit = wide.layout().bonds().Fit(0, own.bonds().Sites(pattern, far.entries[e]));
      for (int point = 0; fit && point < line.size() * line.size(); ++point) {
        const int row = point % line.size();
        const int column = point / line.size();
        sum(index(row, fit->row), index(column, fit->column)) +=
            0.25F * j(e, row + column * line.width());
      }
    }
  }
  return sum;
}

Matrix RootOfEvenLoop(const Solved& solved, const Torus& wide) {
  const Matrix loops = solved.equations->loops(0).AtRest(wide, solved.point.pass.propagator);
  const Line& line = solved.equations->grids().lines[0];
  const int half = line.size() / 2;
  const int bonds = wide.bonds();
  Matrix root = Matrix::Zero(half * bonds, half * bonds);
  for (int i = 0; i < half; ++i) {
    Eigen::MatrixXcd even(bonds, bonds);
    for (int both = 0; both < even.size(); ++both) {
      even(both) = loops(half + i, both) + loops(line.Mirrored(half + i), both);
    }
    // Pairs from two bands on either side of the Fermi level may have a negative loop.
    const Spectrum spectrum(even);
    root.block(i * bonds, i * bonds, bonds, bonds) =
        spectrum.With(spectrum.values.cwiseMax(0).cwiseSqrt()).cast<Number>();
  }
  return root;
}

}  // namespace

std::vector<unity::Multiplet> PairingModes(const Solved& solved, const Torus& wide) {
  constexpr size_t kModes = 6;
  constexpr double kDegenerate = 1e-4;
  constexpr double kNegligible = 1e-3;
  const Matrix root = RootOfEvenLoop(solved, wide);
  const Matrix to_gap = ProductOf(EvenInteraction(solved, wide), root);
  const Spectrum spectrum(ProductOf(root, to_gap).cast<Complex>());
  const Eigen::VectorXd& values = spectrum.values;

  std::vector<unity::Multiplet> modes;
  for (int end = 0; end < values.size() && values[end] < -kNegligible && modes.size() < kModes;) {
    const int first = end;
    while (end < values.size() && values[end] <= (1 - kDegenerate) * values[first]) ++end;
    const Matrix gaps = ProductOf(to_gap.topRows(wide.bonds()),
                                  spectrum.vectors.middleCols(first, end - first).cast<Number>());
    const Spectrum overlaps(ProductOf(gaps.adjoint(), gaps).cast<Complex>());
    const Matrix norms = overlaps.With(overlaps.values.cwiseSqrt().cwiseInverse()).cast<Number>();
    modes.push_back({kPairing, 0, Eigen::Vector3d::Zero(), values[first],
                     ProductOf(gaps, norms).cast<Complex>()});
  }
  return modes;
}

}  // namespace frg::parquet
