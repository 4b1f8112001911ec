// Functions on a flow's mesh, as maps of the zone or as curves along a chain's.
#pragma once

#include <string>
#include <vector>

#include "client/plot/sources.h"

namespace frg::plot {

struct ZoneMaps {
  struct Panel {
    std::string array, label;
    std::string unit;  // follows the label
  };
  std::vector<Panel> panels;
  double sign_of_peaks = 1;
  std::string heading;       // default: how the flow ends
  std::string symbol = "q";  // of the wave vector
  std::string axes;          // what precedes the names of the arrays q, q_cartesian and lattice
};

// In three dimensions each panel shows the plane of the mesh that holds its peak.
void DrawOverZone(Figure& figure, const Subject& subject, const Reply& order, const ZoneMaps& maps);

}  // namespace frg::plot
