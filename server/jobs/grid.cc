#include "server/jobs/grid.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "absl/strings/str_format.h"
#include "common/numbers.h"
#include "server/solver/solvers.h"

namespace frg {
namespace {

using Points = std::vector<pb::Parameters>;

constexpr int kMaxAxes = 64;

absl::Status CheckCount(const std::string& what, double count) {
  if (count >= 1 && count <= kMaxSweepFlows) return absl::OkStatus();
  return Invalid(what, " has ", absl::StrFormat("%.0f", count), " points, but must have from 1 to ",
                 kMaxSweepFlows);
}

// Without the noise of interpolation: -0.47 and not -0.47000000000000003.
double Between(double first, double last, double share) {
  const double value = std::lerp(first, last, share);
  return std::abs(value) < 1e-14 * std::abs(first) ? 0 : RoundToDigits(value, 14);
}

absl::StatusOr<Points> AxisPoints(const pb::Axis& axis) {
  const std::string name = axis.parameter().substr(0, 40);
  if (std::min(axis.values_size(), 1) + std::min(axis.names_size(), 1) +
          (axis.has_range() ? 1 : 0) !=
      1) {
    return Invalid("the axis of ", name, " must have exactly one of values, names and range");
  }
  const pb::Range& range = axis.range();
  const int count = axis.values_size() + axis.names_size() + range.count();
  FRG_RETURN_IF_ERROR(CheckCount("the axis of " + name, count));
  if (range.count() == 1 && range.first() != range.last()) {
    return Invalid("the range of ", name, " has two ends, so its count must be at least 2");
  }
  if (!axis.names().empty() && name != "regulator") return Invalid(name, " takes numbers");
  Points points(count);
  for (int i = 0; i < count; ++i) {
    if (!axis.names().empty()) {
      points[i].set_regulator(axis.names(i));
      continue;
    }
    const double value = axis.has_range()
                             ? Between(range.first(), range.last(), i / std::max(1.0, count - 1.0))
                             : axis.values(i);
    FRG_RETURN_IF_ERROR(SetParameter(points[i], name, value));
  }
  return points;
}

// Roberts' sequence x_i = start + i (1/phi, 1/phi^2, ..) mod 1, where phi^(d+1) = phi + 1.
absl::StatusOr<Points> SamplePoints(const pb::Sample& sample, const pb::Solver& solver) {
  FRG_RETURN_IF_ERROR(CheckCount("the sample", sample.count()));
  if (sample.box().empty()) return Invalid("the sample needs a range for at least one parameter");
  double phi = 2;
  for (int i = 0; i < 60; ++i) phi = std::pow(1 + phi, 1.0 / (sample.box_size() + 1));
  std::mt19937 random(sample.seed());
  Points points(sample.count());
  double stride = 1;
  for (const pb::Sample::Side& side : sample.box()) {
    if (ParameterOf(solver, side.parameter()).whole()) {
      return Invalid(side.parameter(), " cannot be sampled; give it as a list");
    }
    if (GetParameter(points[0], side.parameter())) {
      return Invalid(side.parameter(), " is given twice");
    }
    stride /= phi;
    double share = std::ldexp(random(), -32);
    for (pb::Parameters& point : points) {
      share = std::fmod(share + stride, 1);
      FRG_RETURN_IF_ERROR(
          SetParameter(point, side.parameter(), Between(side.first(), side.last(), share)));
    }
  }
  return points;
}

absl::StatusOr<pb::Parameters> Merged(pb::Parameters a, const pb::Parameters& b) {
  if (a.level_case() != pb::Parameters::LEVEL_NOT_SET &&
      b.level_case() != pb::Parameters::LEVEL_NOT_SET && a.level_case() != b.level_case()) {
    return Invalid("give only one of mu, dmu and filling");
  }
  for (const std::string& name : ParameterNames(b)) {
    if (HasParameter(b, name) && HasParameter(a, name)) return Invalid(name, " is given twice");
  }
  if (NamesASystem(b) || b.has_solver()) {
    return Invalid(b.has_solver() ? "solver" : "system",
                   " is the same for all points, so it belongs in the grid's base");
  }
  a.MergeFrom(b);
  return a;
}

// Equal for points that differ at most in the parameter `except`.
std::string Signature(const pb::Parameters& point, const std::string& except = "") {
  std::string signature = point.regulator() + MeshText(point);
  for (const std::string& name : ParameterNames(point)) {
    const auto value = GetParameter(point, name);
    if (value && name != except) absl::StrAppendFormat(&signature, " %s=%.12g", name, *value);
  }
  return signature;
}

// A flow that is unresolved in its scale alone still has an order.
const std::string& OrderOf(const pb::Flow& flow) {
  const auto& findings = flow.findings();
  const bool agree = std::ranges::all_of(findings, [&](const pb::Finding& finding) {
    return finding.leading() == findings[0].leading();
  });
  return agree && !findings.empty() ? findings[0].leading() : flow.leading();
}

bool HasBorderBetween(const pb::Flow& a, const pb::Flow& b) {
  return OrderOf(a) != OrderOf(b) ||
         (!HasScale(a) && !Agree(SolverOf(a.parameters()), a.observables(), b.observables()));
}

}  // namespace

absl::StatusOr<Points> ExpandGrid(const pb::Grid& grid) {
  std::vector<Points> factors;
  double count = 1;
  const auto add = [&](absl::StatusOr<Points> factor) {
    FRG_RETURN_IF_ERROR(factor.status());
    count *= static_cast<double>(factor->size());
    factors.push_back(*std::move(factor));
    return CheckCount("the grid", count);
  };
  if (grid.axes_size() > kMaxAxes) return Invalid("there are too many axes");
  if (!grid.points().empty()) {
    FRG_RETURN_IF_ERROR(add(Points(grid.points().begin(), grid.points().end())));
  }
  if (grid.has_sample())
    FRG_RETURN_IF_ERROR(add(SamplePoints(grid.sample(), SolverOf(grid.base()))));
  for (const pb::Axis& axis : grid.axes()) FRG_RETURN_IF_ERROR(add(AxisPoints(axis)));

  Points points = {grid.base()};
  for (const Points& factor : factors) {
    for (const pb::Parameters& outer : std::exchange(points, {})) {
      for (const pb::Parameters& inner : factor) {
        FRG_ASSIGN_OR_RETURN(points.emplace_back(), Merged(outer, inner));
      }
    }
  }
  return points;
}

double GridSize(const pb::Grid& grid) {
  double size = std::max(1, grid.points_size()) * std::max(1.0, 1.0 * grid.sample().count());
  for (const pb::Axis& axis : grid.axes()) {
    size *= axis.values_size() + axis.names_size() + axis.range().count();
  }
  return size;
}

Points BorderMidpoints(absl::Span<const pb::Flow> flows,
                       const std::map<std::string, double>& widths) {
  Points midpoints;
  std::set<std::string> known;
  for (const pb::Flow& flow : flows) known.insert(Signature(flow.requested()));
  for (const auto& [name, width] : widths) {
    std::map<std::string, std::map<double, const pb::Flow*>> lines;
    for (const pb::Flow& flow : flows) {
      const auto value = GetParameter(flow.requested(), name);
      if (value && flow.state() == pb::SUCCEEDED)
        lines[Signature(flow.requested(), name)][*value] = &flow;
    }
    for (const auto& [signature, line] : lines) {
      for (auto low = line.begin(), high = std::next(low); high != line.end(); low = high++) {
        const bool close = high->first - low->first <= width * (1 + 1e-9);
        if (close || !HasBorderBetween(*low->second, *high->second)) continue;
        pb::Parameters point = low->second->requested();
        OrThrow(SetParameter(point, name, Between(low->first, high->first, 0.5)));
        if (known.insert(Signature(point)).second) midpoints.push_back(point);
      }
    }
  }
  return midpoints;
}

}  // namespace frg
