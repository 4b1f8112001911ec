#include "client/values.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/parameters.h"
#include "common/status.h"

namespace frg {
namespace {

absl::Status ParseRange(const std::string& name, const std::string& text, pb::Grid& grid) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  const auto first = ParseNumber(parts[0]);
  const auto last = ParseNumber(parts[1]);
  int count = 0;
  if (!first || !last || !std::isfinite(*first - *last) || parts.size() > 3 ||
      (parts.size() == 3 && !absl::SimpleAtoi(parts[2], &count))) {
    return Invalid(name, " is '", text,
                   "', but a range must be first:last:count, with finite ends "
                   "and a whole count of at most ",
                   kMaxSweepFlows);
  }
  if (parts.size() == 2) {
    if (!grid.has_sample()) {
      return Invalid(name, " is '", text, "', but needs a count (first:last:count), or --sample");
    }
    pb::Sample::Side& side = *grid.mutable_sample()->add_box();
    side.set_parameter(name);
    side.set_first(*first);
    side.set_last(*last);
    return absl::OkStatus();
  }
  pb::Axis& axis = *grid.add_axes();
  axis.set_parameter(name);
  axis.mutable_range()->set_first(*first);
  axis.mutable_range()->set_last(*last);
  axis.mutable_range()->set_count(count);
  return absl::OkStatus();
}

}  // namespace

std::string Plain(const std::string& text) {
  // Nearly all cells of a large file are ASCII, and searching them eight times would take seconds.
  if (std::ranges::all_of(text, absl::ascii_isascii))
    return std::string(absl::StripAsciiWhitespace(text));
  return std::string(absl::StripAsciiWhitespace(absl::StrReplaceAll(text, {{"\u2212", "-"},
                                                                           {"\u2013", "-"},
                                                                           {"\u2032", "'"},
                                                                           {"\u2019", "'"},
                                                                           {"\u00a0", " "},
                                                                           {"\u202f", " "},
                                                                           {"\u200b", ""},
                                                                           {"\ufeff", ""}})));
}

std::optional<double> ParseNumber(const std::string& text) {
  double value = 0;
  return absl::SimpleAtod(Plain(text), &value) ? std::optional(value) : std::nullopt;
}

absl::StatusOr<google::protobuf::Map<std::string, double>> ParseAssignments(
    const std::string& option, const std::vector<std::string>& texts) {
  google::protobuf::Map<std::string, double> values;
  for (const std::string& text : texts) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
    const auto value = ParseNumber(sides.second);
    if (!value) return Invalid(option, " is '", text, "', but must be NAME=NUMBER");
    if (!values.insert({sides.first, *value}).second) {
      return Invalid(option, " gives ", sides.first, " twice");
    }
  }
  return values;
}

absl::Status ParseParameter(const std::string& name, const std::string& text,
                            pb::Parameters& parameters) {
  const std::string plain = Plain(text);
  if (name == "regulator") {
    if (!std::all_of(plain.begin(), plain.end(), absl::ascii_isprint)) {
      return Invalid("regulator is '", plain, "', but must be temperature, sharp or omega");
    }
    parameters.set_regulator(absl::AsciiStrToLower(plain));
    return absl::OkStatus();
  }
  if (name == "mesh" && absl::StrContains(plain, 'x')) {
    for (const auto direction : absl::StrSplit(plain, 'x')) {
      if (int points = 0; absl::SimpleAtoi(direction, &points)) {
        parameters.add_mesh(points);
        continue;
      }
      return Invalid("mesh is '", plain.substr(0, 40), "', but must be like 24 or 24x12");
    }
    return absl::OkStatus();
  }
  const auto value = ParseNumber(plain);
  if (!value) return Invalid(name, " is '", plain.substr(0, 40), "', but must be a number");
  return SetParameter(parameters, name, *value);
}

absl::Status ParseAxis(const std::string& name, const std::string& text, pb::Grid& grid) {
  if (text.find(':') != std::string::npos) return ParseRange(name, text, grid);
  const std::vector<std::string> items = absl::StrSplit(text, ',');
  if (items.size() == 1) return ParseParameter(name, text, *grid.mutable_base());
  pb::Axis& axis = *grid.add_axes();
  axis.set_parameter(name);
  for (const std::string& item : items) {
    pb::Parameters point;
    FRG_RETURN_IF_ERROR(ParseParameter(name, item, point));
    if (point.has_regulator()) {
      axis.add_names(point.regulator());
    } else if (const std::optional<double> value = GetParameter(point, name)) {
      axis.add_values(*value);
    } else {
      return Invalid(name, " is '", text,
                     "', but a list takes plain numbers; use --from for these");
    }
  }
  return absl::OkStatus();
}

}  // namespace frg
