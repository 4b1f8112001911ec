// The modes that diverge, as orders. server/orders names them; there is no list of candidates.
#pragma once

#include <Eigen/Core>
#include <map>
#include <string>
#include <vector>

#include "server/orders/naming.h"
#include "server/solver/unity/parameters.h"
#include "server/solver/unity/results/multiplets.h"

namespace frg::unity {

struct Order : Multiplet, orders::Description {
  bool incommensurate;  // q is no symmetric point of the zone
  double site_weight;   // on the bonds of length 0
  // By pair of orbitals and length, such as "A-B 0.5". Those below 1% are left out.
  std::map<std::string, double> bond_weights;
};

// Vectors over the layout's bonds, as columns.
orders::Wave WaveOf(const Layout& layout, Pair pair, const Eigen::Vector3d& q,
                    const Eigen::MatrixXcd& vectors);

orders::Namer NamerOf(const Parameters& parameters);

Order NameOrder(orders::Namer& namer, const Layout& layout, Multiplet multiplet);

// The lowest of all. A tie goes to the most symmetric q, and then to the first channel.
Multiplet LeadingMultiplet(const Layout& layout, absl::Span<const float> state);

// The leading order, and then those of other names that have at least half of its eigenvalue at a
// local minimum over q.
std::vector<Order> FindOrders(orders::Namer& namer, const Layout& layout,
                              absl::Span<const float> state);

// The point group of the flow: of the system, less what the mesh or the range break.
std::string PointGroupName(const Layout& layout);

}  // namespace frg::unity
