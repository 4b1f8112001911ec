#include "server/dmd/sparse.h"

#include <Eigen/Cholesky>
#include <Eigen/QR>
#include <algorithm>

#include "common/eigensolver.h"

namespace frg {
namespace {

// The alternating direction method of multipliers for  |A x - b|^2 / 2 + gamma |x|_1, given
// A^H A and A^H b. It continues from `sparse` and `dual`.
void SolveLasso(const Eigen::MatrixXcd& normal, const Eigen::VectorXcd& pull, double gamma,
                Eigen::VectorXcd& sparse, Eigen::VectorXcd& dual) {
  const double rho = gamma / pull.cwiseAbs().maxCoeff() * 10;
  const auto identity = Eigen::MatrixXcd::Identity(normal.rows(), normal.cols());
  const Eigen::MatrixXcd inverse = Converged((normal + rho * identity).llt()).solve(identity);
  for (int iteration = 0; iteration < 2000; ++iteration) {
    const Eigen::VectorXcd free = inverse * (pull + rho * sparse - dual);
    const Eigen::VectorXcd shifted = free + dual / rho;
    const Eigen::VectorXcd next = shifted.unaryExpr([&](std::complex<double> z) {
      return z * std::max(0.0, 1 - gamma / rho / std::sqrt(std::norm(z)));
    });
    dual += rho * (free - next);
    const double change = (free - next).norm() + (next - sparse).norm();
    sparse = next;
    if (change < 1e-7 * sparse.norm()) break;
  }
}

}  // namespace

SparseDmd::SparseDmd(Modes all, const Eigen::MatrixXd& snapshots) : all_(std::move(all)) {
  Modes::AmplitudeProblem problem = all_.Problem(snapshots, WholeSteps(snapshots.cols()));
  problem.matrix.colwise().normalize();
  const Eigen::MatrixXcd normal = problem.matrix.adjoint() * problem.matrix;
  const Eigen::VectorXcd pull = problem.matrix.adjoint() * problem.target;
  Eigen::VectorXcd sparse = Eigen::VectorXcd::Zero(all_.rank());
  Eigen::VectorXcd dual = sparse;
  // Above the largest pull no mode survives.
  for (int level = 1; level <= 64; ++level) {
    SolveLasso(normal, pull, pull.cwiseAbs().maxCoeff() * std::pow(0.75, level), sparse, dual);
    std::vector<Eigen::Index> kept;
    for (Eigen::Index j = 0; j < sparse.size(); ++j) {
      if (sparse[j] != 0.0) kept.push_back(j);
    }
    if (kept.empty()) continue;
    const Eigen::MatrixXcd matrix = problem.matrix(Eigen::indexing::all, kept);
    const Eigen::VectorXcd amplitudes = matrix.colPivHouseholderQr().solve(problem.target);
    selections_.push_back({kept, (matrix * amplitudes - problem.target).norm()});
  }
}

Modes SparseDmd::At(int rank) const {
  if (selections_.empty()) return all_;
  const auto cost = [&](const Selection& selection) {
    return std::pair(std::max<size_t>(selection.modes.size(), rank), selection.error);
  };
  const std::vector<Eigen::Index>& kept =
      std::min_element(selections_.begin(), selections_.end(), [&](const auto& a, const auto& b) {
        return cost(a) < cost(b);
      })->modes;
  return {all_.eigenvalues(kept), all_.vectors(Eigen::indexing::all, kept)};
}

}  // namespace frg
