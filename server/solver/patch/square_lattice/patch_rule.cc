#include "server/solver/patch/square_lattice/patch_rule.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "server/numerics/quadrature.h"

namespace frg {
namespace {

class StripSplitter {
 public:
  StripSplitter(const Patches& patches, absl::Span<const Phases> shifts, double width,
                const Resolution& resolution, const StripVisitor& visit)
      : patches_(patches), shifts_(shifts), width_(width), resolution_(resolution), visit_(visit) {}

  void Cover(double from, double to, std::vector<int> shifts) const {
    const double middle = (from + to) / 2;
    // The density of states grows like 1/s towards the saddle point, up to s = sqrt(width).
    const double smooth_over = std::min(from + 0.2 * std::sqrt(width_), 0.15);
    const double steepness = (to - from) / smooth_over * resolution_.refinement;
    auto rough = shifts.begin();
    if (steepness <= 1.5) {
      const std::array<Phases, 3> fermi = {FermiPoint(from), FermiPoint(middle), FermiPoint(to)};
      const double states = (to - from) * DensityOfStates(middle) / resolution_.strip_states;
      rough = states <= 1 ? shifts.end() : std::partition(shifts.begin(), shifts.end(), [&](int q) {
        return states * Closeness(fermi, shifts_[q]) <= 1;
      });
    }
    if (rough != shifts.begin()) {
      // An even count keeps rays off the patch's middle, where the two ridges often cross.
      visit_(Nodes(from, to, steepness > 0.5 ? 4 : 2),
             absl::MakeSpan(shifts).first(rough - shifts.begin()));
    }
    shifts.erase(shifts.begin(), rough);
    if (shifts.empty()) return;
    Cover(from, middle, shifts);
    Cover(middle, to, std::move(shifts));
  }

 private:
  Phases FermiPoint(double s) const { return Phases(OnRay(s, patches_.FermiRadius(s))); }

  // Per unit of s, from the ray's area with |xi| < width.
  double DensityOfStates(double s) const {
    const auto area_below = [&](double energy) {
      const double r = patches_.FermiRadius(s, energy);
      return r < 1 ? r * r / 8 : (2 - (2 - r) * (2 - r)) / 8;
    };
    return (area_below(width_) - area_below(-width_)) / (2 * width_);
  }

  // Near 1 where the shifted Fermi surface runs by these Fermi points, unresolved.
  double Closeness(const std::array<Phases, 3>& fermi, const Phases& q) const {
    std::array<double, 3> energies{};
    std::transform(fermi.begin(), fermi.end(), energies.begin(), [&](const Phases& p) {
      return patches_.band().EnergyFromCosines(p.cos_x * q.cos_x - p.sin_x * q.sin_x,
                                               p.cos_y * q.cos_y - p.sin_y * q.sin_y);
    });
    const auto [low, high] = std::minmax({energies[0], energies[1], energies[2]});
    const double reach = high - low + 0.1;
    const double distance = std::max({low, -high, 0.0}) + 6 * width_;
    return reach * reach / ((reach + distance) * (reach + distance));
  }

  std::vector<Node> Nodes(double from, double to, int rays) const {
    // A broad second ridge is resolved. A narrow one is odd about its crest and averages out,
    // and hardly any node falls on a very narrow one.
    const double far = width_ > 0.04 ? std::max(width_ / 4, 0.04) : width_ > 1e-3 ? 0.07 : 0.2;
    std::vector<Node> nodes;
    std::vector<Abscissa> radii;
    for (const Abscissa& ray : GaussLegendre(rays)) {
      const double s = from + (to - from) * ray.x;
      const GradedRule along{.centre = patches_.FermiRadius(s),
                             .near = width_ * 0.25,
                             .far = far,
                             .step = 0.35 / resolution_.refinement,
                             .min_count = 6};
      radii.clear();
      along.Cover(0, 1, radii);
      along.Cover(1, 2, radii);
      for (const auto [r, weight] : radii) {
        const Phases p(OnRay(s, r));
        nodes.push_back({p, patches_.band().EnergyFromCosines(p.cos_x, p.cos_y),
                         (to - from) * ray.weight * weight * std::min(r, 2 - r) / 4});
      }
    }
    return nodes;
  }

  const Patches& patches_;
  absl::Span<const Phases> shifts_;
  double width_;
  const Resolution& resolution_;
  const StripVisitor& visit_;
};

}  // namespace

void CoverPatch(const Patches& patches, int patch, absl::Span<const Phases> shifts, double width,
                const Resolution& resolution, const StripVisitor& visit) {
  std::vector<int> all(shifts.size());
  std::iota(all.begin(), all.end(), 0);
  const double strip = 4.0 / patches.size();
  StripSplitter(patches, shifts, width, resolution, visit)
      .Cover(patch * strip, (patch + 1) * strip, std::move(all));
}

}  // namespace frg
