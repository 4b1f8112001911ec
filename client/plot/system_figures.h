// Figures of systems and their flows. Those in the plane take the section through the origin of a
// system in three dimensions, and put one in one dimension on a line.
#pragma once

#include <string>

#include "client/plot/sources.h"

namespace frg::plot {

struct BandPicture {
  pb::Bands bands;  // with the Fermi surface, and with characters if there is a colour
  // "orbital", "spin_x", "spin_y", "spin_z", or orbitals' names with commas; or empty.
  std::string colour;
  Words words;
  std::string settings;
};

void DrawBands(Figure& figure, const BandPicture& picture);
void DrawFermiSurface(Figure& figure, const BandPicture& picture);

// `observables` is from ReadFlow.
void DrawEigenvalueFlow(Figure& figure, const Subject& subject, const Reply& observables);

// These take the arrays of the order from ReadFlow.
void DrawEigenvaluesOverZone(Figure& figure, const Subject& subject, const Reply& order);
void DrawSusceptibilities(Figure& figure, const Subject& subject, const Reply& order);
void DrawSusceptibilitiesOnPath(Figure& figure, const Subject& subject, const Reply& order);
void DrawGap(Figure& figure, const Subject& subject, const Reply& order);

}  // namespace frg::plot
