#include "server/surrogate/surrogate.h"

#include <ATen/Parallel.h>

#include "server/surrogate/endings.h"
#include "server/surrogate/parts.h"

// Null unless LibTorch's BLAS is OpenBLAS, whose threads LibTorch does not control.
extern "C" [[gnu::weak]] void openblas_set_num_threads(int);

namespace frg {
namespace {

// A mean over the nearest training flows, which grows with the distance from them.
Tensor EstimateErrors(const Surrogate::Parts& parts, const Tensor& positions) {
  const auto [distances, nearest] =
      Distances(positions, parts.correction.points)
          .topk(std::min<int64_t>(4, parts.spacing.size(0)), 1, /*largest=*/false);
  Tensor weights = (distances + 1e-9).pow(-2);
  weights /= weights.sum(1, /*keepdim=*/true);
  const Tensor difficulty = (weights * parts.difficulty.take(nearest).square()).sum(1).sqrt();
  const Tensor spacing = (weights * parts.spacing.take(nearest)).sum(1);
  return difficulty * (1 + distances.select(1, 0) / (spacing + 1e-9));
}

}  // namespace

void UseOneTorchThread() {
  if (openblas_set_num_threads != nullptr) openblas_set_num_threads(1);
  at::set_num_threads(1);
}

absl::StatusOr<StateSpacePtr> SpaceOf(const pb::Model& model, const SystemFinder& find) {
  if (!HasNetwork(model)) return nullptr;
  return SpaceOf(model.example(), model.imported_flows() || model.common_time(), find,
                 {model.solver_version()});
}

Surrogate::Surrogate(pb::Model model, StateSpacePtr space, std::unique_ptr<Parts> parts)
    : model_(std::move(model)), parts_(std::move(parts)), space_(std::move(space)) {}

Surrogate::~Surrogate() = default;

size_t Surrogate::bytes() const {
  // Beside these the networks are small.
  if (!parts_ || !parts_->network.modal()) return 0;
  return parts_->basis.nbytes() + parts_->correction.weights.nbytes();
}

absl::StatusOr<std::shared_ptr<const Surrogate>> Surrogate::Load(pb::Model model,
                                                                 StateSpacePtr space,
                                                                 Arrays arrays) {
  return Guarded([&]() -> absl::StatusOr<std::shared_ptr<const Surrogate>> {
    auto surrogate = std::make_shared<Surrogate>(std::move(model), std::move(space), nullptr);
    const pb::Model& sizes = surrogate->model();
    if (Outcomes::AreIn(arrays)) surrogate->outcomes_.emplace(sizes, arrays);
    if (!HasNetwork(sizes)) {
      if (!surrogate->outcomes_) return Invalid("the model has neither a network nor outcomes");
      return surrogate;
    }
    surrogate->parts_ =
        std::make_unique<Parts>(Parts{Network(sizes, surrogate->space().Size(), 0)});
    Parts& parts = *surrogate->parts_;
    parts.network.Load(arrays);
    parts.difficulty = TakeArray(arrays, "estimate/difficulty", {parts.network.modal() ? -1 : 1});
    if (!parts.network.modal()) return surrogate;
    const int64_t flows = parts.difficulty.size(0);
    parts.basis = TakeArray(arrays, "basis", {-1, static_cast<int64_t>(surrogate->space().Size())});
    parts.spacing = TakeArray(arrays, "estimate/spacing", {flows});
    parts.metric =
        TakeArray(arrays, "correction/metric", {sizes.latent_size() + sizes.inputs_size()});
    parts.correction = {
        TakeArray(arrays, "correction/points", {flows, parts.metric.size(0)}),
        TakeArray(arrays, "correction/weights",
                  {flows + 1, kSnapshots * parts.basis.size(0) + 2 + 2 * sizes.orders_size()})};
    return surrogate;
  });
}

Arrays Surrogate::Save() const {
  Arrays arrays = outcomes_ ? outcomes_->arrays() : Arrays();
  if (!parts_) return arrays;
  parts_->network.Save(arrays);
  for (const auto& [name, tensor] : Tensors{{"basis", parts_->basis},
                                            {"estimate/difficulty", parts_->difficulty},
                                            {"estimate/spacing", parts_->spacing},
                                            {"correction/metric", parts_->metric},
                                            {"correction/points", parts_->correction.points},
                                            {"correction/weights", parts_->correction.weights}}) {
    if (tensor.defined()) arrays[name] = ToArray(tensor);
  }
  return arrays;
}

std::vector<Surrogate::Summary> Surrogate::Summarise(const std::vector<Point>& points,
                                                     bool corrected) const {
  if (!parts_) return std::vector<Summary>(points.size());
  const c10::InferenceMode no_gradients;
  const Network& network = parts_->network;
  std::vector<Summary> summaries;
  for (const Tensor& inputs : InputsOf(points).split(128)) {
    const Tensor path = network.Integrate(inputs);
    Tensor endings = network.Head(inputs, path);
    Tensor errors = parts_->difficulty[0].expand({inputs.size(0)});
    if (network.modal()) {
      const Tensor positions = parts_->Position(inputs, path);
      const int64_t end = parts_->correction.weights.size(1);
      if (corrected) endings += parts_->correction.At(positions, end - endings.size(1), end);
      errors = EstimateErrors(*parts_, positions);
    }
    const Eigen::MatrixXf encoded = ToMatrix(endings);
    const Eigen::MatrixXf estimates = ToMatrix(errors.unsqueeze(1));
    for (Eigen::Index i = 0; i < encoded.cols(); ++i) {
      summaries.push_back(
          {DecodeEnding(model_, points[summaries.size()], encoded.col(i)), estimates(i)});
    }
  }
  return summaries;
}

Surrogate::Path Surrogate::Follow(const Point& point) const {
  const c10::InferenceMode no_gradients;
  const Network& network = parts_->network;
  Path path{point.inputs, ToMatrix(network.Integrate(ToTensor(point.inputs)).squeeze(1)), 1};
  if (model_.common_time()) {
    path.stop = (Summarise({point}).front().ending.stop - model_.start_time()) /
                (model_.max_time() - model_.start_time());
  }
  return path;
}

Eigen::MatrixXf Surrogate::Vertices(const Path& path, const std::vector<double>& shares,
                                    bool corrected) const {
  const c10::InferenceMode no_gradients;
  const Network& network = parts_->network;
  const Tensor inputs = ToTensor(path.inputs);
  const Tensor knots = ToTensor(path.knots).unsqueeze(1);
  const Tensor latents = ToTensor(Latents(path, shares));
  Eigen::MatrixXf vertices(space().Size(), shares.size());
  if (!network.modal()) {
    const Tensor largest = network.Head(inputs, knots)[0][1].exp();
    for (Eigen::Index first = 0; const Tensor& few : latents.split(4)) {
      vertices.middleCols(first, few.size(0)) = ToMatrix(network.Decode(few) * largest);
      first += few.size(0);
    }
    return vertices;
  }

  const int64_t components = parts_->basis.size(0);
  Eigen::MatrixXf coefficients = ToMatrix(
      torch::constant_pad_nd(network.Decode(latents), {0, components - kNetworkComponents}));
  if (corrected) {
    // Linear between the snapshots at which it is known.
    const auto before = [](double share) {
      return std::clamp(static_cast<int>(share * (kSnapshots - 1)), 0, kSnapshots - 2);
    };
    const int first = before(*std::min_element(shares.begin(), shares.end()));
    const int end = before(*std::max_element(shares.begin(), shares.end())) + 2;
    const Eigen::MatrixXf known = ToMatrix(
        parts_->correction.At(parts_->Position(inputs, knots), first * components, end * components)
            .view({-1, components}));
    for (Eigen::Index i = 0; i < coefficients.cols(); ++i) {
      const int k = before(shares[i]);
      const auto rest = static_cast<float>(shares[i] * (kSnapshots - 1) - k);
      coefficients.col(i) += (1 - rest) * known.col(k - first) + rest * known.col(k - first + 1);
    }
  }
  Mix(AsMatrix(parts_->basis), coefficients.cast<double>(), vertices);
  return vertices;
}

Eigen::MatrixXf Surrogate::Latents(const Path& path, std::vector<double> shares) const {
  const c10::InferenceMode no_gradients;
  for (double& share : shares) share *= path.stop;
  return ToMatrix(parts_->network.At(ToTensor(path.knots).unsqueeze(1), shares).squeeze(1));
}

Eigen::VectorXf Surrogate::KernelActivations(const Eigen::VectorXf& latent) const {
  const c10::InferenceMode no_gradients;
  return ToMatrix(parts_->network.Activations(ToTensor(latent)));
}

}  // namespace frg
