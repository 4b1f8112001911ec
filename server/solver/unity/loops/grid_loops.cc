#include "server/solver/unity/loops/grid_loops.h"

#include <algorithm>
#include <map>
#include <numbers>
#include <optional>
#include <tuple>

#include "common/stop.h"
#include "server/numerics/parallel.h"
#include "server/solver/unity/kernels/products.h"
#include "server/solver/unity/loops/grid_propagator.h"
#include "server/solver/unity/loops/line_propagator.h"

namespace frg::unity {
namespace {

// The index of `key`, in the order in which the keys first came.
template <typename Key>
int Numbered(std::map<Key, int>& numbers, const Key& key) {
  return numbers.try_emplace(key, static_cast<int>(numbers.size())).first->second;
}

// The sum over a window of cells R of exp(2 pi i q.R) times a product of two planes, at all stars.
// The window's rows run along the last direction. Rows that are a whole mesh apart have the same
// phase, and are added first. Two matrix products then sum along the rows and across them.
class StarTransform {
 public:
  StarTransform(const Layout& layout, const GridPropagator& propagator, Cell size, int parts)
      : parts_(parts), length_(RoundedUp(size[layout.lattice().dimension - 1], 16)) {
    const int last = layout.lattice().dimension - 1;
    const Mesh& mesh = layout.mesh();
    const Cell corner = {{-(size[0] / 2), -(size[1] / 2), -(size[2] / 2)}};
    Mesh starts{size};
    starts.points[last] = 1;
    std::map<Cell, int> folded;
    for (int row = 0; row < starts.size(); ++row) {
      const Cell start = starts.Point(row);
      rows_.push_back({propagator.Offset(corner + start),
                       length_ * Numbered(folded, mesh.Point(mesh.Index(start)))});
    }
    folded_ = RoundedUp(static_cast<int>(folded.size()), kProductRows);

    std::map<int, int> along;
    std::map<Cell, int> across;
    for (const Star& star : layout.stars()) {
      Cell others = star.point;
      others[last] = 0;
      places_.emplace_back(Numbered(across, others), Numbered(along, star.point[last]));
    }
    width_ = RoundedUp(2 * static_cast<int>(along.size()), kProductColumns);
    along_.resize(length_ * width_);
    for (const auto& [q, column] : along) {
      for (int x = 0; x < size[last]; ++x) {
        *reinterpret_cast<std::complex<float>*>(&along_[x * width_ + 2 * column]) =
            PhaseFactor(1.0 * q * (corner[last] + x) / mesh.points[last]);
      }
    }
    height_ = RoundedUp(2 * static_cast<int>(across.size()), kProductRows);
    across_.resize(height_ * parts_ * folded_);
    for (const auto& [q, row] : across) {
      for (const auto& [start, column] : folded) {
        std::complex<float> wave(PhaseFactor(mesh.Fraction(q).dot((corner + start).vector())));
        for (int part = 0; part < parts_; ++part, wave *= std::complex<float>(0, 1)) {
          across_[(2 * row * parts_ + part) * folded_ + column] = wave.real();
          across_[((2 * row + 1) * parts_ + part) * folded_ + column] = wave.imag();
        }
      }
    }
  }

  size_t cost() const {
    return parts_ * (rows_.size() * length_ + folded_ * length_ * width_ / 16);
  }

  // `terms` has the products of the real part, and of the imaginary. `work` is scratch space.
  template <typename Row>
  void Apply(const std::array<PlaneProducts, 2>& terms, Floats& work, Row result) const {
    const size_t rows = parts_ * folded_;
    work.assign(rows * (length_ + width_) + height_ * width_, 0);
    float* half = &work[rows * length_];
    float* whole = half + rows * width_;
    for (int part = 0; part < parts_; ++part) {
      AddPlaneProducts(rows_, length_, terms[part], &work[part * folded_ * length_]);
    }
    AddProduct(rows, length_, width_, work.data(), along_.data(), half);
    AddProduct(height_, rows, width_, across_.data(), half, whole);
    for (int star = 0; const auto& [row, column] : places_) {
      const float* real = whole + 2 * (row * width_ + column);
      result[star++] = {real[0] - real[width_ + 1], real[1] + real[width_]};
    }
  }

