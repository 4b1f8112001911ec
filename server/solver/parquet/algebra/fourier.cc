#include "server/solver/parquet/algebra/fourier.h"

#include <algorithm>

namespace frg::parquet {
namespace {

// A divisor of `length`, as large as keeps a pass bound by memory.
int RadixOf(int length) {
  for (int radix = 12; radix > 1; --radix) {
    if (length % radix == 0) return length == 16 ? 4 : radix;
  }
  return length;
}

}  // namespace

Fourier::Fourier(const Mesh& mesh) {
  int before = 1;
  for (const int points : mesh.points) {
    for (int done = 1; done < points;) {
      const int radix = RadixOf(points / done);
      Matrix forth(radix, done * radix);
      for (int column = 0; column < done * radix; ++column) {
        const int wave = column / radix + done * (column % radix);
        for (int row = 0; row < radix; ++row) {
          forth(row, column) = Number(PhaseFactor(1.0 * wave * row / (done * radix)));
        }
      }
      passes_.push_back(
          {before, done, radix, {forth, forth.conjugate() * (1.0F / static_cast<float>(radix))}});
      done *= radix;
    }
    before *= points;
  }
}

void Fourier::Transform(int direction, Matrix& values) const {
  constexpr ptrdiff_t kRowsInCache = 128;
  Matrix result(values.rows(), values.cols());
  for (const auto& [before, done, radix, butterflies] : passes_) {
    const ptrdiff_t batch = values.size() / (before * done * radix);
    for (ptrdiff_t block = 0; block < before * done; ++block) {
      const ptrdiff_t k = block % done;
      const Number* in = values.data() + block * radix * batch;
      Number* out = result.data() + ((block - k) * radix + k) * batch;
      for (ptrdiff_t row = 0; row < batch; row += kRowsInCache) {
        const ptrdiff_t rows = std::min(kRowsInCache, batch - row);
        Multiply({in + row, rows, radix, batch},
                 butterflies[direction].middleCols(k * radix, radix),
                 {out + row, rows, radix, done * batch});
      }
    }
    values.swap(result);
  }
}

}  // namespace frg::parquet
