// The particle-particle and particle-hole loops of one band, integrated over each patch n:
//
//   Lph(q, n) = int d^2p / (2 pi)^2  D(xi(p),  xi(p + q))
//   Lpp(q, n) = int d^2p / (2 pi)^2  D(xi(p), -xi(p - q))
//   D(a, b) = [g(a / Lambda) - g(b / Lambda)] / (a - b)
//
// The table holds them for the sharp regulator at the poles w of regulator.h, where
//
//   D(a, b) = (w / pi) (w^2 - a b) / ((a^2 + w^2) (b^2 + w^2))
//
// needs neither a special function nor a difference of nearly equal numbers. Poles come in blocks,
// each with a quadrature rule fit for its lowest pole, and a block is integrated when the first
// flow needs it. So a value depends on neither the order of requests nor the thread count.
#pragma once

#include <tbb/collaborative_call_once.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <stop_token>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/numerics/arrays.h"
#include "server/solver/patch/square_lattice/band.h"
#include "server/solver/patch/square_lattice/patch_rule.h"
#include "server/solver/patch/square_lattice/patches.h"
#include "server/solver/regulator.h"

namespace frg {

// A momentum transfer q, as the stored transfer `index` and the group element that takes q there:
// L(q, n) = L(stored, g n).
struct Transfer {
  int index;
  int g;
};

// The momentum transfers that differ beyond symmetry.
class TransferSet {
 public:
  Transfer Add(Momentum q);
  const std::vector<Momentum>& stored() const { return stored_; }

 private:
  std::vector<Momentum> stored_;  // with 0 <= qy <= qx <= pi
  absl::flat_hash_map<std::pair<int64_t, int64_t>, int> indices_;
};

// The loops at one scale. Rows are indexed by slot, and belong to the stored transfer.
struct Loops {
  int n = 0;
  Floats values;  // [transfer][particle-hole, particle-particle][slot]

  const float* ParticleHole(Transfer q) const { return &values[2UL * q.index * n]; }
  // Takes the transfer of -q.
  const float* ParticleParticle(Transfer minus_q) const { return ParticleHole(minus_q) + n; }
};

// Thread-safe.
class LoopTable {
 public:
  LoopTable(Patches patches, const TransferSet& transfers, Resolution resolution);

  // Throws StatusError if it has a block to integrate and `stop` is requested.
  void Evaluate(const PoleWeights& poles, const std::stop_token& stop, Loops& loops) const;

  size_t bytes() const { return bytes_; }

 private:
  struct Block {
    tbb::collaborative_once_flag once;
    Floats values;  // for each pole, what Loops holds
  };

  Floats IntegrateBlock(int block, const std::stop_token& stop) const;
  struct Poles;
  void AddStrip(const Poles& poles, int patch, absl::Span<const Node> nodes,
                absl::Span<const int> shifts, Floats& values) const;

  Patches patches_;
  Resolution resolution_;
  size_t pole_size_;
  std::vector<Phases> shifts_;            // g^-1 q for each transfer q and element g
  mutable std::array<Block, 16> blocks_;  // down to 1e-13 at the finest spacing
  mutable std::atomic<size_t> bytes_ = 0;
};

}  // namespace frg
