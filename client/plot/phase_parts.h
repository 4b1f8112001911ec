// What the curves and the maps of phase diagrams share.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/plot/figure.h"
#include "client/plot/phases.h"
#include "client/plot/style.h"

namespace frg::plot {

// The style and the key of areas where a model is unsure: hatched, in no order's colour.
inline constexpr const char* kUnsureStyle =
    " with boxxyerror fill pattern 4 noborder lc rgb '#B0B0B0' lw 0.4 ";
inline constexpr const char* kUnsureTitle = "title 'model is unsure'";

// The distinct values of one member.
std::set<double> Distinct(const std::vector<Phase>& points, double Phase::*member);
// Halfway to the neighbours among at least two values.
std::pair<double, double> CellAround(const std::set<double>& values, double value);
void PaddedRange(Figure& figure, const std::string& axis, const std::set<double>& values);

// The order, told apart by whether it is commensurate.
std::string KindOf(const Phase& point);
// For the kinds of the points that are not unsure.
std::map<std::string, int> PensOf(const std::vector<Phase>& points);
// A line of the key that says how much is left blank, for pictures that cannot hatch it.
std::string BlankKey(const std::vector<Phase>& points);

// The label and the range of what the points' `scale` holds. Points that are unsure do not count
// unless all are.
ColourScale ValuesOf(const Phases& phases, const std::vector<Phase>& points);
// `subject`, or else the observable, over the fixed parameters.
std::string PhaseTitle(const Phases& phases, const std::string& subject);

}  // namespace frg::plot
