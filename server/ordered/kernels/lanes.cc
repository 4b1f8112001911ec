#include "server/ordered/kernels/lanes.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "server/ordered/kernels/lanes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace frg::ordered::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;
using Real = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr int kWidth = hn::MaxLanes(kTag);

struct Number {
  Real re, im;
};

HWY_INLINE Real GetReal(const double* array, int i) { return Load(kTag, array + kWidth * i); }
HWY_INLINE void PutReal(Real x, double* array, int i) { Store(x, kTag, array + kWidth * i); }
HWY_INLINE Number Get(const double* array, int i) {
  return {GetReal(array, 2 * i), GetReal(array, 2 * i + 1)};
}
HWY_INLINE void Put(Number x, double* array, int i) {
  PutReal(x.re, array, 2 * i);
  PutReal(x.im, array, 2 * i + 1);
}
HWY_INLINE Number Nought() { return {Zero(kTag), Zero(kTag)}; }
HWY_INLINE Number Negative(Number x) { return {Neg(x.re), Neg(x.im)}; }
HWY_INLINE Real Square(Number x) { return MulAdd(x.re, x.re, Mul(x.im, x.im)); }
HWY_INLINE Number Scaled(Real factor, Number x) { return {Mul(factor, x.re), Mul(factor, x.im)}; }
HWY_INLINE Number Reciprocal(Number x) {
  return Scaled(Div(Set(kTag, 1), Square(x)), {x.re, Neg(x.im)});
}
// sum + a b
HWY_INLINE Number Plus(Number sum, Number a, Number b) {
  return {NegMulAdd(a.im, b.im, MulAdd(a.re, b.re, sum.re)),
          MulAdd(a.im, b.re, MulAdd(a.re, b.im, sum.im))};
}
// sum + conj(a) b
HWY_INLINE Number PlusConj(Number sum, Number a, Number b) {
  return {MulAdd(a.im, b.im, MulAdd(a.re, b.re, sum.re)),
          NegMulAdd(a.im, b.re, MulAdd(a.re, b.im, sum.im))};
}
HWY_INLINE Number Times(Number a, Number b) { return Plus(Nought(), a, b); }
// The same as PlusConj for a running sum, whose next step then waits for one addition alone.
HWY_INLINE Number Accumulated(Number sum, Number a, Number b) {
  return {Add(sum.re, MulAdd(a.im, b.im, Mul(a.re, b.re))),
          Add(sum.im, NegMulAdd(a.im, b.re, Mul(a.re, b.im)))};
}
// Keeps a norm that divides away from 0.
HWY_INLINE Real Nudged(Real x) { return Add(x, CopySign(Set(kTag, 1e-100), x)); }

int LanesSimd() { return kWidth; }

void AddTermsSimd(int size, absl::Span<const Term> terms, const std::complex<double>* values,
                  const double* phases, double* matrix) {
  for (const auto& [row, column, cell] : terms) {
    const Number value{Set(kTag, values->real()), Set(kTag, values->imag())};
    const int at = column * size + row;
    Put(Plus(Get(matrix, at), value, Get(phases, cell)), matrix, at);
    ++values;
  }
}

