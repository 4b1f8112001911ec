// Figures of the two reductions: DMD and the surrogate.
#pragma once

#include <string>
#include <vector>

#include "client/context.h"
#include "client/plot/figure.h"
#include "client/plot/words.h"

namespace frg::plot {

// `subject` says what was decomposed.
void DrawDmdSpectrum(Figure& figure, const pb::Dmd& dmd, const std::string& subject);

struct ErrorCurve {
  std::string label;
  pb::Dmd dmd;
  std::string order;  // of a single computed flow
};

// Decomposes each flow or sweep at every rank.
std::vector<ErrorCurve> DmdErrors(Context& context, const std::vector<std::string>& ids,
                                  pb::DecomposeRequest request);
void DrawDmdErrors(Figure& figure, const std::vector<ErrorCurve>& curves);

void DrawLoss(Figure& figure, const pb::Model& model);
void DrawLatentCorrelation(Figure& figure, const pb::Analysis& analysis, const Words& words);

// For each neuron, the index of the value at which it is most active.
std::vector<int> NeuronPeaks(const pb::Analysis& analysis);
void DrawNeurons(Figure& figure, const pb::Analysis& analysis, const Words& words);

}  // namespace frg::plot
