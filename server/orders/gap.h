// The gap that pairs at rest open on the Fermi surface: their amplitude for a Bloch state and its
// partner at -k. It depends on neither the cell nor the gauge.
#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

#include "server/orders/vocabulary.h"
#include "server/orders/wave.h"
#include "server/system/bands.h"

namespace frg::orders {

// The largest size is 1, and the overall phase makes them as real as possible. With time reversal
// the partner is the time-reversed state, which makes the signs meaningful; otherwise only the
// sizes are. All are 0 if the pairs avoid the Fermi surface.
std::vector<Complex> GapAt(const Model& model, const std::optional<Operation>& time_reversal,
                           const Amplitudes& pairs, const std::vector<FermiPoint>& points);

// Over the whole Fermi surface.
GapSign SignOfGap(const Model& model, double mu, const Amplitudes& pairs);

// The phase that makes the numbers as real as possible.
Complex MostRealPhase(const Eigen::VectorXcd& numbers);

}  // namespace frg::orders
