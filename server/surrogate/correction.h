#pragma once

#include "server/surrogate/parts.h"

namespace frg {

// Fills in a modal model's parts for its trained network, but for the estimate's calibration.
// `coefficients` are the examples', as (flows, snapshots, components).
void FitCorrection(const pb::Model& model, const ReducedExamples& examples,
                   const Tensor& coefficients, Surrogate::Parts& parts);

}  // namespace frg
