// What a flow's defaults follow: the bands at the Fermi level, and the lattice that their hoppings
// form. Neither depends on how the system's file is written.
#pragma once

#include <memory>

#include "server/system/fermi_bands.h"
#include "server/system/skeleton.h"
#include "server/system/system.h"

namespace frg::unity {

// For each primitive cell: what a default range can afford.
inline constexpr int kUsualBonds = 90;

struct FermiLevel {
  // `model` is the system at the resolved `values`. Throws StatusError. The Memo keeps what it
  // finds, so that a sweep over mu or the interaction looks at its bands once.
  FermiLevel(const System& system, const ParameterValues& values, const Model& model, double mu);

  FermiBands bands;  // their width is the energy unit E
  // The width at the file's own defaults, if that is within a factor 2 of E, and otherwise E. So
  // the flows of a sweep share one l. It has no effect on a result.
  double start_scale;
  std::shared_ptr<const Skeleton> skeleton;
  // By orbital, whether it has little weight at the Fermi level. This is looked at only where the
  // main hoppings need more than kUsualBonds, and elsewhere no orbital is minor.
  std::vector<bool> minor;
};

}  // namespace frg::unity
