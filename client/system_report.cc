#include "client/system_report.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/parameters.h"

namespace frg {
namespace {

std::string AtomLine(const pb::SystemSummary::Atom& atom) {
  const auto rounded = [](std::string* out, double x) {
    absl::StrAppend(out, std::round(x * 1e4) / 1e4 + 0.0);
  };
  return absl::StrCat("  at (", absl::StrJoin(atom.position(), ", ", rounded),
                      "): ", absl::StrJoin(atom.orbitals(), " "));
}

template <typename Couplings>
void AddCouplingLines(const std::string& what, const Couplings& couplings,
                      std::vector<std::string>& lines) {
  lines.push_back(absl::StrCat("Largest ", what, couplings.empty() ? ": none" : ":"));
  for (const pb::SystemSummary::Coupling& coupling : couplings) {
    lines.push_back(absl::StrFormat("  %.3g at distance %.3g: %s", coupling.size(),
                                    coupling.distance(), coupling.between()));
  }
}

std::string CostLine(const pb::SystemSummary& summary) {
  if (!summary.refusal().empty()) return "Cost: no flow can run, since " + summary.refusal();
  const pb::Parameters& flow = summary.parameters();
  return absl::StrFormat(
      "Cost: a flow has %d bonds (range %g) at mesh %s. Down to %g, with its check, it takes "
      "roughly %.0f s of one core and at most %.2g GB of memory.",
      summary.bonds(), flow.range(), MeshText(flow), flow.scale_min(), std::ceil(summary.seconds()),
      summary.memory_bytes() / 1e9);
}

}  // namespace

std::vector<std::string> SummaryLines(const pb::SystemInfo& system) {
  const pb::SystemSummary& summary = system.summary();
  std::vector<std::string> lines = {
      absl::StrFormat("Dimension %d, atoms %d, orbitals %d:", system.dimension(),
                      summary.atoms_size(), system.orbitals_size())};
  for (const pb::SystemSummary::Atom& atom : summary.atoms()) lines.push_back(AtomLine(atom));
  lines.emplace_back(summary.spin_orbit()
                         ? "Spin: the hoppings depend on it, so each band holds one electron"
                         : "Spin: the hoppings ignore it, so each band holds two electrons");
  lines.push_back(absl::StrCat("Symmetry: ", summary.symmetry(),
                               summary.time_reversal() ? ", with" : ", without", " time reversal"));
  if (summary.hopping_symmetry() != summary.symmetry()) {
    absl::StrAppend(&lines.back(), "; the hoppings alone have ", summary.hopping_symmetry());
  }
  lines.push_back(absl::StrFormat(
      "Filling: %.5g electrons per cell at mu = %.6g%s", summary.filling(),
      summary.parameters().mu(),
      summary.at_fermi_energy() ? ", the files' Fermi energy; flows need --filling or --mu" : ""));
  AddCouplingLines("hoppings", summary.hoppings(), lines);
  AddCouplingLines("interactions between densities", summary.interactions(), lines);
  lines.push_back(CostLine(summary));
  return lines;
}

}  // namespace frg
