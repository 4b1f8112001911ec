#include "server/solver/regulator.h"

#include <Eigen/QR>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "absl/strings/str_join.h"
#include "common/status.h"
#include "server/numerics/quadrature.h"

namespace frg {
namespace {

constexpr std::array<const char*, 3> kRegulatorNames = {"temperature", "sharp", "omega"};

// In the order of the enum. Omega's is wide because its g is not analytic at 0 and at infinity.
constexpr std::array<PoleWindow, 3> kWindows = {{{0.8, 3.6}, {1.6, 1.6}, {3.2, 4.4}}};

}  // namespace

std::string RegulatorName(Regulator regulator) {
  return kRegulatorNames.at(static_cast<int>(regulator));
}

absl::StatusOr<Regulator> RegulatorNamed(std::string_view name) {
  const auto* found = std::find(kRegulatorNames.begin(), kRegulatorNames.end(), name);
  if (found == kRegulatorNames.end()) {
    return Invalid("regulator is '", std::string(name.substr(0, 40)), "', but must be one of ",
                   absl::StrJoin(kRegulatorNames, ", "));
  }
  return static_cast<Regulator>(found - kRegulatorNames.begin());
}

double RegulatorFunction(Regulator regulator, double x) {
  const double size = std::abs(x);
  switch (regulator) {
    case Regulator::kTemperature: {
      const double decay = std::exp(-size);
      return x * decay / ((1 + decay) * (1 + decay));
    }
    case Regulator::kSharp:
      return x / (std::numbers::pi * (1 + x * x));
    case Regulator::kOmega:
      break;
  }
  return x * (3 * size + 1) / (4 * (size + 1) * (size + 1) * (size + 1));
}

PoleExpansion::PoleExpansion(Regulator regulator, double spacing)
    : PoleExpansion(regulator, spacing, kWindows.at(static_cast<int>(regulator))) {}

PoleExpansion::PoleExpansion(Regulator regulator, double spacing, PoleWindow window)
    : regulator_(regulator), spacing_(spacing) {
  constexpr double kMargin = 3;  // the samples reach this far beyond the window
  above_ = static_cast<int>(std::lround(window.above / spacing));
  const int poles = above_ + 1 + static_cast<int>(std::lround(window.below / spacing));
  const int count = static_cast<int>(2 * (poles + 2 * kMargin / spacing));
  samples_ =
      Eigen::ArrayXd::LinSpaced(count, -window.below - kMargin, window.above + kMargin).exp();

  // Loops hold difference quotients of g, so small energies weigh more.
  const Eigen::MatrixXd emphasis = samples_.array().min(1).rsqrt().matrix().asDiagonal();
  Eigen::MatrixXd basis(count, poles);
  for (int m = 0; m < poles; ++m) {
    const double pole = std::exp((above_ - m) * spacing);
    for (int i = 0; i < count; ++i) {
      basis(i, m) = emphasis(i, i) * RegulatorFunction(Regulator::kSharp, samples_[i] / pole);
    }
  }
  fit_ = basis.householderQr().solve(emphasis);
}

PoleWeights PoleExpansion::At(double scale) const {
  const int nearest = static_cast<int>(std::lround(std::log(kTopPole / scale) / spacing_));
  const double ratio = kTopPole * std::exp(-nearest * spacing_) / scale;
  const Eigen::VectorXd g =
      samples_.unaryExpr([&](double e) { return RegulatorFunction(regulator_, e * ratio); });
  const Eigen::VectorXf weights = (fit_ * g).cast<float>();
  return {nearest - above_, {weights.begin(), weights.end()}};
}

PoleWeights PoleExpansion::Above(double scale) const {
  // Raising the scale by one spacing shifts the weights by one pole, so one spacing is integrated
  // and each weight then also goes to all higher poles.
  const PoleWeights lowest = At(scale);
  PoleWeights sum{0, std::vector<float>(lowest.first + lowest.weights.size())};
  for (const auto [x, share] : GaussLegendre(3)) {
    const PoleWeights node = At(scale * std::exp(x * spacing_));
    for (int pole = node.first; const float weight : node.weights) {
      const double part = share * spacing_ * weight;
      for (int higher = 1; higher <= pole; ++higher) sum.weights[higher] += part;
      // From the top pole on, g is linear in energy / pole, which gives a geometric series.
      sum.weights[0] += part * std::exp(std::min(pole, 0) * spacing_) / (1 - std::exp(-spacing_));
      ++pole;
    }
  }
  return sum;
}

}  // namespace frg
