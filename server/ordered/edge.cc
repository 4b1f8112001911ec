#include "server/ordered/edge.h"

#include <algorithm>
#include <numbers>

#include "common/numbers.h"
#include "common/status.h"
#include "server/numerics/parallel.h"

namespace frg::ordered {
namespace {

// Cut into layers so thick that each touches only the next.
class Ribbon {
 public:
  Ribbon(const MeanField& field, const Hamiltonian& hamiltonian, bool diagonal)
      : field_(field), hamiltonian_(hamiltonian), diagonal_(diagonal) {
    for (const Cell& cell : field.series().cells) depth_ = std::max(depth_, std::abs(Across(cell)));
    size_ = depth_ * field.series().size;
  }

  int size() const { return size_; }

  // Of each edge, at as many energies as there are lanes.
  std::array<std::vector<double>, 2> WeightsAt(double k, const double* energies,
                                               double broadening) const {
    constexpr int kMostDoublings = 40;
    // z - H within a layer of the bulk, and H to the next and the previous layer that are left.
    Doubles bulk = Matrix();
    Doubles onward = Matrix();
    Doubles back = Matrix();
    Fill(k, bulk, onward, back);
    for (int i = 0; i < size_; ++i) {
      for (size_t lane = 0; lane < lanes_; ++lane) {
        bulk[Index(i, i) + lane] += energies[lane];
        bulk[Index(i, i) + lanes_ + lane] += broadening;
      }
    }
    std::array<Doubles, 2> edges = {bulk, bulk};
    const auto is_large = [&](double x) { return std::abs(x) > 1e-3 * broadening; };
    for (int step = 0; step < kMostDoublings && std::ranges::any_of(onward, is_large); ++step) {
      PollStop();
      Doubles propagator = bulk;
      Invert(size_, propagator.data());
      const Doubles via_onward = Product(propagator, onward);
      const Doubles via_back = Product(propagator, back);
      const std::array<Doubles, 2> returns = {Product(onward, via_back), Product(back, via_onward)};
      for (size_t i = 0; i < bulk.size(); ++i) {
        edges[0][i] -= returns[0][i];
        edges[1][i] -= returns[1][i];
        bulk[i] -= returns[0][i] + returns[1][i];
      }
      onward = Product(onward, via_onward);
      back = Product(back, via_back);
    }
    return {WeightsOf(edges[0]), WeightsOf(edges[1])};
  }

 private:
  int Across(Cell cell) const { return diagonal_ ? cell[1] - cell[0] : cell[1]; }
  size_t Index(size_t row, size_t column) const { return 2 * lanes_ * (column * size_ + row); }
  Doubles Matrix() const { return Doubles(Index(0, size_)); }

  Doubles Product(const Doubles& a, const Doubles& b) const {
    Doubles product = Matrix();
    AddProduct(size_, a.data(), b.data(), product.data());
    return product;
  }

  void Fill(double k, Doubles& bulk, Doubles& onward, Doubles& back) const {
    const Series& series = field_.series();
    const auto add = [&](int row, int column, int across, Complex value) {
      for (int layer = 0; layer < depth_; ++layer) {
        const int to = layer + across;
        Doubles& matrix = to < 0 ? back : to < depth_ ? bulk : onward;
        const Complex entry = &matrix == &bulk ? -value : value;
        const size_t at =
            Index(layer * series.size + row, (to + depth_) % depth_ * series.size + column);
        for (size_t lane = 0; lane < lanes_; ++lane) {
          matrix[at + lane] += entry.real();
          matrix[at + lanes_ + lane] += entry.imag();
        }
      }
    };
    for (int i = 0; const auto& [row, column, number] : series.terms) {
      const Cell cell = series.cells[number];
      const Complex value = hamiltonian_.values[i++] * PhaseFactor(k * cell[0]);
      add(row, column, Across(cell), value);
      if (row != column) add(column, row, -Across(cell), std::conj(value));
    }
  }

  // -Im tr G / pi, for both spins.
  std::vector<double> WeightsOf(Doubles& inverse_propagator) const {
    Invert(size_, inverse_propagator.data());
    std::vector<double> weights(lanes_);
    const double factor = (field_.has_spin() ? 1 : 2) / std::numbers::pi;
    for (int i = 0; i < size_; ++i) {
      if (field_.rows()[i % field_.series().size].is_hole) continue;
      for (size_t lane = 0; lane < lanes_; ++lane)
        weights[lane] -= factor * inverse_propagator[Index(i, i) + lanes_ + lane];
    }
    return weights;
  }

  const MeanField& field_;
  const Hamiltonian& hamiltonian_;
  bool diagonal_;
  size_t lanes_ = Lanes();
  int depth_ = 1;  // of a layer, in cells
  int size_;
};

}  // namespace

Named<SmallArray> EdgeStates(const MeanField& field, const Hamiltonian& hamiltonian, double window,
                             bool diagonal) {
  constexpr int kMostRows = 96;
  if (field.dimension() == 1) Refuse("a chain has no ribbon");
  const Ribbon ribbon(field, hamiltonian, diagonal);
  if (ribbon.size() > kMostRows) {
    Refuse("a layer of the ribbon would have ", ribbon.size(), " rows, but may have at most ",
           kMostRows, "; a cutoff on the hoppings makes it thinner");
  }
  // Along each axis, as many points as some seconds allow. Whole batches fill the lanes.
  const int points = 8 * std::clamp(static_cast<int>(800 / std::pow(ribbon.size(), 1.5)), 5, 20);
  const std::vector<double> momenta = EvenTimes(-0.5, 0.5, points + 1);
  const std::vector<double> energies = EvenTimes(-window, window, points);
  SmallArray weights{{2, static_cast<uint32_t>(points + 1), static_cast<uint32_t>(points)}};
  weights.values.resize(2 * momenta.size() * points);
  ParallelFor(points + 1, kCyclesWorthSharing, [&](int i) {
    for (int first = 0; first < points; first += Lanes()) {
      const auto edges = ribbon.WeightsAt(momenta[i], &energies[first], energies[1] - energies[0]);
      for (size_t edge = 0; edge < 2; ++edge)
        std::ranges::copy(edges.at(edge),
                          &weights.values[(edge * momenta.size() + i) * points + first]);
    }
  });
  return {{"k", SmallArray::List(momenta)},
          {"energies", SmallArray::List(energies)},
          {"spectral_weight", weights}};
}

}  // namespace frg::ordered
