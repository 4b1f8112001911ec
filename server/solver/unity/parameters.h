// The inputs of a truncated-unity flow. Energies are in the units of the system's file.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/status.h"
#include "server/solver/regulator.h"
#include "server/solver/unity/fermi_level.h"
#include "server/system/system.h"

namespace frg::unity {

// Raise this whenever the same parameters give other numbers: it is part of the cache key.
inline constexpr int kSolverVersion = 3;

inline constexpr int kMaxBonds = 2000;
inline constexpr int kMostChosenBonds = 600;  // by a default or a check
inline constexpr int kMaxMeshPoints = 40'000;
inline constexpr int kMaxZoom = 16;
inline constexpr double kMaxRange = 50;

struct Parameters {
  // With all of the system's parameters, and the default of every setting.
  static absl::StatusOr<Parameters> Defaults(System::Pointer system,
                                             const ParameterValues& values = {}, double mu = 0);

  // Names the first field that is out of bounds, its value and the bounds (bounds.cc).
  absl::Status Check() const;
  // The part of that which concerns the mesh and the bonds.
  absl::Status CheckResolution() const;

  // Without the noise of decimal arithmetic: numbers keep 12 digits, those below 1e-12 E become 0,
  // and so does -0.
  Parameters Canonical() const;

  // Such as "24x24".
  std::string MeshText() const;

  // Equal for canonical parameters exactly when they can share Tables.
  std::string BandKey() const;

  // Equal for canonical parameters exactly when they give the same result. Starts with BandKey().
  std::string Key() const;

  // The system at these values. Throws StatusError.
  std::shared_ptr<const Model> model() const { return OrThrow(system->SharedModel(values)); }
  // E, the width of the bands at the Fermi level.
  double energy_unit() const { return level->bands.width; }
  // About E. The trajectory starts at this scale, and runs in l = ln(start scale / Lambda).
  double start_scale() const { return level->start_scale; }

  System::Pointer system;
  ParameterValues values;  // all of the system's
  double mu = 0;
  std::shared_ptr<const FermiLevel> level;  // follows from those
  Mesh mesh;                                // of q; 1 beyond the system's dimension
  double range = 0;                         // of the bonds, in units of the shortest lattice vector
  std::optional<double> hop_range;          // a further limit on them (truncation.h)
  Regulator regulator = Regulator::kTemperature;
  double vstop = 0;        // the flow has diverged where an eigenvalue of W(q) reaches -vstop
  double scale_min = 0;    // otherwise it ends here
  double accuracy = 0.01;  // relative error aimed at in the final scale
  int zoom = 1;            // peaks are followed on a mesh this many times as fine (followers.h)
  std::optional<bool> uses_grid;  // for tests: whether loops are those of grid_loops.h
  // Two savings, which stored frames may lack (frame_format.h).
  bool trims_bonds = true;       // of minor orbitals, and of those without interaction
  bool uses_translation = true;  // to split the blocks
};

// Whether the mesh is within its bounds, and holds the interaction and the bonds of that range.
absl::Status CheckMesh(const System& system, const Model& model, const Mesh& mesh, double range,
                       const std::vector<Bond>& bonds);

}  // namespace frg::unity
