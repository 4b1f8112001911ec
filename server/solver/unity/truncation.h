// Which bonds a flow keeps, and on which mesh, unless its request says so; and finer choices.
//
// A request's `range` is a length in the file's own geometry. The default must not depend on that,
// so it is a length in the skeleton: `hop_range`. It keeps only bonds between active orbitals, and
// counts those of a minor orbital twice as long. For the usual lattices both give the same bonds,
// and then `range` alone is set.
//
// The vertex never gains an entry on an orbital without interaction, so that keeps only the few
// bonds that the susceptibilities use.
//
// All of these throw StatusError.
#pragma once

#include <vector>

#include "server/solver/unity/parameters.h"

namespace frg::unity {

// In ascending order.
std::vector<Bond> BondsOf(const Parameters& parameters);

// Entries that two patterns share are up to two bonds long, and must not meet round the torus.
inline int FewestPoints(Cell extent, int direction) { return 4 * extent[direction] + 1; }

// Sets `range` to the longest bond that `hop_range` keeps.
void SetHopRange(double hop_range, Parameters& parameters);

// Holds all main hoppings if the limit of bonds allows it, and beyond them what is cheap and what
// `mesh` can hold. A long interaction makes more bonds worth their cost. Returns it as a hop_range,
// which is less than `below` or 0.
double SetDefaultRange(const Mesh& mesh, Parameters& parameters, double below = INFINITY);

// The usual one, or a finer one where the bonds or the interaction need it.
void SetDefaultMesh(Parameters& parameters);

// The largest entry of the bare vertex that the pairing channel lacks, if that could matter, and
// otherwise 0.
double InteractionBeyondBonds(const Parameters& parameters);

// The same parameters with each further shell of bonds, up to at least `factor` times the range or
// to the limit of bonds. Their meshes hold them.
std::vector<Parameters> LongerRanges(const Parameters& parameters, double factor);

}  // namespace frg::unity
