#include "server/solver/unity/results/contenders.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "common/eigensolver.h"
#include "common/numbers.h"
#include "server/solver/unity/results/projection.h"
#include "server/solver/unity/results/spectrum.h"
#include "server/system/zone.h"

namespace frg::unity {
namespace {

constexpr const char* kLoopsPrefix = "summed_loops/";

std::string KeyOf(const Layout& layout, const Order& order) {
  return absl::StrCat(layout.channels()[order.channel].name, "_", order.name.label);
}

// None, and then 1, -1, 2 and -2 along each direction.
std::vector<Cell> StepsAroundPeak(int dimension) {
  std::vector<Cell> steps = {{}};
  for (int i = 0; i < dimension; ++i) {
    for (const int length : {1, -1, 2, -2}) steps.emplace_back()[i] = length;
  }
  return steps;
}

// From w and Pi at those steps.
Correlations CorrelationsOf(const Layout& layout, const Eigen::ArrayXd& couplings,
                            const Eigen::ArrayXd& loops) {
  constexpr double kResolved = 0.8;  // the share of xi that two steps must give
  const Eigen::ArrayXd chi = loops * (1 - couplings * loops);
  const Lattice& lattice = layout.lattice();
  Correlations found{chi[0]};
  if (!(chi > 0).all()) return found;
  for (int i = 0; i < lattice.dimension; ++i) {
    const Eigen::Array4d drops = chi[0] / chi.segment<4>(1 + 4 * i) - 1;
    // Along a direction without hopping all is flat.
    constexpr double kFlat = 1e-4;
    if (drops.head<2>().minCoeff() < -kFlat) return {chi[0]};
    const double step =
        ReciprocalVectors(lattice).col(i).norm() * lattice.Unit() / layout.mesh().points[i];
    const double near = drops.head<2>().mean();
    if (near < kFlat || std::sqrt(near) / step < found.length.value_or(0)) continue;
    found.length = std::sqrt(near) / step;
    found.length_is_lower_bound = drops.tail<2>().mean() < 4 * kResolved * kResolved * near;
  }
  return found;
}

std::vector<Order> ContendersIn(const Parameters& parameters, const Layout& layout,
                                absl::Span<const float> state) {
  orders::Namer namer = NamerOf(parameters);
  return FindContenders(namer, layout, state, FindOrders(namer, layout, state));
}

// Of those that overlap with the mode, and so have its symmetry.
double LowestEigenvalueLike(const Multiplet& mode,
                            const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>& solver) {
  constexpr double kSomeOverlap = 0.02;
  const Eigen::MatrixXcd& vectors = Converged(solver).eigenvectors();
  double overlap = 0;
  for (int n = 0; true; ++n) {
    overlap += mode.eigenvectors.adjoint().lazyProduct(vectors.col(n)).squaredNorm();
    if (overlap > kSomeOverlap * mode.degeneracy()) return solver.eigenvalues()[n];
  }
}

// `share` is that of the flow's l. Pi grows exponentially at first, and then more slowly.
Eigen::ArrayXd LoopsAt(double share, const pb::Array& stored) {
  const int last = static_cast<int>(stored.shape(0)) - 1;
  const Eigen::Map<const Eigen::ArrayXXd> rows(stored.values().data(), stored.shape(1), last + 1);
  if (last == 0) return rows.col(0) * (share > 1 - 1e-9 ? 1 : NAN);
  const int before = std::clamp(static_cast<int>(share * last), 0, last - 1);
  return rows.col(before) * (rows.col(before + 1) / rows.col(before)).pow(share * last - before);
}

}  // namespace

std::vector<Order> FindContenders(orders::Namer& namer, const Layout& layout,
                                  absl::Span<const float> state, std::vector<Order> orders) {
  constexpr size_t kMostPairs = 8;
  constexpr size_t kMostDensities = 2;
  const size_t cells = namer.cells();
  for (int channel = 0; channel < std::ssize(layout.channels()); ++channel) {
    const bool of_pairs = layout.channels()[channel].pair == kParticleParticle;
    for (const int star : std::set{0, FindLowest(layout, state, channel).star}) {
      // Pairs are at rest at q = 0, unless the file's gauge has moved them to the other star.
      const size_t most = of_pairs ? kMostPairs : kMostDensities;
      for (Multiplet& mode : MultipletsBelow(layout, state, channel, star, 0, cells * most)) {
        PollStop();
        const auto is_same = [&](const Order& known) {
          return known.channel == channel && known.star == star &&
                 known.eigenvalue == mode.eigenvalue;
        };
        if (std::ranges::any_of(orders, is_same) || !mode.is_attractive) continue;
        orders.push_back(NameOrder(namer, layout, std::move(mode)));
        if (star != 0 && orders.back().name.label == "pdw") break;
      }
    }
  }
  std::erase_if(orders, [](const Order& order) { return !order.is_attractive; });
  // The leader has won its ties.
  if (!orders.empty())
    std::ranges::stable_sort(orders.begin() + 1, orders.end(), {}, &Order::eigenvalue);
  std::set<std::string> keys;
  std::erase_if(orders,
                [&](const Order& order) { return !keys.insert(KeyOf(layout, order)).second; });
  return orders;
}

std::vector<Contender> Measure(std::vector<Order> contenders, const Parameters& parameters,
                               const Layout& layout, const LoopTable& loops,
                               absl::Span<const float> state, double stop, bool along_the_flow) {
  constexpr int kScales = 25;
  const double unit = parameters.start_scale() / kInternalUnit;
  const double last = std::log(parameters.start_scale() / stop);
  const PoleExpansion regulator = SummedLoops(parameters.regulator, parameters.accuracy);
  std::vector<std::vector<Scaled>> by_scale;
  for (const double time : along_the_flow ? EvenTimes(0, last, kScales) : std::vector{last})
    by_scale.push_back(loops.Terms(regulator.Above(kInternalUnit * std::exp(-time))));
  const std::vector<Cell> steps = StepsAroundPeak(layout.lattice().dimension);
  std::vector<Contender> measured;
  measured.reserve(contenders.size());
  for (Order& order : contenders) {
    Projection projection(layout, order, steps);
    SmallArray stored = SmallArray::Table(by_scale.size(), steps.size());
    Eigen::ArrayXd summed;
    for (const std::vector<Scaled>& terms : by_scale) {
      summed = projection.OfLoops(terms) / unit;
      stored.values.insert(stored.values.end(), summed.begin(), summed.end());
    }
    const std::string key = KeyOf(layout, order);
    measured.push_back({std::move(order),
                        CorrelationsOf(layout, projection.OfCouplings(state), summed),
                        key,
                        {kLoopsPrefix + key, std::move(stored)}});
  }
  return measured;
}

Multiplet ContenderNamed(const std::string& name, const Parameters& parameters,
                         const Layout& layout, absl::Span<const float> state) {
  std::vector<std::string> labels;
  for (const Order& order : ContendersIn(parameters, layout, state)) {
    if (name == order.name.label || name == KeyOf(layout, order))
      return static_cast<const Multiplet&>(order);
    labels.push_back(order.name.label);
  }
  throw StatusError(Invalid("there is no contender '", name.substr(0, 40), "', but only ",
                            absl::StrJoin(labels, ", ")));
}

Named<SmallArray> ContendersAlong(const Parameters& parameters, const Layout& layout,
                                  size_t frame_size, const Snapshots& snapshots) {
  const pb::Flow& flow = snapshots.flow;
  Floats frame(frame_size);
  const auto state_at = [&](double time) {
    snapshots.read(time, absl::MakeSpan(frame));
    return layout.StateOf(frame);
  };
  const std::vector<Order> modes = ContendersIn(parameters, layout, state_at(flow.final_time()));
  std::vector<Projection> projections;
  projections.reserve(modes.size());
  for (const Order& mode : modes)
    projections.emplace_back(layout, mode, StepsAroundPeak(layout.lattice().dimension));
  std::map<std::string, std::vector<double>> columns;
  for (const double time : snapshots.times) {
    const Floats state = state_at(time);
    std::map<std::pair<int, int>, Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd>> solvers;
    for (int i = 0; const Order& mode : modes) {
      PollStop();
      const std::string key = KeyOf(layout, mode);
      const auto [solver, is_new] = solvers.try_emplace({mode.channel, mode.star});
      if (is_new)
        solver->second.compute(
            layout.Coupling(state, mode.channel, layout.stars()[mode.star].point));
      columns[key + "/eigenvalue"].push_back(LowestEigenvalueLike(mode, solver->second));
      // A flow of an earlier solver has no loops.
      const auto stored = flow.arrays().find(kLoopsPrefix + key);
      const Eigen::ArrayXd couplings = projections[i++].OfCouplings(state);
      const Correlations found =
          stored == flow.arrays().end()
              ? Correlations{NAN}
              : CorrelationsOf(layout, couplings,
                               LoopsAt(time / flow.final_time(), stored->second));
      columns[key + "/susceptibility"].push_back(found.susceptibility);
      columns[key + "/correlation_length"].push_back(found.length.value_or(NAN));
      columns[key + "/length_is_lower_bound"].push_back(found.length_is_lower_bound ? 1 : 0);
    }
  }
  Named<SmallArray> arrays;
  for (auto& [name, values] : columns)
    arrays.emplace_back("contenders/" + name, SmallArray::List(std::move(values)));
  for (const Order& mode : modes) {
    const std::string name = "contenders/" + KeyOf(layout, mode);
    arrays.emplace_back(name + "/eigenvectors", EigenvectorsOf(mode));
    arrays.emplace_back(
        name + "/q", SmallArray::List({mode.q.data(), mode.q.data() + layout.lattice().dimension}));
  }
  return arrays;
}

SmallArray EigenvectorsOf(const Multiplet& multiplet) {
  SmallArray rows = SmallArray::Table(multiplet.degeneracy(), multiplet.eigenvectors.rows());
  rows.complex = true;
  for (const Complex x : multiplet.eigenvectors.reshaped()) rows.Append(x);
  return rows;
}

}  // namespace frg::unity
