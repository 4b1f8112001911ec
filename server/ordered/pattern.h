// Names the combination of soft modes that a state is. docs/ordered.md lists the names.
#pragma once

#include <string>

#include "server/ordered/fields.h"

namespace frg::ordered {

struct Pattern {
  std::string name;
  std::string order;  // the labels of the multiplets that it holds, joined by +
};

Pattern PatternOf(const Model& model, const orders::SoftModes& modes, const MeanField& field,
                  const Eigen::VectorXd& phi);

}  // namespace frg::ordered
