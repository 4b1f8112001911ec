#include "common/parameters.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "common/status.h"

namespace frg {
namespace {

using google::protobuf::FieldDescriptor;

// Null for a name that belongs among the values.
const FieldDescriptor* FieldOf(const std::string& name) {
  static const auto* const fields = [] {
    auto* by_name = new std::unordered_map<std::string, const FieldDescriptor*>;
    for (const std::string& each : ParameterNames()) {
      by_name->emplace(each, pb::Parameters::descriptor()->FindFieldByName(each));
    }
    return by_name;
  }();
  const auto found = fields->find(name);
  return found == fields->end() ? nullptr : found->second;
}

}  // namespace

const std::vector<std::string>& ParameterNames() {
  static const auto* const names = new std::vector<std::string>{
      "tprime",    "u",     "mu",        "dmu",      "filling", "nk",    "v1",       "j",
      "regulator", "vstop", "scale_min", "accuracy", "mesh",    "range", "hop_range"};
  return *names;
}

std::vector<std::string> ParameterNames(const pb::Parameters& parameters) {
  std::vector<std::string> names = ParameterNames();
  for (const auto& [name, value] : parameters.values()) {
    if (FieldOf(name) == nullptr) names.push_back(name);
  }
  std::sort(names.begin() + std::ssize(ParameterNames()), names.end());
  return names;
}

bool HasField(const std::string& name) { return FieldOf(name) != nullptr; }

absl::Status SetParameter(pb::Parameters& parameters, const std::string& name, double value) {
  const FieldDescriptor* field = FieldOf(name);
  if (field == nullptr) {
    (*parameters.mutable_values())[name] = value;
    return absl::OkStatus();
  }
  if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
    pb::Parameters::GetReflection()->SetDouble(&parameters, field, value);
    return absl::OkStatus();
  }
  if (name == "regulator") return Invalid(name, " is ", Shortest(value), ", but must be a name");
  if (!(std::abs(value - std::round(value)) < 1e-9 && std::abs(value) < 1e9)) {
    return Invalid(name, " is ", Shortest(value), ", but must be ",
                   name == "nk" ? "a multiple of 8 from 16 to 256" : "a whole number");
  }
  const int whole = static_cast<int>(std::lround(value));
  if (name == "nk") {
    parameters.set_nk(whole);
  } else {
    parameters.clear_mesh();
    parameters.add_mesh(whole);
  }
  return absl::OkStatus();
}

bool HasParameter(const pb::Parameters& parameters, const std::string& name) {
  const FieldDescriptor* field = FieldOf(name);
  if (field == nullptr) return parameters.values().contains(name);
  if (name == "mesh") return !parameters.mesh().empty();
  return pb::Parameters::GetReflection()->HasField(parameters, field);
}

void ClearParameter(pb::Parameters& parameters, const std::string& name) {
  parameters.mutable_values()->erase(name);
  if (HasField(name)) pb::Parameters::GetReflection()->ClearField(&parameters, FieldOf(name));
}

std::optional<double> GetParameter(const pb::Parameters& parameters, const std::string& name) {
  if (!HasParameter(parameters, name) || name == "regulator") return std::nullopt;
  if (name == "nk") return parameters.nk();
  if (name == "mesh") {
    const auto [low, high] = std::ranges::minmax(parameters.mesh());
    return low == high ? std::optional(low) : std::nullopt;
  }
  const FieldDescriptor* field = FieldOf(name);
  return field == nullptr ? parameters.values().at(name)
                          : pb::Parameters::GetReflection()->GetDouble(parameters, field);
}

std::string MeshText(const pb::Parameters& parameters) {
  const std::optional<double> even = GetParameter(parameters, "mesh");
  return even ? absl::StrCat(*even) : absl::StrJoin(parameters.mesh(), "x");
}

pb::Parameters Overridden(pb::Parameters fixed, const pb::Parameters& given) {
  if (!given.mesh().empty()) fixed.clear_mesh();
  if (NamesASystem(given)) {
    fixed.clear_system();
    fixed.clear_system_id();
  }
  fixed.MergeFrom(given);
  return fixed;
}

void CopySolverAndSystem(const pb::Parameters& from, pb::Parameters& parameters) {
  if (from.has_solver()) parameters.set_solver(from.solver());
  if (from.has_system()) parameters.set_system(from.system());
  if (from.has_system_id()) parameters.set_system_id(from.system_id());
}

}  // namespace frg
