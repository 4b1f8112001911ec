#pragma once

#include "server/solver/parquet/results/observables.h"
#include "server/solver/solvers.h"
#include "tests/support/helpers.h"
#include "tests/system/systems.h"

namespace frg::parquet {

using Values = std::map<std::string, double>;

// `settings` is like "u=2 temperature=0.2". `system` is a built-in one's name, or a file's text.
inline absl::StatusOr<ProblemPtr> ProblemOf(const std::string& system,
                                            const std::string& settings) {
  pb::Parameters request;
  const bool is_text = system.find('=') != std::string::npos;
  request.set_system(is_text ? "test" : system);
  for (const auto& setting : absl::StrSplit(settings, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(setting, '=');
    OrThrow(SetParameter(request, parts.first, std::stod(parts.second)));
  }
  return Resolve(request, [&](const pb::Parameters&) {
    return is_text ? System::Parse("test.toml", system) : BuiltInSystem(system);
  });
}

inline absl::StatusOr<Solution> SolutionOf(const std::string& system, const std::string& settings) {
  const ProblemPtr problem = OrThrow(ProblemOf(system, settings));
  return problem->Solve(*problem->MakeTables(), {});
}

inline Values ValuesOf(const Solution& solution) {
  Values values;
  for (const auto& [name, each] : solution.summary.observables()) values[name] = each.value();
  return values;
}

inline Values ValuesOf(const std::string& system, const std::string& settings) {
  return ValuesOf(OrThrow(SolutionOf(system, settings)));
}

// The settings that a reference file's row has in columns of their own.
inline std::string SettingsOf(const CsvRow& row) {
  std::string settings = row.contains("set") ? row.at("set") : "";
  for (const char* name : {"tprime", "u", "filling", "temperature", "mesh", "range"}) {
    if (row.contains(name)) absl::StrAppend(&settings, " ", name, "=", row.at(name));
  }
  return settings;
}

}  // namespace frg::parquet
