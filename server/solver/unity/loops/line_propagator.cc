#include "server/solver/unity/loops/line_propagator.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <algorithm>
#include <limits>
#include <random>

#include "common/stop.h"
#include "server/solver/unity/loops/small_algebra.h"

namespace frg::unity {
namespace {

// Holds the work space for one line after another. A block is `reach` cells of the chain, so that
// hoppings join only neighbouring blocks.
class ChainSolver {
 public:
  ChainSolver(const Model& model, Complex energy, double tolerance)
      : model_(model),
        energy_(energy),
        tolerance_(tolerance),
        n_(model.lattice.size()),
        reach_(std::max(1, HoppingReach(model)[0])),
        size_(n_ * reach_) {}

  Line Solve(const Eigen::Vector3d& k) {
    SetUp(k);
    Reduce();
    Line line{};
    algebra_.Solve(bulk_, centre_.setIdentity(size_, n_), centre_);
    line.size = centre_size_ = centre_.topRows(n_).norm();
    // The block ahead on either side is -surface^-1 (the coupling back) times the present one.
    for (int side = 0; side < 2; ++side) {
      transfer_ = -couplings_[1 - side];
      algebra_.Solve(surfaces_[side], transfer_, transfer_);
      companion_.setZero(size_, size_);
      companion_.topRightCorner(size_ - n_, size_ - n_).setIdentity();
      if (side == 0) {
        companion_.bottomRows(n_) = transfer_.topRows(n_);
        window_ = centre_;
      } else {
        // The same with the cells in reverse order, moved on until the source's comes first.
        window_.resize(size_, n_);
        for (int cell = 0, other = size_ - n_; cell < size_; cell += n_, other -= n_) {
          companion_.block(size_ - n_, cell, n_, n_) = transfer_.block(size_ - n_, other, n_, n_);
          window_.middleRows(cell, n_) = centre_.middleRows(other, n_);
        }
        for (int cell = 1; cell < reach_; ++cell) Advance();
      }
      FindModes(line.sides[side]);
    }
    return line;
  }

 private:
  static constexpr int kLatestStart = 64;

  struct Attempt {
    unsigned seed;        // of the noise, or 0 for none
    double cancellation;  // the largest amplitudes, relative to g
    int patience;         // cells to wait for them to fall to that
  };

  void SetUp(const Eigen::Vector3d& k) {
    hoppings_.setZero(n_, (2 * reach_ + 1) * n_);
    for (const auto& [cell, hopping] : model_.hoppings) {
      const Complex phase = cell[1] == 0 && cell[2] == 0 ? 1 : PhaseFactor(k.dot(cell.vector()));
      hoppings_.middleCols((cell[0] + reach_) * n_, n_) += phase * hopping;
    }
    const auto fill = [&](Eigen::MatrixXcd& block, int offset) {
      block.setZero(size_, size_);
      for (int i = 0; i < reach_; ++i) {
        for (int j = 0; j < reach_; ++j) {
          const int distance = offset + j - i;
          if (std::abs(distance) > reach_) continue;
          block.block(i * n_, j * n_, n_, n_) = -hoppings_.middleCols((distance + reach_) * n_, n_);
        }
      }
    };
    fill(block_, 0);
    block_.diagonal().array() += energy_;
    fill(couplings_[0], reach_);
    fill(couplings_[1], -reach_);
  }

  // Finds `bulk_`, the inverse propagator within one block, and `surfaces_`, those at the ends of
  // half chains. At round values of mu the pieces that are eliminated have levels at mu, and the
  // couplings across them grow like 1 / w, which spoils the decay rates. The recurrence for
  // u = (z - a) / (1 - a* z) has other pieces. Its transfer matrix U gives (U + a) / (1 + a* U).
  void Reduce() {
    bulk_ = block_;
    ahead_ = couplings_;
    if (Eliminate() * std::numeric_limits<double>::epsilon() < tolerance_ * energy_.imag()) return;
    const std::array<Complex, 2> a = {{{0.2347, 0.1093}, {0.2347, -0.1093}}};  // by side
    const auto coupling = [&](int side) -> Eigen::MatrixXcd {
      return couplings_[side] + a[1 - side] * (block_ + a[1 - side] * couplings_[1 - side]);
    };
    bulk_ = (1 + std::norm(a[0])) * block_ + 2 * (a[0] * couplings_[0] + a[1] * couplings_[1]);
    ahead_ = {coupling(0), coupling(1)};
    Eliminate();
    for (int side = 0; side < 2; ++side) {
      const Eigen::MatrixXcd back = coupling(1 - side);
      algebra_.Solve(surfaces_[side] - a[1 - side] * back, a[side] * surfaces_[side] - back,
                     transfer_);
      algebra_.Multiply(couplings_[side], transfer_, product_);
      surfaces_[side] = block_ + product_;
    }
    bulk_ = surfaces_[0] + surfaces_[1] - block_;
  }

