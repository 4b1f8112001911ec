#include "server/solver/parquet/equation/loops.h"

#include <map>

#include "common/stop.h"

namespace frg::parquet {

Loops::Loops(const Grids& grids, int line) : size_(grids.lines[line].size()) {
  const Line& own = grids.lines[line];
  first_.setZero(size_, grids.slots());
  second_.setZero(size_ + grids.slots(), grids.slots());
  for (int i = 0; i < size_; ++i) {
    for (const auto [slot, share] : grids.PropagatorAt(own.node(i))) {
      first_(i, slot) = share * static_cast<float>(grids.temperature * own.weight(i));
      second_(own.Mirrored(i), slot) = share;
    }
  }
  const Line all(own.omega(), grids.scale, grids.fine);
  for (int i = 0; i < all.size(); ++i) {
    const auto weight = static_cast<float>(grids.temperature * all.weight(i));
    const Stencil second = grids.PropagatorAt(own.omega() - all.node(i));
    for (const auto [row, left] : grids.PropagatorAt(all.node(i))) {
      for (const auto [column, right] : second)
        second_(size_ + row, column) += weight * left * right;
    }
  }
  FindClosings(grids, line);
}

void Loops::FindClosings(const Grids& grids, int line) {
  const Line& own = grids.lines[line];
  std::map<std::pair<int, int>, std::vector<float>> factors;
  for (const auto& [slot, omega, s, weight] : grids.closing_sum) {
    for (const auto [index, share] : grids.LinesAt(omega)) {
      if (index != line) continue;
      const Stencil propagator = grids.PropagatorAt(s);
      for (const auto [node, part] : own.Like(omega, s)) {
        std::vector<float>& row = factors[{node, slot}];
        row.resize(grids.slots());
        for (const auto [from, factor] : propagator) {
          row[from] += static_cast<float>(grids.temperature * weight) * share * part * factor;
        }
      }
    }
  }
  closers_.resize(std::ssize(factors), grids.slots());
  for (const auto& [key, row] : factors) {
    for (int i = 0; i < grids.slots(); ++i) closers_(std::ssize(closings_), i) = row[i];
    closings_.push_back({key.second, {own.Mirrored(key.first), key.first}});
  }
}

Matrix Loops::InCells(const Torus& torus, const Propagator& g, Pair pair, int points) const {
  const Matrix& at_slots = g.first_leg[pair];
  const Matrix first = ProductOf(first_, at_slots);
  const Matrix second = ProductOf(second_, g.forward());
  const int bonds = torus.bonds();
  const float sign = pair == kParticleParticle ? 1 : -1;
  Matrix loops = Matrix::Zero(size_ + 1, bonds * bonds * points);
  for (int both = 0; both < bonds * bonds; ++both) {
    PollStop();
    const Bond& row = torus.bond(both % bonds);
    const Bond& column = torus.bond(both / bonds);
    const std::vector<int>& far = torus.SecondSites(both % bonds, both / bonds);
    for (int cell = 0; cell < torus.points(); ++cell) {
      const int one = torus.Column(row.from, column.from, cell);
      const int two = pair == kParticleParticle
                          ? torus.Column(row.to, column.to, far[cell])
                          : torus.Column(column.to, row.to, torus.Opposite(far[cell]));
      auto out = loops.col(cell % points * bonds * bonds + both);
      out.head(size_) += sign * first.col(one).cwiseProduct(second.col(two).head(size_));
      out(size_) +=
          sign * at_slots.col(one).cwiseProduct(second.col(two).tail(at_slots.rows())).sum();
    }
  }
  return loops;
}

Matrix Loops::At(const Torus& torus, const Propagator& g, Pair pair) const {
  Matrix loops = InCells(torus, g, pair, torus.points());
  torus.fourier().ToWaves(loops);
  return loops;
}

Matrix Loops::AtRest(const Torus& torus, const Propagator& g) const {
  return InCells(torus, g, kParticleParticle, 1);
}

Matrix Loops::Summed(const Torus& torus, const Propagator& g, Pair pair) const {
  const Matrix loops = At(torus, g, pair);
  const int entries = torus.bonds() * torus.bonds();
  Matrix sums(torus.bonds(), torus.bonds() * torus.stars());
  for (int i = 0; i < sums.size(); ++i) {
    sums(i) = loops(size_, torus.PointOf(i / entries) * entries + i % entries);
  }
  return sums;
}

Matrix Loops::Close(const Torus& torus, const Propagator& g, Pair pair, const Matrix& z) const {
  const Matrix closers = ProductOf(closers_, g.first_leg[pair]);
  const int bonds = torus.bonds();
  Matrix sigma = Matrix::Zero(closers_.cols(), closers.cols());
  for (int both = 0; both < bonds * bonds; ++both) {
    PollStop();
    const Bond& row = torus.bond(both % bonds);
    const Bond& column = torus.bond(both / bonds);
    const std::vector<int>& far = torus.SecondSites(both % bonds, both / bonds);
    for (int cell = 0; cell < torus.points(); ++cell) {
      const int seconds = torus.Column(column.to, row.to, torus.Opposite(far[cell]));
      const bool is_pp = pair == kParticleParticle;
      const Number* factors =
          &closers(0, is_pp ? seconds : torus.Column(column.from, row.from, torus.Opposite(cell)));
      const Number* values = &z(0, cell * bonds * bonds + both);
      Number* out = &sigma(0, is_pp ? torus.Column(row.from, column.from, cell) : seconds);
      for (const Closing& closing : closings_) {
        out[closing.slot] += values[closing.node[pair]] * *factors++;
      }
    }
  }
  return sigma;
}

}  // namespace frg::parquet
