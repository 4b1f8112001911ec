// From a system's terms to a Model, in two steps. The first finds the pairs that each term acts on,
// and holds for all values of the parameters unless the geometry depends on them.
#pragma once

#include <vector>

#include "server/system/expression.h"
#include "server/system/model.h"
#include "server/system/toml_reader.h"

namespace frg {

// They differ only for a system from a Wannier90 file.
enum class Hoppings { kSymmetrised, kAsGiven };

struct PlacedTerms {
  Lattice lattice;  // as in the Model
  // Each unordered pair of orbitals once, without spin, by term. A term on single orbitals has
  // their bonds of length 0. One of the kinds slater and vertex has a bond from its first orbital
  // to each.
  std::vector<std::vector<Bond>> hopping, interaction;
};

// These take a system that has passed CheckSystem, and throw StatusError.
PlacedTerms PlaceTerms(const SystemSource& source, const ParameterValues& values);
Model BuildModel(const SystemSource& source, const PlacedTerms& terms,
                 const ParameterValues& values, Hoppings hoppings);
// The part of that which fills in the vertex.
void AddInteractions(const SystemSource& source, const PlacedTerms& terms,
                     const ParameterValues& values, Model& model);

// With each orbital `spins` times, at the position that it was given.
Lattice LatticeAsWritten(const SystemSource& source, const ParameterValues& values, int spins);

bool HasSpinOrbit(const v1::System& system);

// With each orbital as often as it has spins.
std::vector<bool> InteractingOrbitals(const v1::System& system);

// Of a term of the kind slater: its orbitals, and the name of the harmonic of each.
std::vector<std::string> OrbitalsOf(const v1::System& system, const v1::System::Interaction& term);
std::vector<std::string> HarmonicsOf(const v1::System& system, const v1::System::Interaction& term);

}  // namespace frg
