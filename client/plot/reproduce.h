#pragma once

#include "client/context.h"

namespace frg::plot {

void AddReproduceCommand(CLI::App& app, Context& context);

}  // namespace frg::plot
