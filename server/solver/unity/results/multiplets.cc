#include "server/solver/unity/results/multiplets.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <tuple>

#include "common/eigensolver.h"

namespace frg::unity {
namespace {

// Eigenvalues are degenerate if they differ by less than this part of their size, or by the
// rounding of the largest one.
constexpr double kDegenerate = 3e-4;
constexpr double kRounding = 1e-6;

// The unitary operations that keep the mode's q: mirrors first, and first of all those that keep
// the first lattice vector.
std::vector<const BondOperation*> LittleGroup(const Layout& layout, int star) {
  const Cell point = layout.stars()[star].point;
  std::vector<const BondOperation*> group;
  for (const BondOperation& each : layout.operations()) {
    if (!each.operation.antiunitary && layout.Moved(each, point) == point) group.push_back(&each);
  }
  std::ranges::stable_sort(group, {}, [](const BondOperation* each) {
    const Eigen::Matrix3i& rotation = each->operation.rotation;
    return std::tuple(!(rotation * rotation).isIdentity(),
                      rotation.col(0) != Eigen::Vector3i::UnitX());
  });
  return group;
}

// The common eigenvectors of operations that commute. Their weights fall so fast that each only
// splits what the earlier ones have left degenerate.
Eigen::MatrixXcd SymmetricPartners(const Layout& layout, Pair pair, int star,
                                   const Eigen::MatrixXcd& vectors) {
  std::vector<Eigen::MatrixXcd> chosen;
  Eigen::MatrixXcd sum = Eigen::MatrixXcd::Zero(vectors.cols(), vectors.cols());
  for (const BondOperation* each : LittleGroup(layout, star)) {
    const Eigen::MatrixXcd action =
        vectors.adjoint().lazyProduct(each->Apply(pair, layout.stars()[star].q, vectors));
    const auto commutes = [&](const Eigen::MatrixXcd& other) {
      return (action.lazyProduct(other) - other.lazyProduct(action)).norm() < 0.01;
    };
    if (!std::ranges::all_of(chosen, commutes)) continue;
    // The phase tells complex conjugate eigenvalues apart.
    sum -= std::polar(std::pow(0.4, chosen.size()), 0.3) * action;
    chosen.push_back(action);
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      Eigen::MatrixXcd(sum + sum.adjoint()));
  return vectors.lazyProduct(Converged(solver).eigenvectors());
}

}  // namespace

std::vector<Multiplet> MultipletsBelow(const Layout& layout, absl::Span<const float> state,
                                       int channel, int star, double threshold, size_t most) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver(
      layout.Coupling(state, channel, layout.stars()[star].point));
  const Eigen::VectorXd& values = Converged(solver).eigenvalues();
  const double rounding = kRounding * values.cwiseAbs().maxCoeff();
  threshold = std::min(threshold, -100 * rounding);
  std::vector<Multiplet> multiplets;
  for (int end = 0; end < values.size() && multiplets.size() < most &&
                    (multiplets.empty() || values[end] < threshold);) {
    const int first = end;
    const double highest =
        values[first] + std::max(rounding, kDegenerate * std::abs(values[first]));
    while (end < values.size() && values[end] <= highest) ++end;
    Eigen::MatrixXcd vectors = solver.eigenvectors().middleCols(first, end - first);
    // Modes without any coupling are degenerate for no symmetry's sake.
    if (vectors.cols() > 1 && std::abs(values[first]) > rounding)
      vectors = SymmetricPartners(layout, layout.channels()[channel].pair, star, vectors);
    // An eigenvector's phase is free. This one makes its first large component positive.
    for (auto vector : vectors.colwise()) {
      const double large = 0.9 * vector.cwiseAbs().maxCoeff();
      const Complex lead = *std::find_if(vector.begin(), vector.end(),
                                         [&](Complex x) { return std::abs(x) > large; });
      vector *= std::abs(lead) / lead;
    }
    const auto close =
        ((values.array() - values[first]).abs() <= 5 * kTie * std::abs(values[first])).count();
    multiplets.push_back({channel, star, layout.stars()[star].q, values[first], vectors, close > 1,
                          values[first] < -100 * rounding});
  }
  return multiplets;
}

}  // namespace frg::unity
