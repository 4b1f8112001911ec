#include "server/solver/unity/loops/loop_sums.h"

#include <algorithm>
#include <map>
#include <numbers>

#include "common/stop.h"
#include "server/numerics/parallel.h"
#include "server/solver/unity/kernels/products.h"
#include "server/solver/unity/loops/line_batch.h"

namespace frg::unity {
namespace {

// Rows of numbers over the lines of a batch: each row's real parts, and then its imaginary ones.
template <typename Real>
class SplitRows {
 public:
  SplitRows(size_t rows, size_t lines) : lines_(lines), parts_(2 * rows * lines) {}

  void Set(size_t row, size_t line, std::complex<Real> value) {
    parts_[2 * row * lines_ + line] = value.real();
    parts_[(2 * row + 1) * lines_ + line] = value.imag();
  }
  void Clear() { std::fill(parts_.begin(), parts_.end(), 0); }
  Parts<Real> Write(size_t row) {
    return {&parts_[2 * row * lines_], &parts_[(2 * row + 1) * lines_]};
  }
  Parts<const Real> Read(size_t row) const {
    return {&parts_[2 * row * lines_], &parts_[(2 * row + 1) * lines_]};
  }
  const Real* data() const { return parts_.data(); }

 private:
  size_t lines_;
  std::vector<Real> parts_;
};

// The sums have a row for each of (Pair, orbitals a and c, real or imaginary part of the first
// factor), and a column for each of (orbitals d and b, delta, the second factor's part).
class LoopSums {
 public:
  explicit LoopSums(const Layout& layout)
      : layout_(layout), n_(layout.lattice().size()), pairs_(n_ * n_), rows_(4 * pairs_) {
    const BondSet& bonds = layout.bonds();
    std::map<Bond, int> indices;
    std::map<Cell, int> across;
    column_of_.resize(bonds.size(), bonds.size());
    for (int c = 0; c < bonds.size(); ++c) {
      for (int b = 0; b < bonds.size(); ++b) {
        const Cell delta = bonds[c].cell - bonds[b].cell;
        const auto [found, is_new] =
            indices.try_emplace({bonds[c].to, bonds[b].to, delta}, columns_.size());
        column_of_(b, c) = found->second;
        if (!is_new) continue;
        const auto [shift, is_new_shift] =
            across.try_emplace({{0, delta[1], delta[2]}}, shifts_.size());
        if (is_new_shift) shifts_.push_back(shift->first);
        columns_.push_back({bonds[c].to + n_ * bonds[b].to, delta[0], shift->second});
        spread_ = std::max(spread_, std::abs(delta[0]));
      }
    }
    width_ = RoundedUp(2 * static_cast<int>(columns_.size()), kProductColumns);
    std::map<Cell, std::vector<int>> groups;
    for (int star = 0; star < layout.star_count(); ++star) {
      const Cell point = layout.stars()[star].point;
      groups[{{0, point[1], point[2]}}].push_back(star);
    }
    for (auto& [across_q, stars] : groups) {
      const size_t size = stars.size() * rows_ * width_;
      groups_.push_back({across_q, std::move(stars), Floats(size)});
    }
  }

  int spread() const { return spread_; }

  void Add(const LineBatch& batch) {
    const Eigen::MatrixXcf phases = Phases(batch);
    std::vector<Floats> near(2 * batch.tail - 1);
    std::vector<Floats> tails(batch.modes[0].size() + batch.modes[1].size());
    const size_t size = static_cast<size_t>(batch.size()) * width_;
    ParallelFor(static_cast<int>(near.size() + tails.size()), size, [&](size_t term) {
      if (term < near.size()) {
        near[term] = NearFactor(batch, phases, static_cast<int>(term) + 1 - batch.tail);
      } else {
        tails[term - near.size()] = TailFactor(batch, phases, term - near.size());
      }
    });
    const size_t terms = near.size() + tails.size() * layout_.star_count() / groups_.size();
    ParallelFor(static_cast<int>(groups_.size()), terms * rows_ * size / 16, [&](int index) {
      Group& group = groups_[index];
      const Partners partners = {batch.Partners(group.across, true),
                                 batch.Partners(group.across, false)};
      AddNear(batch, partners, near, group);
      for (int side = 0; side < 2; ++side) {
        AddTails(batch, partners, side, tails.data() + side * batch.modes[0].size(), group);
      }
    });
  }

