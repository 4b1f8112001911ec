#include "server/solver/unity/equation/equation.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <map>

#include "common/eigensolver.h"
#include "common/stop.h"
#include "server/numerics/parallel.h"
#include "server/solver/unity/kernels/lanes.h"

namespace frg::unity {
namespace {

// Calls body(i) for i in [0, count), in runs long enough to be worth a task.
template <typename Body>
void ForRuns(int count, size_t total_cycles, const Body& body) {
  const int runs = static_cast<int>(std::min<size_t>(count, 1 + total_cycles / 50'000));
  ParallelFor(runs, total_cycles / std::max(runs, 1), [&](int64_t run) {
    for (int64_t i = run * count / runs; i < (run + 1) * count / runs; ++i) {
      body(static_cast<int>(i));
    }
  });
}

// The orbitals that hoppings join to `first`, if they form a finite molecule, and otherwise none.
std::vector<int> MoleculeOf(const Model& model, int first) {
  std::vector<int> orbitals = {first};
  std::map<int, Cell> cells = {{first, {}}};
  for (size_t i = 0; i < orbitals.size(); ++i) {
    const int from = orbitals[i];
    for (const auto& [step, hopping] : model.hoppings) {
      for (int to = 0; to < hopping.cols(); ++to) {
        if (hopping(from, to) == 0.0) continue;
        const Cell cell = cells.at(from) + step;
        const auto [known, is_new] = cells.try_emplace(to, cell);
        if (known->second != cell) return {};
        if (is_new) orbitals.push_back(to);
      }
    }
  }
  return orbitals;
}

}  // namespace

double FreeLevelScale(const Model& model, double mu) {
  const Eigen::MatrixXcd hamiltonian = model.Hamiltonian(Eigen::Vector3d::Zero());
  double highest = 0;
  for (int first = 0; first < model.lattice.size(); ++first) {
    const std::vector<int> orbitals = MoleculeOf(model, first);
    if (orbitals.empty() || first != std::ranges::min(orbitals)) continue;
    const auto is_inside = [&](Site site) {
      return std::ranges::count(orbitals, site.orbital) > 0;
    };
    double scale = 0;
    for (const VertexEntry& bare : model.vertex) {
      if (std::ranges::all_of(bare.sites, is_inside)) {
        scale = std::max(scale, std::abs(bare.value) / 20);
      }
    }
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> levels(
        Eigen::MatrixXcd(hamiltonian(orbitals, orbitals)), Eigen::EigenvaluesOnly);
    if ((Converged(levels).eigenvalues().array() - mu).abs().minCoeff() < scale) {
      highest = std::max(highest, scale);
    }
  }
  return highest;
}

Floats BareState(const Model& model, const Layout& layout) {
  const size_t stride = layout.padded_stars();
  const int size = layout.bonds().size();
  Floats state(layout.entries() * stride);
  for (int c = 0; c < std::ssize(layout.channels()); ++c) {
    const Channel& channel = layout.channels()[c];
    std::vector<std::pair<Entry, double>> terms;
    for (const VertexEntry& bare : model.vertex) {
      for (int pattern = 0; pattern < kPatterns; ++pattern) {
        const std::optional<Entry> entry = layout.bonds().Fit(pattern, bare.sites);
        if (entry) terms.emplace_back(*entry, channel.of_patterns[pattern] * bare.value);
      }
    }
    ParallelFor(layout.star_count(), 10 * size * size + 50 * terms.size(), [&](int star) {
      Eigen::MatrixXcd matrix = Eigen::MatrixXcd::Zero(size, size);
      for (const auto& [entry, value] : terms) {
        matrix(entry.row, entry.column) +=
            value * PhaseFactor(layout.stars()[star].q.dot(entry.cell.vector()));
      }
      layout.Store(channel.pair, star, matrix, &state[layout.first_entry(c) * stride]);
    });
  }
  return state;
}

void LadderGains(const Layout& layout, const float* state, const Floats& loops, float* gains) {
  struct Task {
    const Block* block;
    size_t in_state, in_loops;
  };
  const size_t stride = layout.padded_stars();
  std::vector<Task> tasks;
  size_t cost = 0;
  for (int c = 0; c < std::ssize(layout.channels()); ++c) {
    const Pair pair = layout.channels()[c].pair;
    const int first_loop = pair == kParticleParticle ? 0 : layout.entries(kParticleParticle);
    for (const Block& block : layout.blocks(pair)) {
      cost = std::max(cost, static_cast<size_t>(block.entries()) * (block.is_real ? 2 : 4) *
                                (block.size() + 5));
      for (size_t q = 0; q < stride; q += Layout::kLanes) {
        tasks.push_back({&block, (layout.first_entry(c) + block.first_entry) * stride + q,
                         (first_loop + block.first_entry) * stride + q});
      }
    }
  }
  const int between_polls = static_cast<int>(1 + 100'000 / cost);  // a poll reads the clock
  ParallelFor(static_cast<int>(tasks.size()), cost, [&](int index) {
    if (index % between_polls == 0) PollStop();
    const auto [block, in_state, in_loops] = tasks[index];
    LadderGain(block->size(), block->is_real, stride, state + in_state, &loops[in_loops],
               gains + in_state);
  });
}

void AddSharedEntries(const Layout& layout, const SharedMap& map, float* gains,
                      const PassiveGains& passive) {
  const size_t stride = layout.padded_stars();
  const size_t channels = layout.channels().size();
  const auto row_sum = [](const SparseRows& rows, int row, const float* values) {
    float sum = 0;
    for (int i = rows.starts[row]; i < rows.starts[row + 1]; ++i) {
      sum += rows.weights[i] * values[rows.columns[i]];
    }
    return sum;
  };
  const auto cycles = [&](const SparseRows& waves) {
    return waves.columns.size() * (4 + stride / 12);
  };

  std::vector<float> orbits(channels *
                            std::max(map.analyses[0].orbits.size(), map.analyses[1].orbits.size()));
  std::vector<float> moments;
  for (size_t channel = 0; channel < channels; ++channel) {
    const SharedMap::Analysis& analysis = map.analyses[layout.channels()[channel].pair];
    const float* own = gains + layout.first_entry(channel) * stride;
    moments.resize(analysis.waves.columns.size());
    ForRuns(analysis.waves.size(), cycles(analysis.waves), [&](int entry) {
      ProjectOnWaves(stride, own + entry * stride, map.weighted_waves.data(),
                     analysis.waves.Columns(entry), moments.data() + analysis.waves.starts[entry]);
    });
    ForRuns(analysis.orbits.size(), 2 * analysis.orbits.columns.size(), [&](int row) {
      orbits[row * channels + channel] = row_sum(analysis.orbits, row, moments.data());
    });
  }
  for (size_t channel = 0; channel < channels; ++channel) {
    const SharedMap::Synthesis& synthesis = map.syntheses[channel];
    float* own = gains + layout.first_entry(channel) * stride;
    moments.resize(synthesis.amplitudes.size());
    const size_t cost = cycles(synthesis.waves) + 2 * synthesis.amplitudes.columns.size();
    ForRuns(synthesis.waves.size(), cost, [&](int entry) {
      const int first = synthesis.waves.starts[entry];
      for (int row = first; row < synthesis.waves.starts[entry + 1]; ++row) {
        moments[row] = row_sum(synthesis.amplitudes, row, orbits.data());
      }
      AddWaves(stride, moments.data() + first, map.waves.data(), synthesis.waves.Columns(entry),
               own + entry * stride);
      if (passive.gains == nullptr) return;
      AddWaves(passive.stride, moments.data() + first, passive.waves,
               synthesis.waves.Columns(entry),
               passive.gains + (layout.first_entry(channel) + entry) * passive.stride);
    });
  }
}

}  // namespace frg::unity
