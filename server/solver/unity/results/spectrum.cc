#include "server/solver/unity/results/spectrum.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "common/eigensolver.h"
#include "common/stop.h"
#include "server/numerics/parallel.h"

namespace frg::unity {
namespace {

// One block of one channel, at all stars.
struct BlockView {
  // Frobenius' norm at each star, which bounds the eigenvalues.
  Eigen::ArrayXd Norms(int stars) const {
    Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(stars);
    block.ForEachEntry([&](int entry, int row, int column, Complex /*unit*/) {
      const Eigen::Map<const Eigen::ArrayXf> values(entries + entry * stride, stars);
      squares += (row == column ? 1 : 2) * values.cast<double>().square();
    });
    return squares.sqrt();
  }

  // The lowest eigenvalue, or `ceiling` if that is lower. A complex A + i B has the eigenvalues of
  // [[A, -B], [B, A]].
  double LowestBelow(int star, double ceiling) const {
    const int size = block.size();
    const int order = block.is_real ? size : 2 * size;
    Eigen::MatrixXd lower = Eigen::MatrixXd::Zero(order, order);
    block.ForEachEntry([&](int entry, int row, int column, Complex unit) {
      const double value = entries[entry * stride + star];
      if (unit.real() == 0) {
        lower(size + row, column) = value;
        lower(size + column, row) = -value;
        return;
      }
      lower(row, column) = value;
      if (!block.is_real) lower(size + row, size + column) = value;
    });
    if (std::isfinite(ceiling)) {
      Eigen::MatrixXd shifted = lower;
      shifted.diagonal().array() -= ceiling;
      if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(shifted).info() == Eigen::Success) return ceiling;
    }
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(lower, Eigen::EigenvaluesOnly);
    return std::min(ceiling, Converged(solver).eigenvalues()[0]);
  }

  const Block& block;
  const float* entries;
  size_t stride;
  int channel;
};

std::vector<BlockView> BlockViews(const Layout& layout, absl::Span<const float> state,
                                  int channel) {
  std::vector<BlockView> views;
  for (int c = 0; c < std::ssize(layout.channels()); ++c) {
    if (channel != kAllChannels && c != channel) continue;
    for (const Block& block : layout.blocks(layout.channels()[c].pair)) {
      const size_t first = layout.first_entry(c) + block.first_entry;
      const size_t stride = layout.padded_stars();
      views.push_back({block, &state[first * stride], stride, c});
    }
  }
  return views;
}

}  // namespace

std::vector<double> LowestByStar(const Layout& layout, absl::Span<const float> state, int channel,
                                 double ceiling) {
  std::vector<double> lowest(layout.star_count(), ceiling);
  for (const BlockView& view : BlockViews(layout, state, channel)) {
    const Eigen::ArrayXd norms = view.Norms(layout.star_count());
    const size_t cost = size_t{4} * view.block.entries() * view.block.size();
    ParallelFor(layout.star_count(), cost, [&](int star) {
      if (!(-norms[star] < lowest[star])) return;
      PollStop();
      lowest[star] = view.LowestBelow(star, lowest[star]);
    });
  }
  return lowest;
}

Lowest FindLowest(const Layout& layout, absl::Span<const float> state, int channel) {
  struct Candidate {
    double bound;
    const BlockView* view;
    int star;
  };
  const std::vector<BlockView> views = BlockViews(layout, state, channel);
  std::vector<Candidate> candidates;
  for (const BlockView& view : views) {
    const Eigen::ArrayXd norms = view.Norms(layout.star_count());
    for (int star = 0; star < norms.size(); ++star) {
      candidates.push_back({-norms[star], &view, star});
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.bound < b.bound; });
  Lowest lowest{std::numeric_limits<double>::infinity()};
  for (const auto& [bound, view, star] : candidates) {
    if (bound >= lowest.eigenvalue) break;
    PollStop();
    const double eigenvalue = view->LowestBelow(star, lowest.eigenvalue);
    if (eigenvalue < lowest.eigenvalue) lowest = {eigenvalue, view->channel, star};
  }
  return lowest;
}

}  // namespace frg::unity
