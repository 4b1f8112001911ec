// Fourier transforms on a mesh, of many functions at once:
//
//   X(q) = sum over R of exp(2 pi i q.R) X(R),        X(R) = mean over q of exp(-2 pi i q.R) X(q).
//
// It is Stockham's algorithm. Each butterfly, with its twiddle factors, is a small matrix that
// multiplies all functions in one product.
#pragma once

#include <array>
#include <vector>

#include "server/solver/parquet/algebra/matrix.h"
#include "server/system/lattice.h"

namespace frg::parquet {

class Fourier {
 public:
  explicit Fourier(const Mesh& mesh);

  // The slowest index of `values` is the point of the mesh.
  void ToWaves(Matrix& values) const { Transform(0, values); }
  void ToCells(Matrix& values) const { Transform(1, values); }

 private:
  // Makes transforms of `radix` times the length from those of length `done`.
  struct Pass {
    int before, done, radix;            // `before` counts the points of slower directions
    std::array<Matrix, 2> butterflies;  // forth and back; `done` of them side by side
  };

  void Transform(int direction, Matrix& values) const;

  std::vector<Pass> passes_;
};

}  // namespace frg::parquet
