#include "server/solver/parquet/equation/ladder.h"

#include <algorithm>
#include <cmath>

#include "common/stop.h"
#include "server/solver/parquet/algebra/spectrum.h"

namespace frg::parquet {
namespace {

// The matrices of one star after another. An index (bond, s) has s fastest.
class Ladder {
 public:
  Ladder(const Torus& torus, const SharedEntries& shared, const LadderInput& input)
      : torus_(torus),
        shared_(shared),
        input_(input),
        bonds_(torus.bonds()),
        width_(static_cast<int>(input.loops.rows())),
        size_(bonds_ * width_),
        defers_(shared.is_local && input.wanted.is_local),
        result_{Matrix::Zero(width_ * width_, input.wanted.size()),
                Matrix(bonds_, bonds_ * torus.stars())} {
    for (Matrix* each : {&j_, &x_, &phi_, &mean_x_}) each->setZero(size_, size_);
    for (Matrix* each : {&ones_, &row_, &jl_, &tall_, &y_row_}) each->setZero(size_, bonds_);
    for (Matrix* each : {&l_, &column_, &lj_, &y_column_, &wide_}) each->setZero(bonds_, size_);
    for (Matrix* each : {&p0_, &p_, &w_, &small_, &other_, &second_}) each->setZero(bonds_, bonds_);
    for (int b = 0; b < bonds_; ++b) ones_.col(b).segment(b * width_, width_).setOnes();
  }

  LadderResult Solve(Matrix& z) && {
    for (int star = 0; star < torus_.stars(); ++star) {
      PollStop();
      if (star == 0 || !shared_.is_local) SetIrreducible(star);
      SetLoop(star);
      SumLadder();
      Screen(star);
      AddReducible(star);
      AddClosing(star, z);
    }
    if (defers_) {
      Multiply(mean_x_, j_, phi_);
      Gather(0, 1);
    }
    const Pair pair = torus_.layout().channels()[input_.channel].pair;
    result_.reducible = input_.wanted.Symmetrised(pair, width_, result_.reducible);
    return std::move(result_);
  }

 private:
  Complex Phase(int star, const Cell& cell) const {
    return cell == Cell{} ? 1 : PhaseFactor(torus_.layout().stars()[star].q.dot(cell.vector()));
  }

  auto BlockOf(Matrix& matrix, const unity::Entry& entry) const {
    return matrix.block(entry.row * width_, entry.column * width_, width_, width_);
  }

  void SetIrreducible(int star) {
    j_.setZero();
    for (int e = 0; e < shared_.size(); ++e) {
      BlockOf(j_, shared_.entries[e]) += Number(Phase(star, shared_.entries[e].cell)) *
                                         Matrix::Map(&input_.irreducible(0, e), width_, width_);
    }
  }

  // l_ has the blocks L(s) interleaved, and so multiplies a vector to sum L(s) v(s).
  void SetLoop(int star) {
    const Number* values = &input_.loops(0, torus_.PointOf(star) * bonds_ * bonds_);
    for (int c = 0; c < bonds_; ++c) {
      for (int r = 0; r < bonds_; ++r) {
        for (int s = 0; s + 1 < width_; ++s) l_(r, c * width_ + s) = *values++;
        p0_(r, c) = *values++;
      }
    }
  }

  // Leaves (1 + J L)^-1 - 1 in x_.
  void SumLadder() {
    for (int s = 0; s < width_; ++s) {
      Multiply({&j_(0, s), size_, bonds_, width_ * size_}, {&l_(0, s), bonds_, bonds_, size_},
               {&x_(0, s), size_, bonds_, width_ * size_});
    }
    Multiply(x_, ones_, jl_);
    x_.diagonal().array() += 1;
    const double pivot = Invert(x_);
    if (input_.is_static) result_.stability.pivot = std::min(result_.stability.pivot, pivot);
    x_.diagonal().array() -= 1;

    Multiply(x_, ones_, row_);
    p_ = p0_;
    MultiplyAdd(l_, row_, p_);
    row_ += ones_;
    Multiply(l_, j_, lj_);
    Multiply(l_, x_, wide_);
    Multiply(wide_, j_, column_);
    column_ = ones_.transpose() - lj_ - column_;
  }

  void Screen(int star) {
    const Matrix& u = torus_.bare(input_.channel, star);
    result_.polarisation.middleCols(star * bonds_, bonds_) = p_;
    if (input_.is_static) {
      const double margin = MarginOf(u, p_);
      if (margin < result_.stability.margin) {
        result_.stability.margin = margin;
        result_.stability.star = star;
      }
      if (margin < input_.floor) {
        p_ *= static_cast<float>((1 - KeptMargin(margin, input_.floor)) / (1 - margin));
      }
    }
    small_.setIdentity();
    MultiplyAdd(u, p_, small_);
    Invert(small_);
    Multiply(small_, u, w_);
    Multiply(row_, w_, y_row_);
  }

