#include "server/solver/unity/results/orders.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "common/stop.h"
#include "server/solver/unity/results/spectrum.h"

namespace frg::unity {
namespace {

// Whether q is half a reciprocal vector, or an isolated point of its little group.
bool IsSymmetricPoint(const Layout& layout, int star) {
  const Cell point = layout.stars()[star].point;
  // The sum over a group is a multiple of the projector on the directions that it keeps.
  Eigen::Matrix3i sum = Eigen::Matrix3i::Zero();
  for (const BondOperation& each : layout.operations()) {
    if (layout.Moved(each, point) == point) sum += each.on_wave_vectors;
  }
  const int dimension = layout.lattice().dimension;
  return layout.mesh().Index(point + point) == 0 ||
         sum.topLeftCorner(dimension, dimension).isZero();
}

bool IsLocalMinimum(const Layout& layout, const std::vector<double>& by_star, int star) {
  return std::ranges::none_of(CellsAround(layout.lattice().dimension, 1), [&](Cell step) {
    return by_star[layout.StarOf(layout.stars()[star].point + step)] < by_star[star];
  });
}

// By channel and star, as LowestByStar gives them.
using Spectra = std::vector<std::vector<double>>;

Spectra SpectraBelow(const Layout& layout, absl::Span<const float> state, double ceiling) {
  Spectra spectra;
  for (int channel = 0; channel < std::ssize(layout.channels()); ++channel) {
    spectra.push_back(LowestByStar(layout, state, channel, ceiling));
  }
  return spectra;
}

// Of the eigenvalues up to `highest`. The zone's centre is the most symmetric point.
Lowest BreakTie(const Layout& layout, const Spectra& spectra, Lowest best, double highest) {
  const auto rank = [&](const Lowest& entry) {
    const Eigen::Vector3d& q = layout.stars()[entry.star].q;
    // Halves and thirds are the symmetric points, also where a perturbation has spoilt that.
    return std::tuple(!IsWhole(2 * q) && !IsWhole(3 * q), entry.channel, !q.isZero(),
                      entry.eigenvalue);
  };
  for (int channel = 0; channel < std::ssize(spectra); ++channel) {
    for (int star = 0; star < layout.star_count(); ++star) {
      const Lowest entry{spectra[channel][star], channel, star};
      if (entry.eigenvalue < highest && rank(entry) < rank(best)) best = entry;
    }
  }
  return best;
}

double TiedUpTo(double eigenvalue) { return eigenvalue + kTie * std::abs(eigenvalue); }

std::map<std::string, double> BondWeights(const Layout& layout, const Eigen::VectorXd& by_bond) {
  const auto name = [&](int orbital) {
    const std::string& with_spin = layout.lattice().orbitals[orbital].name;
    return with_spin.substr(0, with_spin.find(' '));
  };
  std::map<std::string, double> weights;
  for (int b = 0; b < by_bond.size(); ++b) {
    const Bond& bond = layout.bonds()[b];
    const auto [first, second] = std::minmax(bond.from, bond.to);
    const double length = std::round(100 * layout.lattice().Length(bond)) / 100;
    weights[absl::StrCat(name(first), "-", name(second), " ", length)] += by_bond[b];
  }
  std::erase_if(weights, [](const auto& entry) { return entry.second < 0.01; });
  return weights;
}

}  // namespace

orders::Wave WaveOf(const Layout& layout, Pair pair, const Eigen::Vector3d& q,
                    const Eigen::MatrixXcd& vectors) {
  const int size = layout.lattice().size();
  orders::Wave wave{pair == kParticleParticle, q};
  for (const auto& vector : vectors.colwise()) {
    orders::Amplitudes& part = wave.parts.emplace_back();
    for (int b = 0; b < vector.size(); ++b) {
      EntryOf(part, layout.bonds()[b], size) = vector[b];
    }
  }
  return wave;
}

orders::Namer NamerOf(const Parameters& parameters) {
  return {*parameters.model(), parameters.mu, parameters.level->bands, *parameters.level->skeleton};
}

Order NameOrder(orders::Namer& namer, const Layout& layout, Multiplet multiplet) {
  const Channel& channel = layout.channels()[multiplet.channel];
  const Eigen::VectorXd by_bond =
      multiplet.eigenvectors.rowwise().squaredNorm() / multiplet.degeneracy();
  double site_weight = 0;
  for (int b = 0; b < by_bond.size(); ++b) {
    if (layout.lattice().Length(layout.bonds()[b]) < kLengthTolerance) site_weight += by_bond[b];
  }
  orders::Description description =
      namer.Describe(WaveOf(layout, channel.pair, multiplet.q, multiplet.eigenvectors),
                     {.is_spin = channel.name == std::string_view("spin"),
                      .has_close_mode = multiplet.has_close_mode});
  const bool incommensurate =
      !description.is_commensurate && !IsSymmetricPoint(layout, multiplet.star);
  return {std::move(multiplet), std::move(description), incommensurate, site_weight,
          BondWeights(layout, by_bond)};
}

Multiplet LeadingMultiplet(const Layout& layout, absl::Span<const float> state) {
  const Lowest lowest = FindLowest(layout, state, kAllChannels);
  const double highest = TiedUpTo(lowest.eigenvalue);
  const Lowest leader = BreakTie(layout, SpectraBelow(layout, state, highest), lowest, highest);
  return LowestMultiplet(layout, state, leader.channel, leader.star);
}

std::vector<Order> FindOrders(orders::Namer& namer, const Layout& layout,
                              absl::Span<const float> state) {
  constexpr size_t kMostMinima = 8;
  const Lowest lowest = FindLowest(layout, state, kAllChannels);
  const double threshold = lowest.eigenvalue / 2;
  const Spectra spectra = SpectraBelow(layout, state, threshold);
  const Lowest leader = BreakTie(layout, spectra, lowest, TiedUpTo(lowest.eigenvalue));
  std::vector<Lowest> minima;
  for (int channel = 0; channel < std::ssize(spectra); ++channel) {
    const bool leads = channel == leader.channel;
    for (int star = 0; star < layout.star_count(); ++star) {
      // What is tied with the leader in its own channel is the same order at another q.
      const double eigenvalue = spectra[channel][star];
      if (leads && (star == leader.star || eigenvalue < TiedUpTo(lowest.eigenvalue))) continue;
      if (eigenvalue < threshold && IsLocalMinimum(layout, spectra[channel], star)) {
        minima.push_back({eigenvalue, channel, star});
      }
    }
  }
  std::ranges::stable_sort(minima, {}, &Lowest::eigenvalue);
  minima.insert(minima.begin(), leader);
  minima.resize(std::min(minima.size(), kMostMinima));

  std::vector<Multiplet> candidates;
  for (const Lowest& minimum : minima) {
    PollStop();
    std::ranges::move(MultipletsBelow(layout, state, minimum.channel, minimum.star, threshold),
                      std::back_inserter(candidates));
  }
  std::stable_sort(
      candidates.begin() + 1, candidates.end(),
      [](const Multiplet& a, const Multiplet& b) { return a.eigenvalue < b.eigenvalue; });
  std::vector<Order> orders;
  for (Multiplet& candidate : candidates) {
    PollStop();
    Order order = NameOrder(namer, layout, std::move(candidate));
    const auto same_name = [&](const Order& known) { return known.name.label == order.name.label; };
    if (std::ranges::none_of(orders, same_name)) orders.push_back(std::move(order));
  }
  return orders;
}

std::string PointGroupName(const Layout& layout) {
  std::vector<Operation> group;
  for (const BondOperation& each : layout.operations()) group.push_back(each.operation);
  return GroupName(layout.lattice(), group);
}

}  // namespace frg::unity
