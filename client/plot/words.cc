#include "client/plot/words.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/plot/style.h"
#include "common/descriptions.h"
#include "common/parameters.h"
#include "common/status.h"

namespace frg::plot {
namespace {

std::string Per(const std::string& unit) {
  if (unit.empty()) return "";
  if (unit.starts_with("per ")) return " " + unit;
  return unit.find_first_of("/ ") == std::string::npos ? " / " + unit : " / (" + unit + ")";
}

// Empty if the parameters name none, or one that the daemon no longer knows.
pb::SystemInfo SystemOf(Context& context, const pb::Parameters& parameters) {
  if (!parameters.has_system() && !parameters.has_system_id()) return {};
  pb::DefineSystemRequest request;
  request.set_name(parameters.system());
  if (parameters.has_system_id()) request.set_id(parameters.system_id());
  const auto system = Guarded([&]() -> absl::StatusOr<pb::SystemInfo> {
    return context.daemon().Ask(&Daemon::Stub::DefineSystem, request);
  });
  return absl::IsNotFound(system.status()) ? pb::SystemInfo() : OrThrow(system);
}

}  // namespace

std::string Pretty(double value, int digits) {
  return absl::StrReplaceAll(absl::StrFormat("%.*g", digits, value + 0.0), {{"-", "−"}});
}

std::string ScaleSymbol(const pb::Parameters& parameters) {
  return parameters.regulator() == "temperature" ? "T" : "Λ";
}

Words::Words(Context& context, const pb::Parameters& parameters)
    : terms_{{"tsecond", {"t″"}}, {"v2", {"V₂"}}} {
  solver_ = context.daemon().SolverOf(parameters);
  for (const pb::Solver& solver : context.daemon().Solvers().solvers()) {
    // A system's u is U, as any solver would write it, unless the system says otherwise.
    for (const auto& parameter : solver.parameters()) {
      terms_.emplace(parameter.name(), Term{parameter.label()});
    }
  }
  for (const auto& parameter : solver_.parameters()) {
    terms_[parameter.name()] = {parameter.label(), parameter.unit(),
                                parameter.role() == pb::Solver::Parameter::PHYSICAL};
  }
  for (const auto& quantity : solver_.observables()) {
    terms_[quantity.name()] = {quantity.label(), quantity.unit()};
  }
  energy_unit_ = solver_.energy_unit();
  const pb::SystemInfo system = SystemOf(context, parameters);
  for (const auto& [name, value] : system.parameters()) terms_[name].usual = value;
  for (const auto& [name, given] : system.labels()) {
    if (!given.label().empty()) terms_[name].label = given.label();
    terms_[name].unit = given.unit();
    if (name == "energy") energy_unit_ = terms_["mu"].unit = given.unit();
  }
}

Words::Term Words::TermOf(const std::string& name) const {
  Term term = terms_.contains(name) ? terms_.at(name) : Term();
  if (term.label.empty()) term.label = name;
  return term;
}

std::string Words::Axis(const std::string& name) const {
  const Term term = TermOf(name);
  const bool is_sum = absl::StrContains(term.label, " − ") || absl::StrContains(term.label, " + ");
  return (is_sum && !term.unit.empty() ? "(" + term.label + ")" : term.label) + Per(term.unit);
}

std::string Words::PerEnergy() const { return Per(energy_unit_); }

std::string Words::Energy(double value) const {
  return absl::StrCat(Pretty(value), energy_unit_.empty() ? "" : " ", energy_unit_);
}

std::string Words::Scale(const pb::Parameters& parameters, double scale) const {
  return ScaleSymbol(parameters) + " = " + Energy(scale);
}

std::string Words::Setting(const std::string& name, double value) const {
  if (name == "dmu" && value == 0) return "van Hove filling";
  const Term term = TermOf(name);
  // The solver's own unit of energy goes without saying.
  const bool has_unit = !term.unit.empty() && term.unit != solver_.energy_unit();
  return absl::StrCat(term.label, " = ", Pretty(value, 4), has_unit ? " " + term.unit : "");
}

std::string Words::Settings(const pb::Parameters& parameters, const Inputs& inputs,
                            const std::vector<pb::Parameters>& beside) const {
  std::vector<std::string> parts;
  if (!inputs.empty() && !parameters.has_regulator()) {  // of another code's flows
    for (const auto& [name, value] : std::map<std::string, double>(inputs.begin(), inputs.end())) {
      parts.push_back(Setting(name, value));
    }
    return absl::StrJoin(parts, ", ");
  }

  if (!parameters.system().empty()) {
    parts.push_back(std::filesystem::path(parameters.system()).stem().string());
  }
  std::optional<std::string> level;
  for (const std::string& name : ParameterNames(parameters)) {
    if (!HasParameter(parameters, name)) continue;
    const std::optional<double> value = GetParameter(parameters, name);
    const bool differs = std::ranges::any_of(beside, [&](const pb::Parameters& other) {
      return value ? GetParameter(other, name) != value && HasParameter(other, name)
                   : other.has_regulator() && other.regulator() != parameters.regulator();
    });
    const Term term = TermOf(name);
    if (!value) {
      if (name == "regulator" && differs) parts.push_back(parameters.regulator() + " regulator");
    } else if (IsLevel(name)) {
      level = Setting(name, *value);
    } else if (differs || (term.is_physical && *value != term.usual)) {
      parts.push_back(Setting(name, *value));
    }
  }
  if (level) parts.push_back(*level);
  return absl::StrJoin(parts, ", ");
}

std::string Words::Ending(const pb::Flow& flow, std::optional<double> scale) const {
  std::string where = Scale(flow.parameters(), scale.value_or(flow.final_scale()));
  if (flow.imported()) return where;
  const bool on_the_way = scale && *scale > 1.001 * flow.final_scale();
  const std::string order = OrderLabel(flow.leading());
  if (flow.leading() == kNoOrder && !on_the_way) return order + " down to " + where;
  if (flow.leading() == kNoOrder || flow.leading() == kUnresolved) return order + ", at " + where;
  return absl::StrCat(on_the_way ? "towards " : "", order, " at ", where);
}

}  // namespace frg::plot
