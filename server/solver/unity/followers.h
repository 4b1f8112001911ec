// Wave vectors between the points of the mesh, at which a flow is followed without feeding back.
//
// A particle-hole loop has cusps at 2 k_F, as narrow as the scale is low, so a peak between mesh
// points can diverge while the mesh sees a plateau. But other channels reach a channel only through
// short distances, which the mesh has right. So each q has a ladder of its own, with its own loops
// and the mesh's shared entries.
#pragma once

#include <optional>

#include "server/solver/unity/tables.h"

namespace frg::unity {

inline constexpr int kMostFollowers = 128;

// The points of a mesh `zoom` times as fine that lie nearest to the lowest
// eigenvalues of `state`, which is in the system's units. None if those are far from -vstop, or if
// its `scale` is so high that the mesh resolves all peaks.
std::optional<Layout> ChooseFollowers(const Parameters& parameters, const Layout& layout,
                                      const Floats& state, double scale);

struct Followers {
  Followers(const Parameters& parameters, Layout layout, const SharedMap& map);

  Layout layout;
  Floats waves;  // as SharedMap's
  LoopTable loops;
};

}  // namespace frg::unity
