// The contenders of a system's flow against the scale.
#pragma once

#include <string>
#include <vector>

#include "client/plot/sources.h"

namespace frg::plot {

// By its order or its name. Throws StatusError if the flow has none such.
const pb::Contender& ContenderOf(const pb::Flow& flow, const std::string& name);

// `arrays` has the group "contenders". `orders` may be "all".
void DrawContenders(Figure& figure, const Subject& subject, const Reply& arrays,
                    std::vector<std::string> orders);

}  // namespace frg::plot
