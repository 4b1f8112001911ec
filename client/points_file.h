// Reads parameter points from CSV as spreadsheets save it; docs/formats.md lists what is accepted.
#pragma once

#include <deque>
#include <istream>
#include <string>
#include <vector>

#include "common/messages.h"

namespace frg {

struct PointsFile {
  std::deque<pb::Parameters> points;  // a vector would need thrice the memory to grow
  std::vector<int> lines;             // of each point, from 1
};

// Errors name the line and the cause. It holds one line at a time, and stops at the first error.
// Columns may also be named after the parameters and observables that `solver` describes.
absl::StatusOr<PointsFile> ParsePoints(std::istream& in, const pb::Solver& solver = {});

}  // namespace frg
