#include "server/surrogate/report.h"

#include "common/numbers.h"
#include "server/outcomes/scores.h"
#include "server/surrogate/endings.h"
#include "server/surrogate/interpolation.h"
#include "server/surrogate/losses.h"

namespace frg {
namespace {

struct Guess {
  Eigen::MatrixXf vertices;
  Ending ending;
};

Eigen::MatrixXf TrueSnapshots(const pb::Model& model, const Example& example) {
  return example.snapshots(EvenTimes(model.start_time(), example.ending.stop, kSnapshots));
}

// Of the last `count` snapshots.
double SnapshotError(const Eigen::MatrixXf& guess, const Eigen::MatrixXf& truth, int count) {
  return (guess - truth).rightCols(count).cast<double>().norm() /
         std::max(truth.rightCols(count).cast<double>().norm(), 1e-300);
}

class Scorecard {
 public:
  void Add(const Guess& guess, const Eigen::MatrixXf& snapshots, const Ending& ending) {
    trajectory_.push_back(SnapshotError(guess.vertices, snapshots, kSnapshots));
    last_.push_back(SnapshotError(guess.vertices, snapshots, 1));
    scale_.push_back(std::abs(guess.ending.stop - ending.stop));
    right_ += static_cast<int>(guess.ending.leading == ending.leading);
  }

  void Write(bool labelled, pb::Model::Score& score) const {
    *score.mutable_trajectory() = SpreadOf(trajectory_);
    *score.mutable_last_snapshot() = SpreadOf(last_);
    *score.mutable_final_scale() = SpreadOf(scale_);
    if (labelled) score.set_right_labels(right_ / static_cast<double>(trajectory_.size()));
  }

  const std::vector<double>& trajectory() const { return trajectory_; }

 private:
  std::vector<double> trajectory_, last_, scale_;
  int right_ = 0;
};

// The training flows' components and endings, interpolated in their box.
class PlainInterpolation {
 public:
  // Takes the width with the least leave-one-out error.
  PlainInterpolation(const pb::Model& model, const ReducedExamples& training,
                     const std::vector<double>& widths)
      : model_(model), training_(training) {
    const Loss data(model, training, {});
    const Tensor values =
        torch::cat({data.coefficients().flatten(1), EncodeEndings(model, training)}, 1);
    scored_ = data.coefficients()[0].numel();
    std::vector<Tensor> positions;
    positions.reserve(training.examples.size());
    for (const Example& example : training.examples) positions.push_back(PositionOf(example.point));
    double least = INFINITY;
    for (double width : widths) {
      const auto [fit, left_out] = Interpolant::Fit(torch::cat(positions), values, width, scored_);
      const auto error = left_out.sqrt().mean().item<double>();
      if (error >= least) continue;
      least = error;
      fit_ = fit;
    }
  }

  Guess operator()(const Point& point) const {
    const Eigen::VectorXf values = ToMatrix(fit_.At(PositionOf(point), 0, fit_.weights.size(1)));
    Guess guess{Eigen::MatrixXf(training_.basis.rows(), kSnapshots),
                DecodeEnding(model_, point, values.tail(values.size() - scored_))};
    Mix(training_.basis, values.head(scored_).reshaped(Eigen::AutoSize, kSnapshots).cast<double>(),
        guess.vertices);
    return guess;
  }

 private:
  Tensor PositionOf(const Point& point) const { return ToTensor(PositionIn(model_, point.inputs)); }

  const pb::Model& model_;
  const ReducedExamples& training_;
  int64_t scored_;
  Interpolant fit_;
};

// The order of the nearest training flow that diverges, or none.
std::string PlainLabel(const pb::Model& model, const ReducedExamples& training, const Point& point,
                       bool diverged) {
  const Eigen::VectorXd position = PositionIn(model, point.inputs);
  const auto distance = [&](const Example& example) {
    return example.ending.diverged ? (PositionIn(model, example.point.inputs) - position).norm()
                                   : INFINITY;
  };
  return diverged ? std::ranges::min_element(training.examples, {}, distance)->ending.leading
                  : kNoOrder;
}

}  // namespace

double TrajectoryError(const Surrogate& surrogate, const Example& truth) {
  return SnapshotError(
      surrogate.Vertices(surrogate.Follow(truth.point), EvenTimes(0, 1, kSnapshots)),
      TrueSnapshots(surrogate.model(), truth), kSnapshots);
}

pb::Model::Report MakeReport(const Surrogate& surrogate, const Outcomes& outcomes,
                             const ReducedExamples& training, const std::vector<Example>& unseen) {
  const pb::Model& model = surrogate.model();
  const auto vertices = [&](const Point& point, bool corrected) {
    return surrogate.Vertices(surrogate.Follow(point), EvenTimes(0, 1, kSnapshots), corrected);
  };
  const auto by_model = [&](const Point& point) {
    const Forecast forecast = outcomes.At(point);
    return Guess{
        vertices(point, /*corrected=*/true),
        {.stop = forecast.stop, .diverged = forecast.diverged, .leading = forecast.leading}};
  };
  const auto by_network = [&](const Point& point) {
    return Guess{vertices(point, /*corrected=*/false),
                 surrogate.Summarise({point}, /*corrected=*/false).front().ending};
  };
  const double spacing = std::pow(training.examples.size(), -1.0 / model.inputs_size());
  const std::vector<std::pair<std::string, std::function<Guess(const Point&)>>> predictors = {
      {"model", by_model},
      {"network", by_network},
      {"linear", PlainInterpolation(model, training, {0})},
      {"radial_basis",
       PlainInterpolation(model, training, {spacing / 8, spacing / 3, spacing, 2 * spacing})}};

  std::vector<Scorecard> cards(predictors.size());
  std::vector<double> ratios;
  for (const Example& example : unseen) {
    const Eigen::MatrixXf snapshots = TrueSnapshots(model, example);
    for (size_t i = 0; i < cards.size(); ++i) {
      Guess guess = predictors[i].second(example.point);
      if (guess.ending.leading.empty()) {
        guess.ending.leading = PlainLabel(model, training, example.point, guess.ending.diverged);
      }
      cards[i].Add(guess, snapshots, example.ending);
    }
    ratios.push_back(surrogate.Summarise({example.point}).front().estimated_error /
                     std::max(cards.front().trajectory().back(), 1e-12));
  }

  pb::Model::Report report;
  report.set_flows(static_cast<int>(unseen.size()));
  for (size_t i = 0; i < cards.size(); ++i) {
    pb::Model::Score& score = *report.add_scores();
    score.set_predictor(predictors[i].first);
    cards[i].Write(!model.imported_flows(), score);
  }
  const auto covered = std::ranges::count_if(ratios, [](double ratio) { return ratio >= 1; });
  report.set_estimate_covers(static_cast<double>(covered) / report.flows());
  report.set_estimate_ratio(Quantile(ratios, 0.5));
  return report;
}

}  // namespace frg
