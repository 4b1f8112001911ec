#include "server/ordered/ordered_state.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/status.h"
#include "server/ordered/gap.h"
#include "server/ordered/moment.h"
#include "server/ordered/pattern.h"
#include "server/ordered/search.h"
#include "server/ordered/topology.h"
#include "server/system/zone.h"

namespace frg::ordered {
namespace {

void AddVector(const Lattice& lattice, const Eigen::Vector3d& k,
               pb::OrderedState::Vector& message) {
  const Eigen::Vector3d nearest = IntoFirstZone(lattice, k);
  message.mutable_components()->Add(nearest.data(), nearest.data() + lattice.dimension);
}

std::string SpectrumInWords(const pb::OrderedState& state) {
  if (state.spectrum() == "fermi_surface") return "A Fermi surface is left.";
  if (state.spectrum() == "nodes") {
    return state.nodes().empty() ? "Its gap has nodes."
                                 : absl::StrCat("Its gap has ", state.nodes_size(), " nodes.");
  }
  if (state.chern() != 0)
    return absl::StrCat("It is gapped, with the Chern number ", state.chern(), ".");
  return state.z2() == 1 ? "It is gapped and topological, with Z2 = 1." : "It is gapped.";
}

class Finder {
 public:
  Finder(const Model& model, const orders::SoftModes& modes, const Conditions& conditions)
      : model_(model),
        modes_(modes),
        conditions_(conditions),
        transition_(modes[0].transition_temperature),
        patterns_(model, conditions.mu) {}

  OrderedResult Run() {
    Trials trials = TrialsFor(model_, modes_);
    std::vector<Candidate> found = Converged(Explored(std::move(trials.all)));
    pb::OrderedState state;
    state.set_transition_temperature(transition_);
    state.set_temperature(conditions_.temperature);
    state.set_state(kNormalState);
    state.set_mu(conditions_.mu);
    state.mutable_notes()->Add(trials.notes.begin(), trials.notes.end());
    if (found.empty()) {
      ExplainNormalState(state);
      return {state};
    }
    Describe(found[0], state);
    for (const Candidate& other : absl::MakeSpan(found).subspan(1))
      Describe(other, *state.add_others());
    AddAmplitudes(found[0], state);
    AddNotes(found, state);
    return {state, found[0].search->StateOf(found[0]).ToArrays()};
  }

 private:
  std::vector<Candidate> Explored(std::vector<Trial> trials) {
    std::vector<Candidate> found;
    for (Trial& trial : trials) {
      const Search& search = searches_.emplace_back(model_, modes_, std::move(trial), conditions_);
      std::ranges::move(search.Explore([&](const Candidate& each) { return KeyOf(each); }),
                        std::back_inserter(found));
    }
    return found;
  }

  // The best of each name, and the best of all first.
  std::vector<Candidate> Converged(std::vector<Candidate> found) {
    // The gap needs far more than the gain, since a minimum may be very flat along some fields.
    const double error = conditions_.accuracy / 6;
    for (Candidate& each : found) each.search->Refine(error, each);
    Rank(found);
    if (found.size() < 2 || !AreTied(found[0], found[1])) return found;
    for (Candidate& each : absl::MakeSpan(found).first(2)) each.search->Refine(error / 30, each);
    Rank(found);
    return found;
  }

  void Rank(std::vector<Candidate>& found) {
    std::ranges::stable_sort(found, std::greater(), &Candidate::gain);
    std::set<std::string> names;
    std::erase_if(found, [&](const Candidate& each) {
      return !each.search->Orders(each) || !names.insert(KeyOf(each)).second;
    });
  }

  bool IsAccurate(const Candidate& candidate) const {
    return candidate.error <= conditions_.accuracy * candidate.gain();
  }
  static bool AreTied(const Candidate& best, const Candidate& other) {
    return best.gain() - other.gain() <= best.error + other.error;
  }

