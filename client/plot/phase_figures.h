// Figures over the parameters of a sweep or a model. Where a model is unsure they show nothing of
// its guess.
#pragma once

#include <string>
#include <vector>

#include "client/plot/figure.h"
#include "client/plot/phases.h"

namespace frg::plot {

// The final scale or the observable against x, with any `published` values.
void DrawPhaseCurves(Figure& figure, const Phases& phases,
                     const std::vector<Phase>& published = {});
// The leading order beside the critical scale, or else the observable.
void DrawPhaseMaps(Figure& figure, const Phases& phases);

// For each flow of a sweep over one parameter: x, then the lowest eigenvalue of each channel.
Rows ChannelEigenvalues(Context& context, const Phases& phases);
void DrawChannels(Figure& figure, const Phases& phases, const Rows& eigenvalues);

}  // namespace frg::plot
