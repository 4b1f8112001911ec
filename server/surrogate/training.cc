#include "server/surrogate/training.h"

#include <torch/cuda.h>

#include "server/surrogate/endings.h"
#include "server/surrogate/losses.h"
#include "server/surrogate/optimizer.h"
#include "server/surrogate/parts.h"
#include "server/surrogate/report.h"

namespace frg {
namespace {

// A new network starts at the mean of what it is to give. A trained modal one has its last layer
// turned to the new principal components.
Network StartingNetwork(const pb::Model& model, const ReducedExamples& examples,
                        const Surrogate* start, torch::Device device) {
  Network network = start != nullptr
                        ? start->parts().network
                        : Network(model, examples.basis.rows(), model.request().seed());
  Layer& last = network.last_decoder_layer();
  const auto padded = [](const Eigen::MatrixXd& corner, Eigen::Index columns) {
    Eigen::MatrixXd whole = Eigen::MatrixXd::Zero(kNetworkComponents, columns);
    const Eigen::Index rows = std::min(whole.rows(), corner.rows());
    columns = std::min(columns, corner.cols());
    whole.topLeftCorner(rows, columns) = corner.topLeftCorner(rows, columns);
    return ToTensor(whole).t();
  };
  if (network.modal() && start != nullptr) {
    const Tensor turn =
        padded(examples.Project(ToMatrix(start->parts().basis)).inside, kNetworkComponents);
    last.weight = turn.mm(last.weight);
    last.bias = turn.mv(last.bias);
  } else if (network.modal()) {
    last.bias = padded(examples.coefficients.front().inside.rowwise().mean(), 1).flatten();
  } else if (start == nullptr) {
    const Eigen::VectorXd first = examples.coefficients.front().inside.col(0);
    last.bias.fill_((examples.basis * first.cast<float>()).mean() / examples.peaks.front());
    network.last_head_layer().bias = EncodeEndings(model, examples).mean(0);
  }
  network.MoveTo(device);
  return network;
}

}  // namespace

int DefaultWidth(size_t flows) { return flows < 200 ? 64 : 128; }

int DefaultSteps(const std::string& architecture, size_t flows) {
  if (architecture == "paper") return 3000;
  return static_cast<int>(std::min<size_t>(1500 + 5 * flows, 30'000));
}

TrainingSize::TrainingSize(const pb::Model& model, size_t flows, size_t frame_size, size_t budget) {
  const auto bytes_for = [&](size_t count) {
    // The basis is held up to four times, and a report compares sets of snapshots.
    const size_t frames = 4 * count + 3 * kSnapshots;
    const size_t network = model.architecture() == "paper" ? 30'000'000 + 3000 * frame_size : 0;
    return sizeof(float) *
           (frames * frame_size + 16 * flows * kSnapshots * count + 10 * flows * flows + network);
  };
  constexpr size_t kFewest = 16;
  constexpr size_t kLargeBasis = size_t{1} << 26;  // floats, which the store must hold too
  size_t count = std::clamp<size_t>(kLargeBasis / frame_size, 64, flows < 200 ? 128 : 256);
  while (count > kFewest && bytes_for(count) > budget / 2) --count;
  components = static_cast<Eigen::Index>(count);
  bytes = bytes_for(count);
}

struct Training::State {
  State(pb::Model description, StateSpacePtr frames, const ReducedExamples& reduced,
        const Surrogate* start)
      : model(std::move(description)),
        space(std::move(frames)),
        examples(reduced),
        device(torch::cuda::is_available() ? torch::kCUDA : torch::kCPU),
        network(StartingNetwork(model, examples, start, device)),
        optimizer(network.layers(), /*precondition=*/network.modal()),
        loss(model, examples, torch::TensorOptions(device)) {}

  pb::Model model;
  StateSpacePtr space;
  const ReducedExamples& examples;
  torch::Device device;
  Network network;
  Optimizer optimizer;
  Loss loss;
};

Training::Training(const pb::Model& model, StateSpacePtr space, const ReducedExamples& examples,
                   const Surrogate* start)
    : state_(std::make_unique<State>(model, std::move(space), examples, start)) {}

Training::~Training() = default;

double Training::Step(int step) {
  const pb::TrainRequest& request = state_->model.request();
  std::seed_seq seeds{request.seed(), static_cast<uint32_t>(step)};
  std::mt19937 random(seeds);
  const Tensor loss = state_->loss(state_->network, random);
  // The loss is about 1 for a network that gives zero.
  const auto value = loss.item<double>();
  if (!(value < 1e4)) {
    throw StatusError(absl::AbortedError(absl::StrCat(
        "the optimiser diverged at step ", step, " (loss ", value, "); lower --learning-rate")));
  }
  loss.backward();
  double rate = request.has_learning_rate() ? request.learning_rate()
                : state_->network.modal()   ? 3e-3
                                            : 1e-3;
  rate *= std::min(1.0, step / 50.0) * (1 - (step - 1.0) / state_->model.steps());
  state_->optimizer.Step(step, rate);
  return value;
}

Arrays Training::Checkpoint() const {
  Arrays arrays;
  state_->network.Save(arrays);
  state_->optimizer.Save(arrays);
  return arrays;
}

void Training::Resume(Arrays checkpoint) {
  state_->network.Load(checkpoint);
  state_->network.MoveTo(state_->device);
  state_->optimizer = Optimizer(state_->network.layers(), state_->network.modal());
  state_->optimizer.Load(checkpoint);
}

std::pair<std::shared_ptr<const Surrogate>, std::vector<double>> Training::Finish(
    const std::vector<Example>& calibration) const {
  const torch::NoGradGuard no_gradients;
  auto owned = std::make_unique<Surrogate::Parts>(Surrogate::Parts{state_->network});
  Surrogate::Parts& parts = *owned;
  parts.network.MoveTo(torch::kCPU);
  parts.difficulty = torch::ones({1});
  if (parts.network.modal()) {
    FitCorrection(state_->model, state_->examples, state_->loss.coefficients(), parts);
  }
  const auto surrogate =
      std::make_shared<const Surrogate>(state_->model, state_->space, std::move(owned));

  std::vector<double> errors;
  std::vector<double> ratios;
  for (const Example& example : calibration) {
    errors.push_back(TrajectoryError(*surrogate, example));
    ratios.push_back(errors.back() / surrogate->Summarise({example.point}).front().estimated_error);
  }
  // Conformal: a new flow's ratio is below the k-th of n with probability k / (n + 1). Those few
  // flows may happen to be easy, hence the margin.
  std::sort(ratios.begin(), ratios.end());
  const auto k = static_cast<size_t>(std::ceil(0.93 * static_cast<double>(ratios.size() + 1)));
  parts.difficulty *= 1.15 * ratios[std::min(k, ratios.size()) - 1];
  if (!parts.difficulty.isfinite().all().item<bool>()) {
    throw StatusError(absl::AbortedError("the trained model is not finite; lower --learning-rate"));
  }
  return {surrogate, errors};
}

}  // namespace frg
