#include "server/solver/unity/loops/loop_table.h"

#include <algorithm>
#include <cmath>

#include "server/system/bands.h"

namespace frg::unity {

Model InternalModel(const Parameters& parameters) {
  Model model = *parameters.model();
  const double factor = kInternalUnit / parameters.start_scale();
  for (auto& [cell, hopping] : model.hoppings) hopping *= factor;
  for (VertexEntry& entry : model.vertex) entry.value *= factor;
  return model;
}

LoopTable::LoopTable(const Parameters& parameters, const Layout& layout)
    : model_(InternalModel(parameters)),
      mu_(parameters.mu * kInternalUnit / parameters.start_scale()),
      layout_(layout),
      resolution_(parameters.accuracy),
      rules_(model_, mu_, layout.mesh(), Extent(layout.bonds().all()), resolution_) {
  if (parameters.uses_grid.value_or(PrefersGrid(model_, parameters.accuracy))) {
    cells_ = GridFor(parameters, Extent(layout.bonds().all()));
  }
  // Above the top, loops are off by (energy / w)^2 of a part that is itself of order 1 / w.
  const Eigen::MatrixXd energies = EnergiesOnMesh(model_, Mesh::Even(model_.lattice.dimension, 6));
  const double widest = std::max((energies.array() - mu_).abs().maxCoeff(), kInternalUnit / 4);
  const double top = 12 * std::exp(resolution_.tightness / 3) * widest;
  top_ = static_cast<int>(std::floor(std::log(kTopPole / top) / resolution_.pole_spacing));
}

Floats LoopTable::SumOnGrid(double frequency) const {
  tbb::collaborative_call_once(grid_once_, [&] {
    bytes_ += grid_.emplace(model_, mu_, layout_, *cells_, resolution_).bytes();
  });
  Cell span{};
  for (int i = 0; i < 3; ++i)
    span[i] = static_cast<int>(std::min(1e6, rules_.Span(frequency, i))) + 1;
  return grid_->Sum(frequency, span);
}

const PoleLoops& LoopTable::At(int pole) const {
  Pole& entry = poles_.at(pole - top_);
  if (entry.is_summed) return entry.loops;
  const PoleLoops* above = pole > top_ ? &At(pole - 1) : nullptr;
  tbb::collaborative_call_once(entry.once, [&] {
    const double frequency = Frequency(pole);
    if (cells_) {
      entry.loops.values = SumOnGrid(frequency);
    } else {
      const std::vector<Offset> offsets =
          rules_.For(frequency, above != nullptr ? above->lines : std::vector<LineSize>());
      entry.loops =
          SumLoops(model_, layout_, {mu_, frequency}, offsets, resolution_.line_tolerance);
    }
    bytes_ +=
        entry.loops.values.size() * sizeof(float) + entry.loops.lines.capacity() * sizeof(LineSize);
    entry.is_summed = true;
  });
  return entry.loops;
}

std::vector<Scaled> LoopTable::Terms(const PoleWeights& poles) const {
  std::vector<Scaled> terms;
  int pole = poles.first;
  for (float weight : poles.weights) {
    const int stored = std::max(pole, top_);
    const Floats& values = At(stored).values;
    if (terms.empty() || stored > top_) terms.push_back({0, values.data()});
    terms.back().weight += static_cast<float>(weight * Frequency(stored) / Frequency(pole++));
  }
  return terms;
}

void LoopTable::Evaluate(const PoleWeights& poles, Floats& loops) const {
  const std::vector<Scaled> terms = Terms(poles);
  loops.resize(At(top_).values.size());
  Combine(terms, absl::MakeSpan(loops));
}

}  // namespace frg::unity
