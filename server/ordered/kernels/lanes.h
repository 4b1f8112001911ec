// Linear algebra on several small complex matrices at once, one in each SIMD lane.
//
// A real number is Lanes() doubles, and a complex one is its real part and then its imaginary one.
// Matrices are stored by columns. Arrays must be `Doubles`, which start on a cache line.
#pragma once

#include <complex>
#include <vector>

#include "absl/types/span.h"
#include "server/numerics/arrays.h"

namespace frg::ordered {

using Doubles = std::vector<double, CacheAligned<double>>;

int Lanes();

// A term of a matrix's lower triangle, which goes with the phase of one cell.
struct Term {
  int row, column, cell;
};

// Adds each term's value times its phase to the matrix.
void AddTerms(int size, absl::Span<const Term> terms, const std::complex<double>* values,
              const double* phases, double* matrix);

// The eigenvalues of a Hermitian matrix in any order, and its eigenvectors unless `states` is null.
// It reads and overwrites the lower triangle. `work` holds 3 `size` complex numbers.
void Diagonalise(int size, double* matrix, double* levels, double* states, double* work);

// Adds to each term's sum its phase times the sum over n of weights[n] <column|n><n|row>.
void AddDensity(int size, absl::Span<const Term> terms, const double* phases, const double* states,
                const double* weights, double* sums);

// out += a b
void AddProduct(int size, const double* a, const double* b, double* out);

// In place and without pivoting, which is safe if the imaginary part is positive definite.
void Invert(int size, double* matrix);

}  // namespace frg::ordered
