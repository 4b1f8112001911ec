#include "server/solver/parquet/results/trust.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "server/solver/parquet/results/susceptibility.h"

namespace frg::parquet {

double MethodError(const Solved& solved) {
  const Torus& torus = solved.equations->setting().torus;
  double violation = 0;
  for (const int channel : {kSpin, kCharge}) {
    const std::vector<Matrix>& p = solved.point.pass.polarisation[channel];
    const double total = std::abs(Susceptibility(torus, channel, 0, p[1]).sum());
    const double highest = torus.orbitals() * FindPeak(torus, channel, p[0]).height;
    violation = std::max(violation, total / highest);
  }
  const double strength = solved.point.strength;
  return 0.12 * strength + 0.2 * strength * strength + 0.7 * violation;
}

absl::StatusOr<std::string> Verdict(double method_error) {
  constexpr double kDoubtful = 0.15;
  if (method_error < kDoubtful) return "";
  if (method_error < 1) {
    return absl::StrFormat(
        "The interaction is strong for the parquet approximation: expect the self-energy to be off "
        "by about %.0f%%.",
        100 * method_error);
  }
  return absl::OutOfRangeError(absl::StrFormat(
      "the equations have a solution, but the interaction is outside the method: the self-energy "
      "may be off by %.0f%%",
      100 * method_error));
}

}  // namespace frg::parquet
