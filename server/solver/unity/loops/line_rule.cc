#include "server/solver/unity/loops/line_rule.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

#include "common/eigensolver.h"
#include "server/numerics/quadrature.h"
#include "server/solver/unity/loops/line_propagator.h"
#include "server/system/bands.h"

namespace frg::unity {

Eigen::Vector3d NearVelocities(const Model& model, double mu, double unit) {
  const Mesh mesh = Mesh::Even(model.lattice.dimension, 12);
  const Eigen::ArrayXXd energies = EnergiesOnMesh(model, mesh).array() - mu;
  const Eigen::ArrayXd bottoms = energies.rowwise().minCoeff();
  const Eigen::ArrayXd tops = energies.rowwise().maxCoeff();
  const Eigen::ArrayXd gaps = bottoms.max(-tops);
  std::vector<int> near;
  for (int band = 0; band < gaps.size(); ++band) {
    if (gaps[band] <= unit + (tops[band] - bottoms[band]) / 8) near.push_back(band);
  }
  if (std::ssize(near) == gaps.size()) return LargestVelocities(model);

  using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>;
  Eigen::Vector3d velocities = Eigen::Vector3d::Zero();
  for (int point = 0; point < mesh.size() && !near.empty(); ++point) {
    const Eigen::Vector3d k = mesh.Fraction(mesh.Point(point));
    const Eigen::MatrixXcd states =
        Converged(Solver(model.Hamiltonian(k))).eigenvectors()(Eigen::indexing::all, near);
    for (int i = 0; i < model.lattice.dimension; ++i) {
      Eigen::MatrixXcd slope = Eigen::MatrixXcd::Zero(states.rows(), states.rows());
      for (const auto& [cell, hopping] : model.hoppings) {
        slope += Complex(0, cell[i]) * PhaseFactor(k.dot(cell.vector())) * hopping;
      }
      const Solver solver(Eigen::MatrixXcd(states.adjoint() * slope * states),
                          Eigen::EigenvaluesOnly);
      velocities[i] =
          std::max(velocities[i], Converged(solver).eigenvalues().cwiseAbs().maxCoeff());
    }
  }
  return velocities;
}

LineRules::LineRules(const Model& model, double mu, const Mesh& mesh, Cell extent,
                     const Resolution& resolution)
    : dimension_(model.lattice.dimension),
      mesh_(mesh),
      margin_(extent + extent + HoppingReach(model) + HoppingReach(model)),
      reach_(HoppingReach(model)),
      velocities_(NearVelocities(model, mu, kInternalUnit)),
      all_velocities_(LargestVelocities(model)),
      resolution_(resolution),
      far_(mesh.points[1] / (resolution.far_lines * resolution.graded_step)) {}

double LineRules::Span(double pole, int direction) const {
  // Far bands decay within 1.5 hoppings at any frequency, since their gap is 1/8 of their width.
  const double far = std::min(all_velocities_[direction] / pole, 1.5 * reach_[direction]);
  return resolution_.decay_lengths * std::max(velocities_[direction] / pole, far) +
         margin_[direction];
}

std::vector<Offset> LineRules::For(double pole, std::vector<LineSize> above) const {
  Mesh even;
  for (int i = 1; i < dimension_; ++i) {
    const double lines = Span(pole, i);
    const double most = dimension_ == 3 ? kMostLinesIn3d : 1e9;
    even.points[i] =
        std::max(1, static_cast<int>(std::ceil(std::min(lines, most) / mesh_.points[i])));
  }
  if (dimension_ == 2 && even.size() * mesh_.points[1] > resolution_.far_lines && !above.empty()) {
    std::vector<Offset> graded = Graded(Peaks(pole, std::move(above)));
    if (2 * std::ssize(graded) < even.size()) return graded;
  }
  std::vector<Offset> offsets;
  const Eigen::Vector3d middle = even.Fraction(even.Point(even.size() - 1)) / 2;
  for (int i = 0; 2 * i < even.size(); ++i) {
    offsets.push_back({even.Fraction(even.Point(i)) - middle, 1.0 / even.size()});
  }
  return offsets;
}

double LineRules::lowest_scale() const {
  if (dimension_ < 3) return 0;
  // The lowest poles weigh little, and errors at different lines largely cancel.
  return std::max(1.0, resolution_.decay_lengths - 5) * velocities_.tail<2>().maxCoeff() /
         kMostLinesIn3d;
}

std::vector<LineRules::Peak> LineRules::Peaks(double pole, std::vector<LineSize> lines) const {
  // A line that touches the Fermi surface has |g(0)| ~ (1 + x^2)^(-1/4), with x in units of the
  // distance to the singularity. It has fallen by 2% at x = 0.3, or later on top of other bands.
  constexpr double kFallen = 0.98;
  const double narrowest = pole / velocities_[1] * mesh_.points[1] / (2 * std::numbers::pi);
  std::sort(lines.begin(), lines.end(), [](LineSize a, LineSize b) { return a.k < b.k; });
  // A flat band near mu adds much to the square of every size, and would hide the peaks.
  const double least = std::ranges::min(lines, {}, &LineSize::size).size;
  if (least > kUsualLineSize) {
    for (LineSize& line : lines) {
      line.size = std::hypot(kUsualLineSize, std::sqrt((line.size - least) * (line.size + least)));
    }
  }
  const int count = static_cast<int>(lines.size());
  const auto at = [&](int i) {
    const int turns = (i + count) / count - 1;
    return LineSize{lines[i - turns * count].k + turns * mesh_.points[1],
                    lines[i - turns * count].size};
  };
  std::vector<Peak> peaks;
  for (int i = 0; i < count; ++i) {
    const auto [k, size] = at(i);
    if (size < at(i - 1).size || size <= at(i + 1).size) continue;
    double flat = 0;
    for (int step = 1; flat < far_ && step < count; ++step) {
      if (std::min(at(i - step).size, at(i + step).size) < kFallen * size) break;
      flat = std::min(k - at(i - step).k, at(i + step).k - k);
    }
    if (flat >= far_) continue;
    // The top of the parabola through three lines.
    const double rise = (size - at(i - 1).size) / (k - at(i - 1).k);
    const double fall = (size - at(i + 1).size) / (at(i + 1).k - k);
    const double top =
        std::lerp((at(i - 1).k + k) / 2, (k + at(i + 1).k) / 2, rise / (rise + fall));
    peaks.push_back({std::abs(top - std::round(top)), std::max(narrowest, 0.7 * flat)});
  }
  return peaks;
}

std::vector<Offset> LineRules::Graded(std::vector<Peak> peaks) const {
  // A peak needs no nodes of its own where those of a sharper one are about as dense.
  const auto sharper = [](Peak a, Peak b) {
    return std::tie(a.width, a.centre) < std::tie(b.width, b.centre);
  };
  std::sort(peaks.begin(), peaks.end(), sharper);
  std::vector<Peak> kept;
  for (const Peak& peak : peaks) {
    const auto covers = [&](Peak other) {
      return std::abs(other.centre - peak.centre) < 0.5 * peak.width;
    };
    if (std::none_of(kept.begin(), kept.end(), covers)) kept.push_back(peak);
  }
  if (kept.empty()) kept.push_back({0, far_});
  std::sort(kept.begin(), kept.end(), [](Peak a, Peak b) { return a.centre < b.centre; });

  std::vector<Abscissa> nodes;
  for (size_t i = 0; i < kept.size(); ++i) {
    const double from = i == 0 ? 0 : (kept[i - 1].centre + kept[i].centre) / 2;
    const double to = i + 1 == kept.size() ? 0.5 : (kept[i].centre + kept[i + 1].centre) / 2;
    // Gauss points are sparsest in the middle of their interval, so each side of a peak is its own.
    const GradedRule rule{kept[i].centre, kept[i].width, far_, resolution_.graded_step, 2};
    const bool splits = rule.centre - from > rule.near && to - rule.centre > rule.near;
    if (splits) rule.Cover(from, rule.centre, nodes);
    rule.Cover(splits ? rule.centre : from, to, nodes);
  }
  std::vector<Offset> offsets;
  offsets.reserve(nodes.size());
  for (const auto& [x, weight] : nodes) offsets.push_back({{0, x, 0}, weight});
  return offsets;
}

}  // namespace frg::unity
