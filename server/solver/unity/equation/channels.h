// V is one sparse tensor. It keeps the entries that fit at least one of three patterns, and each
// pattern is a matrix in bonds:
//
//   pattern   row bond   column bond
//   P         (3,4)      (1,2)
//   C         (4,1)      (2,3)
//   D         (3,1)      (2,4)
//
// With the row's first site in cell 0 and the column's in cell R, V_X(q) is the sum over R of
// exp(2 pi i q.R) V_X(R). A channel is a combination W(q) of these that obeys a ladder equation,
// and gains -W L W per unit of l. An entry of V changes by the gains of all patterns that it fits.
#pragma once

#include <array>

#include "absl/types/span.h"

namespace frg::unity {

// The legs of V, from 0, at the row's two sites and the column's two, for P, C and D.
inline constexpr int kPatterns = 3;
inline constexpr std::array<std::array<int, 4>, kPatterns> kPatternLegs = {
    {{2, 3, 0, 1}, {3, 0, 1, 2}, {2, 0, 1, 3}}};

// What a bond holds, and so which loop belongs to it.
enum Pair { kParticleParticle, kParticleHole };
inline constexpr std::array<Pair, 2> kPairs = {kParticleParticle, kParticleHole};

struct Channel {
  const char* name;
  Pair pair;
  std::array<double, kPatterns> of_patterns;  // W is the sum of these times V_P, V_C and V_D
  std::array<double, kPatterns> to_patterns;  // and they gain these times its gain
};

inline absl::Span<const Channel> Channels(bool spin_orbit) {
  static constexpr std::array<Channel, 3> kWithSpinSymmetry = {{
      {"pairing", kParticleParticle, {1, 0, 0}, {1, 0, 0}},
      {"spin", kParticleHole, {0, -1, 0}, {0, -1, -0.5}},
      {"charge", kParticleHole, {0, -1, 2}, {0, 0, 0.5}},
  }};
  static constexpr std::array<Channel, 2> kWithSpinOrbit = {{
      {"pairing", kParticleParticle, {0.5, 0, 0}, {2, 0, 0}},
      {"particle_hole", kParticleHole, {0, 0, 1}, {0, -1, 1}},
  }};
  if (spin_orbit) return kWithSpinOrbit;
  return kWithSpinSymmetry;
}

}  // namespace frg::unity
