// All that the flow knows about a band. It does not depend on the interaction or the regulator, so
// flows with the same BandKey() share one. Patches are numbered by slot (see symmetry.h).
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "server/solver/patch/loop_table.h"
#include "server/solver/patch/parameters.h"
#include "server/solver/patch/square_lattice/orders.h"
#include "server/solver/patch/square_lattice/patches.h"
#include "server/solver/patch/symmetry.h"
#include "server/solver/problem.h"

namespace frg {

// One order at one of its wave vectors.
struct Probe {
  int order;  // index into Orders()
  Channel channel;
  Momentum wave_vector;
  Transfer transfer;
  std::vector<int> partners;  // see Partners
  std::vector<uint8_t> rows;  // the same, as RowSum takes them
  std::vector<float> form_factor;
};

// Two patches a and b, with a in the wedge.
struct Pair {
  size_t index;  // (a / 8) N + b
  Transfer transfer;
};

// By slot, with mean square 1.
std::vector<float> FormFactor(const Patches& patches, const Symmetry& symmetry, const Order& order);

// For each slot a, the slot of -k_a in the pairing channel and else of k_a + q.
std::vector<int> Partners(const Patches& patches, const Symmetry& symmetry, Channel channel,
                          Momentum q);

struct BandTables final : Tables {
  explicit BandTables(const FlowParameters& parameters);

  size_t bytes() const override { return 3 * ph_fourth.size() + loops->bytes(); }

  Patches patches;
  Symmetry symmetry;

  // Ordered such that neighbours have nearly the same stored transfer.
  std::vector<Pair> pp_pairs;  // with the transfer -(k_a + k_b)
  std::vector<Pair> ph_pairs;  // with the transfer k_a - k_b

  // Indexed [pair][n].
  std::vector<uint8_t> ph_fourth;  // the patch of k_n + k_a - k_b
  std::vector<uint8_t> ph_rows;    // the same, as RowSum takes it
  std::vector<uint8_t> pp_rows;    // likewise the patch of k_a + k_b - k_n

  std::vector<Probe> probes;  // sorted by order
  std::unique_ptr<LoopTable> loops;
};

// The wedge of the vertex at the start of the flow.
Floats BareVertex(const BandTables& tables, const FlowParameters& parameters);

}  // namespace frg
