#include "server/ordered/pictures.h"

#include <algorithm>
#include <numeric>

#include "common/numbers.h"
#include "server/numerics/parallel.h"
#include "server/ordered/edge.h"
#include "server/ordered/line.h"
#include "server/orders/drawing.h"
#include "server/orders/gap.h"
#include "server/orders/spin.h"
#include "server/system/zone.h"

namespace frg::ordered {
namespace {

class Pictures {
 public:
  Pictures(const Model& model, const Condensate& condensate, const pb::Flow& flow)
      : model_(model),
        condensate_(condensate),
        state_(flow.ordered_state()),
        normal_mu_(flow.parameters().mu()),
        field_(condensate.FieldIn(model)),
        hamiltonian_(field_.At(Eigen::VectorXd::Ones(1))),
        window_(3 * state_.amplitude()) {}

  // The mean of an operator is opposite to its field.
  Named<SmallArray> Pattern() const {
    std::array<std::vector<orders::Wave>, 2> by_kind;
    for (const orders::Wave& wave : condensate_.waves)
      by_kind.at(wave.is_pair ? 1 : 0).push_back(orders::SpinParts::Of(wave.Times(-1)).Four());
    const Mesh cells = orders::CellsToDraw(model_.lattice.dimension, condensate_.waves);
    Named<SmallArray> arrays;
    for (const std::vector<orders::Wave>& waves : by_kind) {
      if (waves.empty()) continue;
      std::ranges::move(orders::PatternArrays(waves[0].is_pair ? "pairs" : "pattern", model_,
                                              orders::PiecesOf(model_, waves, cells)),
                        std::back_inserter(arrays));
    }
    return arrays;
  }

  // Pairs take the Fermi surface along as mu moves. The gap at a point of it is the distance from
  // mu within which its electron has a quarter of its weight.
  Named<SmallArray> Gap() const {
    const std::vector<FermiPoint> surface =
        FermiSurface(model_, field_.has_pairs() ? state_.mu() : normal_mu_);
    const std::vector<double> phases = PhasesOn(surface);
    const int dimension = model_.lattice.dimension;
    SmallArray gaps = SmallArray::Table(surface.size(), dimension + 3);
    for (int i = 0; const auto& [k, band] : surface) {
      PollStop();
      std::vector<std::pair<double, double>> by_distance;
      for (int spin = 0; spin < Spins(); ++spin) {
        const Spectrum spectrum = hamiltonian_.Spectra({field_.Folded(k, spin)})[0];
        const Eigen::VectorXd weights = WeightsAt(k, spin, spectrum);
        for (int n = 0; n < weights.size(); ++n)
          by_distance.emplace_back(std::abs(spectrum.levels[n]), weights[n]);
      }
      std::ranges::sort(by_distance);
      auto level = by_distance.begin();
      for (double weight = level->second; weight < 0.25; weight += level->second) ++level;
      const Eigen::Vector3d cartesian = ReciprocalVectors(model_.lattice) * k;
      gaps.values.insert(gaps.values.end(), cartesian.data(), cartesian.data() + dimension);
      gaps.values.insert(gaps.values.end(), {1.0 * band, level->first, phases[i++]});
    }
    return {{"gap", gaps}};
  }

  // Along the usual path through the system's own zone, as photoemission would see them.
  Named<SmallArray> Bands() const {
    constexpr double kFaint = 0.004;
    const std::vector<PathPoint> corners = PathCorners(model_.lattice);
    SmallArray bands = SmallArray::Table(0, 3);
    for (size_t leg = 1; leg < corners.size(); ++leg) {
      const PathPoint& from = corners[leg - 1];
      const PathPoint& to = corners[leg];
      for (int spin = 0; spin < Spins(); ++spin) {
        const Eigen::Vector3d start = field_.Folded(from.k, spin);
        const Line line{start, field_.Folded(to.k, spin) - start};
        const std::vector<double> shares =
            Steps(line, hamiltonian_, window_, window_ / 30, /*fewest=*/100);
        for (int i = 0; const Spectrum& spectrum : hamiltonian_.Spectra(line.At(shares))) {
          const double share = shares[i++];
          const Eigen::VectorXd weights =
              WeightsAt(from.k + share * (to.k - from.k), spin, spectrum);
          AddLevels(std::lerp(from.distance, to.distance, share), spectrum.levels, weights, kFaint,
                    bands);
        }
      }
    }
    return {{"bands", bands}, {"window", SmallArray::List({window_})}};
  }

