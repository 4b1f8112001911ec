// Readers of the files of Wannier90 and RESPACK. They throw StatusError, whose message is one line:
// "file:line: cause". Lengths are in Angstrom.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "server/system/wannier/functions.h"
#include "server/system/wannier/word_reader.h"

namespace frg {

// A _hr.dat or a _tb.dat, whichever its content is. Comments, surplus weights and any order of rows
// are allowed. Each h(R) is divided by its weight.
WannierFunctions ReadHamiltonian(const TextFile& file);

// The real parts of RESPACK's U or J, in the form of a _hr.dat or of its own dat.Wmat.
ByCell ReadInteraction(const TextFile& file);

// What a .win says.
struct WannierInput {
  std::optional<Eigen::Matrix3d> cell;
  std::vector<Eigen::Vector3d> atoms;  // Cartesian
  std::optional<int> functions;
  std::optional<Mesh> grid;  // of k
  std::optional<bool> spinors;
  std::optional<double> fermi_energy;
  bool translates_centres = false;
  bool asks_for_shifts = false;
  double shift_tolerance = 1e-5;
};
WannierInput ReadWannierInput(const TextFile& file);

// What one of the files below says. Vectors are Cartesian.
struct WannierGeometry {
  std::optional<Eigen::Matrix3d> cell;
  std::vector<Eigen::Vector3d> centres, atoms;
};
WannierGeometry ReadCentres(const TextFile& file);          // a _centres.xyz
WannierGeometry ReadWannierOutput(const TextFile& file);    // a .wout, which may be unfinished
WannierGeometry ReadRespackGeometry(const TextFile& file);  // a _geom.dat

// RESPACK's _ef.dat, in eV.
double ReadFermiEnergy(const TextFile& file);

}  // namespace frg