// Householder's reflections 1 - tau v v+ leave a real tridiagonal matrix. Each v takes the place of
// the column that it has cleared.
HWY_INLINE void Tridiagonalise(int size, double* matrix, double* diagonal, double* beside,
                               double* taus, double* w) {
  for (int k = 0; k + 1 < size; ++k) {
    double* v = matrix + 2 * kWidth * k * size;
    Number first = Get(v, k + 1);
    first.re = Nudged(first.re);
    Real square = Square(first);
    for (int i = k + 2; i < size; ++i) square = Add(square, Square(Get(v, i)));
    const Real beta = Neg(CopySign(Sqrt(square), first.re));
    const Number rest{Sub(first.re, beta), first.im};
    const Number tau = Scaled(Div(Set(kTag, -1), beta), rest);
    const Number scale = Reciprocal(rest);
    Put({Set(kTag, 1), Zero(kTag)}, v, k + 1);
    for (int i = k + 2; i < size; ++i) Put(Times(scale, Get(v, i)), v, i);
    Put(tau, taus, k);
    PutReal(beta, beside, k);

    // w = tau A v - (tau / 2) (tau A v)+ v v, and then A -= v w+ + w v+.
    for (int i = k + 1; i < size; ++i) Put(Nought(), w, i);
    Number overlap = Nought();
    for (int j = k + 1; j < size; ++j) {
      const double* column = matrix + 2 * kWidth * j * size;
      const Number own = Get(v, j);
      Number sum = Plus(Get(w, j), {Get(column, j).re, Zero(kTag)}, own);
      for (int i = j + 1; i < size; ++i) {
        Put(Plus(Get(w, i), Get(column, i), own), w, i);
        sum = Accumulated(sum, Get(column, i), Get(v, i));
      }
      sum = Times(tau, sum);
      Put(sum, w, j);
      overlap = PlusConj(overlap, sum, own);
    }
    const Number share = Scaled(Set(kTag, -0.5), Times(tau, overlap));
    for (int i = k + 1; i < size; ++i) Put(Plus(Get(w, i), share, Get(v, i)), w, i);
    for (int j = k + 1; j < size; ++j) {
      double* column = matrix + 2 * kWidth * j * size;
      const Number minus_v = Negative(Get(v, j));
      const Number minus_w = Negative(Get(w, j));
      for (int i = j; i < size; ++i) {
        Put(PlusConj(PlusConj(Get(column, i), minus_w, Get(v, i)), minus_v, Get(w, i)), column, i);
      }
    }
  }
  for (int k = 0; k < size; ++k) PutReal(Get(matrix, k * size + k).re, diagonal, k);
}

// One QL step on the rows from `first` on, with Wilkinson's shift. The shift is explicit, so the
// step passes over the zeros at which some lane's matrix falls apart.
HWY_INLINE void QlStep(int size, int first, double* diagonal, double* beside, double* states) {
  const Real half =
      Mul(Set(kTag, 0.5), Sub(GetReal(diagonal, first + 1), GetReal(diagonal, first)));
  const Real square = Mul(GetReal(beside, first), GetReal(beside, first));
  const Real root = Nudged(Add(half, CopySign(Sqrt(MulAdd(half, half, square)), half)));
  const Real shift = Sub(GetReal(diagonal, first), Div(square, root));
  Real pivot = Sub(GetReal(diagonal, size - 1), shift);
  Real cosine = Set(kTag, 1);
  Real sine = Zero(kTag);
  for (int i = size - 2; i >= first; --i) {
    pivot = Nudged(pivot);
    const Real off = GetReal(beside, i);
    const Real own = Sub(GetReal(diagonal, i), shift);
    const Real turned = Mul(cosine, off);
    const Real kept = Mul(cosine, pivot);
    const Real norm = Sqrt(MulAdd(pivot, pivot, Mul(off, off)));
    const Real inverse = Div(Set(kTag, 1), norm);
    PutReal(Mul(sine, norm), beside, i + 1);
    sine = Mul(off, inverse);
    cosine = Mul(pivot, inverse);
    pivot = NegMulAdd(sine, turned, Mul(cosine, own));
    PutReal(Add(MulAdd(sine, MulAdd(cosine, turned, Mul(sine, own)), kept), shift), diagonal,
            i + 1);
    for (int row = 0; states != nullptr && row < size; ++row) {
      const int at = 2 * (i * size + row);
      const Real left = GetReal(states, at);
      const Real right = GetReal(states, at + 2 * size);
      PutReal(NegMulAdd(sine, right, Mul(cosine, left)), states, at);
      PutReal(MulAdd(sine, left, Mul(cosine, right)), states, at + 2 * size);
    }
  }
  PutReal(Mul(sine, pivot), beside, first);
  PutReal(MulAdd(cosine, pivot, shift), diagonal, first);
}

// Takes the tridiagonal matrix's eigenvectors to those of the whole one.
HWY_INLINE void Reflect(int size, const double* matrix, const double* taus, double* states) {
  for (int k = size - 2; k >= 0; --k) {
    const double* v = matrix + 2 * kWidth * k * size;
    const Number minus_tau = Negative(Get(taus, k));
    for (int n = 0; n < size; ++n) {
      double* state = states + 2 * kWidth * n * size;
      Number overlap = Nought();
      for (int i = k + 1; i < size; ++i) overlap = Accumulated(overlap, Get(v, i), Get(state, i));
      overlap = Times(minus_tau, overlap);
      for (int i = k + 1; i < size; ++i) Put(Plus(Get(state, i), overlap, Get(v, i)), state, i);
    }
  }
}

