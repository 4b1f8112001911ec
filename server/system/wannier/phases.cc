#include "server/system/wannier/phases.h"

#include <algorithm>

#include "server/system/wannier/functions.h"

namespace frg {
namespace {

// Relative to the square of the largest hopping. The phase of a smaller one is noise.
constexpr double kNegligibleProduct = 1e-6;

// Over all cells, of some product of the hoppings between two orbitals.
struct ProductSums {
  Eigen::MatrixXcd sums;
  Eigen::MatrixXd sizes;
};

template <typename Product>
ProductSums SumProducts(const ByCell& hoppings, int spins, const Product& product) {
  const int size = static_cast<int>(hoppings.begin()->second.rows()) / spins;
  ProductSums result{Eigen::MatrixXcd::Zero(size, size), Eigen::MatrixXd::Zero(size, size)};
  for (const auto& [cell, hopping] : hoppings) {
    for (int i = 0; i < size * size; ++i) {
      const auto [b, a] = std::div(i, size);
      const Complex value = a == b ? 0 : product(hopping, Bond{spins * a, spins * b, cell});
      result.sums(i) += value;
      result.sizes(i) += std::abs(value);
    }
  }
  return result;
}

// The angles for which sums(a,b) exp(i (angle_b - angle_a)) is positive on each branch.
Eigen::VectorXd AnglesAlong(const std::vector<Branch>& tree, const Eigen::MatrixXcd& sums) {
  Eigen::VectorXd angles = Eigen::VectorXd::Zero(sums.rows());
  for (const auto [from, to] : tree) angles[to] = angles[from] - std::arg(sums(from, to));
  return angles;
}

}  // namespace

Eigen::VectorXcd RealPhases(const ByCell& hoppings, int spins, bool always) {
  const auto [sums,
              sizes] = SumProducts(hoppings, spins, [&](const Eigen::MatrixXcd& h, Bond bond) {
    const auto [a, b, cell] = bond;
    return spins == 1 ? h(a, b) * h(a, b) : h(a, b) * h(a + 1, b + 1) - h(a, b + 1) * h(a + 1, b);
  });
  const Eigen::ArrayXXd strengths = sums.cwiseAbs();
  const double noise = kNegligibleProduct * std::pow(LargestHopping(hoppings), 2);
  const Eigen::VectorXd angles =
      AnglesAlong(StrongestTree((strengths > noise).select(strengths, 0)), sums);
  double before = 0;
  double after = 0;
  for (int i = 0; i < sums.size(); ++i) {
    const double turn = angles[i / sums.rows()] - angles[i % sums.rows()];
    before += sizes(i) - sums(i).real();
    after += sizes(i) - (sums(i) * std::polar(1.0, turn)).real();
  }
  // Noise may hide a part of what a small turn gains. A large one must all but cure the file.
  const bool is_small = angles.cwiseAbs().maxCoeff() < 0.2;
  const bool helps = before > 1e-14 * sizes.sum() && after < (is_small ? 0.25 : 0.01) * before;
  Eigen::VectorXcd phases = Eigen::VectorXcd::Ones(spins * sums.rows());
  for (int a = 0; (helps || always) && a < phases.size(); ++a) {
    phases[a] = std::polar(1.0, angles[a / spins] / 2);
  }
  return phases;
}

SpinFrames AlignSpins(const ByCell& hoppings, const std::vector<int>& atom_of, double most) {
  const auto [sums, sizes] = SumProducts(hoppings, 2, [&](const Eigen::MatrixXcd& h, Bond bond) {
    const auto [a, b, cell] = bond;
    const bool is_on_atom = cell == Cell{} && atom_of[a] == atom_of[b];
    const bool flips = h(a, b + 1) != 0.0 || h(a + 1, b) != 0.0;
    const bool is_spin_orbit = flips || std::abs(h(a, b) + h(a + 1, b + 1)) < std::abs(h(a, b));
    return is_on_atom && is_spin_orbit ? 0 : h(a, b) * std::conj(h(a + 1, b + 1));
  });
  Eigen::MatrixXd strengths = sums.cwiseAbs();
  const double noise = kNegligibleProduct * std::pow(LargestHopping(hoppings), 2);
  for (int i = 0; i < sums.size(); ++i) {
    const bool is_coherent = strengths(i) > std::max(noise, 0.9 * sizes(i));
    if (!is_coherent || std::abs(std::arg(sums(i))) > most) strengths(i) = 0;
  }
  const std::vector<Branch> tree = StrongestTree(strengths);
  const Eigen::VectorXd angles = AnglesAlong(tree, sums);
  SpinFrames frames{Eigen::VectorXcd(2 * angles.size())};
  std::vector<int> roots(angles.size());
  for (const auto [from, to] : tree) {
    roots[to] = from == to ? to : roots[from];
    frames.phases[2 * to] = std::polar(1.0, angles[to] / 2);
    frames.phases[2 * to + 1] = std::polar(1.0, -angles[to] / 2);
  }
  const auto on_site = hoppings.find({});
  for (int i = 0; on_site != hoppings.end() && i < on_site->second.size(); ++i) {
    const auto [b, a] = std::div(i, static_cast<int>(frames.phases.size()));
    const bool is_coupled = atom_of[a] == atom_of[b] && std::norm(on_site->second(i)) > noise;
    if (is_coupled && roots[a / 2] != roots[b / 2]) frames.are_known = false;
  }
  return frames;
}

ByCell Rephased(ByCell hoppings, const Eigen::VectorXcd& phases) {
  const Eigen::MatrixXcd factors = phases.conjugate() * phases.transpose();
  for (auto& [cell, hopping] : hoppings) hopping.array() *= factors.array();
  return hoppings;
}

double LargestAngle(const Eigen::VectorXcd& phases) {
  double largest = 0;
  for (Complex phase : phases) largest = std::max(largest, std::abs(std::arg(phase)));
  return largest;
}

}  // namespace frg
