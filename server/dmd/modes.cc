#include "server/dmd/modes.h"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include "common/eigensolver.h"

namespace frg {
namespace {

// The sum over flows of (snapshots from `shift` on) (all snapshots but the last)^T.
Eigen::MatrixXd Correlation(const std::vector<Coordinates>& flows, int shift) {
  const Eigen::Index size = flows.front().inside.rows();
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(size, size);
  for (const Coordinates& flow : flows) {
    const Eigen::Index pairs = flow.inside.cols() - 1;
    sum.noalias() += flow.inside.middleCols(shift, pairs) * flow.inside.leftCols(pairs).transpose();
  }
  return sum;
}

}  // namespace

Eigen::MatrixXcd Evolution(const Eigen::VectorXcd& eigenvalues, const Eigen::VectorXd& steps,
                           double span) {
  Eigen::MatrixXcd evolution(eigenvalues.size(), steps.size());
  for (Eigen::Index j = 0; j < eigenvalues.size(); ++j) {
    const std::complex<double> rate = RatePerStep(eigenvalues[j]);
    const double peak = std::max(0.0, rate.real() * span);
    for (Eigen::Index i = 0; i < steps.size(); ++i) {
      evolution(j, i) = std::exp(rate * steps[i] - peak);
    }
  }
  return evolution;
}

std::complex<double> RatePerStep(std::complex<double> eigenvalue) {
  return {std::log(std::max(std::abs(eigenvalue), 1e-300)), std::arg(eigenvalue)};
}

Eigen::VectorXd WholeSteps(Eigen::Index count) {
  return Eigen::VectorXd::LinSpaced(count, 0, static_cast<double>(count - 1));
}

Modes::AmplitudeProblem Modes::Problem(const Eigen::MatrixXd& snapshots,
                                       const Eigen::VectorXd& steps) const {
  // Only the snapshots' parts within the span of the modes matter, in space and in time.
  const Eigen::HouseholderQR<Eigen::MatrixXcd> space(vectors);
  const Eigen::HouseholderQR<Eigen::MatrixXcd> time(
      Evolution(eigenvalues, steps, steps.maxCoeff()).transpose());
  const Eigen::Index rows = std::min(rank(), vectors.rows());
  const Eigen::Index columns = std::min(rank(), steps.size());
  const Eigen::MatrixXcd in_space = space.matrixQR().topRows(rows).triangularView<Eigen::Upper>();
  const Eigen::MatrixXcd in_time = time.matrixQR().topRows(columns).triangularView<Eigen::Upper>();
  Eigen::MatrixXcd target = snapshots.cast<std::complex<double>>();
  target = (space.householderQ().adjoint() * target).topRows(rows).transpose().eval();
  target = (time.householderQ().adjoint() * target).topRows(columns).eval();

  AmplitudeProblem problem{Eigen::MatrixXcd(target.size(), rank()), target.reshaped()};
  for (Eigen::Index j = 0; j < rank(); ++j) {
    problem.matrix.col(j) = (in_time.col(j) * in_space.col(j).transpose()).reshaped();
  }
  return problem;
}

Eigen::VectorXcd Modes::PeakAmplitudes(const Eigen::MatrixXd& snapshots,
                                       const Eigen::VectorXd& steps) const {
  const AmplitudeProblem problem = Problem(snapshots, steps);
  return problem.matrix.colPivHouseholderQr().solve(problem.target);
}

Eigen::MatrixXd Modes::Evolve(const Eigen::VectorXcd& peak_amplitudes, const Eigen::VectorXd& steps,
                              double span) const {
  const Eigen::MatrixXcd scaled = vectors * peak_amplitudes.asDiagonal();
  return (scaled * Evolution(eigenvalues, steps, span)).real();
}

Eigen::MatrixXcd Modes::Factors(const Eigen::MatrixXd& snapshots) const {
  const Eigen::MatrixXcd target = snapshots.cast<std::complex<double>>();
  return vectors.colPivHouseholderQr().solve(target);
}

Eigen::MatrixXd Modes::Project(const Eigen::MatrixXd& snapshots) const {
  return (vectors * Factors(snapshots)).real();
}

ExactDmd::ExactDmd(const std::vector<Coordinates>& flows, double noise)
    : before_(Correlation(flows, 0), noise),
      images_(Correlation(flows, 1) * before_.vectors *
              before_.singular_values.cwiseAbs2().cwiseInverse().asDiagonal()) {}

Modes ExactDmd::At(int rank) const {
  const Eigen::MatrixXd basis = before_.vectors.leftCols(rank);
  const Eigen::EigenSolver<Eigen::MatrixXd> solver(basis.transpose() * images_.leftCols(rank));
  const Eigen::MatrixXcd reduced = Converged(solver).eigenvectors();
  Modes modes{solver.eigenvalues(), images_.leftCols(rank) * reduced};
  for (int j = 0; j < rank; ++j) {
    // An eigenvalue of zero has no exact mode, but a projected one.
    if (modes.vectors.col(j).norm() < 1e-9) modes.vectors.col(j) = basis * reduced.col(j);
  }
  modes.vectors.colwise().normalize();
  return modes;
}

}  // namespace frg
