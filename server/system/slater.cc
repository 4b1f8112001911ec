#include "server/system/slater.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/status.h"
#include "server/system/expression.h"

namespace frg {
namespace {

// Shell l starts at l^2 - 1.
constexpr std::array kHarmonicNames = {"pz",   "px",        "py",   "dz2",        "dxz",
                                       "dyz",  "dx2-y2",    "dxy",  "fz3",        "fxz2",
                                       "fyz2", "fz(x2-y2)", "fxyz", "fx(x2-3y2)", "fy(3x2-y2)"};

// On the unit sphere, up to positive factors.
std::array<double, kHarmonicNames.size()> HarmonicsAt(double x, double y, double z) {
  const double even = x * x - y * y;
  const double five = 5 * z * z;
  return {z,
          x,
          y,
          3 * z * z - 1,
          x * z,
          y * z,
          even,
          x * y,
          z * (five - 3),
          x * (five - 1),
          y * (five - 1),
          z * even,
          x * y * z,
          x * (even - 2 * y * y),
          y * (even + 2 * x * x)};
}

// The matrices of F_2, F_4 and F_6 between all pairs of a shell's harmonics. Fejer's rule in z and
// an even one round it are exact up to degree 12.
std::array<Eigen::MatrixXd, 3> AngularFactors(int l) {
  constexpr int kOrder = 13;
  const int count = 2 * l + 1;
  Eigen::Matrix3Xd points(3, kOrder * kOrder);
  Eigen::ArrayXd weights(points.cols());
  Eigen::ArrayXXd values(points.cols(), count);
  for (int p = 0; p < points.cols(); ++p) {
    const auto [ring, step] = std::div(p, kOrder);
    const double theta = std::numbers::pi * (ring + 0.5) / kOrder;
    const double phi = 2 * std::numbers::pi * step / kOrder;
    points.col(p) << std::sin(theta) * std::cos(phi), std::sin(theta) * std::sin(phi),
        std::cos(theta);
    weights[p] = 1;
    for (int m = 1; 2 * m < kOrder; ++m)
      weights[p] -= 2 * std::cos(2 * m * theta) / (4 * m * m - 1);
    const auto all = HarmonicsAt(points(0, p), points(1, p), points(2, p));
    for (int m = 0; m < count; ++m) values(p, m) = all.at(l * l - 1 + m);
  }
  for (auto harmonic : values.colwise()) harmonic /= std::sqrt((weights * harmonic.square()).sum());
  Eigen::MatrixXd densities(points.cols(), count * count);
  for (int i = 0; i < count * count; ++i) {
    densities.col(i) = weights * values.col(i / count) * values.col(i % count);
  }
  const Eigen::MatrixXd cosines = points.transpose().lazyProduct(points).cwiseMin(1).cwiseMax(-1);
  std::array<Eigen::MatrixXd, 3> factors;
  for (int k = 2; k <= 6; k += 2) {
    const Eigen::MatrixXd legendre =
        cosines.unaryExpr([&](double c) { return std::legendre(k, c); });
    const Eigen::MatrixXd exact = densities.transpose() * Eigen::MatrixXd(legendre * densities);
    factors.at(k / 2 - 1) = (exact.array().abs() < 1e-12).select(0, exact);
  }
  return factors;
}

std::string PlainHarmonic(const std::string& name) {
  return absl::StrReplaceAll(
      absl::AsciiStrToLower(name),
      {{"(", ""}, {")", ""}, {"^", ""}, {"3z2-r2", "z2"}, {"x2y2", "x2-y2"}, {"dzx", "dxz"}});
}

}  // namespace

absl::StatusOr<Harmonics> Harmonics::Named(const std::vector<std::string>& names) {
  Harmonics harmonics{};
  for (const std::string& name : names) {
    const std::string given = PlainHarmonic(name.substr(name.rfind('_') + 1));
    const auto* found = std::ranges::find_if(kHarmonicNames, [&](const char* known) {
      return given == PlainHarmonic(known) || given == PlainHarmonic(known + 1);
    });
    if (found == kHarmonicNames.end()) {
      return Invalid(Excerpt(name),
                     " is no harmonic; list one for each orbital in `harmonics`, from ",
                     absl::StrJoin(kHarmonicNames, ", "));
    }
    const int index = static_cast<int>(found - kHarmonicNames.begin());
    const int l = static_cast<int>(std::sqrt(index + 1.5));
    if (std::ranges::count(harmonics.indices, index) > 0 ||
        (harmonics.l != 0 && l != harmonics.l)) {
      return Invalid("slater needs different harmonics of one shell, and ", Excerpt(name),
                     " does not fit");
    }
    harmonics.l = l;
    harmonics.indices.push_back(index);
  }
  return harmonics;
}

Eigen::MatrixXd Harmonics::Interaction(double u, double j, std::optional<double> f4_over_f2) const {
  static const auto* const kFactors =
      new std::array{AngularFactors(1), AngularFactors(2), AngularFactors(3)};
  // F_2, F_4 and F_6 in units of F_2, and their weights in J.
  const std::array<Eigen::Vector3d, 3> ratios = {
      {{1, 0, 0}, {1, f4_over_f2.value_or(0.625), 0}, {1, 0.668, 0.494}}};
  const std::array<Eigen::Vector3d, 3> in_j = {
      {{1.0 / 5, 0, 0}, {1.0 / 14, 1.0 / 14, 0}, Eigen::Vector3d(286, 195, 250) / 6435}};
  const Eigen::Vector3d f = ratios.at(l - 1) * j / ratios.at(l - 1).dot(in_j.at(l - 1));

  const int n = static_cast<int>(indices.size());
  const auto in_shell = [&](int pair) {
    return (indices[pair / n] + 1 - l * l) * (2 * l + 1) + indices[pair % n] + 1 - l * l;
  };
  Eigen::MatrixXd v(n * n, n * n);
  for (int left = 0; left < n * n; ++left) {
    for (int right = 0; right < n * n; ++right) {
      v(left, right) = left % (n + 1) == 0 && right % (n + 1) == 0 ? u : 0;
      for (int k = 0; k < 3; ++k)
        v(left, right) += f[k] * kFactors->at(l - 1).at(k)(in_shell(left), in_shell(right));
    }
  }
  return v;
}

}  // namespace frg
