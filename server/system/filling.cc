#include "server/system/filling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "common/numbers.h"
#include "common/status.h"
#include "server/numerics/find_root.h"
#include "server/system/bands.h"

namespace frg {
namespace {

// For each point, its neighbour across the corner of a mesh cell that has the bits of `corner`.
std::vector<int> Shifted(const Mesh& mesh, unsigned corner, int sign) {
  std::array<std::vector<int>, 3> along;
  for (int i = 0; i < 3; ++i) {
    const int step = (corner >> i) % 2 == 1 ? sign : 0;
    for (int x = 0; x < mesh.points[i]; ++x) {
      along[i].push_back((x + step + mesh.points[i]) % mesh.points[i]);
    }
  }
  std::vector<int> shifted(mesh.size());
  int* out = shifted.data();
  for (int x : along[0]) {
    for (int y : along[1]) {
      for (int z : along[2]) *out++ = (x * mesh.points[1] + y) * mesh.points[2] + z;
    }
  }
  return shifted;
}

// A cell splits into one simplex for each order in which to step along the d directions. So a
// simplex has d + 1 - m edges that step along m directions, and all such edges are equally common.
Eigen::MatrixXd WithoutBias(const Eigen::MatrixXd& energies, const Mesh& mesh, int d) {
  Eigen::MatrixXd result = energies;
  for (unsigned corner = 1; corner < 1U << d; ++corner) {
    const int m = std::popcount(corner);
    const double edges = (d + 1.0 - m) / (m == d ? 1 : d);
    result -= edges / (2 * (d + 1) * (d + 2)) *
              (energies(Eigen::indexing::all, Shifted(mesh, corner, 1)) - 2 * energies +
               energies(Eigen::indexing::all, Shifted(mesh, corner, -1)));
  }
  return result;
}

}  // namespace

StateCount::StateCount(const Model& model)
    : dimension_(model.lattice.dimension),
      electrons_per_band_(2.0 / model.spins()),
      bin_starts_(kBins + 1) {
  const int in_plane = static_cast<int>(192 / std::cbrt(model.lattice.size()));
  const Mesh mesh = AffordableMesh(model, {6000, in_plane, 36});
  Eigen::MatrixXd exact = EnergiesOnMesh(model, mesh);
  bottoms_ = exact.rowwise().minCoeff();
  tops_ = exact.rowwise().maxCoeff();
  exact = TakeOutFlatBands(std::move(exact));
  const Eigen::MatrixXf energies =
      ((WithoutBias(exact, mesh, dimension_).array() - bottom()) / Width()).cast<float>();

  std::vector<Simplex> unordered;
  unordered.reserve(energies.size() * std::array{1, 2, 6}[dimension_ - 1]);
  std::array<int, 3> steps = {0, 1, 2};
  do {
    std::vector<std::vector<int>> corners = {Shifted(mesh, 0, 1)};
    for (unsigned i = 0, corner = 0; std::ssize(corners) <= dimension_; ++i) {
      corners.push_back(Shifted(mesh, corner |= 1U << steps[i], 1));
    }
    for (int point = 0; point < mesh.size(); ++point) {
      for (int band = 0; band < energies.rows(); ++band) {
        Simplex& e = unordered.emplace_back();
        for (int i = 0; i <= dimension_; ++i) {
          e[i] = energies(band, corners[i][point]);
          for (int j = i; j > 0; --j)
            std::tie(e[j - 1], e[j]) =
                std::pair(std::min(e[j - 1], e[j]), std::max(e[j - 1], e[j]));
        }
        widest_ = std::max(widest_, e[dimension_] - e[0]);
        ++bin_starts_[Bin(e[0])];
      }
    }
  } while (std::next_permutation(steps.begin(), steps.begin() + dimension_));

  // A counting sort, which fills each bin from its end.
  std::partial_sum(bin_starts_.begin(), bin_starts_.end(), bin_starts_.begin());
  simplices_.resize(unordered.size());
  for (const Simplex& e : unordered) simplices_[--bin_starts_[Bin(e[0])]] = e;
}

// A flat band is a level that every point has, though other bands may cross it.
Eigen::MatrixXd StateCount::TakeOutFlatBands(Eigen::MatrixXd energies) {
  for (Eigen::Index band = energies.rows() - 1; band >= 0; --band) {
    const double level = energies(band, 0);
    const auto has_level = [&](const auto& point) {
      return (point.array() - level).abs().minCoeff() <= Flatness();
    };
    if (!std::all_of(energies.colwise().begin(), energies.colwise().end(), has_level)) continue;
    flat_levels_.push_back(level);
    for (auto point : energies.colwise()) {
      Eigen::Index nearest = 0;
      (point.array() - level).abs().minCoeff(&nearest);
      std::copy(point.begin() + nearest + 1, point.end(), point.begin() + nearest);
    }
    energies.conservativeResize(energies.rows() - 1, Eigen::NoChange);
  }
  return energies;
}

double StateCount::Width() const { return std::max(top() - bottom(), 1e-300); }

int StateCount::Bin(double x) { return static_cast<int>(std::clamp(x * kBins, 0.0, kBins - 1.0)); }

double StateCount::FractionBelow(const Simplex& e, double x) const {
  const int d = dimension_;
  if (x >= e[d]) return 1;
  if (x <= e[0]) return 0;
  // Near a corner, the part on its side is a smaller simplex.
  if (x <= e[1] || x >= e[d - 1]) {
    const int corner = x <= e[1] ? 0 : d;
    double volume = 1;
    for (int i = 0; i <= d; ++i) {
      if (i != corner) volume *= (x - e[corner]) / (e[i] - e[corner]);
    }
    return corner == 0 ? volume : 1 - volume;
  }
  // With two corners of a tetrahedron on either side, it is a wedge of three tetrahedra.
  const auto cut = [&](int low, int high) { return (x - e[low]) / (e[high] - e[low]); };
  return cut(0, 2) * cut(0, 3) * (1 - cut(1, 3)) + cut(0, 2) * cut(1, 3) * (1 - cut(1, 2)) +
         cut(1, 2) * cut(1, 3);
}

double StateCount::Filling(double mu) const {
  double in_flat_bands = 0;
  for (double level : flat_levels_) {
    in_flat_bands += electrons_per_band_ * (std::abs(mu - level) <= Flatness() ? 0.5
                                            : mu > level                       ? 1
                                                                               : 0);
  }
  const double full =
      electrons_per_band_ * static_cast<double>(tops_.size() - std::ssize(flat_levels_));
  if (mu < bottom() || simplices_.empty()) return in_flat_bands;
  if (mu > top()) return in_flat_bands + full;
  const double x = (mu - bottom()) / Width();
  const int first = bin_starts_[Bin(x - widest_)];
  double below = first;
  for (int i = first; i < bin_starts_[Bin(x) + 1]; ++i) below += FractionBelow(simplices_[i], x);
  return in_flat_bands + full * below / static_cast<double>(simplices_.size());
}

absl::StatusOr<double> StateCount::ChemicalPotential(double filling) const {
  const double full = electrons_per_band_ * static_cast<double>(tops_.size());
  if (!(filling > 0 && filling < full)) {
    return Invalid("filling is ", Shortest(filling), ", but must lie strictly between 0 and ",
                   full);
  }
  // Simplices hold floats, so later digits are noise.
  const double resolution = std::pow(10, std::floor(std::log10(Width())) - 6);
  const auto rounded = [&](double mu) {
    return RoundToDigits(std::round(mu / resolution) * resolution, 14) + 0.0;
  };
  for (double level : flat_levels_) {
    // The other bands' count is good to about this.
    constexpr double kCounted = 1e-3;
    const double before = Filling(level - 2 * Flatness());
    const double after = Filling(level + 2 * Flatness());
    if (std::abs(filling - Filling(level)) < kCounted) return rounded(level);
    if (filling < before + kCounted || filling > after - kCounted) continue;
    return Invalid("filling is ", Shortest(filling),
                   ", but must not lie in a flat band unless that is half full: it holds ",
                   std::round(before * 1e3) / 1e3, " to ", std::round(after * 1e3) / 1e3,
                   " at mu = ", rounded(level), ", and no mu fixes another share");
  }
  const int bands = static_cast<int>(std::lround(filling / electrons_per_band_));
  if (std::abs(filling - bands * electrons_per_band_) < 1e-9 && bands > 0 && bands < tops_.size() &&
      tops_[bands - 1] <= bottoms_[bands] + resolution) {
    return rounded((tops_[bands - 1] + bottoms_[bands]) / 2);
  }
  return rounded(
      FindRoot(bottom(), top(), resolution / 10, [&](double at) { return Filling(at) - filling; }));
}

}  // namespace frg
