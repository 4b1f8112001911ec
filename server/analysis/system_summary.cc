#include "server/analysis/system_summary.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "common/parameters.h"
#include "common/status.h"
#include "server/system/parameter_values.h"
#include "server/system/symmetry.h"

namespace frg {
namespace {

using Couplings = google::protobuf::RepeatedPtrField<pb::SystemSummary::Coupling>;

// Of each distance the strongest bond, and of those the few strongest.
Couplings Strongest(const Lattice& lattice, const std::map<Bond, double>& sizes) {
  constexpr size_t kShown = 4;
  std::map<int64_t, std::pair<double, Bond>> by_distance;
  for (const auto& [bond, size] : sizes) {
    auto& best = by_distance[std::llround(lattice.Length(bond) * 100)];
    if (size * (1 + 1e-9) >= best.first) best = {size, bond};
  }
  std::vector<std::pair<double, Bond>> ranked;
  for (const auto& [distance, best] : by_distance) {
    if (best.first > 0) ranked.push_back(best);
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Bond>::first);
  ranked.resize(std::min(kShown, ranked.size()));
  Couplings couplings;
  for (const auto& [size, bond] : ranked) {
    pb::SystemSummary::Coupling& coupling = *couplings.Add();
    std::string text = lattice.orbitals[bond.from].name + " - " + lattice.orbitals[bond.to].name;
    if (bond.cell != Cell{}) {
      const auto* first = bond.cell.begin();
      absl::StrAppend(&text, " in cell (", absl::StrJoin(first, first + lattice.dimension, ", "),
                      ")");
    }
    coupling.set_between(text);
    coupling.set_distance(lattice.Length(bond));
    coupling.set_size(size);
  }
  return couplings;
}

void AddCouplings(const Model& model, pb::SystemSummary& summary) {
  std::map<Bond, double> sizes;
  const int orbitals = model.lattice.size();
  for (const auto& [cell, hopping] : model.hoppings) {
    for (int i = 0; i < hopping.size(); ++i) {
      const Bond bond{i % orbitals, i / orbitals, cell};
      if (bond != bond.Reversed()) sizes[bond] = std::abs(hopping(i));
    }
  }
  *summary.mutable_hoppings() = Strongest(model.lattice, sizes);
  sizes.clear();
  for (const auto& [sites, value, term] : model.vertex) {
    if (sites[0] != sites[2] || sites[1] != sites[3]) continue;
    sizes[{sites[0].orbital, sites[1].orbital, sites[1].cell - sites[0].cell}] += value;
  }
  for (auto& [bond, size] : sizes) size = std::abs(size);
  *summary.mutable_interactions() = Strongest(model.lattice, sizes);
}

void AddAtoms(const System& system, const Model& model, pb::SystemSummary& summary) {
  const std::vector<int> firsts = model.lattice.Atoms();
  std::map<int, pb::SystemSummary::Atom> atoms;
  for (int a = 0; a < model.lattice.size(); a += model.spins()) {
    const double* position = model.lattice.orbitals[a].position.data();
    *atoms[firsts[a]].mutable_position() = {position, position + system.dimension()};
    atoms[firsts[a]].add_orbitals(system.canonical().orbitals(a / model.spins()).name());
  }
  for (const auto& [first, atom] : atoms) *summary.add_atoms() = atom;
}

void AddCost(const Problem& problem, pb::SystemSummary& summary) {
  *summary.mutable_parameters() = problem.Parameters();
  summary.set_bonds(problem.Bonds());
  const ProblemPtr check = problem.Finer(1, Purpose::kCheck);
  summary.set_seconds(problem.Seconds() + (check ? check->Seconds() : 0));
  summary.set_memory_bytes(static_cast<double>(
      std::max(problem.Memory(problem.DefaultKeep()), check ? check->Memory(pb::SUMMARY) : 0)));
}

}  // namespace

absl::StatusOr<pb::SystemSummary> Summarise(pb::Parameters requested, const SystemFinder& find) {
  if (!NamesASystem(requested)) return Invalid("system is missing; it has no default");
  FRG_ASSIGN_OR_RETURN(const System::Pointer system, find(requested));
  FRG_ASSIGN_OR_RETURN(const ParameterValues values, GivenValues(requested));
  FRG_ASSIGN_OR_RETURN(const Model model, system->Evaluate(values));
  pb::SystemSummary summary;
  AddAtoms(*system, model, summary);
  AddCouplings(model, summary);
  summary.set_spin_orbit(model.spin_orbit);
  summary.set_symmetry(SymmetryName(model));
  summary.set_hopping_symmetry(SymmetryName({model.lattice, model.spin_orbit, model.hoppings}));
  summary.set_time_reversal(FindTimeReversal(model, kExactTolerance).has_value());

  if (!requested.has_mu() && !requested.has_filling() && system->fermi_energy()) {
    requested.set_mu(*system->fermi_energy());
    summary.set_at_fermi_energy(true);
  }
  FRG_ASSIGN_OR_RETURN(const double mu, ChemicalPotential(requested, *system));
  FRG_ASSIGN_OR_RETURN(const auto states, system->States(values));
  summary.set_filling(states->Filling(mu));
  if (const absl::StatusOr<ProblemPtr> problem = Resolve(requested, find); problem.ok()) {
    AddCost(**problem, summary);
  } else {
    summary.mutable_parameters()->set_mu(mu);
    summary.set_refusal(std::string(problem.status().message()));
  }
  return summary;
}

}  // namespace frg
