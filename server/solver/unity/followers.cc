#include "server/solver/unity/followers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "server/solver/unity/results/spectrum.h"

namespace frg::unity {
namespace {

// A peak is about twice the loops' lowest frequency over the velocity wide.
bool MeshResolves(const Parameters& parameters, double scale) {
  const double frequency =
      parameters.regulator == Regulator::kTemperature ? std::numbers::pi * scale : scale;
  const Eigen::Vector3d velocities =
      NearVelocities(*parameters.model(), parameters.mu, parameters.start_scale());
  const Eigen::Vector3d spacings = 2 * std::numbers::pi * parameters.mesh.Fraction({{1, 1, 1}});
  return 2 * frequency > velocities.cwiseProduct(spacings).maxCoeff();
}

}  // namespace

std::optional<Layout> ChooseFollowers(const Parameters& parameters, const Layout& layout,
                                      const Floats& state, double scale) {
  // Calibrated on flows with finer meshes; docs/accuracy.md has the result.
  constexpr double kDoubtful = 0.2;
  constexpr double kFading = 1.5;
  constexpr double kHeadStart = 2;
  if (MeshResolves(parameters, scale)) return std::nullopt;
  const double ceiling = -kDoubtful * parameters.vstop;
  std::vector<double> lowest(layout.star_count(), ceiling);
  for (int channel = 0; channel < std::ssize(layout.channels()); ++channel) {
    std::vector<double> own = LowestByStar(layout, state, channel, ceiling);
    // With time reversal, Cooper's peak is at q = 0 exactly.
    if (layout.channels()[channel].pair == kParticleParticle &&
        TimeReversal(layout.operations()) != nullptr) {
      own[0] = ceiling;
    }
    for (int star = 0; star < layout.star_count(); ++star) {
      lowest[star] = std::min(lowest[star], own[star]);
    }
  }
  if (*std::ranges::min_element(lowest) == ceiling) return std::nullopt;

  // -1 / eigenvalue is how much a loop lacks for a divergence. It is taken to grow with the
  // distance.
  const int zoom = parameters.zoom;
  Layout fine = layout.Finer(zoom);
  const Mesh corners = Mesh::Even(layout.lattice().dimension, 2);
  std::vector<std::pair<double, int>> candidates;
  for (int star = 0; star < fine.star_count(); ++star) {
    const Eigen::Vector3d point = fine.stars()[star].point.vector() / zoom;
    const Cell below = Cell::Nearest(point.array().floor());
    if (below.vector() == point) continue;
    double lack = INFINITY;
    for (int i = 0; i < corners.size(); ++i) {
      const Cell corner = below + corners.Point(i);
      const double eigenvalue = lowest[layout.StarOf(corner)];
      if (eigenvalue < ceiling) {
        lack = std::min(lack, kFading * (corner.vector() - point).squaredNorm() -
                                  parameters.vstop / eigenvalue);
      }
    }
    // Every other point gets a head start, so that the lesser peaks are followed too.
    const auto is_even = [](int x) { return x % 2 == 0; };
    if (std::ranges::all_of(fine.stars()[star].point, is_even)) lack -= kHeadStart;
    if (std::isfinite(lack)) candidates.emplace_back(lack, star);
  }
  std::ranges::sort(candidates);
  candidates.resize(std::min<size_t>(candidates.size(), kMostFollowers));
  std::vector<int> chosen;
  chosen.reserve(candidates.size());
  for (const auto& [lack, star] : candidates) chosen.push_back(star);
  if (chosen.empty()) return std::nullopt;
  fine.KeepStars(chosen);
  return fine;
}

Followers::Followers(const Parameters& parameters, Layout layout, const SharedMap& map)
    : layout(std::move(layout)), waves(map.Waves(this->layout)), loops(parameters, this->layout) {}

}  // namespace frg::unity
