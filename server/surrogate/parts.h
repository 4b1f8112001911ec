// What a trained model holds besides its network.
//
// The patch of the fourth momentum jumps as the band changes, so trajectories have a rough part
// that no small network fits. A modal model therefore interpolates what the network leaves on the
// training flows. Distances there mix the latent space, where flows that behave alike lie close,
// with the inputs, in the proportions that leave the least leave-one-out error.
//
// The error estimate at a point is the difficulty of the nearest training flows, which is how badly
// each is predicted with itself left out of that correction, times a factor that grows with the
// distance from them and is calibrated on further flows.
#pragma once

#include "server/surrogate/interpolation.h"
#include "server/surrogate/network.h"
#include "server/surrogate/surrogate.h"

namespace frg {

struct Surrogate::Parts {
  // Where a flow lies for the correction: its last latent vector and its inputs, weighted.
  Tensor Position(const Tensor& inputs, const Tensor& path) const {
    return torch::cat({Network::End(path), network.Scaled(inputs)}, 1) * metric;
  }

  Network network;
  // The rest but `difficulty` is for modal models only.
  Tensor basis;  // (components, vertex entries)
  Tensor metric;
  Interpolant correction;  // of the components at each snapshot, and then of the ending
  Tensor difficulty;       // of each training flow; for the paper's network, one for all
  Tensor spacing;          // from each training flow to the nearest other
};

// Fills in a modal model's parts for its trained network, but for the estimate's calibration.
// `coefficients` are the examples', as (flows, snapshots, components).
void FitCorrection(const pb::Model& model, const ReducedExamples& examples,
                   const Tensor& coefficients, Surrogate::Parts& parts);

}  // namespace frg
