// The inputs of the parquet solver, their defaults and their bounds. Energies are in the units of
// the system's file.
//
// The default bonds are those on a site, and as many more as the interaction spans. The default
// mesh grows with the thermal length, velocity / T. Both give way where they would cost too much.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/messages.h"
#include "server/system/symmetry.h"
#include "server/system/system.h"

namespace frg::parquet {

inline constexpr const char* kSolverName = "parquet";
// Raise this whenever the same parameters give other numbers: it is part of the cache key.
inline constexpr int kSolverVersion = 1;

inline constexpr int kMaxBonds = 100;
inline constexpr int kMostPairingBonds = 50;

// What follows from the system and the values of its parameters.
struct Electrons {
  Electrons(const System& system, const ParameterValues& values);

  Model model;
  std::vector<Operation> symmetry;
  double reach;         // as in Setting
  double velocity = 0;  // of the fastest band, in cells
  double span = 0;      // the longest distance within a term of the interaction
};

struct Parameters {
  // Fills in the defaults. `requested` has no entries in `values` but the system's and the solver's
  // own. The result is checked. Throws StatusError.
  static Parameters From(const pb::Solver& solver, const pb::Parameters& requested,
                         System::Pointer system);
  pb::Parameters ToMessage() const;

  // Names the first field that is out of bounds, its value and the bounds.
  absl::Status Check() const;

  // Equal exactly for parameters that share the way down in temperature.
  std::string DescentKey() const;
  std::string Key() const;

  const Model& model() const { return electrons->model; }
  // Throws StatusError.
  std::vector<Bond> BondsWithin(double length) const;
  // The length of the next shell of bonds, if there may be that many.
  std::optional<double> RangeAfter(double length) const;
  // Those of the pairing eigenvalues: up to the diagonal of a square, as far as the mesh holds
  // them.
  std::vector<Bond> PairingBonds() const;
  // Along every direction: the least of the usual sizes that is at least `points`, and that holds
  // the bonds and the interaction.
  Mesh UsualMesh(double points) const;

  System::Pointer system;
  std::string system_name;
  ParameterValues values;  // all of the system's
  std::shared_ptr<const Electrons> electrons;
  double filling = 0;
  double temperature = 0;
  Mesh mesh;
  double range = 0;
  double accuracy = 0.005;
  // If set, `mesh` has on-site bonds, and what the longer ones change is found on this mesh.
  std::optional<int> bond_mesh;
};

}  // namespace frg::parquet
