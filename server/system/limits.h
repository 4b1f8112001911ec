// The largest system that is accepted. docs/systems.md lists these.
#pragma once

#include <cstddef>

namespace frg {

// Of a file's text. An export holds one with a line for each term, which must fit in a request.
inline constexpr size_t kMaxSystemBytes = 63 << 20;
// Of the characters that start a value or a table in that text, for each of which toml++ allocates.
inline constexpr int kMaxSystemValues = 8 << 20;
inline constexpr size_t kMaxWannierBytes = 64 << 20;
inline constexpr int kMaxWannierEntries = 1'500'000;
inline constexpr int kMaxOrbitals = 64;
inline constexpr int kMaxParameters = 32;
inline constexpr int kMaxTerms = 400'000;
inline constexpr int kMaxPairs = 800'000;  // that all terms together act on
inline constexpr int kMaxHoppingCells = 4000;
inline constexpr int kMaxNeighbour = 30;
inline constexpr int kMaxCell = 50;      // any component of a cell or a position
inline constexpr double kMaxReach = 50;  // of an interaction, in shortest lattice vectors
inline constexpr size_t kMaxNameLength = 32;
inline constexpr size_t kMaxExpressionLength = 500;
inline constexpr double kMaxMagnitude = 1e30;

}  // namespace frg
