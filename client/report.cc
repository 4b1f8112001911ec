#include "client/report.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <numbers>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/ordered_flow.h"
#include "common/numbers.h"

namespace frg {
namespace {

std::string WaveVector(const pb::Flow& flow, const std::string& order) {
  const auto found = flow.incommensurate().find(order);
  if (found == flow.incommensurate().end()) return "";
  return absl::StrFormat("(%.4g, %.4g) pi", found->second.x() / std::numbers::pi,
                         found->second.y() / std::numbers::pi);
}

std::string InReciprocalVectors(const pb::Instability& instability) {
  const auto digits = [](std::string* out, double q) { absl::StrAppendFormat(out, "%.3g", q); };
  return absl::StrCat("(", absl::StrJoin(instability.q(), ", ", digits), ")");
}

void PrintContenders(const pb::Flow& flow, std::ostream& out) {
  Table table({"order", "channel", "q", "representation", "modes", "eigenvalue", "susceptibility",
               "correlation length"});
  for (const pb::Contender& each : flow.contenders()) {
    const pb::Instability& mode = each.mode();
    const std::string length = absl::StrFormat(
        "%s%.3g", each.length_is_lower_bound() ? "over " : "", each.correlation_length());
    table.Add({each.order(), mode.channel(), InReciprocalVectors(mode), mode.representation(),
               1.0 * mode.degeneracy(), RoundToDigits(each.eigenvalue(), 3),
               HasScale(flow) ? RoundToDigits(each.susceptibility(), 3) : NAN,
               each.has_correlation_length() ? length : ""});
  }
  out << "\n";
  table.Print(out);
}

void PrintEigenvalues(const pb::Flow& flow, std::ostream& out) {
  if (!flow.contenders().empty()) return PrintContenders(flow, out);
  if (flow.lowest().empty()) return;
  Table table({"channel", "lowest eigenvalue"});
  for (const auto& [name, value] : Sorted(flow.lowest())) table.Add({name, value});
  out << "\n";
  table.Print(out);
}

void PrintSusceptibilities(const pb::Flow& flow, std::ostream& out) {
  if (flow.growth().empty()) return;
  std::set<std::pair<double, std::string>, std::greater<>> by_growth;
  for (const auto& [order, growth] : flow.growth()) by_growth.emplace(growth, order);
  Table table({"order", "susceptibility", "growth", "fastest q"});
  for (const auto& [growth, order] : by_growth) {
    table.Add({order, flow.susceptibility().at(order), growth, WaveVector(flow, order)});
  }
  out << "\n";
  table.Print(out);
}

void PrintModes(const pb::Flow& flow, std::ostream& out) {
  std::vector<pb::ChannelMode> modes(flow.modes().begin(), flow.modes().end());
  std::sort(modes.begin(), modes.end(),
            [](const auto& a, const auto& b) { return a.eigenvalue() < b.eigenvalue(); });
  modes.resize(std::min<size_t>(modes.size(), 5));
  Table table({"channel", "representation", "eigenvalue"});
  for (const auto& mode : modes) {
    table.Add({mode.channel(), mode.representation(), mode.eigenvalue()});
  }
  out << "\n";
  table.Print(out);
}

std::string DescribeOnLattice(const pb::Instability& instability) {
  std::string text = absl::StrCat("The ", instability.channel(),
                                  " channel diverges at q = ", InReciprocalVectors(instability),
                                  " in reciprocal vectors");
  if (instability.incommensurate()) text += ", which is no symmetric point of the zone";
  if (!instability.representation().empty()) {
    absl::StrAppend(&text, ", in the representation ", instability.representation(),
                    instability.group().empty() ? "" : " of ", instability.group());
  }
  if (instability.degeneracy() > 1)
    absl::StrAppend(&text, ", with ", instability.degeneracy(), " modes");
  text += ".";
  for (const std::string& remark : instability.remarks()) absl::StrAppend(&text, " ", remark);
  return text;
}

std::string Bytes(double bytes) { return absl::StrFormat("%.1f MiB", bytes / (1 << 20)); }

}  // namespace

std::string Percent(double share) {
  return share < 0.1 ? absl::StrFormat("%.2g%%", 100 * share)
                     : absl::StrFormat("%.0f%%", 100 * share);
}

std::string OrderTitle(const std::string& order) {
  const std::map<std::string, std::string> titles = {
      {"af", "antiferromagnetism"},
      {"fm", "ferromagnetism"},
      {"altermagnet", "altermagnetism"},
      {"ferrimagnet", "ferrimagnetism"},
      {"sdw", "a spin-density wave"},
      {"cdw", "a charge density wave"},
      {"ddw", "a d-density wave"},
      {"bond_order", "an order of charge or current on bonds"},
      {"phase_separation", "phase separation"},
      {"pomeranchuk", "a Pomeranchuk instability"},
      {"pdw", "a pair-density wave"},
      {"sc_s", "s-wave superconductivity"},
      {"sc_d", "d-wave superconductivity"},
      {"sc_p", "p-wave superconductivity"},
      {"sc_dxy", "d_xy-wave superconductivity"},
      {"sc_g", "g-wave superconductivity"}};
  const auto found = titles.find(order);
  return found == titles.end() ? order : absl::StrCat(found->second, " (", order, ")");
}

std::string Outcome(const pb::Finding& result) {
  if (!HasScale(result)) return "gives " + ObservablesText(result.observables());
  const pb::Parameters& parameters = result.parameters();
  const pb::Instability& instability = result.instability();
  const std::string& leading = result.leading();
  const std::string where =
      absl::StrFormat("%s = %.3g%s", parameters.regulator() == "temperature" ? "T" : "Lambda",
                      result.final_scale(), NamesASystem(parameters) ? "" : " t");
  if (!result.diverged()) return "does not diverge down to " + where;
  const std::string order = instability.title().empty()
                                ? OrderTitle(leading)
                                : absl::StrCat("the ", instability.title(), " (", leading, ")");
  return absl::StrCat("diverges at ", where, leading.empty() ? "" : " towards ", order);
}

std::string Describe(const pb::Instability& instability, const pb::Parameters& parameters) {
  if (NamesASystem(parameters)) return DescribeOnLattice(instability);
  const auto in_pi = [](std::string* out, double q) { absl::StrAppendFormat(out, "%.2g", 2 * q); };
  const auto symmetric = [](double q) { return q == 0 || q == 0.5; };
  std::string text = absl::StrCat("The ", instability.channel(), " channel diverges at q = (",
                                  absl::StrJoin(instability.q(), ", ", in_pi), ") pi");
  if (instability.incommensurate()) return text + ", so the order is incommensurate.";
  if (!std::ranges::all_of(instability.q(), symmetric)) {
    return text + ", which is commensurate within the peak's width.";
  }
  if (instability.representation().empty()) return text + ".";
  return absl::StrCat(text, ", in the representation ", instability.representation(), ".");
}

std::string CheckSentence(const pb::Flow& flow) {
  if (flow.leading() == kUnresolved) {
    return flow.check() == pb::CHECKED
               ? "Add --converge to raise the resolution until the answer settles."
               : "The resolution cannot rise further, within the solver's limits and --memory.";
  }
  const auto resolution = [](std::string* out, const pb::Finding& finding) {
    *out += finding.resolution();
  };
  // Where the resolution rose, the last three count.
  const auto& all = flow.findings();
  const auto first =
      flow.check() == pb::CHECKED ? all.begin() : all.end() - std::min(all.size(), 3);
  return absl::StrCat(
      "The flows at ", absl::StrJoin(first, all.end(), " and at ", resolution), " agree",
      flow.has_spread() ? ", and the scale has a spread of " + Percent(flow.spread()) : "", ".");
}

void Warn(const pb::Job& job) {
  const std::string note = job.flow().note() + job.sweep().note() + job.model().note();
  if (!note.empty()) std::cerr << "frgctl: " << note << "\n";
  if (const pb::Counts& counts = job.sweep().counts(); counts.removed() > 0) {
    std::cerr << "frgctl: sweep " << job.sweep().name() << " has lost " << counts.removed()
              << " of its " << counts.total() + counts.removed() << " flows to rm.\n";
  }
}

std::string Describe(const pb::Counts& counts) {
  std::string text =
      absl::StrCat(counts.succeeded(), " of ", counts.total() + counts.removed(), " flows done");
  for (const auto& [count, what] : {std::pair{counts.cached(), " from the cache"},
                                    {counts.failed(), " failed"},
                                    {counts.cancelled(), " cancelled"},
                                    {counts.removed(), " removed"}}) {
    if (count > 0) absl::StrAppend(&text, ", ", count, what);
  }
  return text;
}

std::string Describe(const pb::Sweep& sweep) {
  const std::string counts = Describe(sweep.counts());
  if (sweep.shared()) return counts + "; imported from a file";
  if (sweep.has_error()) return absl::StrCat(counts, "; ", sweep.error());
  const bool only_refinement = sweep.state() == pb::CANCELLED && sweep.counts().cancelled() == 0;
  return only_refinement ? counts + "; its refinement was cancelled" : counts;
}

void PrintSweep(const pb::Sweep& sweep, const std::vector<pb::Flow>& flows, std::ostream& out) {
  out << "Sweep " << sweep.name() << ": " << Describe(sweep) << ".\n";
  const auto open = std::ranges::count_if(flows, [](const pb::Flow& flow) {
    return flow.leading() == kUnresolved && flow.check() == pb::CHECKED && !flow.shared();
  });
  if (open > 0) {
    out << "Unresolved points: " << open
        << ". The same command with --converge raises their resolution.\n";
  }
  if (sweep.has_note()) out << sweep.note() << "\n";
}

void PrintFlow(const pb::Flow& flow, bool with_modes, std::ostream& out) {
  std::vector<std::string> settings;
  for (const auto& [name, cell] : Coordinates(flow)) {
    settings.push_back(
        std::visit([&n = name](const auto& v) { return absl::StrCat(n, " ", v); }, cell));
  }
  out << "Flow " << flow.id() << ": " << absl::StrJoin(settings, ", ") << "\n";
  if (flow.has_replaces()) {
    out << "A new result in place of flow " << flow.replaces() << ", which an older solver made.\n";
  }
  if (flow.imported()) {
    out << "Imported, from l = " << flow.start_time() << " to " << flow.final_time() << ".\n";
  } else if (flow.state() != pb::SUCCEEDED) {
    out << StateClause(flow) << ".\n";
  } else {
    PrintOutcome(flow, out);
    if (flow.has_ordered_state()) PrintOrderedState(flow.ordered_state(), out);
    if (flow.findings_size() > 1) out << CheckSentence(flow) << "\n";
    if (flow.has_note()) out << flow.note() << "\n";
    if (!flow.diverged() || flow.growth().empty()) PrintEigenvalues(flow, out);
    PrintSusceptibilities(flow, out);
    if (with_modes && !flow.modes().empty()) PrintModes(flow, out);
    out << "\n";
    if (flow.has_symmetry()) out << "Symmetry " << flow.symmetry() << ". ";
    const char* origin = flow.cached() ? "From the cache; computed" : "Computed";
    if (flow.shared()) origin = "Imported from a file; computed elsewhere";
    if (flow.has_filling()) out << absl::StrFormat("Filling %.4f. ", flow.filling());
    out << absl::StrFormat("%s in %.3g s by solver version %d.\n", origin, flow.run_seconds(),
                           flow.solver_version());
  }
}

void PrintStatus(const pb::DaemonStatus& status, std::ostream& out) {
  const std::map<std::string, int> solvers = Sorted(status.solver_versions());
  out << absl::StrFormat("frgd %s, up for %.0f s with %d threads\n", status.version(),
                         status.uptime_seconds(), status.threads())
      << "Solvers:  " << absl::StrJoin(solvers, ", ", absl::PairFormatter(" version ")) << "\n"
      << "Flows:    " << Describe(status.flows()) << "; " << status.flows().pending()
      << " pending\n"
      << "Running:  " << status.running() << ", with " << Bytes(status.memory_bytes()) << " of "
      << Bytes(status.memory_budget_bytes()) << "\n"
      << "Cache:    " << Bytes(status.cache_bytes()) << " of " << Bytes(status.cache_limit_bytes())
      << "\nDatabase: " << Bytes(status.database_bytes()) << "\n";
  if (!status.waiting().empty()) out << "Waiting:  " << status.waiting() << "\n";
  if (!status.notice().empty() && status.notice() != status.waiting())
    out << "Notice:   " << status.notice() << "\n";
}

}  // namespace frg
