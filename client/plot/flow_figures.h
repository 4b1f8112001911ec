// Figures of single flows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/plot/sources.h"

namespace frg::plot {

void DrawFermiSurface(Figure& figure, const Subject& subject);

// `observables` is from ReadFlow. Without `orders`, draws the five that grow fastest at the stop.
void DrawSusceptibilities(Figure& figure, const Subject& subject, const Reply& observables,
                          std::vector<std::string> orders);

// The most attractive mode of a channel, in one representation if that is given.
const pb::ChannelMode& LeadingMode(const pb::Flow& flow, const std::string& channel,
                                   const std::string& representation = "");
void DrawMode(Figure& figure, const Subject& subject, const pb::ChannelMode& mode);

// The largest |V| in any of them.
double LargestValue(const std::vector<Slice>& slices);

// Side by side on one colour scale, which by default reaches the largest |V|.
void DrawSlices(Figure& figure, const std::vector<Slice>& slices,
                std::optional<double> limit = std::nullopt);

}  // namespace frg::plot