  void AddReducible(int star) {
    const Matrix& u = torus_.bare(input_.channel, star);
    for (int c = 0; c < bonds_; ++c) {
      for (int r = 0; r < bonds_; ++r) BlockOf(phi_, {r, c}).setConstant(-u(r, c));
    }
    MultiplyAdd(y_row_, column_, phi_);
    if (defers_) {
      mean_x_ += static_cast<float>(torus_.Share(star)) * x_;
    } else {
      MultiplyAdd(x_, j_, phi_);
    }
    Gather(star, torus_.Share(star));
  }

  void Gather(int star, double share) {
    for (int e = 0; e < input_.wanted.size(); ++e) {
      const unity::Entry& entry = input_.wanted.entries[e];
      Matrix::Map(&result_.reducible(0, e), width_, width_) +=
          Number(share * Phase(star, -entry.cell)) * BlockOf(phi_, entry);
    }
  }

  // Leaves -Y in y_row_ and its mirror image in y_column_, and for charge the second order too.
  void FindY(int star) {
    const Matrix& u = torus_.bare(input_.channel, star);
    Multiply(u, p0_, other_);
    small_ = -u;
    MultiplyAdd(other_, u, small_);
    if (input_.channel == kCharge) {
      // 2 U_D is the difference of U for charge and for spin.
      second_ = torus_.bare(kSpin, star) - u;
      Multiply(other_, second_, p_);
      Multiply(second_, p0_, other_);
      MultiplyAdd(other_, u, p_);
      small_ += 0.5F * p_;
    }
    MultiplyAdd(jl_, u, y_row_);
    MultiplyAdd(ones_, small_, y_row_);
    for (int i = 0; i < size_; ++i) y_column_.col(i) = small_.col(i / width_);
    MultiplyAdd(w_, column_, y_column_);
    MultiplyAdd(u, lj_, y_column_);
  }

  void AddClosing(int star, Matrix& z) {
    constexpr std::array<float, kChannels> kFactors = {1, -1.5, -0.5};
    FindY(star);
    if (input_.channel == kPairing) {
      small_.setZero();
      for (int b = 0; b < bonds_; ++b) {
        const Bond& bond = torus_.bond(b);
        small_(b, b) = 2;
        small_(b, torus_.layout().bonds().Find(bond.Reversed())) -= Number(Phase(star, bond.cell));
      }
      Multiply(y_row_, small_, tall_);
      Multiply(small_, y_column_, wide_);
      y_row_.swap(tall_);
      y_column_.swap(wide_);
    }
    const float factor =
        kFactors[input_.channel] * static_cast<float>(torus_.layout().stars()[star].size) / 2;
    Number* out = &z(0, torus_.PointOf(star) * bonds_ * bonds_);
    for (int c = 0; c < bonds_; ++c) {
      for (int r = 0; r < bonds_; ++r) {
        for (int s = 0; s < width_; ++s) {
          *out++ += factor * (y_row_(r * width_ + s, c) + y_column_(r, c * width_ + s));
        }
      }
    }
  }

  const Torus& torus_;
  const SharedEntries& shared_;
  const LadderInput& input_;
  int bonds_, width_, size_;
  bool defers_;  // a J that does not depend on q is a factor of the whole sum over q
  LadderResult result_;
  Matrix j_, x_, phi_, mean_x_;               // (bond, s) by (bond, s)
  Matrix ones_, row_, jl_, y_row_, tall_;     // (bond, s) by bond
  Matrix l_, column_, lj_, y_column_, wide_;  // bond by (bond, s)
  Matrix p0_, p_, w_, small_, other_, second_;
};

}  // namespace

LadderResult SolveLadder(const Torus& torus, const SharedEntries& shared, const LadderInput& input,
                         Matrix& z) {
  return Ladder(torus, shared, input).Solve(z);
}

double MarginOf(const Matrix& bare, const Matrix& polarisation) {
  if (!polarisation.allFinite()) return -INFINITY;
  // U P has the eigenvalues of the Hermitian P^1/2 U P^1/2.
  const Spectrum p(polarisation.cast<Complex>());
  const Eigen::MatrixXcd root = p.With(p.values.cwiseMax(0).cwiseSqrt());
  const Eigen::MatrixXcd u = bare.cast<Complex>();
  const Eigen::MatrixXcd half = root.lazyProduct(u);
  return 1 + Spectrum(half.lazyProduct(root)).values[0];
}

}  // namespace frg::parquet