void DiagonaliseSimd(int size, double* matrix, double* levels, double* states, double* work) {
  constexpr int kMostSteps = 40;  // two or three are usual
  double* taus = work + 2 * kWidth * size;
  double* beside = taus + 2 * kWidth * size;
  Tridiagonalise(size, matrix, levels, beside, taus, work);
  if (states != nullptr) {
    std::fill_n(states, 2 * kWidth * size * size, 0.0);
    for (int n = 0; n < size; ++n) PutReal(Set(kTag, 1), states, 2 * (n * size + n));
  }
  Real negligible = Zero(kTag);
  for (int i = 0; i + 1 < size; ++i) {
    negligible = Max(negligible, Add(Abs(GetReal(levels, i)), Abs(GetReal(beside, i))));
  }
  negligible = MulAdd(negligible, Set(kTag, 1e-12), Set(kTag, 1e-90));
  for (int first = 0; first + 1 < size; ++first) {
    for (int step = 0; step < kMostSteps; ++step) {
      if (AllFalse(kTag, Gt(Abs(GetReal(beside, first)), negligible))) break;
      QlStep(size, first, levels, beside, states);
    }
  }
  if (states != nullptr) Reflect(size, matrix, taus, states);
}

void AddDensitySimd(int size, absl::Span<const Term> terms, const double* phases,
                    const double* states, const double* weights, double* sums) {
  Number density = Nought();
  for (int i = 0; i < std::ssize(terms); ++i) {
    const auto& [row, column, cell] = terms[i];
    if (i == 0 || row != terms[i - 1].row || column != terms[i - 1].column) {
      density = Nought();
      for (int n = 0; n < size; ++n) {
        density = Accumulated(density, Get(states, n * size + row),
                              Scaled(GetReal(weights, n), Get(states, n * size + column)));
      }
    }
    Put(Plus(Get(sums, i), density, Get(phases, cell)), sums, i);
  }
}

void AddProductSimd(int size, const double* a, const double* b, double* out) {
  for (int j = 0; j < size; ++j) {
    for (int k = 0; k < size; ++k) {
      const Number factor = Get(b, j * size + k);
      for (int i = 0; i < size; ++i) {
        Put(Plus(Get(out, j * size + i), Get(a, k * size + i), factor), out, j * size + i);
      }
    }
  }
}

// Gauss-Jordan elimination by columns.
void InvertSimd(int size, double* matrix) {
  for (int k = 0; k < size; ++k) {
    double* pivots = matrix + 2 * kWidth * k * size;
    const Number scale = Reciprocal(Get(pivots, k));
    Put({Set(kTag, 1), Zero(kTag)}, pivots, k);
    for (int i = 0; i < size; ++i) Put(Times(scale, Get(pivots, i)), pivots, i);
    for (int j = 0; j < size; ++j) {
      if (j == k) continue;
      double* column = matrix + 2 * kWidth * j * size;
      const Number factor = Negative(Get(column, k));
      Put(Nought(), column, k);
      for (int i = 0; i < size; ++i) Put(Plus(Get(column, i), factor, Get(pivots, i)), column, i);
    }
  }
}

}  // namespace frg::ordered::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace frg::ordered {

HWY_EXPORT(LanesSimd);
HWY_EXPORT(AddTermsSimd);
HWY_EXPORT(DiagonaliseSimd);
HWY_EXPORT(AddDensitySimd);
HWY_EXPORT(AddProductSimd);
HWY_EXPORT(InvertSimd);

int Lanes() { return HWY_DYNAMIC_DISPATCH(LanesSimd)(); }

void AddTerms(int size, absl::Span<const Term> terms, const std::complex<double>* values,
              const double* phases, double* matrix) {
  HWY_DYNAMIC_DISPATCH(AddTermsSimd)(size, terms, values, phases, matrix);
}

void Diagonalise(int size, double* matrix, double* levels, double* states, double* work) {
  HWY_DYNAMIC_DISPATCH(DiagonaliseSimd)(size, matrix, levels, states, work);
}

void AddDensity(int size, absl::Span<const Term> terms, const double* phases, const double* states,
                const double* weights, double* sums) {
  HWY_DYNAMIC_DISPATCH(AddDensitySimd)(size, terms, phases, states, weights, sums);
}

void AddProduct(int size, const double* a, const double* b, double* out) {
  HWY_DYNAMIC_DISPATCH(AddProductSimd)(size, a, b, out);
}

void Invert(int size, double* matrix) { HWY_DYNAMIC_DISPATCH(InvertSimd)(size, matrix); }

}  // namespace frg::ordered
#endif
