// Integrates one truncated-unity flow (channels.h) from an infinite scale to where the lowest
// eigenvalue of any W(q) reaches -vstop, or else to scale_min.
#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/orders/soft_modes.h"
#include "server/solver/unity/parameters.h"
#include "server/solver/unity/results/contenders.h"
#include "server/solver/unity/tables.h"

namespace frg::unity {

struct FlowOptions {
  std::stop_token stop;
  // Called after each step below E with the scale reached, and minus the lowest eigenvalue there.
  std::function<void(double scale, double largest)> on_step;
  // Receives the trajectory's frames (see step_shape.h and layout.h) in order, from the scale E on.
  // The last one is not passed: it is FlowResult::state.
  std::function<void(absl::Span<const float> frame)> on_frame;
  bool softens_competitors = false;  // and not only the leading order
  // For tests. Without shared entries each channel is a plain ladder.
  bool use_symmetry = true;
  bool share_entries = true;
};

struct FlowResult {
  // The leading order's name, or "none".
  std::string leading() const { return orders.empty() ? "none" : orders[0].name.label; }

  bool diverged = false;
  double final_scale = 0;
  std::vector<Order> orders;  // the instability, then its competitors; none without a divergence
  std::vector<Contender> contenders;
  orders::SoftModes soft;      // none if the leading order has no transition
  std::vector<double> lowest;  // each channel's lowest eigenvalue at the stop, as in Channels()
  std::string group;           // such as "C4v"
  bool time_reversal = false;
  std::vector<double> knots;  // l at the start and after each step
  Floats state;               // at the stop, as a frame
  int evaluations = 0;        // of the right-hand side
};

// The result does not depend on the thread count, nor on what `tables` holds. It fails with
// OutOfRange if the flow stops above E, or comes to a scale that the loops cannot resolve.
absl::StatusOr<FlowResult> SolveFlow(const Parameters& parameters, const Tables& tables,
                                     const FlowOptions& options = {});

}  // namespace frg::unity
