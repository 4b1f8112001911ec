// Figures of the state below a transition. Each subject is a flow of the solver "ordered".
#pragma once

#include "client/plot/sources.h"

namespace frg::plot {

void DrawOrderedPattern(Context& context, const Subject& subject, Figure& figure);
void DrawOrderedGap(Context& context, const Subject& subject, Figure& figure);
void DrawOrderedBands(Context& context, const Subject& subject, Figure& figure);
void DrawTunnelling(Context& context, const Subject& subject, Figure& figure);
void DrawAmplitude(Context& context, const Subject& subject, Figure& figure);
void DrawEdges(Context& context, const Subject& subject, bool diagonal, Figure& figure);

}  // namespace frg::plot
