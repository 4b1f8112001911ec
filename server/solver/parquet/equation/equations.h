// The parquet equations at one temperature, as a map of the self-energy and the three Phi onto
// themselves. Each line of Omega and each kind of pair is a task of its own:
//
//   Sigma -> G -> L,      Phi -> J,      (J, L) -> Phi and Z,      (Z, G) -> Sigma.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "server/solver/parquet/equation/ladder.h"
#include "server/solver/parquet/equation/loops.h"
#include "server/solver/parquet/equation/projection.h"

namespace frg::parquet {

// What does not depend on the temperature.
struct Setting {
  Setting(Torus torus, double filling, bool subtracts_static);

  Torus torus;
  SharedEntries shared;
  double filling;
  bool subtracts_static;  // the hoppings already hold the static self-energy of the free bands
  double reach;           // the largest energy of an excitation
};

// That of a model at any filling, from its bandwidth and its interaction.
double ReachOf(const Model& model, double bandwidth);

struct State {
  Matrix self_energy;
  Reducible phi;
};

// What one pass through the equations gives.
struct Pass {
  // The channel with the lowest margin.
  int Softest() const;

  State next;
  Propagator propagator;
  std::array<Stability, kChannels> stability;
  std::array<std::vector<Matrix>, kChannels> polarisation;  // by line, as in LadderResult
};

class Equations {
 public:
  // `setting` must outlive it.
  Equations(const Setting& setting, double temperature, double accuracy);

  const Setting& setting() const { return setting_; }
  const Grids& grids() const { return grids_; }
  const Loops& loops(int line) const { return *loops_[line]; }
  const Projection& projection(int line) const { return *projections_[line]; }
  // Without any self-energy.
  const Propagator& free() const { return free_; }
  // What is subtracted from the static self-energy, as one row.
  const Matrix& double_counting() const { return double_counting_; }

  // No vertex, and the static self-energy of the free bands.
  State Start() const;
  // A state of other grids, at the same frequencies.
  State Adopt(const Grids& other, const State& state) const;

  // `floor` is as in LadderInput. The next Phi has the `wanted` entries.
  Pass Apply(const State& state, double floor, const SharedEntries& wanted) const;

 private:
  // Fills in its part of `pass`, and returns that of the self-energy, as Loops::Close() does.
  Matrix ApplyOnLine(const State& state, double floor, const SharedEntries& wanted, Pair pair,
                     int line, Pass& pass) const;

  const Setting& setting_;
  Grids grids_;
  Propagator free_;
  Matrix double_counting_;
  std::vector<std::optional<Loops>> loops_;  // by line
  std::vector<std::optional<Projection>> projections_;
};

}  // namespace frg::parquet