  Named<SmallArray> DensityOfStates() const {
    const std::vector<double> energies = EvenTimes(-window_, window_, 241);
    return {{"energies", SmallArray::List(energies)},
            {"density_of_states", Tunnelling(hamiltonian_, energies)},
            {"normal_density_of_states",
             Tunnelling(field_.At(Eigen::Vector2d(0, normal_mu_ - state_.mu())), energies)}};
  }

  Named<SmallArray> Edge(bool diagonal) const {
    const double window = state_.gap() > 0 ? std::min(window_, 1.5 * state_.gap()) : window_;
    return EdgeStates(field_, hamiltonian_, window, diagonal);
  }

 private:
  // Without spin in the rows, one stands for both.
  int Spins() const { return field_.has_spin() ? 2 : 1; }

  // Degenerate levels make one row.
  static void AddLevels(double distance, const Eigen::VectorXd& levels,
                        const Eigen::VectorXd& weights, double faint, SmallArray& bands) {
    double weight = 0;
    for (int n = 0; n < levels.size(); ++n) {
      weight += weights[n];
      if (n + 1 < levels.size() && levels[n + 1] - levels[n] < 1e-9) continue;
      if (weight > faint) {
        bands.values.insert(bands.values.end(), {distance, levels[n], weight});
        ++bands.shape[0];
      }
      weight = 0;
    }
  }

  double Smoothing() const { return std::max(state_.temperature(), window_ / 200); }

  // Within the `window` a level changes by at most `resolution` from step to step, and by less next
  // to mu, where electrons and holes cross. A flat band there would make all steps short, so their
  // number is limited.
  std::vector<double> Steps(const Line& line, const Hamiltonian& hamiltonian, double window,
                            double resolution, int fewest) const {
    constexpr int kManySteps = 1500;
    const double change = LargestChange(field_, state_.amplitude(), line.step);
    int taken = 0;
    return StepsAlong(line, hamiltonian, change, [&](const Eigen::VectorXd& levels) {
      if (++taken > kManySteps) return change;
      const double distance = levels.cwiseAbs().minCoeff();
      const double inside = std::min(resolution, std::max(distance, Smoothing()));
      return std::min(std::max(distance - window, inside), change / fewest);
    });
  }

  // By level, its weight on electrons of one spin at the system's k.
  Eigen::VectorXd WeightsAt(const Eigen::Vector3d& k, int spin, const Spectrum& spectrum) const {
    const Eigen::Vector3d twisted = k - field_.twist().by_spin.at(spin);
    Eigen::MatrixXcd by_orbital =
        Eigen::MatrixXcd::Zero(model_.lattice.size(), spectrum.levels.size());
    for (int i = 0; i < std::ssize(field_.rows()); ++i) {
      const MeanField::Row& row = field_.rows()[i];
      if (row.is_hole || row.spin != spin) continue;
      by_orbital.row(row.orbital) +=
          PhaseFactor(-twisted.dot(field_.cell().Place(row.cell).vector())) *
          spectrum.states.row(i);
    }
    return by_orbital.colwise().squaredNorm() / field_.cell().size();
  }

  // Of pairs at rest; a triplet's is that of its d vector's largest component. Otherwise NaN.
  std::vector<double> PhasesOn(const std::vector<FermiPoint>& surface) const {
    std::vector<double> phases(surface.size(), NAN);
    const auto pairs = std::ranges::find_if(condensate_.waves, [](const orders::Wave& wave) {
      return wave.is_pair && IsWhole(wave.q);
    });
    if (pairs == condensate_.waves.end()) return phases;
    const std::optional<Operation> reversal = FindTimeReversal(model_, 1e-4);
    if (!reversal) return phases;
    const orders::Wave parts = model_.spin_orbit ? *pairs : orders::SpinParts::Of(*pairs).Four();
    std::ranges::transform(orders::GapAt(model_, reversal, parts.LargestPart(), surface),
                           phases.begin(), [](Complex gap) { return std::arg(gap); });
    return phases;
  }

