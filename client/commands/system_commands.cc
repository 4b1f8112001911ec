// solvers, systems and bands.
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/context.h"
#include "client/grid_options.h"
#include "client/system_file.h"
#include "client/table.h"
#include "common/messages.h"
#include "common/parameters.h"
#include "common/status.h"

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

// The system's summary in words.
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

struct SystemOptions {
  std::string name;
  GridOptions point;
  std::string kpoints;
  bool csv = false;
};

// A built-in system's file is for copying. Any other is summed up, in comments that stand before
// its text unless that would only scroll them off a terminal.
void ShowSystem(Context& context, SystemOptions& options) {
  pb::SystemInfo system = DefineSystem(context.daemon(), options.name);
  if (!NamesAFile(options.name)) return context.Output(system, [&] { std::cout << system.text(); });
  pb::Parameters point = options.point.Point();
  point.set_system(system.name());
  point.set_system_id(system.id());
  *system.mutable_summary() = context.daemon().Ask(&Daemon::Stub::SummariseSystem, point);
  context.Output(system, [&] {
    const bool is_terminal = isatty(STDOUT_FILENO) != 0;
    for (const std::string& line : SummaryLines(system)) {
      std::cout << (is_terminal ? "" : "# ") << line << "\n";
    }
    if (!is_terminal) std::cout << "\n" << system.text();
  });
}

void Systems(Context& context, SystemOptions& options) {
  if (!options.name.empty()) return ShowSystem(context, options);
  const pb::ListSystemsResponse list = context.daemon().Ask(&Daemon::Stub::ListSystems, {});
  context.Output(list, [&] {
    Table table({"system", "dimension", "orbitals", "bandwidth", "parameters"});
    for (const pb::SystemInfo& system : list.systems()) {
      table.Add({system.name(), 1.0 * system.dimension(), 1.0 * system.orbitals_size(),
                 system.energy_unit(),
                 absl::StrJoin(Sorted(system.parameters()), " ", absl::PairFormatter("="))});
    }
    table.Print(std::cout);
  });
}

void Solvers(Context& context, SystemOptions& /*none*/) {
  const pb::ListSolversResponse& list = context.daemon().Solvers();
  context.Output(list, [&] {
    for (const char* gap = ""; const pb::Solver& solver : list.solvers()) {
      std::cout << std::exchange(gap, "\n") << solver.name() << ", version " << solver.version()
                << ". " << solver.help() << ".\n";
      Table table({"name", "role", "unit", "meaning"});
      for (const auto& each : solver.parameters()) {
        const std::string role = pb::Solver::Parameter::Role_Name(each.role());
        table.Add({each.name(), absl::AsciiStrToLower(role), each.unit(), each.help()});
      }
      for (const auto& each : solver.observables()) {
        table.Add({each.name(), "observable", each.unit(), each.help()});
      }
      table.Print(std::cout);
    }
  });
}

Table BandsTable(const pb::Bands& bands) {
  const pb::Bands::Point& first = bands.points(0);
  std::vector<std::string> heading;
  if (first.has_distance()) heading = {"label", "distance"};
  for (int i = 1; i <= first.k_size(); ++i) heading.push_back(absl::StrCat("k", i));
  for (int i = 1; i <= first.energies_size(); ++i) heading.push_back(absl::StrCat("energy", i));
  Table table(heading);
  for (const pb::Bands::Point& point : bands.points()) {
    Table::Row row;
    if (point.has_distance()) row = {point.label(), point.distance()};
    row.insert(row.end(), point.k().begin(), point.k().end());
    row.insert(row.end(), point.energies().begin(), point.energies().end());
    table.Add(std::move(row));
  }
  return table;
}

void Bands(Context& context, SystemOptions& options) {
  pb::BandsRequest request;
  if (!options.kpoints.empty()) {
    std::ifstream in(options.kpoints, std::ios::binary);
    if (!in) throw StatusError(absl::ErrnoToStatus(errno, "cannot read " + options.kpoints));
    const auto points = ParseKPoints(in);
    if (!points.ok()) throw StatusError(Within(options.kpoints, points.status()));
    *request.mutable_kpoints() = {points->begin(), points->end()};
  }
  options.point.DefineSystem(context.daemon());
  *request.mutable_parameters() = options.point.Point();
  const pb::Bands bands = context.daemon().Ask(&Daemon::Stub::GetBands, request);
  context.Output(bands, [&] { BandsTable(bands).Print(std::cout, options.csv); });
}

}  // namespace

void AddSystemCommands(CLI::App& app, Context& context) {
  context.Command(app, "solvers", "List the solvers, with their parameters and observables",
                  "solvers", Solvers);
  const auto [systems, which] =
      context.Command(app, "systems", "List the built-in systems, print one, or sum up a file",
                      "systems kagome > my.toml", Systems);
  systems->add_option("NAME", which->name, "A built-in system, or a file to check")->check(Utf8());
  which->point.DeclareLevel(*systems);

  const auto [bands, options] = context.Command(app, "bands", "Print a system's band energies",
                                                "bands --system kagome --csv", Bands);
  options->point.DeclareBands(*bands);
  bands->get_option("--system")->required();
  bands
      ->add_option("--kpoints", options->kpoints,
                   "Rows of k in units of the reciprocal vectors, or a Wannier90 _band.kpt "
                   "(default: the usual path)")
      ->type_name("FILE");
  AddCsv(*bands, options->csv);
}

}  // namespace frg
