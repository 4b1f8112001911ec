#include "server/orders/gap.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "common/eigensolver.h"

namespace frg::orders {
namespace {

Eigen::VectorXcd BlochState(const Model& model, const Eigen::Vector3d& k, int band) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(model.Hamiltonian(k));
  return Converged(solver).eigenvectors().col(band);
}

// Where the bands cross mu on the edges of the mesh, if they are linear along those.
std::vector<FermiPoint> Crossings(const Model& model, double mu, const Mesh& mesh) {
  const Eigen::ArrayXXd energies = EnergiesOnMesh(model, mesh).array() - mu;
  const double noise = 1e-9 * energies.abs().maxCoeff();  // of a flat band
  std::vector<FermiPoint> points;
  for (int i = 0; i < mesh.size(); ++i) {
    for (int direction = 0; direction < model.lattice.dimension; ++direction) {
      Cell step{};
      step[direction] = 1;
      const int next = mesh.Index(mesh.Point(i) + step);
      for (int band = 0; band < energies.rows(); ++band) {
        const double here = energies(band, i);
        const double there = energies(band, next);
        if ((here < 0) == (there < 0) || std::abs(here - there) <= noise) continue;
        points.push_back(
            {mesh.Fraction(mesh.Point(i)) + here / (here - there) * mesh.Fraction(step), band});
      }
    }
  }
  return points;
}

}  // namespace

Complex MostRealPhase(const Eigen::VectorXcd& numbers) {
  return std::polar(1.0, -std::arg(numbers.array().square().sum()) / 2);
}

std::vector<Complex> GapAt(const Model& model, const std::optional<Operation>& time_reversal,
                           const Amplitudes& pairs, const std::vector<FermiPoint>& points) {
  const Model pair_field{.lattice = model.lattice, .hoppings = pairs};
  Eigen::VectorXcd gaps(std::ssize(points));
  for (int i = 0; i < gaps.size(); ++i) {
    const auto& [k, band] = points[i];
    const Eigen::VectorXcd state = BlochState(model, k, band);
    const Eigen::VectorXcd partner = time_reversal
                                         ? time_reversal->unitary * state.conjugate().eval()
                                         : BlochState(model, -k, band);
    gaps[i] = state.dot(pair_field.Hamiltonian(k) * partner.conjugate().eval());
  }
  // At a node, the error of the Fermi points leaves about a tenth of this.
  constexpr double kNoGap = 1e-2;
  if (gaps.isZero(kNoGap * std::sqrt(Wave{.parts = {pairs}}.Weight()))) {
    return std::vector<Complex>(points.size());
  }
  gaps *= MostRealPhase(gaps) / gaps.cwiseAbs().maxCoeff();
  return {gaps.begin(), gaps.end()};
}

GapSign SignOfGap(const Model& model, double mu, const Amplitudes& pairs) {
  // As shares of the largest gap: what counts as one, and the most that lies next to a node.
  constexpr double kSizeable = 0.03;
  constexpr double kBesideNode = 0.4;
  const std::optional<Operation> time_reversal = FindTimeReversal(model, /*tolerance=*/0.05);
  if (!time_reversal) return GapSign::kUnknown;
  const Mesh mesh = AffordableMesh(model, {240, 36, 12});
  const std::vector<FermiPoint> points = Crossings(model, mu, mesh);
  const std::vector<Complex> gaps = GapAt(model, time_reversal, pairs, points);
  const auto has_sign = [&](double sign) {
    return std::ranges::any_of(gaps, [&](Complex gap) { return sign * gap.real() > kSizeable; });
  };
  if (!has_sign(1) || !has_sign(-1)) return GapSign::kOne;
  for (size_t i = 0; i < points.size() && model.lattice.dimension > 1; ++i) {
    for (size_t j = 0; j < i; ++j) {
      const double first = gaps[i].real();
      const double second = gaps[j].real();
      if (first * second > 0 || points[i].band != points[j].band ||
          std::max(std::abs(first), std::abs(second)) > kBesideNode) {
        continue;
      }
      const double distance = (points[i].k - points[j].k).cwiseAbs().maxCoeff();
      if (distance * mesh.points[0] < 1.01) return GapSign::kWithinSheets;
    }
  }
  return GapSign::kBetweenSheets;
}

}  // namespace frg::orders
