#include "server/ordered/free_energy.h"

#include <Eigen/Eigenvalues>

#include "common/eigensolver.h"
#include "server/numerics/parallel.h"
#include "server/numerics/quadrature.h"

namespace frg::ordered {

FreeEnergy::FreeEnergy(const MeanField& field, const std::vector<Box>& boxes, double temperature,
                       bool holds_filling)
    : field_(field), temperature_(temperature), holds_filling_(holds_filling) {
  const Mesh corners = Mesh::Even(field.dimension, 2);
  const std::vector<Abscissa>& nodes = GaussLegendre(2);
  for (const Box& box : boxes) {
    for (int i = 0; i < corners.size(); ++i) {
      Eigen::Vector3d& k = points_.emplace_back(box.centre);
      for (int d = 0; d < field.dimension; ++d)
        k[d] += (nodes[corners.Point(i)[d]].x - 0.5) * box.size[d];
      weights_.push_back(field.level_weight * box.size.prod() / corners.size());
    }
  }
  Eigen::VectorXd phi = Eigen::VectorXd::Zero(field.count() + 1);
  normal_ = Omega(phi);
  if (!holds_filling) return;
  // Over a window that holds states even if mu lies in a small gap.
  phi[field.count()] = 0.01 * field.velocities.sum() + temperature;
  compressibility_ = 1e-3 / phi.norm() - Relative(phi).gradient[field.count()] / phi.norm();
}

double FreeEnergy::Occupy(const Eigen::MatrixXcd& hamiltonian, Eigen::MatrixXcd& density) const {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(hamiltonian);
  const Eigen::MatrixXcd& states = Converged(solver).eigenvectors();
  const Eigen::Index size = states.rows();
  density.setZero(size, size);
  double omega = 0;
  for (Eigen::Index n = 0; n < size; ++n) {
    const double level = solver.eigenvalues()[n];
    const double decay = std::exp(-std::abs(level) / temperature_);
    omega -= std::abs(level) / 2 + temperature_ * std::log1p(decay);
    const double occupation = std::copysign((1 - decay) / (1 + decay) / 2, -level);
    for (Eigen::Index column = 0; column < size; ++column) {
      AddMultiple(occupation * std::conj(states(column, n)), states.col(n).data(), size,
                  density.col(column).data());
    }
  }
  return omega;
}

ValueAndGradient FreeEnergy::Omega(const Eigen::VectorXd& phi) const {
  // A fixed number of parts keeps the sum independent of the number of threads.
  constexpr int kParts = 16;
  const Series::Terms hamiltonian = field_.Hamiltonian(phi);
  const size_t count = points_.size();
  std::vector<double> values(kParts);
  std::vector<Series::Terms> densities(kParts);
  ParallelFor(kParts, count * 20 * hamiltonian.rows(), [&](int part) {
    Series::Terms& sum = densities[part].setZero(hamiltonian.rows(), hamiltonian.cols());
    Eigen::MatrixXcd density;
    double value = 0;
    for (size_t i = part * count / kParts; i < (part + 1) * count / kParts; ++i) {
      if (i % 64 == 0) PollStop();
      const Eigen::VectorXcd phases = field_.series.Phases(points_[i]);
      value += weights_[i] * Occupy(field_.series.At(hamiltonian, phases), density);
      for (Eigen::Index cell = 0; cell < phases.size(); ++cell) {
        AddMultiple(weights_[i] * std::conj(phases[cell]), density.data(), density.size(),
                    sum.col(cell).data());
      }
    }
    values[part] = value;
  });
  ValueAndGradient omega{values[0], Eigen::VectorXd(phi.size())};
  for (int part = 1; part < kParts; ++part) {
    omega.value += values[part];
    densities[0] += densities[part];
  }
  for (Eigen::Index i = 0; i < phi.size(); ++i) {
    omega.gradient[i] = densities[0].conjugate().cwiseProduct(field_.operators[i]).sum().real();
  }
  return omega;
}

ValueAndGradient FreeEnergy::Relative(const Eigen::VectorXd& phi) const {
  const ValueAndGradient omega = Omega(phi);
  return {omega.value - normal_.value - phi.dot(normal_.gradient),
          omega.gradient - normal_.gradient};
}

ValueAndGradient FreeEnergy::operator()(const Eigen::VectorXd& phi) {
  constexpr int kMostShifts = 60;
  const int count = field_.count();
  Eigen::VectorXd all(count + 1);
  all << phi, shift_;
  ValueAndGradient found = Relative(all);
  // The last gradient is the electrons that are missing, and falls with the shift. Secant steps
  // find its zero, and give way to bisection if they leave the bracket.
  double low = -INFINITY;
  double high = INFINITY;
  for (int i = 0; holds_filling_ && i < kMostShifts; ++i) {
    const double missing = found.gradient[count];
    (missing > 0 ? low : high) = shift_;
    double step = missing / compressibility_;
    if (missing * step < 1e-8 * std::abs(found.value) + 1e-20) break;
    if (shift_ + step <= low || shift_ + step >= high) step = (low + high) / 2 - shift_;
    all[count] = shift_ += step;
    found = Relative(all);
    compressibility_ = std::max((missing - found.gradient[count]) / step, compressibility_ / 4);
  }
  found.gradient.conservativeResize(count);
  for (int i = 0; i < count; ++i) {
    found.value += field_.fields[i].stiffness * phi[i] * phi[i];
    found.gradient[i] += 2 * field_.fields[i].stiffness * phi[i];
  }
  return found;
}

}  // namespace frg::ordered
