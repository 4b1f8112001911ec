#include "server/analysis/prediction_arrays.h"

namespace frg {
namespace {

constexpr int kAtOnce = 6;  // vertices; this fills the tiles of the product with the basis

void SendPredicted(const Surrogate& surrogate, const Point& point, const TimeRange& range,
                   const std::vector<double>& times, bool omit_vertices,
                   const ArraySender& sender) {
  std::vector<double> shares = times;
  for (double& share : shares) share = (share - range.start) / (range.stop - range.start);
  OrThrow(sender.Times(times, range));
  const Surrogate::Path path = surrogate.Follow(point);
  const Eigen::MatrixXf latents = surrogate.Latents(path, shares);
  const std::vector shape = {static_cast<uint32_t>(latents.cols()),
                             static_cast<uint32_t>(latents.rows())};
  OrThrow(sender.Small("latent", {shape, {latents.data(), latents.data() + latents.size()}}));
  if (omit_vertices) return;

  Eigen::MatrixXf batch;
  const int count = static_cast<int>(shares.size());
  const auto next = [&](int i, absl::Span<float> vertex) {
    if (i % kAtOnce == 0) {
      batch = surrogate.Vertices(
          path, {shares.begin() + i, shares.begin() + std::min(i + kAtOnce, count)});
    }
    std::copy_n(batch.col(i % kAtOnce).data(), vertex.size(), vertex.data());
    return absl::OkStatus();
  };
  OrThrow(sender.Vertices(surrogate.space().Form().name, surrogate.space(), count, next));
}

}  // namespace

size_t PredictionArrays::Memory(const Surrogate& surrogate) {
  const size_t frame = surrogate.space().Size();
  return std::max(Trajectory::Memory(frame), (2 * kAtOnce + 1) * frame * sizeof(float));
}

absl::StatusOr<PredictionArrays::Sender> PredictionArrays::Predicted(const Surrogate& surrogate,
                                                                     const Point& point,
                                                                     double stop) const {
  const TimeRange range{surrogate.model().start_scale(), surrogate.model().start_time(), stop};
  FRG_ASSIGN_OR_RETURN(const std::vector<double> times, SampleTimes(request.sampling(), range));
  return [this, &surrogate, point, range, times] {
    SendPredicted(surrogate, point, range, times, request.omit_vertices(), sender);
  };
}

absl::StatusOr<PredictionArrays::Sender> PredictionArrays::Computed(const FlowSource& source,
                                                                    uint32_t flow) const {
  FRG_ASSIGN_OR_RETURN(const pb::Flow stored, source.engine.queue().Await(flow, source.keep_going));
  FRG_ASSIGN_OR_RETURN(SampledFlow opened,
                       SampledFlow::Open(source.engine, stored, request.sampling(),
                                         /*reserves=*/false, source.keep_going));
  return [this, sampled = std::make_shared<SampledFlow>(std::move(opened))] {
    OrThrow(sampled->SendTimes(sender));
    if (!request.omit_vertices()) OrThrow(sampled->SendVertices(sender));
  };
}

}  // namespace frg
