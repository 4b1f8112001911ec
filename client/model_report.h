// Models and predictions as text for people, and as tables.
#pragma once

#include <ostream>

#include "client/table.h"
#include "common/messages.h"

namespace frg {

void PrintModel(const pb::Model& model, std::ostream& out);
Table ModelTable(const pb::ListModelsResponse& page);

void PrintPrediction(const pb::Prediction& prediction, std::ostream& out);

}  // namespace frg
