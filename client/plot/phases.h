// The outcomes of a sweep or a model over one or two parameters.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "client/context.h"
#include "client/plot/words.h"

namespace frg::plot {

struct PhaseOptions {
  std::string x, y;             // default: the parameters that vary
  std::string curves;           // NAME or NAME=A,B: that is y, and each value gets a curve
  std::vector<std::string> at;  // NAME=VALUE, for the others
  std::optional<int> points;    // along each axis of a model
  std::string observable;       // default: the critical scale, or else the first
  bool linear = false;
};

struct Phase {
  double x, y;
  double scale;       // or the observable's value, which is NaN if it is absent
  std::string order;  // empty for a solver without orders
  uint32_t flow;      // 0 unless from a sweep
  bool incommensurate;
  // predict would ask the solver here, so neither the order nor the scale may be shown.
  bool unsure;
  // A flow's error bar or a model's interval, if it has one.
  double low = NAN, high = NAN;
};

struct Channel {
  std::string name;   // empty for the contender of that order
  std::string order;  // the one that it drives, whose pen it has
  std::string label;
};

struct Phases {
  std::string x, y;  // y is empty for one parameter
  bool as_curves;    // one for each y, in place of a map
  bool linear;
  pb::Parameters fixed;  // what all points share
  Words words;
  std::string observable;  // empty for the critical scale
  bool of_model, outdated;
  std::vector<Channel> channels;  // of a sweep
  std::vector<Phase> points;      // at least one, ordered by x; a model's then by y
};

// Waits for the sweep, and takes the flows that succeeded.
Phases SweepPhases(Context& context, const std::string& name, const PhaseOptions& options = {});
// From the surrogate alone. Inputs that are neither axes nor set lie at the centre of their range.
Phases ModelPhases(Context& context, const pb::Model& model, const PhaseOptions& options = {});

}  // namespace frg::plot
