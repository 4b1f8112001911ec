#include "server/system/expression.h"

#include <muParser.h>

#include <cmath>
#include <numbers>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "common/numbers.h"
#include "common/status.h"
#include "server/system/limits.h"

namespace frg {
namespace {

bool IsName(const std::string& token) { return absl::ascii_isalpha(token[0]) || token[0] == '_'; }

bool IsBuiltIn(const std::string& name) {
  return name == "pi" || name == "sqrt" || name == "sin" || name == "cos" || name == "exp";
}

// Names, numbers and single other characters, without the spaces.
std::vector<std::string> Tokens(const std::string& text) {
  const auto in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
  std::vector<std::string> tokens;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (absl::ascii_isspace(c)) continue;
    const bool after_word = i > 0 && in_word(text[i - 1]);
    const bool signs_exponent = after_word && (c == '-' || c == '+') && !IsName(tokens.back()) &&
                                absl::ascii_tolower(text[i - 1]) == 'e';
    const bool after_sign = i > 0 && (text[i - 1] == '-' || text[i - 1] == '+') &&
                            tokens.back().size() > 1 && in_word(c);
    if ((after_word && in_word(c)) || signs_exponent || after_sign) {
      tokens.back() += c;
    } else {
      tokens.emplace_back(1, c);
    }
  }
  return tokens;
}

// With ^ for Python's **, and no space between a function and its bracket, which muparser refuses.
std::string InUsualSpelling(const std::string& text) {
  std::string usual;
  for (char c : absl::StrReplaceAll(text, {{"**", "^"}})) {
    if (c == '(') absl::StripTrailingAsciiWhitespace(&usual);
    usual += c;
  }
  return usual;
}

std::optional<double> AsNumber(const std::string& text) {
  double number = 0;
  return absl::SimpleAtod(text, &number) ? std::optional(number) : std::nullopt;
}

std::string Spelling(double number) { return Shortest(RoundToDigits(number, 15) + 0.0); }

class Calculator {
 public:
  Calculator() {
    parser_.ClearFun();
    parser_.ClearConst();
    parser_.DefineConst("pi", std::numbers::pi);
    parser_.DefineFun(
        "sqrt", +[](double x) { return std::sqrt(x); });
    parser_.DefineFun(
        "sin", +[](double x) { return std::sin(x); });
    parser_.DefineFun(
        "cos", +[](double x) { return std::cos(x); });
    parser_.DefineFun(
        "exp", +[](double x) { return std::exp(x); });
  }

  absl::StatusOr<double> Evaluate(const std::string& text, const ParameterValues& values) {
    if (text.size() > kMaxExpressionLength) {
      return Invalid(Excerpt(text), " is longer than ", kMaxExpressionLength, " characters");
    }
    for (char c : text) {
      if (!absl::ascii_isalnum(c) &&
          std::string_view("_.+-*/^() \t").find(c) == std::string::npos) {
        return Invalid(Excerpt(text), " is no number or expression");
      }
    }
    try {
      parser_.ClearVar();
      ParameterValues used;
      for (const std::string& name : NamesIn(text)) {
        const auto found = values.find(name);
        if (found == values.end()) return Invalid("unknown parameter ", Excerpt(name));
        parser_.DefineVar(name, &(used[name] = found->second));
      }
      parser_.SetExpr(InUsualSpelling(text));
      return parser_.Eval();
    } catch (const mu::ParserError& error) {
      return Invalid(Excerpt(text), " is no number or expression: ", error.GetMsg());
    }
  }

 private:
  mu::Parser parser_;
};

}  // namespace

absl::StatusOr<double> EvaluateExpression(const std::string& text, const ParameterValues& values) {
  thread_local Calculator calculator;
  std::optional<double> value = AsNumber(text);
  if (const auto found = values.find(text); found != values.end()) value = found->second;
  if (!value) {
    FRG_ASSIGN_OR_RETURN(value, calculator.Evaluate(text, values));
  }
  if (!std::isfinite(*value)) return Invalid(Excerpt(text), " is not finite");
  if (std::abs(*value) > kMaxMagnitude) {
    return Invalid(Excerpt(text), " is larger than ", kMaxMagnitude);
  }
  return *value;
}

std::set<std::string> NamesIn(const std::string& text) {
  std::set<std::string> names;
  if (AsNumber(text)) return names;
  for (const std::string& token : Tokens(text)) {
    if (IsName(token) && !IsBuiltIn(token)) names.insert(token);
  }
  return names;
}

std::string Substituted(const std::string& text, const std::string& name,
                        const std::string& value) {
  std::string result;
  for (const std::string& token : Tokens(text)) result += token == name ? value : token;
  return result;
}

absl::StatusOr<std::string> CanonicalExpression(const std::string& text) {
  if (NamesIn(text).empty()) {
    FRG_ASSIGN_OR_RETURN(const double value, EvaluateExpression(text, {}));
    return Spelling(value);
  }
  std::string canonical;
  for (const std::string& token : Tokens(InUsualSpelling(text))) {
    const std::optional<double> number = IsName(token) ? std::nullopt : AsNumber(token);
    canonical += number ? Spelling(*number) : token;
  }
  return canonical;
}

std::string Excerpt(const std::string& text) {
  constexpr size_t kShown = 40;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kShown)),
                      text.size() > kShown ? "...'" : "'");
}

}  // namespace frg
