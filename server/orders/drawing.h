// An order parameter on the sites and bonds of some cells, for pictures.
#pragma once

#include <vector>

#include "common/small_array.h"
#include "server/orders/wave.h"

namespace frg::orders {

// Between two orbitals, or on one.
struct PatternPiece {
  int from, to;                // orbitals without spin
  Eigen::Vector3d start, end;  // Cartesian, in units of the shortest lattice vector
  // Of a pair, or of <c+_from c_to>, whose real part is a density or a bond's strength, and whose
  // imaginary part is a current. It is the part in spin that has the most weight.
  Complex amplitude;
  Eigen::Vector3d spin;  // of a density
};

// About one period of the waves along each direction, within reason.
Mesh CellsToDraw(int dimension, const std::vector<Wave>& waves);

// Each site in `cells`, and each bond from there that is not 0 or is among the model's `bonds`,
// once. The largest size is 1. `waves` are of one kind, and have the parts of SpinParts::Four; a
// density comes with its adjoint. Without spin-orbit coupling the spins are turned to lie along y,
// or else as far as they can in the xy plane.
std::vector<PatternPiece> PiecesOf(const Model& model, const std::vector<Wave>& waves,
                                   const Mesh& cells, const std::vector<Bond>& bonds = {});

// `name`, and that with "_spins" and "_layers", as docs/formats.md describes them.
Named<SmallArray> PatternArrays(const std::string& name, const Model& model,
                                const std::vector<PatternPiece>& pieces);

}  // namespace frg::orders
