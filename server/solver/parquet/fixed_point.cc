#include "server/solver/parquet/fixed_point.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/solver/parquet/algebra/anderson.h"
#include "server/system/fermi_bands.h"

namespace frg::parquet {
namespace {

// Calls visit(matrix, weight). With those weights a norm is the typical size of an element,
// and the self-energy counts as much as the three Phi.
template <typename AnyState, typename Visit>
void ForEachPart(const Torus& torus, AnyState& state, const Visit& visit) {
  const auto weight = [](Eigen::Index count) { return 1 / std::sqrt(static_cast<float>(count)); };
  visit(state.self_energy, 3 * weight(state.self_energy.size() / torus.orbitals()));
  for (auto& phi : state.phi) visit(phi, weight(phi.cols() * torus.bonds()));
}

Eigen::VectorXf Flattened(const Torus& torus, const State& state) {
  Eigen::VectorXf all(2 * (state.self_energy.size() + kPatterns * state.phi[0].size()));
  float* next = all.data();
  ForEachPart(torus, state, [&](const Matrix& part, float weight) {
    Matrix::Map(reinterpret_cast<Number*>(next), part.rows(), part.cols()) = weight * part;
    next += 2 * part.size();
  });
  return all;
}

void Unflatten(const Torus& torus, const Eigen::VectorXf& all, State& state) {
  const auto* next = reinterpret_cast<const Number*>(all.data());
  ForEachPart(torus, state, [&](Matrix& part, float weight) {
    part = (1 / weight) * Matrix::Map(next, part.rows(), part.cols());
    next += part.size();
  });
}

// The largest relative change of the self-energy or a Phi. A large static part must not hide that
// of the dynamic one, and rounding sets a limit where the interaction is tiny.
double Residual(const Equations& equations, const State& state, const State& next) {
  const Torus& torus = equations.setting().torus;
  const double noise = 0.02 * LargestInteraction(torus.model());
  const auto relative = [&](const Matrix& from, const Matrix& to, double size) {
    const double change = (to - from).norm();
    return change == 0 ? 0 : change / (size + noise * std::sqrt(to.size() / to.rows()));
  };
  const double dynamic = next.self_energy.topRows(next.self_energy.rows() - 1).norm();
  double largest = relative(state.self_energy, next.self_energy, dynamic);
  double size = 0;
  for (const Matrix& phi : next.phi) size = std::max<double>(size, phi.norm());
  for (int pattern = 0; pattern < kPatterns; ++pattern) {
    largest = std::max(largest, relative(state.phi[pattern], next.phi[pattern], size));
  }
  return largest;
}

double StrengthOf(const Equations& equations, const Pass& pass) {
  const Torus& torus = equations.setting().torus;
  const Grids& grids = equations.grids();
  const Line& line = grids.lines[0];
  const std::vector<unity::Entry>& entries = equations.setting().shared.entries;
  double strength = 0;
  for (int e = 0; e < std::ssize(entries); ++e) {
    std::array<double, kPatterns> sums{};
    for (int i = 0; i < line.size(); ++i) {
      double loop = grids.temperature * line.weight(i);
      for (const Site& site : torus.layout().bonds().Sites(0, entries[e])) {
        Number local = 0;
        for (const auto [slot, share] : grids.PropagatorAt(line.node(i))) {
          local += share * pass.propagator.forward()(slot, torus.Column(site, site));
        }
        loop *= std::sqrt(std::abs(local));
      }
      for (int pattern = 0; pattern < kPatterns; ++pattern) {
        sums[pattern] += loop * std::abs(pass.next.phi[pattern](e, i * (line.width() + 1)));
      }
    }
    strength = std::max(strength, std::ranges::max(sums));
  }
  return strength;
}

}  // namespace

absl::StatusOr<FixedPoint> Converge(const Equations& equations, State state, double floor,
                                    double tolerance) {
  constexpr float kDamping = 0.7;
  constexpr int kPatience = 25;  // iterations in which the residual must halve
  constexpr double kRunaway = 10;
  constexpr double kRoughly = 0.03;
  constexpr double kLowestFloor = 2e-5;  // single precision resolves no lower margin
  const Torus& torus = equations.setting().torus;
  Anderson mixer(kDamping);
  double best = INFINITY;
  double last_margin = 1;
  double softness = 0;
  for (int iteration = 1, deadline = kPatience; iteration <= deadline; ++iteration) {
    Pass pass = equations.Apply(state, floor, equations.setting().shared);
    const Eigen::VectorXf x = Flattened(torus, state);
    const Eigen::VectorXf change = Flattened(torus, pass.next) - x;
    const double residual = Residual(equations, state, pass.next);
    if (!change.allFinite() || residual > kRunaway) {
      return absl::OutOfRangeError("the iteration runs away");
    }
    const double margin = pass.stability[pass.Softest()].margin;
    // Susceptibilities go like 1 / margin, which magnifies any error.
    const bool has_settled = std::abs(margin - last_margin) <= 3 * tolerance * margin + 1e-6;
    last_margin = margin;

    // Along a soft direction the error is far larger than the residual, and so is the next step.
    const Eigen::VectorXf next = mixer.Next(x, change);
    const double excess = residual == 0 ? 0 : (next - x).norm() / change.norm();
    const bool is_near = residual * excess <= 2 * tolerance;
    if (residual <= kRoughly) softness = std::max(softness, excess);

    if (margin >= floor && residual <= tolerance && has_settled && is_near) {
      if (std::ranges::min(pass.stability, {}, &Stability::pivot).pivot > 0) {
        const double strength = StrengthOf(equations, pass);
        return FixedPoint{std::move(pass), strength, softness, iteration};
      }
      return absl::OutOfRangeError("the ladder of the irreducible vertex diverges");
    }
    if (margin < floor && residual <= kRoughly) {
      floor = KeptMargin(margin, floor) / 2;
      if (floor < kLowestFloor) {
        return absl::OutOfRangeError(absl::StrCat(
            "the ", torus.layout().channels()[pass.Softest()].name, " susceptibility diverges"));
      }
      mixer = Anderson(kDamping);
      best = INFINITY;
      continue;
    }
    if (residual < best / 2) {
      best = residual;
      deadline = iteration + kPatience;
    }
    Unflatten(torus, next, state);
  }
  return absl::OutOfRangeError("the iteration does not converge");
}

}  // namespace frg::parquet
