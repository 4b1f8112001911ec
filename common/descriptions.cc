#include "common/descriptions.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "common/parameters.h"

namespace frg {
namespace {

template <typename Item>
const Item& NamedOrBlank(const google::protobuf::RepeatedPtrField<Item>& items,
                         const std::string& name) {
  for (const Item& item : items) {
    if (item.name() == name) return item;
  }
  return Item::default_instance();
}

}  // namespace

int Suitability(const pb::Solver& solver, const pb::Parameters& parameters) {
  if (parameters.has_solver()) return parameters.solver() == solver.name() ? 2 : 0;
  if (NamesASystem(parameters) != solver.takes_system()) return 0;
  // A flow's result has its regulator, and the parameters of its system, whatever their names.
  if (parameters.has_regulator() && ParameterOf(solver, "regulator").name().empty()) return 1;
  const auto selects = [&](const pb::Solver::Parameter& parameter) {
    return parameter.selects() && HasParameter(parameters, parameter.name());
  };
  return std::ranges::any_of(solver.parameters(), selects) ? 2 : 1;
}

const pb::Solver::Parameter& ParameterOf(const pb::Solver& solver, const std::string& name) {
  return NamedOrBlank(solver.parameters(), name);
}

const pb::Solver::Quantity& QuantityOf(const pb::Solver& solver, const std::string& name) {
  return NamedOrBlank(solver.observables(), name);
}

bool GivesResolution(const pb::Solver& solver, const pb::Parameters& parameters) {
  return std::ranges::any_of(solver.parameters(), [&](const pb::Solver::Parameter& parameter) {
    return IsResolution(parameter) && HasParameter(parameters, parameter.name());
  });
}

std::string ResolutionOf(const pb::Solver& solver, const pb::Parameters& parameters) {
  std::string text;
  for (const pb::Solver::Parameter& parameter : solver.parameters()) {
    if (!IsResolution(parameter) || !HasParameter(parameters, parameter.name())) continue;
    const std::optional<double> value = GetParameter(parameters, parameter.name());
    absl::StrAppend(&text, text.empty() ? "" : ", ", parameter.name(), " ",
                    value ? absl::StrCat(*value) : MeshText(parameters));
  }
  return text;
}

void SetResolution(const pb::Solver& solver, const pb::Parameters& from,
                   pb::Parameters& parameters) {
  for (const pb::Solver::Parameter& parameter : solver.parameters()) {
    if (!IsResolution(parameter)) continue;
    ClearParameter(parameters, parameter.name());
    if (const std::optional<double> value = GetParameter(from, parameter.name())) {
      SetParameter(parameters, parameter.name(), *value).IgnoreError();  // it has fitted `from`
      ClearParameter(parameters, parameter.replaces());
    }
  }
  *parameters.mutable_mesh() = from.mesh();
}

double Leeway(const pb::Solver::Quantity& quantity, double size) {
  return quantity.tolerance() * std::abs(size) + quantity.negligible();
}

bool Agree(const pb::Solver& solver, const Observables& a, const Observables& b) {
  return a.size() == b.size() && std::all_of(a.begin(), a.end(), [&](const auto& entry) {
           if (!b.contains(entry.first)) return false;
           const double one = entry.second.value();
           const double other = b.at(entry.first).value();
           const double larger = std::max(std::abs(one), std::abs(other));
           return std::abs(one - other) <= Leeway(QuantityOf(solver, entry.first), larger);
         });
}

}  // namespace frg
