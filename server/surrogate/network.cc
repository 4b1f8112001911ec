#include "server/surrogate/network.h"

#include <array>

#include "server/surrogate/convolution.h"
#include "server/surrogate/surrogate.h"

namespace frg {
namespace {

// Of the paper's decoder, before its convolutions.
constexpr size_t kDenseDecoderLayers = 2;

// Uniform in +-1/sqrt(fan-in), from our own generator: LibTorch's is shared by the whole process.
Layer RandomLayer(std::string name, at::IntArrayRef shape, int64_t outputs, int64_t fan_in,
                  std::mt19937& random) {
  const auto uniform = [&](at::IntArrayRef sizes) {
    Tensor tensor = torch::empty(sizes);
    std::generate_n(tensor.data_ptr<float>(), tensor.numel(), [&] {
      return static_cast<float>((std::ldexp(random(), -31) - 1) / std::sqrt(fan_in));
    });
    return tensor;
  };
  return {std::move(name), uniform(shape), uniform({outputs})};
}

std::vector<Layer> DenseLayers(const std::string& name, const std::vector<int64_t>& sizes,
                               std::mt19937& random) {
  std::vector<Layer> layers;
  for (size_t i = 0; i + 1 < sizes.size(); ++i) {
    layers.push_back(RandomLayer(absl::StrCat(name, "/", i), {sizes[i + 1], sizes[i]}, sizes[i + 1],
                                 sizes[i], random));
  }
  return layers;
}

// From 128 x 1 x 1 x 1. The paper's sides are 8, 22, 46, 47, 48, 48. For other N the first two
// kernels scale with it, the last side is the smallest that covers N, and Decode crops the rest.
void AddConvolutions(int64_t nk, std::vector<Layer>& layers, std::mt19937& random) {
  const int64_t second_side = std::max<int64_t>(1, (nk - 3) / 2);
  const int64_t second_kernel = std::min<int64_t>(8 - second_side % 2, second_side);
  const int64_t first_kernel = (second_side - second_kernel) / 2 + 1;
  int64_t channels = 128;
  for (const auto& [outputs, kernel, stride] :
       std::vector<std::array<int64_t, 3>>{{32, first_kernel, 2},
                                           {16, second_kernel, 2},
                                           {8, 4, 2},
                                           {4, 2, 1},
                                           {2, 2, 1},
                                           {1, 1, 1}}) {
    // An output sees one in `stride` of the weights along each axis, and only one on a single cell.
    const int64_t seen = layers.size() == kDenseDecoderLayers ? 1 : (kernel + stride - 1) / stride;
    layers.push_back(RandomLayer(absl::StrCat("decoder/", layers.size()),
                                 {channels, outputs, kernel, kernel, kernel}, outputs,
                                 channels * seen * seen * seen, random));
    if (layers.size() > kDenseDecoderLayers + 1) layers.back().bias.zero_();
    layers.back().stride = stride;
    channels = outputs;
  }
}

// Dense layers, with ELU after each but the last.
Tensor Apply(absl::Span<const Layer> layers, Tensor x) {
  for (const Layer& layer : layers) {
    if (&layer != layers.data()) x = torch::elu(x);
    x = torch::linear(x, layer.weight, layer.bias);
  }
  return x;
}

}  // namespace

Network::Network(const pb::Model& model, size_t frame_size, uint32_t seed)
    : modal_(model.architecture() == "modal"),
      nk_(model.nk()),
      frame_size_(static_cast<int64_t>(frame_size)),
      steps_(model.common_time() ? 8 : 4) {
  const int64_t inputs = model.inputs_size();
  const int64_t latent = model.latent_size();
  const int64_t width = model.width();
  const bool paper = model.architecture() == "paper" && nk_ >= 2 && nk_ <= kMaxPaperPatches &&
                     frame_size_ % (nk_ * nk_) == 0 && frame_size_ <= nk_ * nk_ * nk_;
  if ((!modal_ && !paper) || inputs < 1 || inputs > kMaxInputs || latent < 2 || latent > 256 ||
      width < 1 || width > 1024 || model.orders_size() > 64) {
    Refuse("the model's architecture or sizes are not valid");
  }
  std::mt19937 random(seed);
  if (modal_) {
    encoder_ = DenseLayers("encoder", {inputs, width, width, width, latent}, random);
    kernel_ = DenseLayers("kernel", {latent, width, latent}, random);
    decoder_ =
        DenseLayers("decoder", {latent, width * 3 / 2, width * 3 / 2, kNetworkComponents}, random);
    // Phase borders are sharp, and steep first features find them sooner.
    encoder_.front().weight *= 3;
    encoder_.front().bias *= 3;
  } else {
    encoder_ = DenseLayers("encoder", {inputs, 8, 64, 128, 256, 512, latent}, random);
    kernel_ = DenseLayers("kernel", {latent, 512, 512, latent}, random);
    decoder_ = DenseLayers("decoder", {latent, 128, 128}, random);
    AddConvolutions(nk_, decoder_, random);
    // Weights of variance 1 / fan-in carry the inputs' differences through its many layers. Any
    // smaller, and the network starts as a constant that it is slow to leave.
    for (Layer* layer : layers()) layer->weight *= std::sqrt(3.0);
    encoder_.front().weight *= 2;
    encoder_.front().bias *= 3;
    decoder_.back().weight *= 0.1;  // a vertex is mostly far below its largest entry
  }
  head_ = DenseLayers("head", {modal_ ? latent : inputs, width, width, 2 + 2 * model.orders_size()},
                      random);

  Eigen::Matrix2Xd box(2, inputs);
  for (int i = 0; i < inputs; ++i) box.col(i) << model.inputs(i).low(), model.inputs(i).high();
  centre = ToTensor(box.colwise().mean().transpose()).flatten();
  half_width = ToTensor((box.row(1) - box.row(0)).transpose() / 2).flatten();
}

std::vector<Layer*> Network::layers() {
  std::vector<Layer*> all;
  for (auto* part : {&encoder_, &kernel_, &decoder_, &head_}) {
    for (Layer& layer : *part) all.push_back(&layer);
  }
  return all;
}

void Network::Load(Arrays& arrays) {
  for (Layer* layer : layers()) {
    layer->weight = TakeArray(arrays, layer->name + "/weight", layer->weight.sizes());
    layer->bias = TakeArray(arrays, layer->name + "/bias", layer->bias.sizes());
  }
  centre = TakeArray(arrays, "inputs/centre", centre.sizes());
  half_width = TakeArray(arrays, "inputs/half_width", half_width.sizes());
}

void Network::Save(Arrays& arrays) const {
  for (const auto* part : {&encoder_, &kernel_, &decoder_, &head_}) {
    for (const Layer& layer : *part) {
      arrays[layer.name + "/weight"] = ToArray(layer.weight);
      arrays[layer.name + "/bias"] = ToArray(layer.bias);
    }
  }
  arrays["inputs/centre"] = ToArray(centre);
  arrays["inputs/half_width"] = ToArray(half_width);
}

void Network::MoveTo(torch::Device device, torch::Dtype type) {
  std::vector<Tensor*> tensors = {&centre, &half_width};
  for (Layer* layer : layers()) tensors.insert(tensors.end(), {&layer->weight, &layer->bias});
  for (Tensor* tensor : tensors) *tensor = tensor->detach().to(device, type, false, /*copy=*/true);
}

Tensor Network::Integrate(const Tensor& inputs) const {
  const double step = 1.0 / steps_;
  std::vector<Tensor> knots = {Apply(encoder_, Scaled(inputs))};
  std::vector<Tensor> slopes = {Apply(kernel_, knots.back())};
  for (int i = 0; i < steps_; ++i) {
    const Tensor middle = torch::add(knots.back(), slopes.back(), step / 2);
    knots.push_back(torch::add(knots.back(), Apply(kernel_, middle), step));
    slopes.push_back(Apply(kernel_, knots.back()));
  }
  knots.insert(knots.end(), slopes.begin(), slopes.end());
  return torch::stack(knots);
}

Tensor Network::At(const Tensor& path, const std::vector<double>& s) const {
  Eigen::MatrixXd weights = Eigen::MatrixXd::Zero(path.size(0), std::ssize(s));
  for (Eigen::Index i = 0; i < weights.cols(); ++i) {
    const int k = std::clamp(static_cast<int>(s[i] * steps_), 0, steps_ - 1);
    const double u = s[i] * steps_ - k;
    weights(k + 1, i) = u * u * (3 - 2 * u);
    weights(k, i) = 1 - weights(k + 1, i);
    weights(steps_ + 1 + k, i) = u * (1 - u) * (1 - u) / steps_;
    weights(steps_ + 2 + k, i) = -u * u * (1 - u) / steps_;
  }
  return torch::mm(ToTensor(weights).to(path.options()), path.flatten(1))
      .view({weights.cols(), path.size(1), path.size(2)});
}

Tensor Network::Decode(const Tensor& latent) const {
  return modal_ ? Apply(decoder_, latent) : DecodeByConvolutions(latent);
}

Tensor Network::DecodeByConvolutions(const Tensor& latent) const {
  const Layer& first = decoder_[kDenseDecoderLayers];
  const int64_t first_side = first.weight.size(2);
  std::vector<TransposedConvolution> later;
  for (const Layer& layer : absl::MakeSpan(decoder_).subspan(kDenseDecoderLayers + 1)) {
    later.emplace_back(layer.weight, layer.bias, layer.stride,
                       later.empty() ? first_side : later.back().OutputSide());
  }
  // The slices that each convolution must give, from the last one back.
  const int64_t depth = frame_size_ / (nk_ * nk_);
  std::vector<Slices> wanted(later.size() + 1, {(nk_ - depth) / 2, (nk_ - depth) / 2 + depth});
  for (size_t i = later.size(); i > 0; --i) wanted[i - 1] = later[i - 1].InputFor(wanted[i]);

  // On a single cell, a transposed convolution is a matrix product.
  Tensor x = torch::elu(Apply(absl::MakeSpan(decoder_).first(kDenseDecoderLayers), latent));
  x = torch::mm(x, first.weight.flatten(1))
          .view({x.size(0), -1, first_side, first_side, first_side})
          .slice(2, wanted[0].first, wanted[0].end) +
      first.bias.view({-1, 1, 1, 1});
  for (size_t i = 0; i < later.size(); ++i) x = later[i](torch::elu(x), wanted[i + 1]);
  return x.slice(3, 0, nk_).slice(4, 0, nk_).flatten(1);
}

Tensor Network::Head(const Tensor& inputs, const Tensor& path) const {
  return Apply(head_, modal_ ? End(path) : 3 * Scaled(inputs));
}

Tensor Network::Activations(const Tensor& latent) const {
  return torch::elu(Apply(absl::MakeSpan(kernel_).first(kernel_.size() - 1), latent));
}

}  // namespace frg