  // Eliminates every other block, again and again, until those left no longer couple. Returns the
  // largest product of the two couplings on the way.
  double Eliminate() {
    constexpr int kMostSteps = 60;
    surfaces_.fill(bulk_);
    double largest = 0;
    const double negligible = 1e-2 * tolerance_ * energy_.imag() * energy_.imag();
    for (int step = 0;; ++step) {
      const double coupling = ahead_[0].norm() * ahead_[1].norm();
      if (coupling <= negligible) return largest;
      largest = std::max(largest, coupling);
      if (step == kMostSteps) throw StatusError(absl::InternalError("a propagator does not decay"));
      // Both sides' matrices stand next to each other.
      both_.resize(size_, 2 * size_);
      both_ << ahead_[0], ahead_[1];
      algebra_.Solve(bulk_, both_, both_);
      for (int side = 0; side < 2; ++side) {
        algebra_.Multiply(ahead_[side], both_, product_);
        const auto returning = product_.middleCols((1 - side) * size_, size_);
        surfaces_[side] -= returning;
        bulk_ -= returning;
        ahead_[side] = -product_.middleCols(side * size_, size_);
      }
    }
  }

  void Advance() {
    moved_.resize(size_, n_);
    moved_.topRows(size_ - n_) = window_.bottomRows(size_ - n_);
    moved_.bottomRows(n_).noalias() = companion_.bottomRows(n_) * window_;
    window_.swap(moved_);
  }

  // What errors are relative to. That is |g(0)|, unless it all but vanishes, as it can in a gap, or
  // a flat band at mu adds 1 / w to it, beside which the other bands would be lost.
  double Scale() const {
    const double here = window_.norm();
    return std::clamp(centre_size_, here / 10, std::max(kUsualLineSize, here));
  }

  bool DiesSoon() {
    const Eigen::MatrixXcd start = window_;
    for (int x = 0; x < 16; ++x) Advance();
    const bool dies = window_.norm() <= tolerance_ * Scale();
    window_ = start;
    return dies;
  }

  // Equal ratios, as in supercells, can keep the eigensolver from converging or give it parallel
  // eigenvectors, whose amplitudes cancel and cost digits. Noise on the companion splits them.
  // Where they lack eigenvectors even in exact arithmetic, some cancellation must remain.
  void FindModes(Line::Side& side) {
    constexpr std::array<Attempt, 4> kAttempts = {
        {{0, 1e2, 8}, {1, 1e2, 16}, {2, 1e3, 32}, {3, 1e4, kLatestStart}}};
    first_window_ = window_;
    for (const Attempt& attempt : kAttempts) {
      if (Diagonalise(attempt.seed, side) && Fit(attempt, side)) return;
      window_ = first_window_;
    }
    throw StatusError(
        absl::OutOfRangeError("the loops cannot resolve this scale; raise scale_min"));
  }

  // A mode lasts velocity / w cells, so this changes g by less than the tolerance.
  Eigen::MatrixXcd Noise(unsigned seed) const {
    const double size = 0.1 * tolerance_ * std::min(1.0, energy_.imag()) / size_;
    std::mt19937 engine(seed);
    Eigen::MatrixXcd noise(size_, size_);
    for (Complex& entry : noise.reshaped()) {
      entry = size * PhaseFactor(static_cast<double>(engine()) / std::mt19937::max());
    }
    return noise;
  }

