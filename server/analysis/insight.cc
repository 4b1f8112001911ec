#include "server/analysis/insight.h"

#include "common/numbers.h"
#include "common/status.h"
#include "server/analysis/model_domain.h"

namespace frg {

absl::StatusOr<pb::Analysis> Analyse(const Surrogate& surrogate,
                                     const pb::AnalyseRequest& request) {
  const pb::Model& model = surrogate.model();
  if (!HasNetwork(model)) return Invalid("model ", IdOf(model), " has no network to look into");
  const int count = request.has_points() ? request.points() : 50;
  if (count < 2 || count > 500) return Invalid("points is ", count, ", but must be from 2 to 500");
  Eigen::VectorXd inputs = CentreOf(model);
  int along = request.along().empty() ? 0 : -1;
  for (int i = 0; i < inputs.size(); ++i) {
    if (model.inputs(i).name() == request.along()) along = i;
  }
  if (along < 0) {
    return Invalid("along is '", request.along().substr(0, 40),
                   "', but must be an input of the model");
  }

  pb::Analysis analysis;
  analysis.set_model(IdOf(model));
  analysis.set_along(model.inputs(along).name());
  Eigen::MatrixXd start(model.latent_size(), count);
  Eigen::MatrixXd stop(model.latent_size(), count);
  for (int i = 0;
       double value : EvenTimes(model.inputs(along).low(), model.inputs(along).high(), count)) {
    inputs[along] = value;
    analysis.add_values(value);
    const Eigen::MatrixXf ends =
        surrogate.Latents(surrogate.Follow(PointAt(model, inputs)), {0, 1});
    start.col(i) = ends.col(0).cast<double>().normalized();
    stop.col(i++) = ends.col(1).cast<double>().normalized();
    const Eigen::VectorXf active = surrogate.KernelActivations(ends.col(1));
    analysis.add_activations()->mutable_values()->Add(active.data(), active.data() + active.size());
  }
  for (const auto& [latents, rows] : {std::pair{&start, analysis.mutable_start_correlation()},
                                      {&stop, analysis.mutable_stop_correlation()}}) {
    for (int i = 0; i < count; ++i) {
      const Eigen::VectorXd row = latents->transpose() * latents->col(i);
      rows->Add()->mutable_values()->Add(row.data(), row.data() + count);
    }
  }
  return analysis;
}

}  // namespace frg
