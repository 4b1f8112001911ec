// From a file's Wannier functions to a system's orbitals: their places, spins and phases.
#pragma once

#include <optional>
#include <vector>

#include "server/system/toml_reader.h"
#include "server/system/wannier/placing.h"
#include "server/system/wannier/run.h"

namespace frg {

struct WannierOrbitals {
  // In the order of the system's orbitals, each with its spins, and in the cells of their
  // positions.
  WannierFunctions functions;
  Plane plane;
  int spins = 1;
  // What the functions' phases have left open, which matters to some interactions.
  bool has_unknown_signs = false;
  bool has_unknown_spin_frames = false;
  // By orbital, from the plane to its atom, in shortest lattice vectors. None if all are alike.
  std::vector<Eigen::Vector3d> heights;
  // The orbitals in terms of the functions, if they are those of AdaptedOrbitals.
  std::optional<Eigen::MatrixXcd> basis;
};

// These throw StatusError.

// Gives `source` its lattice and orbitals if it has none, and checks them if it has.
WannierOrbitals ReadOrbitals(SystemSource& source, const Attachments& files);

Plane PlaneOf(const SystemSource& source);

// Runs `body`, and puts `prefix` before the cause of its failure.
template <typename Body>
auto Blaming(const std::string& prefix, const Body& body) {
  auto result = Guarded([&]() -> absl::StatusOr<decltype(body())> { return body(); });
  if (result.ok()) return *std::move(result);
  throw StatusError(
      absl::Status(result.status().code(), absl::StrCat(prefix, result.status().message())));
}

TextFile NamedFile(const std::string& name, const Attachments& files);

}  // namespace frg
