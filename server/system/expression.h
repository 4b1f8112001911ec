// Arithmetic on numbers and parameters: + - * /, ^ or **, brackets, pi, sqrt, sin, cos and exp.
#pragma once

#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"

namespace frg {

using ParameterValues = std::map<std::string, double>;

// Fails unless the result is finite.
absl::StatusOr<double> EvaluateExpression(const std::string& text, const ParameterValues& values);

// The names of the parameters in an expression.
std::set<std::string> NamesIn(const std::string& text);

// With the text `value` in the place of each such name.
std::string Substituted(const std::string& text, const std::string& name, const std::string& value);

// The same text whatever the spaces and the spelling of numbers, and a plain number if it has no
// parameters. Numbers keep 15 digits.
absl::StatusOr<std::string> CanonicalExpression(const std::string& text);

// Text from a user, made fit for a one-line message: in quotes, short and printable.
std::string Excerpt(const std::string& text);

}  // namespace frg
