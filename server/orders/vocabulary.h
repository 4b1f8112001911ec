// The names of orders, for all solvers. A solver finds an order's traits, and this alone turns them
// into a label and a title. docs/orders.md has the table.
#pragma once

#include <optional>
#include <string>

namespace frg::orders {

struct Name {
  std::string label;  // such as "sc_d"; one for each phase
  std::string title;  // such as "d-wave singlet superconductor"
};

// A wave counts as uniform, or as Neel's, if its phase from each cell to the neighbouring ones is
// within this many turns of theirs.
inline constexpr double kNearTurns = 5.0 / 32;

// Where a wave vector lies in the zone of the primitive cell.
enum class Place { kCentre, kNeel, k120Degrees, kElsewhere };

// How a pair's amplitude varies with direction.
struct Harmonic {
  int l = 0;  // the lowest angular momentum with its symmetry
  bool has_nodes_along_bonds = false;
};

enum class GapSign { kUnknown, kOne, kBetweenSheets, kWithinSheets };

struct PairTraits {
  bool at_rest = true;
  std::optional<Harmonic> singlet, triplet;  // the parts that it has; at least one
  int partners = 1;                          // that symmetry makes degenerate
  GapSign sign = GapSign::kUnknown;
};

// What a density wave modulates.
enum class Carrier {
  kAtoms,
  kOrbitals,  // of an atom, whose total stays
  kBonds,
  kCurrents,        // between atoms
  kCurrentsInAtoms  // between an atom's orbitals
};

// How the densities on the atoms of one primitive cell combine.
enum class Pattern {
  kParallel,
  kUnbalanced,   // opposite, with a net part
  kBalanced,     // opposite, without one
  kAlternating,  // balanced, and yet the bands of opposite spins differ
};

// What a density wave does to the point group.
enum class Shape {
  kSymmetric,
  kQuadrupolar,  // it transforms like x^2 - y^2 or xy
  kOther,
};

struct DensityTraits {
  bool is_spin = false;
  Carrier carrier = Carrier::kAtoms;
  Place place = Place::kElsewhere;
  bool is_commensurate = true;  // it lies at that place, and not only near it
  Pattern pattern = Pattern::kParallel;
  Shape shape = Shape::kSymmetric;
  bool has_one_orbital = true;  // in the primitive cell
};

Name NameOf(const PairTraits& traits);
Name NameOf(const DensityTraits& traits);

// Today's label for one that earlier releases of the patch solver gave.
std::string PresentLabel(const std::string& label);

}  // namespace frg::orders
