// An order parameter on the lattice: colours for densities, bonds and pairs, and arrows for spins
// and currents. In three dimensions it shows the plane of constant z that holds the first site.
#pragma once

#include <string>
#include <vector>

#include "client/plot/sources.h"

namespace frg::plot {

struct PatternPanel {
  std::string array;  // as docs/formats.md describes "pattern"
  bool of_pairs;
  std::string title;
};

void DrawPatterns(Figure& figure, const Reply& arrays, int dimension,
                  const std::vector<PatternPanel>& panels);

}  // namespace frg::plot
