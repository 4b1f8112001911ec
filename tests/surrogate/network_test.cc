#include "common/numbers.h"
#include "server/solver/imported/dense_space.h"
#include "server/surrogate/convolution.h"
#include "server/surrogate/losses.h"
#include "server/surrogate/report.h"
#include "server/surrogate/training.h"
#include "tests/support/helpers.h"

namespace frg {
namespace {

// Smooth made-up flows on 6^3 entries, with one input and two orders.
Example MadeUp(double x) {
  const auto snapshots = [x](const std::vector<double>& times) {
    return Eigen::MatrixXf::NullaryExpr(
               216, std::ssize(times),
               [&](Eigen::Index i, Eigen::Index t) {
                 return static_cast<float>(3 + times[t] * std::sin(0.02 * i * (1 + x) + times[t]));
               })
        .eval();
  };
  return {{Eigen::VectorXd::Constant(1, x), 2.9},
          {std::min(2 + x, 2.9), x < 0.9, Eigen::Vector2d(x, 1 - x), Eigen::Vector2d(1, 2),
           x >= 0.9  ? "none"
           : x > 0.5 ? "a"
                     : "b"},
          snapshots};
}

std::vector<Example> MadeUp(const std::vector<double>& xs) {
  std::vector<Example> examples(xs.size());
  std::transform(xs.begin(), xs.end(), examples.begin(), [](double x) { return MadeUp(x); });
  return examples;
}

pb::Model Description(const std::string& architecture, int steps) {
  pb::Model model;
  EXPECT_TRUE(FromJson(R"({"latent_size": 32, "width": 24, "nk": 6, "max_time": 2.9,
                           "inputs": [{"name": "x", "high": 1}], "orders": ["a", "b"],
                    "fixed": {"nk": 6}, "example": {"nk": 6}})",
                       model));
  model.set_architecture(architecture);
  model.set_steps(steps);
  UseOneTorchThread();
  return model;
}

TEST(Network, ThePapersHasItsPublishedSizeAndAWedgeIsItsMiddle) {
  pb::Model model = Description("paper", 1);
  for (int nk : {2, 7, 16, 40, 48}) {
    model.set_nk(nk);
    const Tensor latent = torch::ones({1, 32});
    const Tensor whole = Network(model, nk * nk * nk, 0).Decode(latent).view({nk, -1});
    const int depth = std::max(1, nk / 8);
    EXPECT_TRUE(torch::allclose(Network(model, depth * nk * nk, 0).Decode(latent).view({depth, -1}),
                                whole.narrow(0, (nk - depth) / 2, depth), 1e-4, 1e-6))
        << nk;
  }
  int64_t weights = 0;
  for (Network network(model, size_t{48} * 48 * 48, 0); const Layer* layer : network.layers()) {
    if (!layer->name.starts_with("head")) weights += layer->weight.numel() + layer->bias.numel();
  }
  EXPECT_NEAR(weights, 2.9e6, 0.05e6);
}

TEST(Network, ItsConvolutionsAreLibTorchsTransposedOnes) {
  for (const auto& [kernel, stride] : {std::pair{8, 2}, {7, 2}, {4, 2}, {2, 1}, {1, 1}}) {
    const Tensor weight = torch::randn({3, 2, kernel, kernel, kernel});
    const Tensor bias = torch::randn({2});
    const Tensor input = torch::randn({2, 3, 5, 5, 5});
    const Tensor whole = torch::conv_transpose3d(input, weight, bias, stride);
    const TransposedConvolution convolution(weight, bias, stride, 5);
    const int64_t side = convolution.OutputSide();
    for (const Slices wanted : {Slices{0, side}, {1, 4}, {side - 2, side}}) {
      const Slices given = convolution.InputFor(wanted);
      EXPECT_TRUE(torch::allclose(convolution(input.slice(2, given.first, given.end), wanted),
                                  whole.slice(2, wanted.first, wanted.end), 1e-4, 1e-4))
          << kernel << " " << stride << " " << wanted.first;
    }
  }
}

TEST(Network, GradientsThroughTheOdeMatchFiniteDifferences) {
  const ReducedExamples examples(MadeUp(EvenTimes(0, 1, 5)), 0, 16);
  for (const char* architecture : {"modal", "paper"}) {
    const pb::Model model = Description(architecture, 1);
    Network network(model, 216, 1);
    network.MoveTo(torch::kCPU, torch::kDouble);
    const Loss loss(model, examples, torch::kDouble);
    const auto value = [&] {
      std::mt19937 random(5);
      return loss(network, random);
    };
    for (Layer* layer : network.layers()) layer->weight.requires_grad_();
    value().backward();
    const torch::NoGradGuard no_gradients;
    for (Layer* layer : network.layers()) {
      const Tensor direction = layer->weight.grad() / layer->weight.grad().norm();
      layer->weight += 1e-6 * direction;
      const auto above = value().item<double>();
      layer->weight -= 2e-6 * direction;
      const double slope = (above - value().item<double>()) / 2e-6;
      layer->weight += 1e-6 * direction;
      EXPECT_NEAR(slope / layer->weight.grad().norm().item<double>(), 1, 1e-3)
          << architecture << " " << layer->name;
    }
  }
}

TEST(Training, LearnsAndAResumedRunEqualsAnUnbrokenOne) {
  const ReducedExamples examples(MadeUp(EvenTimes(0, 1, 12)), 0, 32);
  const pb::Model model = Description("modal", 400);
  const auto space = std::make_shared<DenseSpace>(6);
  Training unbroken(model, space, examples, nullptr);
  Training resumed(model, space, examples, nullptr);
  for (int step = 1; step <= 400; ++step) {
    const double loss = unbroken.Step(step);
    if (step == 330) resumed.Resume(unbroken.Checkpoint());
    ASSERT_TRUE(step <= 330 || resumed.Step(step) == loss) << step;
  }
  const auto surrogate = unbroken.Finish(MadeUp({0.13, 0.49, 0.77, 0.95})).first;
  std::vector<Outcome> known;
  known.reserve(examples.examples.size());
  for (const auto& [point, ending, snapshots] : examples.examples) {
    known.push_back({point, ending.leading, {}, ending.diverged, ending.stop, 1});
  }
  pb::Model labelled = model;
  const Outcomes outcomes(labelled, Outcomes::Tabulate(known, {}, labelled));
  const pb::Model::Report report =
      MakeReport(*surrogate, outcomes, examples, MadeUp({0.05, 0.31, 0.6, 0.97}));
  EXPECT_LT(report.scores(0).trajectory().median(), 0.005);
  EXPECT_LT(report.scores(1).trajectory().median(), 0.02);
  EXPECT_EQ(report.scores(0).right_labels(), 1);

  Arrays arrays = surrogate->Save();
  const Point point = MadeUp(0.4).point;
  const auto loaded = OrThrow(Surrogate::Load(model, space, arrays));
  EXPECT_EQ(loaded->Vertices(loaded->Follow(point), {0.7}),
            surrogate->Vertices(surrogate->Follow(point), {0.7}));
  arrays["basis"].values[3] = NAN;
  EXPECT_THAT(MessageOf(Surrogate::Load(model, space, arrays).status()),
              HasSubstr("basis is not finite"));
  arrays["kernel/0/weight"].shape = {32, 24};
  EXPECT_THAT(MessageOf(Surrogate::Load(model, space, arrays).status()),
              HasSubstr("kernel/0/weight"));
}

}  // namespace
}  // namespace frg
