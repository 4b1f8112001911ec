#include "server/solver/unity/loops/grid_propagator.h"

#include <algorithm>

#include "common/stop.h"
#include "server/numerics/parallel.h"
#include "server/solver/unity/kernels/products.h"

namespace frg::unity {
namespace {

// G(k) as [cell][real or imaginary part][from][to], with the last two padded to `width`.
Floats InMomentumSpace(const BandGrid& grid, int n, double frequency, const CellMeans* means,
                       size_t width) {
  constexpr int kCellsInTask = 64;
  const int cells = grid.cells().size();
  const int rows = RoundedUp(2 * n, kProductRows);
  const int columns = RoundedUp(2 * n, kProductColumns);
  Floats result(2 * width * cells);
  ParallelFor(RoundedUp(cells, kCellsInTask) / kCellsInTask, kCellsInTask * rows * columns,
              [&](int task) {
                PollStop();
                std::vector<std::complex<float>> g(n);
                Floats left(rows * n);      // u g, with a row for each part
                Floats right(n * columns);  // u, with a column for each part
                Floats product(rows * columns);
                for (int cell = task * kCellsInTask;
                     cell < std::min(cells, (task + 1) * kCellsInTask); ++cell) {
                  for (int m = 0; m < n; ++m) {
                    const Complex inverse(-grid.energy(cell, m), frequency);
                    g[m] = std::conj(inverse) / std::norm(inverse);
                  }
                  for (int s = grid.first_sharp(cell);
                       means != nullptr && s < grid.first_sharp(cell + 1); ++s) {
                    g[grid.sharp()[s].band] = means->Single(s);
                  }
                  for (int m = 0; m < n; ++m) {
                    const std::complex<float>* u = grid.vector(cell, m);
                    std::copy_n(reinterpret_cast<const float*>(u), 2 * n, &right[m * columns]);
                    for (int a = 0; a < n; ++a) {
                      const std::complex<float> value = Times(u[a], g[m]);
                      left[2 * a * n + m] = value.real();
                      left[(2 * a + 1) * n + m] = value.imag();
                    }
                  }
                  std::ranges::fill(product, 0);
                  AddProduct(rows, n, columns, left.data(), right.data(), product.data());
                  for (int a = 0; a < n; ++a) {
                    for (int c = 0; c < n; ++c) {
                      const std::complex<float> value =
                          WithConjugate(&product[2 * (a * columns + c)], columns);
                      result[2 * width * cell + a * n + c] = value.real();
                      result[2 * width * cell + width + a * n + c] = value.imag();
                    }
                  }
                }
              });
  return result;
}

// Takes one direction from k to R: from [outer][k][part][width] to [outer][part][R][width].
Floats ToRealSpace(const Floats& values, int points, int half, size_t width) {
  constexpr int kRowsInTask = 32;
  const int size = 2 * half + 1;
  const int rows = 2 * size;
  Floats waves(RoundedUp(rows, kProductRows) * 2 * points);
  for (int x = 0; x < size; ++x) {
    for (int k = 0; k < points; ++k) {
      const std::complex<float> wave(PhaseFactor(-(k + 0.5) * (x - half) / points) /
                                     (1.0 * points));
      float* real = &waves[2 * (x * points + k)];
      float* imaginary = real + 2 * size * points;
      real[0] = imaginary[1] = wave.real();
      real[1] = -(imaginary[0] = wave.imag());
    }
  }
  const int outer = static_cast<int>(values.size() / (2 * points * width));
  const int blocks = RoundedUp(rows, kRowsInTask) / kRowsInTask;
  Floats result(outer * rows * width);
  ParallelFor(outer * blocks, points * width * 4, [&](int task) {
    PollStop();
    const size_t slab = task / blocks;
    const int first = task % blocks * kRowsInTask;
    const int count = std::min(kRowsInTask, rows - first);
    const int whole = count / kProductRows * kProductRows;
    const float* in = &values[slab * 2 * points * width];
    float* out = &result[(slab * rows + first) * width];
    AddProduct(whole, 2 * points, width, &waves[first * 2 * points], in, out);
    if (whole == count) return;
    Floats rest(kProductRows * width);
    AddProduct(kProductRows, 2 * points, width, &waves[(first + whole) * 2 * points], in,
               rest.data());
    std::copy_n(rest.data(), (count - whole) * width, out + whole * width);
  });
  return result;
}

}  // namespace

GridPropagator::GridPropagator(const BandGrid& grid, const Lattice& lattice, double frequency,
                               const CellMeans* means, Cell half, bool is_real)
    : orbitals_(lattice.size()),
      parts_(is_real ? 1 : 2),
      half_(half),
      window_{half + half + Cell{{1, 1, 1}}} {
  const int n = orbitals_;
  const size_t entries = RoundedUp(n * n, kProductColumns);
  Floats values = InMomentumSpace(grid, n, frequency, means, entries);
  size_t width = entries;
  for (int i = lattice.dimension - 1; i >= 0; --i) {
    values = ToRealSpace(values, grid.cells().points[i], half[i], width);
    width *= window_.points[i];
  }
  // G(R) is the first source's part plus i times the second's, and G(-R)+ is the same with -i.
  constexpr int kPointsInTask = 64;
  const int size = window_.size();
  planes_.resize(Index(n, 0, 0, 0) * size + 16);
  ParallelFor(RoundedUp(size, kPointsInTask) / kPointsInTask, 1000 * n * n, [&](int task) {
    const auto at = [&](size_t point, int a, int c) {
      const float* real = &values[point * entries + a * n + c];
      return std::complex<float>(real[0], real[width]);
    };
    const int end = std::min(size, (task + 1) * kPointsInTask);
    for (int a = 0; a < n; ++a) {
      for (int c = 0; c < n; ++c) {
        for (int x = task * kPointsInTask; x < end; ++x) {
          const std::complex<float> adjoint = std::conj(at(size - 1 - x, c, a));
          const std::complex<float> sum = (at(x, a, c) + adjoint) / 2.0F;
          const std::complex<float> difference = (at(x, a, c) - adjoint) / 2.0F;
          planes_[Index(a, c, 0, 0) * size + x] = sum.real();
          planes_[Index(a, c, 1, 0) * size + x] = difference.imag();
          if (is_real) continue;
          planes_[Index(a, c, 0, 1) * size + x] = sum.imag();
          planes_[Index(a, c, 1, 1) * size + x] = -difference.real();
        }
      }
    }
  });
}

}  // namespace frg::unity
