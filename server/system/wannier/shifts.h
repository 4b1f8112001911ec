// A grid of k fixes a hopping's cell R only up to the grid's period. Wannier90's use_ws_distance
// shares each hopping among those of its images that are shortest between the two centres.
#pragma once

#include <optional>

#include "server/system/wannier/functions.h"
#include "server/system/wannier/word_reader.h"

namespace frg {

// Takes the images from a _wsvec.dat, unless that says that the hoppings have them already. Throws
// StatusError if it does not fit them or the `grid`.
ByCell WithListedShifts(const WannierFunctions& functions, const TextFile& file,
                        const std::optional<Mesh>& grid);

// Works the images out. Lengths that differ by less than `tolerance` are equal. Doing it twice
// changes nothing more.
ByCell WithShortestImages(const ByCell& hoppings, const Mesh& grid, const Eigen::Matrix3d& cell,
                          const std::vector<Eigen::Vector3d>& centres, double tolerance);

}  // namespace frg