  // Below the transition, the normal state needs a reason.
  void ExplainNormalState(pb::OrderedState& state) const {
    if (conditions_.temperature > 0.95 * transition_) return;
    const auto is_moved = [](const Search& search) {
      return search.trial().periodicity == "nearest_cell";
    };
    if (std::ranges::all_of(searches_, is_moved)) {
      throw StatusError(absl::OutOfRangeError(absl::StrCat(
          "the order ", modes_[0].label, " does not form in any cell that is small enough, since ",
          "its peak is too far from their wave vectors")));
    }
    state.add_notes(conditions_.filling && modes_[0].label == "phase_separation"
                        ? "No uniform state gains energy at this filling, so the system separates "
                          "into phases. Hold mu to see them."
                        : "The order vanishes again at this temperature. Try one that is closer to "
                          "the transition.");
  }

  // An insulator's mu may lie anywhere in its gap, and is put in the middle.
  Condensate CondensateOf(const Candidate& candidate) const {
    Condensate condensate = candidate.search->StateOf(candidate);
    const MeanField field = condensate.FieldIn(model_);
    if (const std::optional<int> bands = WholeBands(field, conditions_))
      condensate.mu += MiddleOfGap(field, field.At(Eigen::VectorXd::Ones(1)), *bands,
                                   candidate.minimum.at.norm());
    return condensate;
  }

  std::string OrderOf(const Candidate& candidate, std::string orders::SoftMultiplet::*name,
                      const char* separator) const {
    return absl::StrJoin(candidate.search->MultipletsOf(candidate), separator,
                         [&](std::string* out, int number) { *out += modes_[number].*name; });
  }

  std::string NameOf(const Candidate& candidate) {
    const std::vector<int> multiplets = candidate.search->MultipletsOf(candidate);
    if (multiplets.size() > 1) return "mixed";
    return patterns_.NameOf(candidate.search->StateOf(candidate).waves, modes_[multiplets[0]]);
  }

  std::string KeyOf(const Candidate& candidate) {
    return NameOf(candidate) + " " + OrderOf(candidate, &orders::SoftMultiplet::label, "+");
  }

  void Describe(const Candidate& candidate, pb::OrderedState& state) {
    const Condensate condensate = CondensateOf(candidate);
    const MeanField field = condensate.FieldIn(model_);
    state.set_state(NameOf(candidate));
    state.set_order(OrderOf(candidate, &orders::SoftMultiplet::label, "+"));
    state.set_amplitude(candidate.minimum.at.norm());
    state.set_condensation_energy(candidate.gain());
    state.set_condensation_energy_error(std::min(candidate.error, candidate.gain()));
    state.set_mu(condensate.mu);
    state.set_cells(field.cell().size());
    state.set_periodicity(candidate.search->trial().periodicity);
    for (const orders::Wave& wave : condensate.waves)
      AddVector(model_.lattice, wave.q, *state.add_wave_vectors());

    const SymmetricState turning = patterns_.WithTurningSpins(condensate.waves);
    const Breaking breaking = BrokenBy(patterns_.InPrimitiveCell(condensate.waves), turning);
    state.mutable_broken()->Add(breaking.broken.begin(), breaking.broken.end());
    const bool is_reversible = turning.KeepsTimeReversal().value_or(false);
    if (field.has_spin() && !is_reversible)
      state.set_moment(LargestMoment(field, conditions_.temperature, transition_));
    DescribeLevels(field, is_reversible, state);

    const bool is_plain = state.state() == "single" || state.state() == "mixed";
    state.set_description(absl::StrCat(
        is_plain ? "The "
                 : "The " + absl::StrReplaceAll(state.state(), {{"_", "-"}}) + " state of the ",
        OrderOf(candidate, &orders::SoftMultiplet::title, ", together with the "), ". ",
        breaking.in_words, " ", SpectrumInWords(state)));
  }

