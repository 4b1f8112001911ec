#include "common/numbers.h"
#include "server/surrogate/endings.h"
#include "server/surrogate/parts.h"

namespace frg {
namespace {

// Searches one input's weight at a time. Each trial is a whole fit, so it takes only a sample.
void FitMetric(const Tensor& inputs, const Tensor& path, const Tensor& residuals,
               Surrogate::Parts& parts) {
  constexpr int64_t kMostFlows = 1000;
  // Three snapshots up to the last one, since flows differ most towards their stop.
  constexpr int kSpacing = 6;
  constexpr int kFirstSnapshot = kSnapshots - 1 - 2 * kSpacing;
  const int64_t latent = path.size(2);
  const Tensor spread = Network::End(path).var(at::IntArrayRef{0}).sum().sqrt() + 1e-6;
  parts.metric = torch::cat({torch::ones({latent}) / spread, torch::full({inputs.size(1)}, 0.3)});
  const int64_t stride = (inputs.size(0) + kMostFlows - 1) / kMostFlows;
  const Tensor values = residuals.slice(0, 0, INT_MAX, stride)
                            .slice(1, kFirstSnapshot, kSnapshots, kSpacing)
                            .flatten(1);
  const auto error = [&] {
    const Tensor positions = parts.Position(inputs, path).slice(0, 0, INT_MAX, stride);
    return Interpolant::Fit(positions, values, 0, values.size(1))
        .second.add(1e-30)
        .log()
        .mean()
        .item<double>();
  };
  double least = error();
  for (double factor : {3.0, 1.7}) {
    for (int64_t i = latent; i < parts.metric.size(0); ++i) {
      for (double change : {factor, 1 / factor}) {
        for (int tries = 0; tries < 3; ++tries) {
          parts.metric[i] *= change;
          const double next = error();
          if (next < least - 1e-3) {
            least = next;
            continue;
          }
          parts.metric[i] /= change;
          break;
        }
      }
    }
  }
}

}  // namespace

void FitCorrection(const pb::Model& model, const ReducedExamples& examples,
                   const Tensor& coefficients, Surrogate::Parts& parts) {
  const Network& network = parts.network;
  const int64_t flows = coefficients.size(0);
  const Tensor inputs = InputsOf(examples.examples);
  const Tensor path = network.Integrate(inputs);
  const Tensor decoded =
      network.Decode(network.At(path, EvenTimes(0, 1, kSnapshots)).flatten(0, 1));
  const Tensor residuals =
      coefficients - torch::constant_pad_nd(decoded, {0, coefficients.size(2) - kNetworkComponents})
                         .view({kSnapshots, flows, -1})
                         .transpose(0, 1);
  const Tensor endings = EndingResiduals(network.Head(inputs, path), EncodeEndings(model, examples),
                                         DivergedOf(examples.examples));

  parts.basis = ToTensor(examples.basis);
  FitMetric(inputs, path, residuals, parts);
  const Tensor positions = parts.Position(inputs, path);
  const int64_t scored = residuals[0].numel();
  Tensor left_out;
  std::tie(parts.correction, left_out) =
      Interpolant::Fit(positions, torch::cat({residuals.flatten(1), endings}, 1), 0, scored);
  parts.correction.weights = parts.correction.weights.to(torch::kFloat);

  // The network has seen each flow, so where flows change fastest it hides some of the difficulty;
  // plain interpolation shows it.
  const Tensor plain =
      Interpolant::Fit(network.Scaled(inputs), coefficients.flatten(1), 0, scored).second;
  Eigen::Matrix2Xd sizes(2, flows);
  for (int64_t i = 0; i < flows; ++i) {
    sizes.col(i) << examples.coefficients[i].outside.sum(), examples.coefficients[i].SquaredNorm();
  }
  const Tensor outside_and_norm = ToTensor(sizes).t();
  parts.difficulty = ((left_out + 0.1 * plain + outside_and_norm[0]) / outside_and_norm[1] + 1e-12)
                         .sqrt()
                         .to(torch::kFloat);
  parts.spacing = Distances(positions, positions).fill_diagonal_(1e30).amin(1).to(torch::kFloat);
}

}  // namespace frg
