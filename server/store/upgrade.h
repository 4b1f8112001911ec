// The only reader of what earlier releases have stored or exported in their messages. Other code
// sees today's shapes. Tables are upgraded in schema.cc, and each solver reads its earlier frames.
#pragma once

#include <string>

#include "server/solver/solvers.h"

namespace frg {

// What a reader must know about results from an outdated version.
std::string NoteOnOutdated(const SolverVersion& version);

// These also fill in the fields that follow from others, and are not stored.
void BringUpToDate(pb::Flow& flow);
void BringUpToDate(pb::Model& model);

// For a flow that is to run again. Version 0.1 had no checks.
void BringRequestUpToDate(pb::Flow& request);

}  // namespace frg
