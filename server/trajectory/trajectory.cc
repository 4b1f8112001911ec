#include "server/trajectory/trajectory.h"

#include <algorithm>

#include "common/status.h"
#include "server/numerics/parallel.h"
#include "server/numerics/step_shape.h"
#include "server/trajectory/frame_codec.h"

namespace frg {
namespace {

// Larger frames are added up one at a time, and none is kept.
constexpr size_t kLargestKeptFrame = size_t{1} << 21;  // floats

}  // namespace

size_t Trajectory::Memory(size_t frame_size) {
  // A frame is there twice, packed and unpacked, while it is being read.
  const size_t frames = frame_size > kLargestKeptFrame ? 2 : 3 * (kFramesPerStep + 1);
  return (frames + 1) * frame_size * sizeof(float);
}

Trajectory::Trajectory(stored::Layout layout, FrameLoader load)
    : layout_(std::move(layout)), load_(std::move(load)) {}

std::map<int, double> Trajectory::Weights(double time) const {
  const auto& knots = layout_.knots();
  if (knots.size() == 1) return {{0, 1.0}};
  time = std::clamp(time, start(), stop());
  const int step =
      static_cast<int>(std::upper_bound(knots.begin(), knots.end() - 1, time) - knots.begin()) - 1;
  std::map<int, double> weights;
  if (layout_.kind() == stored::Layout::STEPS) {
    int frame = step * kFramesPerStep;
    const double length = knots[step + 1] - knots[step];
    for (double weight : StepShape(length > 0 ? (time - knots[step]) / length : 1)) {
      weights[frame++] = weight;
    }
  } else {
    const int first = std::max(0, std::min(step - 1, knots.size() - 4));
    const int end = std::min(first + 4, knots.size());
    for (int i = first; i < end; ++i) {
      weights[i] = 1;
      for (int k = first; k < end; ++k) {
        if (k != i) weights[i] *= (time - knots[k]) / (knots[i] - knots[k]);
      }
    }
  }
  std::erase_if(weights, [](const auto& entry) { return entry.second == 0; });
  return weights;
}

absl::Status Trajectory::VertexAt(double time, absl::Span<float> vertex) {
  const std::map<int, double> weights = Weights(time);
  if (vertex.size() > kLargestKeptFrame) {
    std::ranges::fill(vertex, 0);
    for (const auto& [index, weight] : weights) {
      FRG_ASSIGN_OR_RETURN(const std::string packed, load_(index));
      FRG_RETURN_IF_ERROR(AddFrame(packed, static_cast<float>(weight), vertex));
    }
    return absl::OkStatus();
  }

  std::map<int, Floats> unused = std::exchange(frames_, {});
  std::vector<int> missing;
  for (const auto& [index, weight] : weights) {
    if (unused.contains(index)) {
      frames_.insert(unused.extract(index));
    } else {
      missing.push_back(index);
    }
  }
  std::vector<Floats> fresh(missing.size());
  for (Floats& frame : fresh) {
    if (!unused.empty()) frame = std::move(unused.extract(unused.begin()).mapped());
  }
  FRG_RETURN_IF_ERROR(Guarded([&] {
    ParallelFor(static_cast<int>(missing.size()), 3 * vertex.size(), [&](int i) {
      fresh[i].resize(vertex.size());
      OrThrow(DecodeFrame(OrThrow(load_(missing[i])), absl::MakeSpan(fresh[i])));
    });
    return absl::OkStatus();
  }));
  for (size_t i = 0; i < missing.size(); ++i) frames_[missing[i]] = std::move(fresh[i]);

  std::vector<Scaled> terms;
  terms.reserve(weights.size());
  for (const auto& [index, weight] : weights) {
    terms.push_back({static_cast<float>(weight), frames_[index].data()});
  }
  Combine(terms, vertex);
  return absl::OkStatus();
}

std::vector<double> Trajectory::SusceptibilitiesAt(double time) const {
  const std::map<int, double> weights = Weights(time);
  std::vector<double> values;
  for (const auto& series : layout_.susceptibilities()) {
    double& value = values.emplace_back(0);
    for (const auto& [index, weight] : weights) value += weight * series.frames(index);
  }
  return values;
}

}  // namespace frg