  Floats Finish(double frequency) const {
    const size_t stride = layout_.padded_stars();
    Floats values((layout_.entries(kParticleParticle) + layout_.entries(kParticleHole)) * stride);
    const size_t cost = 40 * column_of_.size() * layout_.star_count() / groups_.size();
    ParallelFor(static_cast<int>(groups_.size()), cost, [&](int index) {
      const Group& group = groups_[index];
      for (size_t i = 0; i < group.stars.size(); ++i) {
        PollStop();
        for (Pair pair : kPairs) {
          const Eigen::MatrixXcd half = Matrix(pair, &group.sums[i * rows_ * width_]);
          const double factor =
              (pair == kParticleParticle ? 1 : -1) * frequency / (2 * std::numbers::pi);
          Eigen::MatrixXcd loop = factor * (half + half.adjoint());
          // The rule has less symmetry than the lattice, and would split degenerate orders.
          layout_.Symmetrise(pair, group.stars[i], loop);
          const size_t first = pair == kParticleParticle ? 0 : layout_.entries(kParticleParticle);
          layout_.Store(pair, group.stars[i], loop, &values[first * stride]);
        }
      }
    });
    return values;
  }

 private:
  struct Column {
    int orbitals;
    int along;  // delta_1
    int shift;  // the index of the rest of delta
  };

  // The stars that differ only in q_1.
  struct Group {
    Cell across;
    std::vector<int> stars;
    Floats sums;  // [star][row][column]
  };

  using Partners = std::array<std::vector<int>, 2>;  // by Pair

  // Each line's weight times exp(2 pi i k.delta), by shift and line.
  Eigen::MatrixXcf Phases(const LineBatch& batch) const {
    Eigen::MatrixXcf phases(shifts_.size(), batch.size());
    ParallelFor(batch.size(), 50 * shifts_.size(), [&](int line) {
      for (int i = 0; i < phases.rows(); ++i) {
        phases(i, line) = batch.weights[line] * PhaseFactor(batch.k[line].dot(shifts_[i].vector()));
      }
    });
    return phases;
  }

  // The second factor at the cell x, as [line][column].
  Floats NearFactor(const LineBatch& batch, const Eigen::MatrixXcf& phases, int x) const {
    Floats factor(static_cast<size_t>(batch.size()) * width_);
    for (size_t line = 0; line < batch.k.size(); ++line) {
      auto* out = reinterpret_cast<std::complex<float>*>(&factor[line * width_]);
      for (const auto& [orbitals, along, shift] : columns_) {
        *out++ = batch.At(x + along)(orbitals, line) * phases(shift, line);
      }
    }
    return factor;
  }

  // The same for one mode, at the first cell of its tail. `term` counts the modes of both sides.
  Floats TailFactor(const LineBatch& batch, const Eigen::MatrixXcf& phases, size_t term) const {
    const int side = term < batch.modes[0].size() ? 0 : 1;
    const LineBatch::Mode& mode = batch.modes[side][term - side * batch.modes[0].size()];
    Floats factor(static_cast<size_t>(batch.size()) * width_);
    std::vector<std::complex<float>> powers(2 * spread_ + 1);
    for (size_t line = 0; line < batch.k.size(); ++line) {
      Complex power = 1;
      for (auto& rounded : powers) {
        rounded = std::norm(power) < 1e-20 ? 0 : power;
        power *= mode.ratios[line];
      }
      auto* out = reinterpret_cast<std::complex<float>*>(&factor[line * width_]);
      for (const auto& [orbitals, along, shift] : columns_) {
        *out++ = mode.amplitudes(orbitals, line) * powers[spread_ + (side == 0 ? along : -along)] *
                 phases(shift, line);
      }
    }
    return factor;
  }

  void AddNear(const LineBatch& batch, const Partners& partners, const std::vector<Floats>& factors,
               Group& group) const {
    SplitRows<float> first(2 * pairs_, batch.size());
    Floats product(static_cast<size_t>(rows_) * width_);
    for (int x = 1 - batch.tail; x < batch.tail; ++x) {
      PollStop();
      for (Pair pair : kPairs) {
        for (int line = 0; line < batch.size(); ++line) {
          for (int o = 0; o < pairs_; ++o) {
            first.Set(pair * pairs_ + o, line, batch.At(-x)(o, partners[pair][line]));
          }
        }
      }
      std::fill(product.begin(), product.end(), 0);
      AddProduct(rows_, batch.size(), width_, first.data(), factors[x + batch.tail - 1].data(),
                 product.data());
      for (size_t i = 0; i < group.stars.size(); ++i) {
        const std::complex<float> phase(PhaseFactor(x * layout_.stars()[group.stars[i]].q[0]));
        // As a product, [[cos, -sin], [sin, cos]] on two pairs of rows at a time.
        const float c = phase.real();
        const float s = phase.imag();
        const std::array<float, 16> turn = {c, -s, 0, 0, s, c, 0, 0, 0, 0, c, -s, 0, 0, s, c};
        for (size_t row = 0; row < product.size(); row += size_t{4} * width_) {
          AddProduct(4, 4, width_, turn.data(), &product[row],
                     &group.sums[i * product.size() + row]);
        }
      }
    }
  }

