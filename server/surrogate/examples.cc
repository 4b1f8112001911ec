#include "server/surrogate/examples.h"

#include <optional>

#include "common/numbers.h"

namespace frg {

ReducedExamples::ReducedExamples(std::vector<Example> all, double start_time,
                                 Eigen::Index components)
    : examples(std::move(all)) {
  const auto snapshots_of = [&](const Example& example) {
    return example.snapshots(EvenTimes(start_time, example.ending.stop, kSnapshots));
  };
  // Far below what a surrogate resolves, and it halves the work.
  constexpr double kNegligible = 1e-4;
  std::optional<StreamingComponents> stream;
  for (const Example& example : examples) {
    const Eigen::MatrixXf snapshots = snapshots_of(example);
    if (!stream) stream.emplace(snapshots.rows(), components);
    stream->Add(snapshots, kNegligible);
    peaks.push_back(snapshots.cwiseAbs().maxCoeff());
  }
  const Subspace subspace = std::move(*stream).Finish();
  stream.reset();

  // The first component is the part that all snapshots share.
  const Eigen::MatrixXd& sizes = subspace.own().inside;
  const double varying = std::max(sizes.bottomRows(sizes.rows() - 1).norm(), 1e-2 * sizes.norm());
  const double scale = varying / std::sqrt(kSnapshots * examples.size());
  basis.resize(subspace.vectors().rows(), subspace.size());
  subspace.Expand(scale * Eigen::MatrixXd::Identity(subspace.size(), subspace.size()), basis);
  for (const Example& example : examples) coefficients.push_back(Project(snapshots_of(example)));
}

Coordinates ReducedExamples::Project(const Eigen::MatrixXf& snapshots) const {
  const double squared_scale = basis.col(0).cast<double>().squaredNorm();
  Coordinates coordinates{Overlaps(basis, snapshots) / squared_scale};
  coordinates.outside = (snapshots.cast<double>().colwise().squaredNorm() / squared_scale -
                         coordinates.inside.colwise().squaredNorm())
                            .cwiseMax(0);
  return coordinates;
}

}  // namespace frg
