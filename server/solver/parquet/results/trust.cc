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

absl::Status CheckMethodError(double method_error) {
  if (method_error < 1) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat(
      "the equations have a solution at this temperature, but it is outside the method: its "
      "self-energy may be off by %.0f%%",
      100 * method_error));
}

std::vector<std::string> Warnings(const Solved& solved,
                                  const std::map<std::string, double>& values) {
  constexpr double kDoubtful = 0.15;
  std::vector<std::string> sentences;
  if (values.at("method_error") >= kDoubtful) {
    sentences.push_back(absl::StrFormat(
        "The interaction is strong for the parquet approximation: expect the self-energy to be off "
        "by about %.0f%%.",
        100 * values.at("method_error")));
  }
  if (values.at("pairing_eigenvalue") >= 1) {
    sentences.emplace_back("A pairing eigenvalue exceeds 1, so this normal state is unstable.");
  }
  if (solved.point.pass.propagator.is_in_gap) {
    sentences.emplace_back(
        "The chemical potential lies in a gap, and is that of the Hartree-Fock bands.");
  }
  return sentences;
}

}  // namespace frg::parquet
