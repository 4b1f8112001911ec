#include "server/dmd/overlaps.h"

#include <tbb/parallel_reduce.h>

#include "server/dmd/product_kernels.h"
#include "server/numerics/parallel.h"

namespace frg {
namespace {

// The rows of one block, for every column, stay in the cache.
constexpr Eigen::Index kBlockRows = 512;

ColumnBlock BlockOf(const Columns& matrix, Eigen::Index first_row, Eigen::Index rows) {
  return {matrix.data() + first_row, rows, matrix.cols(), matrix.outerStride()};
}

Eigen::MatrixXd SumOverBlocks(const Columns& a, const Columns& b, bool upper_only) {
  using Rows = tbb::blocked_range<Eigen::Index>;
  return tbb::parallel_deterministic_reduce(
      Rows(0, a.rows(), 8 * kBlockRows), Eigen::MatrixXd::Zero(a.cols(), b.cols()).eval(),
      [&](const Rows& rows, Eigen::MatrixXd sum) {
        for (Eigen::Index row = rows.begin(); row < rows.end(); row += kBlockRows) {
          const Eigen::Index count = std::min(kBlockRows, rows.end() - row);
          AddOverlaps(BlockOf(a, row, count), BlockOf(b, row, count), upper_only, sum.data());
        }
        return sum;
      },
      [](const Eigen::MatrixXd& x, const Eigen::MatrixXd& y) { return (x + y).eval(); });
}

}  // namespace

Eigen::MatrixXd Overlaps(const Columns& a, const Columns& b) { return SumOverBlocks(a, b, false); }

Eigen::MatrixXd Gram(const Columns& a) {
  return SumOverBlocks(a, a, true).selfadjointView<Eigen::Upper>();
}

void Mix(const Columns& a, const Eigen::MatrixXd& weights, Eigen::Ref<Eigen::MatrixXf> out) {
  const Eigen::MatrixXf narrow = weights.cast<float>();
  ParallelFor(static_cast<int>((a.rows() + kBlockRows - 1) / kBlockRows),
              kBlockRows * weights.size() / 8, [&](Eigen::Index block) {
                const Eigen::Index row = block * kBlockRows;
                MixColumns(BlockOf(a, row, std::min(kBlockRows, a.rows() - row)), narrow.data(),
                           narrow.cols(), out.data() + row, out.outerStride());
              });
}

}  // namespace frg