  // Modes that die within a few cells are left out, and with them the companion's null space, in
  // which it may have no eigenvectors. Long hoppings give many modes, and then it pays to wait for
  // more of them to die.
  bool Diagonalise(unsigned seed, Line::Side& side) {
    constexpr int kManyModes = 6;
    const double smallest_ratio = size_ > kManyModes ? 0.5 : 1e-3;
    modes_.resize(size_, 0);
    side.ratios.resize(0);
    if (size_ > kManyModes && DiesSoon()) return true;
    moved_ = companion_;
    if (seed != 0) moved_ += Noise(seed);
    if (eigen_.compute(moved_).info() != Eigen::Success) return false;
    kept_.clear();
    for (int j = 0; j < size_; ++j) {
      if (std::norm(eigen_.eigenvalues()[j]) > smallest_ratio * smallest_ratio) kept_.push_back(j);
    }
    if (kept_.empty()) return true;
    side.ratios = eigen_.eigenvalues()(kept_);
    if (side.ratios.cwiseAbs2().maxCoeff() >= 1) return false;
    modes_ = eigen_.eigenvectors()(Eigen::indexing::all, kept_);
    qr_.compute(modes_);
    return true;
  }

  // Moves `start` on to where the modes first fit. Waiting also helps against cancellation, if the
  // modes that cancel die soon.
  bool Fit(const Attempt& attempt, Line::Side& side) {
    side.near.resize(n_ * n_, 0);
    for (side.start = 0;; ++side.start) {
      weights_.resize(modes_.cols(), n_);
      if (modes_.cols() > 0) weights_ = qr_.solve(window_);
      moved_ = window_;
      moved_.noalias() -= modes_ * weights_;
      const double scale = Scale();
      // If a half chain has a surface state at mu, the next cell magnifies the rest by 1 / w.
      const bool fits =
          moved_.norm() <= tolerance_ * scale &&
          companion_.bottomRows(n_).lazyProduct(moved_).norm() <= 30 * tolerance_ * scale;
      if (fits && weights_.norm() <= attempt.cancellation * scale) break;
      if (side.start >= (fits ? attempt.patience : kLatestStart)) return false;
      side.near.conservativeResize(n_ * n_, side.start + 1);
      side.near.col(side.start) = window_.topRows(n_).reshaped();
      Advance();
    }
    side.amplitudes.resize(n_ * n_, modes_.cols());
    for (int j = 0; j < modes_.cols(); ++j) {
      for (int b = 0; b < n_; ++b) {
        side.amplitudes.col(j).segment(b * n_, n_) = modes_.col(j).head(n_) * weights_(j, b);
      }
    }
    return true;
  }

  const Model& model_;
  Complex energy_;
  double tolerance_;
  int n_, reach_, size_;
  double centre_size_ = 0;
  Eigen::MatrixXcd hoppings_, block_, bulk_, both_, product_, centre_, transfer_, companion_;
  Eigen::MatrixXcd moved_, modes_, weights_;
  Eigen::MatrixXcd window_, first_window_;  // g on `reach_` cells in a row
  std::array<Eigen::MatrixXcd, 2> couplings_, ahead_, surfaces_;
  std::vector<int> kept_;
  SmallAlgebra algebra_;
  Eigen::ComplexEigenSolver<Eigen::MatrixXcd> eigen_;
  Eigen::ColPivHouseholderQR<Eigen::MatrixXcd> qr_;
};

}  // namespace

Cell HoppingReach(const Model& model) {
  Cell reach{};
  for (const auto& [cell, hopping] : model.hoppings) {
    for (int i = 0; i < 3; ++i) reach[i] = std::max(reach[i], cell[i]);
  }
  return reach;
}

Line Reversed(const Line& line, const Eigen::MatrixXcd& unitary) {
  const Eigen::Index n = unitary.rows();
  Line image{{line.sides[1], line.sides[0]}, line.size};
  Eigen::MatrixXcd half(n, n);
  for (Line::Side& side : image.sides) {
    for (Eigen::MatrixXcd* matrices : {&side.near, &side.amplitudes}) {
      for (int j = 0; j < matrices->cols(); ++j) {
        Eigen::Map<Eigen::MatrixXcd> g(matrices->col(j).data(), n, n);
        half = unitary.lazyProduct(g.transpose());
        g = half.lazyProduct(unitary.adjoint());
      }
    }
  }
  return image;
}

std::vector<Line> SolveLines(const Model& model, Complex energy, double tolerance,
                             const std::vector<Eigen::Vector3d>& transverse) {
  std::vector<Line> lines(transverse.size());
  const auto solve = [&](const tbb::blocked_range<size_t>& range) {
    ChainSolver solver(model, energy, tolerance);
    for (size_t i = range.begin(); i < range.end(); ++i) {
      PollStop();
      lines[i] = solver.Solve(transverse[i]);
    }
  };
  tbb::parallel_for(tbb::blocked_range<size_t>(0, lines.size(), 16), Polling(solve));
  return lines;
}

}  // namespace frg::unity