  void DescribeLevels(const MeanField& field, bool is_reversible, pb::OrderedState& state) const {
    const Hamiltonian hamiltonian = field.At(Eigen::VectorXd::Ones(1));
    const Gap gap = GapOf(field, hamiltonian, state.amplitude());
    state.set_gap(gap.size);
    state.set_spectrum(gap.spectrum);
    for (const Eigen::Vector3d& node : gap.nodes)
      AddVector(model_.lattice, field.Unfolded(node, 0), *state.add_nodes());
    if (gap.size == 0 || field.dimension() == 1) return;
    const GappedState gapped{field, hamiltonian, state.amplitude(), gap.size};
    if (is_reversible) {
      // Where no field acts on spin, each level has a twin and nothing can change partners.
      if (const auto z2 = field.has_spin() ? Z2Of(gapped) : 0) state.set_z2(*z2);
    }
    if (field.dimension() != 2) return;
    const int copies = field.has_spin() || field.has_pairs() ? 1 : 2;
    if (const auto chern = is_reversible ? 0 : ChernNumberOf(gapped))
      state.set_chern(copies * *chern);
  }

  // Where the normal state first becomes unstable towards one of its orders.
  double TransitionOf(const Candidate& candidate) const {
    double highest = 0;
    for (const int number : candidate.search->MultipletsOf(candidate))
      highest = std::max(highest, modes_[number].transition_temperature);
    return highest;
  }

  // Downwards and upwards from the winner's own temperature.
  void AddAmplitudes(const Candidate& winner, pb::OrderedState& state) const {
    constexpr std::array kShares = {0.1, 0.3, 0.5, 0.65, 0.8, 0.9, 0.97, 1.03, 1.1, 1.2, 1.5, 2.0};
    std::vector<double> lower;
    std::vector<double> higher;
    for (const double share : kShares) {
      const double temperature = share * TransitionOf(winner);
      if (temperature < 0.99 * conditions_.temperature) lower.insert(lower.begin(), temperature);
      if (temperature > 1.01 * conditions_.temperature) higher.push_back(temperature);
    }
    std::map<double, double> amplitudes = {{conditions_.temperature, state.amplitude()}};
    for (const std::vector<double>& temperatures : {lower, higher}) {
      if (temperatures.empty()) continue;
      for (int i = 0; const double amplitude : winner.search->AmplitudesAt(temperatures, winner))
        amplitudes[temperatures[i++]] = amplitude;
    }
    for (const auto& [temperature, amplitude] : amplitudes) {
      pb::OrderedState::Point& point = *state.add_amplitudes();
      point.set_temperature(temperature);
      point.set_amplitude(amplitude);
      if (amplitude == 0 && temperature > conditions_.temperature) return;
    }
  }

  void AddNotes(const std::vector<Candidate>& found, pb::OrderedState& state) const {
    if (state.periodicity() == "nearest_cell") {
      state.add_notes(absl::StrCat("The wave was moved to the nearest q that fits a cell of ",
                                   state.cells(), " of the system's."));
    }
    for (const orders::SoftMultiplet& competitor : modes_) {
      if (competitor.transition_temperature <= transition_) continue;
      state.add_notes(
          absl::StrFormat("The competitor %s orders before the flow's leader does, at T = %.3g.",
                          competitor.label, competitor.transition_temperature));
    }
    double survives = 0;
    for (const auto& point : state.amplitudes())
      survives = point.amplitude() > 0 ? point.temperature() : survives;
    if (survives > TransitionOf(found[0]) && state.periodicity() != "nearest_cell") {
      state.add_notes(absl::StrFormat(
          "The transition is of first order: the state survives at least up to T = %.3g.",
          survives));
    }
    if (!IsAccurate(found[0]))
      state.add_notes("The sum over k has not reached the accuracy that was asked for.");
    for (int i = 1; i < std::ssize(found) && AreTied(found[0], found[i]); ++i) {
      state.add_notes(absl::StrCat("The states ", state.state(), " and ",
                                   state.others(i - 1).state(),
                                   " are closer than the numerical error, so either may form."));
    }
  }

  const Model& model_;
  const orders::SoftModes& modes_;
  Conditions conditions_;
  double transition_;
  Patterns patterns_;
  std::list<Search> searches_;
};

}  // namespace

OrderedResult FindOrderedState(const Model& model, const orders::SoftModes& modes,
                               const Conditions& conditions) {
  return Finder(model, modes, conditions).Run();
}

}  // namespace frg::ordered
