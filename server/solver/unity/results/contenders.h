// The most attractive modes of each channel on the mesh, one for each name of an order.
//
// A ladder gives a mode the susceptibility chi = Pi (1 - w Pi), with the loop Pi that the flow has
// summed. Its correlation length is the xi of chi(q + d) = chi(q) / (1 + xi^2 d^2), for one step d
// of the mesh. If two steps give a much shorter one, the peak is not resolved and xi is a lower
// bound.
#pragma once

#include <optional>

#include "server/solver/state_space.h"
#include "server/solver/unity/loops/loop_table.h"
#include "server/solver/unity/results/orders.h"

namespace frg::unity {

struct Correlations {
  double susceptibility;
  std::optional<double> length;  // along the direction of the mesh in which it is longest
  bool length_is_lower_bound = false;
};

struct Contender : Order, Correlations {
  std::string key;  // such as "pairing_sc_d"
  // Pi at evenly spaced l up to the stop, for ContendersAlong. It is stored under this name.
  std::pair<std::string, SmallArray> loops;
};

// The lowest first. `orders` are those of FindOrders, and each channel adds its lowest modes and
// those at q = 0.
std::vector<Order> FindContenders(orders::Namer& namer, const Layout& layout,
                                  absl::Span<const float> state, std::vector<Order> orders);

// With what a result says of them. Without `along_the_flow`, their loops are those at the stop
// alone.
std::vector<Contender> Measure(std::vector<Order> contenders, const Parameters& parameters,
                               const Layout& layout, const LoopTable& loops,
                               absl::Span<const float> state, double stop, bool along_the_flow);

// By its key or its label. Throws StatusError if there is none.
Multiplet ContenderNamed(const std::string& name, const Parameters& parameters,
                         const Layout& layout, absl::Span<const float> state);

// The group of arrays "contenders" of docs/formats.md.
Named<SmallArray> ContendersAlong(const Parameters& parameters, const Layout& layout,
                                  size_t frame_size, const Snapshots& snapshots);

// As rows.
SmallArray EigenvectorsOf(const Multiplet& multiplet);

}  // namespace frg::unity
