// The computations of "Deep Learning the Functional Renormalization Group", repeated.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/plot/phases.h"
#include "client/plot/reduction_figures.h"
#include "client/plot/sources.h"

namespace frg::plot {

struct StudyOptions {
  std::string name;  // of the sweep; default: from nk and points
  int nk = 48;
  int points = 50;
  pb::TrainRequest training;
};

struct Study {
  Phases phases;  // of the van Hove sweep
  Rows eigenvalues;
  std::vector<Phase> published;
  std::vector<pb::Flow> at_published;

  pb::Model model;
  pb::Analysis analysis;  // at the sweep's values

  // One entry each for the paper's three regimes.
  std::vector<pb::Flow> examples;
  std::vector<Slice> computed, predicted;
  std::vector<ErrorCurve> dmd_errors;

  // A fourth flow, and its reconstruction from the modes of the three.
  pb::Flow unseen;
  std::vector<Slice> transfer;
};

// Reuses the sweeps and the model of an earlier run with the same options.
Study RunStudy(Context& context, StudyOptions options);

}  // namespace frg::plot
