// Figures of a result with frequencies. Each is over the zone, or else `by_frequency`.
#pragma once

#include "client/plot/sources.h"

namespace frg::plot {

bool HasFrequencies(const Subject& subject);

void DrawDynamicSusceptibilities(Context& context, const Subject& subject, bool by_frequency,
                                 Figure& figure);
void DrawSelfEnergy(Context& context, const Subject& subject, bool by_frequency, Figure& figure);
void DrawSpectralWeight(Context& context, const Subject& subject, Figure& figure);

}  // namespace frg::plot
