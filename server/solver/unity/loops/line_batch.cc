#include "server/solver/unity/loops/line_batch.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "server/numerics/parallel.h"

namespace frg::unity {

LineBatch::LineBatch(const Model& model, const Layout& layout, Complex energy,
                     absl::Span<const Offset> offsets, int spread, double tolerance)
    : cells{{1, layout.mesh().points[1], layout.mesh().points[2]}},
      spread(spread),
      tail(std::max(1, spread)) {
  for (const auto& [x, weight] : offsets) {
    const int first = static_cast<int>(negatives.size());
    const int count = x.isZero(1e-13) ? 1 : 2;
    for (int i = 0; i < count; ++i) {
      negatives.push_back(first + count - 1 - i);
      const Eigen::Vector3d shift =
          (i == 0 ? 1 : -1) * x.cwiseQuotient(Cell{cells.points}.vector());
      for (int cell = 0; cell < cells.size(); ++cell) {
        k.emplace_back(cells.Fraction(cells.Point(cell)) + shift);
        weights.push_back(weight / cells.size());
      }
    }
  }
  const std::vector<Line> lines = Solve(model, layout, energy, tolerance);
  const int pairs = model.lattice.size() * model.lattice.size();
  for (const Line& line : lines) {
    sizes.push_back(line.size);
    for (int side = 0; side < 2; ++side) {
      tail = std::max(tail, line.sides[side].start + spread);
      while (std::ssize(modes[side]) < line.sides[side].ratios.size()) {
        modes[side].push_back(
            {Eigen::VectorXcd::Zero(size()), Eigen::MatrixXcf::Zero(pairs, size())});
      }
    }
  }
  values.assign(2 * (tail + spread) - 1, Eigen::MatrixXcf::Zero(pairs, size()));
  const size_t cost = 4 * values.size() * pairs * (modes[0].size() + 1);
  ParallelFor(static_cast<int>(negatives.size()), cost * cells.size(), [&](int offset) {
    for (int i = offset * cells.size(); i < (offset + 1) * cells.size(); ++i) {
      Fill(i, lines[i]);
    }
  });
}

std::vector<Line> LineBatch::Solve(const Model& model, const Layout& layout, Complex energy,
                                   double tolerance) const {
  const BondOperation* reversal = TimeReversal(layout.operations());
  if (reversal == nullptr) return SolveLines(model, energy, tolerance, k);
  const std::vector<int> opposites = Partners({}, /*negated=*/true);
  std::vector<Eigen::Vector3d> half;
  for (int i = 0; i < size(); ++i) {
    if (opposites[i] >= i) half.push_back(k[i]);
  }
  std::vector<Line> solved = SolveLines(model, energy, tolerance, half);
  std::vector<Line> lines(size());
  for (int i = 0, next = 0; i < size(); ++i) {
    lines[i] = opposites[i] >= i ? std::move(solved[next++])
                                 : Reversed(lines[opposites[i]], reversal->operation.unitary);
  }
  return lines;
}

void LineBatch::Fill(int index, const Line& line) {
  // Smaller numbers would make denormal products, which are slow.
  const auto rounded = [](Complex z) {
    return std::norm(z) < 1e-24 ? 0.0F : std::complex<float>(z);
  };
  for (int s = 0; s < 2; ++s) {
    const Line::Side& side = line.sides[s];
    for (int j = 0; j < side.ratios.size(); ++j) modes[s][j].ratios[index] = side.ratios[j];
    absl::InlinedVector<Complex, 32> powers(side.ratios.size(), 1);
    for (int x = 0; x < tail + spread || x <= tail - spread; ++x) {
      for (int pair = 0; pair < side.amplitudes.rows(); ++pair) {
        Complex value = x < side.start ? side.near(pair, x) : 0;
        for (int j = 0; x >= side.start && j < side.ratios.size(); ++j) {
          const Complex term = side.amplitudes(pair, j) * powers[j];
          if (x == tail - spread) modes[s][j].amplitudes(pair, index) = rounded(term);
          value += term;
        }
        if (x < tail + spread) {
          values[(s == 0 ? x : -x) + tail + spread - 1](pair, index) = rounded(value);
        }
      }
      for (int j = 0; x >= side.start && j < side.ratios.size(); ++j) powers[j] *= side.ratios[j];
    }
  }
}

std::vector<int> LineBatch::Partners(Cell q, bool negated) const {
  std::vector<int> partners(size());
  for (int cell = 0; cell < cells.size(); ++cell) {
    const int moved = cells.Index(negated ? q - cells.Point(cell) : q + cells.Point(cell));
    for (int offset = 0; offset < std::ssize(negatives); ++offset) {
      partners[offset * cells.size() + cell] =
          (negated ? negatives[offset] : offset) * cells.size() + moved;
    }
  }
  return partners;
}

}  // namespace frg::unity