 private:
  int parts_;
  int length_;  // of a row, with padding
  int folded_, width_, height_;
  std::vector<RowMove> rows_;
  Floats along_, across_;                    // the waves
  std::vector<std::pair<int, int>> places_;  // of each star in the second product
};

// With E and O for the parts of G that come from Re g and Im g, and a prime for the second factor,
// the products are E E' + O O' for pairs of particles and E conj(E') - O conj(O') for the others.
std::array<PlaneProducts, 2> TermsOf(const GridPropagator& propagator, Pair pair, const Bond& b,
                                     const Bond& c, int parts) {
  const int shift = propagator.Offset(c.cell - b.cell);
  std::array<PlaneProducts, 2> terms;
  for (int source = 0; source < 2; ++source) {
    for (int first = 0; first < parts; ++first) {
      for (int second = 0; second < parts; ++second) {
        const int flips = first * second + (pair == kParticleHole ? source + second : 0);
        terms[(first + second) % 2].push_back({propagator.Plane(b.from, c.from, source, first),
                                               propagator.Plane(b.to, c.to, source, second) + shift,
                                               flips % 2 == 0 ? 1.0F : -1.0F});
      }
    }
  }
  return terms;
}

}  // namespace

bool PrefersGrid(const Model& model, double accuracy) {
  // A line's time grows with the cube of its block, and the grid's with the accuracy. From these
  // blocks on the grid is as quick at high scales, and much quicker at low ones.
  constexpr std::array<double, 3> kLeastBlock = {160, 12, 20};
  const int block = model.lattice.size() * std::max(2, HoppingReach(model)[0]);
  return block >= kLeastBlock.at(model.lattice.dimension - 1) *
                      std::pow(std::max(1.0, 0.01 / accuracy), 0.4);
}

Mesh GridFor(const Parameters& parameters, Cell extent) {
  // No memory holds more, and the count of cells must fit an int.
  constexpr std::array<double, 3> kMostPoints = {1e6, 2e4, 500};
  const int dimension = parameters.system->dimension();
  Mesh grid = parameters.mesh;
  for (int i = 0; i < dimension; ++i) {
    const double wanted = std::min(Resolution(parameters.accuracy).GridPoints(dimension, extent[i]),
                                   kMostPoints.at(dimension - 1));
    grid.points[i] *= parameters.zoom;
    grid.points[i] *= static_cast<int>(std::ceil(0.95 * wanted / grid.points[i]));
  }
  return grid;
}

GridLoops::GridLoops(const Model& model, double mu, const Layout& layout, Mesh cells,
                     const Resolution& resolution)
    : layout_(layout),
      is_real_(model.HasRealHoppings()),
      grid_(model, mu, cells, resolution),
      needed_{NeededEntries(kParticleParticle), NeededEntries(kParticleHole)} {
  std::map<Cell, int> spanned;
  for (const Bond& bond : layout.bonds().all()) cell_of_.push_back(Numbered(spanned, bond.cell));
  phases_.resize(std::ssize(spanned), std::ssize(grid_.sharp()));
  for (int state = 0; state < phases_.cols(); ++state) {
    const Eigen::Vector3d k = grid_.Centre(grid_.sharp()[state].cell);
    for (const auto& [cell, index] : spanned)
      phases_(index, state) = PhaseFactor(k.dot(cell.vector()));
  }
}

GridLoops::Needed GridLoops::NeededEntries(Pair pair) const {
  const BondSet& bonds = layout_.bonds();
  Needed needed;
  std::map<int, int> rows;
  for (const Block& block : layout_.blocks(pair)) {
    for (int row = 0; row < block.size(); ++row) {
      const int index = Numbered(rows, block.basis[row][0].index);
      needed.rows.resize(rows.size(), block.basis[row][0].index);
      for (int column = 0; column <= row; ++column) {
        for (const Component& c : block.basis[column]) needed.entries.emplace_back(index, c.index);
      }
    }
  }
  // In this order, entries that read the same planes follow each other.
  std::ranges::sort(needed.entries, {}, [&](const std::pair<int, int>& entry) {
    const Bond& b = bonds[needed.rows[entry.first]];
    const Bond& c = bonds[entry.second];
    return std::tuple(b.from, c.from, b.to, c.to, entry);
  });
  needed.entries.erase(std::unique(needed.entries.begin(), needed.entries.end()),
                       needed.entries.end());
  return needed;
}

GridLoops::Sums GridLoops::ProductsOfMeans(double frequency, const CellMeans* means,
                                           Cell span) const {
  constexpr int kEntriesInTask = 64;
  const BondSet& bonds = layout_.bonds();
  const Cell extent = Extent(bonds.all());
  Cell size = {{1, 1, 1}};
  Cell half{};
  for (int i = 0; i < layout_.lattice().dimension; ++i) {
    size[i] = std::min(span[i], grid_.cells().points[i]);
    half[i] = size[i] / 2 + 2 * extent[i];
  }
  const int parts = is_real_ ? 1 : 2;
  const GridPropagator propagator(grid_, layout_.lattice(), frequency, means, half, is_real_);
  const StarTransform transform(layout_, propagator, size, parts);
  Sums sums;
  for (Pair pair : kPairs) {
    const auto& [rows, entries] = needed_[pair];
    const int count = static_cast<int>(entries.size());
    sums[pair].resize(count, layout_.star_count());
    const auto fill = [&, &rows = rows, &entries = entries](int task) {
      PollStop();
      Floats work;
      for (int i = task * kEntriesInTask; i < std::min(count, (task + 1) * kEntriesInTask); ++i) {
        const auto [row, column] = entries[i];
        transform.Apply(TermsOf(propagator, pair, bonds[rows[row]], bonds[column], parts), work,
                        sums[pair].row(i));
      }
    };
    ParallelFor(RoundedUp(count, kEntriesInTask) / kEntriesInTask,
                kEntriesInTask * transform.cost(), fill);
  }
  return sums;
}

// Each pair of sharp states adds its weight times f f+, and a batch of them is a matrix product.
void GridLoops::AddCovariances(const CellMeans& means, Pair pair, int star, Sums& sums) const {
  constexpr int kTermsInBatch = 64;
  const BondSet& bonds = layout_.bonds();
  const Needed& needed = needed_[pair];
  const int height = RoundedUp(2 * static_cast<int>(needed.rows.size()), kProductRows);
  const int width = RoundedUp(2 * bonds.size(), kProductColumns);
  Floats left(height * kTermsInBatch);
  Floats right(kTermsInBatch * width);
  Floats product(height * width);
  int terms = 0;
  const auto flush = [&] {
    AddProduct(height, kTermsInBatch, width, left.data(), right.data(), product.data());
    std::ranges::fill(left, 0);
    terms = 0;
  };
  const Cell q = grid_.cells().Nearest(layout_.stars()[star].q);
  const float sign = pair == kParticleHole ? -1 : 1;
  std::vector<std::complex<float>> second(bonds.size());
  for (int state = 0; state < std::ssize(grid_.sharp()); ++state) {
    const int cell = grid_.Partner(pair, q, grid_.sharp()[state].cell);
    if (grid_.first_sharp(cell) == grid_.first_sharp(cell + 1)) continue;
    const std::complex<float>* own =
        grid_.vector(grid_.sharp()[state].cell, grid_.sharp()[state].band);
    for (int b = 0; b < bonds.size(); ++b) {
      second[b] = Times(own[bonds[b].to], phases_(cell_of_[b], state));
      second[b].imag(sign * second[b].imag());
    }
    for (int partner = grid_.first_sharp(cell); partner < grid_.first_sharp(cell + 1); ++partner) {
      const auto weight =
          static_cast<float>(means.Covariance(pair, partner, state) / grid_.cells().size());
      const std::complex<float>* first = grid_.vector(cell, grid_.sharp()[partner].band);
      auto* f = reinterpret_cast<std::complex<float>*>(&right[terms * width]);
      for (int b = 0; b < bonds.size(); ++b) f[b] = Times(first[bonds[b].from], second[b]);
      for (size_t row = 0; row < needed.rows.size(); ++row) {
        left[2 * row * kTermsInBatch + terms] = weight * f[needed.rows[row]].real();
        left[(2 * row + 1) * kTermsInBatch + terms] = weight * f[needed.rows[row]].imag();
      }
      if (++terms == kTermsInBatch) flush();
    }
  }
  if (terms > 0) flush();
  for (int i = 0; const auto& [row, column] : needed.entries) {
    sums[pair](i++, star) += WithConjugate(&product[2 * (row * width + column)], width);
  }
}

Floats GridLoops::Sum(double frequency, Cell span) const {
  // Above a cell's range of energies g is smooth, and a plain sum over the centres is best.
  constexpr double kSmooth = 2;
  std::optional<CellMeans> means;
  if (frequency < kSmooth * grid_.widest()) means.emplace(grid_, frequency);
  Sums sums = ProductsOfMeans(frequency, means ? &*means : nullptr, span);

  const int size = layout_.bonds().size();
  Floats values(static_cast<size_t>(layout_.first_entry(2)) * layout_.padded_stars());
  ParallelFor(2 * layout_.star_count(), 100 * size * size, [&](int task) {
    PollStop();
    const Pair pair = kPairs.at(task / layout_.star_count());
    const int star = task % layout_.star_count();
    if (means) AddCovariances(*means, pair, star, sums);
    const double factor = (pair == kParticleParticle ? 1 : -1) * frequency / std::numbers::pi;
    Eigen::MatrixXcd loop(size, size);
    for (int i = 0; const auto& [row, column] : needed_[pair].entries) {
      loop(column, needed_[pair].rows[row]) = factor * Complex(std::conj(sums[pair](i++, star)));
    }
    float* own = &values[static_cast<size_t>(layout_.first_entry(pair)) * layout_.padded_stars()];
    layout_.Store(pair, star, loop, own);
    // The grid has less symmetry than the lattice, and would split degenerate orders. Those need
    // more than two operations that keep q.
    if (2 * layout_.stars()[star].size >= std::ssize(layout_.movers())) return;
    loop = layout_.Coupling(values, pair, layout_.stars()[star].point);
    layout_.Symmetrise(pair, star, loop);
    layout_.Store(pair, star, loop, own);
  });
  return values;
}

}  // namespace frg::unity