  // The cells on one side, where the first factor has the modes of the other.
  void AddTails(const LineBatch& batch, const Partners& partners, int side, const Floats* factors,
                Group& group) const {
    const int lines = batch.size();
    const std::vector<LineBatch::Mode>& first_modes = batch.modes[1 - side];
    const size_t count = first_modes.size();
    SplitRows<double> ratios(2 * count, lines);
    SplitRows<float> amplitudes(2 * count * pairs_, lines);
    for (size_t row = 0; row < 2 * count; ++row) {
      const LineBatch::Mode& mode = first_modes[row % count];
      for (int line = 0; line < lines; ++line) {
        const int partner = partners[row / count][line];
        ratios.Set(row, line, mode.ratios[partner]);
        Complex decay = 1;
        for (int x = 0; x < spread_; ++x) decay *= mode.ratios[partner];
        const std::complex<float> rounded(std::norm(decay) < 1e-20 ? 0 : decay);
        for (int o = 0; o < pairs_; ++o) {
          amplitudes.Set(row * pairs_ + o, line, rounded * mode.amplitudes(o, partner));
        }
      }
    }
    SplitRows<double> second(2, lines);
    SplitRows<float> geometric(1, lines);
    SplitRows<float> first(group.stars.size() * 2 * pairs_, lines);
    for (size_t j = 0; j < batch.modes[side].size(); ++j) {
      PollStop();
      for (int line = 0; line < lines; ++line) {
        second.Set(kParticleParticle, line, std::conj(batch.modes[side][j].ratios[line]));
        second.Set(kParticleHole, line, batch.modes[side][j].ratios[line]);
      }
      first.Clear();
      for (size_t i = 0; i < group.stars.size(); ++i) {
        const double turns = (side == 0 ? 1 : -1) * layout_.stars()[group.stars[i]].q[0];
        const Complex start = PhaseFactor(turns * batch.tail);
        const Complex step = PhaseFactor(turns);
        for (size_t row = 0; row < 2 * count; ++row) {
          const size_t pair = row / count;
          GeometricSums(lines, start, step, ratios.Read(row), second.Read(pair),
                        geometric.Write(0));
          for (int o = 0; o < pairs_; ++o) {
            AddProducts(lines, amplitudes.Read(row * pairs_ + o), geometric.Read(0),
                        first.Write((2 * i + pair) * pairs_ + o));
          }
        }
      }
      AddProduct(static_cast<int>(group.stars.size()) * rows_, lines, width_, first.data(),
                 factors[j].data(), group.sums.data());
    }
  }

  Eigen::MatrixXcd Matrix(Pair pair, const float* sums) const {
    const BondSet& bonds = layout_.bonds();
    const double sign = pair == kParticleParticle ? -1 : 1;  // conjugates the second factor
    Eigen::MatrixXcd matrix(bonds.size(), bonds.size());
    for (int c = 0; c < bonds.size(); ++c) {
      for (int b = 0; b < bonds.size(); ++b) {
        const size_t row = pair * pairs_ + bonds[b].from + n_ * bonds[c].from;
        const float* real = sums + 2 * (row * width_ + column_of_(b, c));
        const float* imaginary = real + width_;
        matrix(b, c) = {real[0] - sign * imaginary[1], imaginary[0] + sign * real[1]};
      }
    }
    return matrix;
  }

  const Layout& layout_;
  int n_, pairs_, rows_;
  int width_ = 0;  // floats in a row, with padding
  int spread_ = 0;
  std::vector<Column> columns_;
  std::vector<Cell> shifts_;
  Eigen::MatrixXi column_of_;  // by bonds
  std::vector<Group> groups_;
};

}  // namespace

PoleLoops SumLoops(const Model& model, const Layout& layout, Complex energy,
                   const std::vector<Offset>& offsets, double tolerance) {
  constexpr int kLinesInBatch = 256;
  const Mesh& mesh = layout.mesh();
  const size_t per_batch = std::max(1, kLinesInBatch / (2 * mesh.points[1] * mesh.points[2]));
  LoopSums sums(layout);
  PoleLoops loops;
  for (size_t first = 0; first < offsets.size(); first += per_batch) {
    const LineBatch batch(model, layout, energy, absl::MakeSpan(offsets).subspan(first, per_batch),
                          sums.spread(), tolerance);
    sums.Add(batch);
    for (int line = 0; model.lattice.dimension == 2 && line < batch.size(); ++line) {
      loops.lines.push_back({batch.k[line][1] * mesh.points[1], batch.sizes[line]});
    }
  }
  loops.values = sums.Finish(energy.imag());
  return loops;
}

}  // namespace frg::unity
