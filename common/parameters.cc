#include "common/parameters.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "common/status.h"

namespace frg {
namespace {

using google::protobuf::FieldDescriptor;

// Null for one of a system's own.
const FieldDescriptor* FieldOf(const std::string& name) {
  const bool has_field = std::ranges::count(ParameterNames(), name) > 0;
  return has_field ? pb::Parameters::descriptor()->FindFieldByName(name) : nullptr;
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

std::string ResolutionOf(const pb::Parameters& parameters) {
  std::vector<std::string> parts;
  if (parameters.has_nk()) parts.push_back(absl::StrCat("nk ", parameters.nk()));
  if (!parameters.mesh().empty()) parts.push_back("mesh " + MeshText(parameters));
  if (parameters.has_range()) parts.push_back(absl::StrCat("range ", parameters.range()));
  if (parameters.has_hop_range())
    parts.push_back(absl::StrCat("hop_range ", parameters.hop_range()));
  return absl::StrJoin(parts, ", ");
}

void SetResolution(const pb::Parameters& from, pb::Parameters& parameters) {
  parameters.clear_nk();
  parameters.clear_range();
  parameters.clear_hop_range();
  if (from.has_nk()) parameters.set_nk(from.nk());
  if (from.has_hop_range()) {
    parameters.set_hop_range(from.hop_range());
  } else if (from.has_range()) {
    parameters.set_range(from.range());
  }
  *parameters.mutable_mesh() = from.mesh();
}

}  // namespace frg
