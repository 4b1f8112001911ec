#include "server/system/parameter_values.h"

#include "common/numbers.h"
#include "common/parameters.h"
#include "common/status.h"

namespace frg {

absl::StatusOr<ParameterValues> GivenValues(const pb::Parameters& requested) {
  ParameterValues values(requested.values().begin(), requested.values().end());
  for (const std::string& name : ParameterNames()) {
    if (!IsFieldOfSystems(name)) continue;
    const std::optional<double> value = GetParameter(requested, name);
    if (value && !values.emplace(name, *value).second) return Invalid(name, " is given twice");
  }
  return values;
}

absl::StatusOr<double> ChemicalPotential(const pb::Parameters& requested, const System& system) {
  if (requested.has_dmu()) {
    return Invalid("dmu is ", Shortest(requested.dmu()), ", but must not be given with a system, ",
                   "which has no single van Hove level; give mu or filling");
  }
  if (!requested.has_filling()) return requested.mu();
  FRG_ASSIGN_OR_RETURN(const ParameterValues values, GivenValues(requested));
  FRG_ASSIGN_OR_RETURN(const auto states, system.States(values));
  return states->ChemicalPotential(requested.filling());
}

}  // namespace frg
