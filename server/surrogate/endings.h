// How the network's head stands for the end of a flow: as numbers of about size 1,
//
//   [stop, ln(largest entry), asinh(growth) by order, asinh(chi) by order].
//
// A flow diverges if its stop comes before its max_time. So one that does not diverge only bounds
// the stop from below, and the border between the two is no kink for the network.
#pragma once

#include "common/messages.h"
#include "server/surrogate/examples.h"
#include "server/surrogate/tensors.h"

namespace frg {

// One row per example.
Tensor EncodeEndings(const pb::Model& model, const ReducedExamples& examples);
Ending DecodeEnding(const pb::Model& model, const Point& point, const Eigen::VectorXf& encoded);

// target - predicted, where a stop beyond its lower bound is no error. `diverged` holds 0 or 1.
Tensor EndingResiduals(const Tensor& predicted, const Tensor& target, const Tensor& diverged);

// One row per point.
Tensor InputsOf(const std::vector<Point>& points);
Tensor InputsOf(const std::vector<Example>& examples);
Tensor DivergedOf(const std::vector<Example>& examples);

}  // namespace frg