  // The electrons' density of states per cell, smoothed by the slope of the Fermi function. Levels
  // are taken as linear between the steps of lines, which are spread evenly over the zone.
  SmallArray Tunnelling(const Hamiltonian& hamiltonian, const std::vector<double>& energies) const {
    constexpr int kParts = 16;
    constexpr int kBins = 960;
    const int dimension = field_.dimension();
    const int size = field_.series().size;
    const int lines = dimension == 1 ? 1 : (dimension - 1) * std::clamp(16'000 / size, 300, 2000);
    const double reach = window_ + std::max(window_ / 3, 8 * state_.temperature());
    Eigen::MatrixXd bins = Eigen::MatrixXd::Zero(kBins, kParts);
    ParallelFor(kParts, kCyclesWorthSharing, [&](int part) {
      for (int i = part; i < lines; i += kParts) {
        const Eigen::Vector3d start(0, (i + 0.5) / lines, i * std::numbers::phi);
        AddLine({start, Eigen::Vector3d::UnitX()}, hamiltonian, reach, bins.col(part));
      }
    });
    const Eigen::ArrayXd states =
        bins.rowwise().sum() * (2.0 / Spins() / field_.cell().size() / lines);
    const Eigen::ArrayXd centres =
        (Eigen::ArrayXd::LinSpaced(kBins, 0.5, kBins - 0.5) * 2 / kBins - 1) * reach;
    std::vector<double> density;
    density.reserve(energies.size());
    for (const double energy : energies) {
      const Eigen::ArrayXd slope =
          ((centres - energy) / (2 * Smoothing())).cosh().square().inverse();
      density.push_back((slope * states).sum() / slope.sum() / (2 * reach / kBins));
    }
    return SmallArray::List(density);
  }

  // The bins run from -reach to reach.
  void AddLine(const Line& line, const Hamiltonian& hamiltonian, double reach,
               Eigen::Ref<Eigen::VectorXd> bins) const {
    const std::vector<double> shares = Steps(line, hamiltonian, reach, reach / 8, /*fewest=*/1);
    const std::vector<Spectrum> spectra = hamiltonian.Spectra(line.At(shares));
    const auto electrons = std::ranges::count(field_.rows(), false, &MeanField::Row::is_hole);
    const auto count = static_cast<double>(bins.size());
    for (size_t i = 1; i < shares.size(); ++i) {
      for (int n = 0; n < spectra[i].levels.size(); ++n) {
        const auto [bottom, top] = std::minmax(spectra[i - 1].levels[n], spectra[i].levels[n]);
        if (bottom > reach || top < -reach) continue;
        const double weight = (shares[i] - shares[i - 1]) / 2 *
                              (spectra[i - 1].states.col(n).head(electrons).squaredNorm() +
                               spectra[i].states.col(n).head(electrons).squaredNorm());
        const double low = (bottom / reach + 1) * count / 2;
        const double high = (top / reach + 1) * count / 2 + 1e-9;
        for (int bin = std::max(0, static_cast<int>(low)); bin < std::min(high, count); ++bin)
          bins[bin] += weight * (std::min<double>(high, bin + 1) - std::max<double>(low, bin)) /
                       (high - low);
      }
    }
  }

  const Model& model_;
  const Condensate& condensate_;
  const pb::OrderedState& state_;
  double normal_mu_;
  MeanField field_;
  Hamiltonian hamiltonian_;
  double window_;  // the energies about mu that the order changes
};

}  // namespace

Named<SmallArray> PictureOf(const std::string& group, const Model& model,
                            const Condensate& condensate, const pb::Flow& flow) {
  const Pictures pictures(model, condensate, flow);
  Named<SmallArray> arrays = group == "pattern"             ? pictures.Pattern()
                             : group == "gap"               ? pictures.Gap()
                             : group == "bands"             ? pictures.Bands()
                             : group == "density_of_states" ? pictures.DensityOfStates()
                                                            : pictures.Edge(group != "edge");
  for (auto& [name, array] : arrays) name.insert(0, group + "/");
  return arrays;
}

}  // namespace frg::ordered
