#include "server/ordered/ordered_state.h"

#include <algorithm>
#include <map>
#include <random>

#include "absl/strings/str_format.h"
#include "common/status.h"
#include "server/ordered/free_energy.h"
#include "server/ordered/levels.h"
#include "server/ordered/pattern.h"
#include "server/system/zone.h"

namespace frg::ordered {
namespace {

constexpr int kMostRows = 48;
// Of the boxes for the search, as in CutZone. Each further sum halves it.
constexpr double kFirstCoarseness = 8;

bool Fits(const Model& model, const std::vector<orders::SoftMultiplet>& multiplets) {
  return MeanField::RowsPerCell(model, multiplets) * CellOf(multiplets).size() <= kMostRows;
}

// Leaves out the competitors, and then the further arms, that would make the cell too large.
void FitIntoACell(const Model& model, orders::SoftModes& modes, pb::OrderedState& result) {
  std::vector<orders::SoftMultiplet> kept = {modes.multiplets[0]};
  if (!Fits(model, kept)) {
    const Eigen::Vector3d q = kept[0].arms[0].q;
    std::erase_if(kept[0].arms,
                  [&](const auto& arm) { return !IsWhole(arm.q - q) && !IsWhole(arm.q + q); });
    result.add_notes(
        "Only one direction of the wave was tried, since several need too large a cell.");
  }
  if (!Fits(model, kept)) {
    throw StatusError(absl::OutOfRangeError(
        absl::StrFormat("the order %s needs a cell of %d of the system's, and so a Hamiltonian of "
                        "%d rows, but that "
                        "may have at most %d",
                        kept[0].label, CellOf(kept).size(),
                        CellOf(kept).size() * MeanField::RowsPerCell(model, kept), kMostRows)));
  }
  for (size_t i = 1; i < modes.multiplets.size(); ++i) {
    kept.push_back(modes.multiplets[i]);
    if (Fits(model, kept)) continue;
    result.add_notes("The close competitor " + kept.back().label +
                     " was left out, since it needs too large a cell.");
    kept.pop_back();
  }
  modes.multiplets = std::move(kept);
}

struct Candidate {
  Minimum minimum;
  Pattern pattern;
  double error = 0;  // of its free energy
};

class Search {
 public:
  Search(const Model& model, const orders::SoftModes& modes, const Conditions& conditions)
      : model_(model),
        modes_(modes),
        conditions_(conditions),
        scale_(modes.multiplets[0].transition_temperature),
        field_(model, conditions.mu, modes.multiplets) {}

  // The lowest first.
  std::vector<Candidate> Run() {
    if (!Refine()) {
      throw StatusError(
          absl::OutOfRangeError("the transition temperature is too low for a sum over this zone"));
    }
    std::vector<Candidate> found = Explore();
    for (bool is_converged = false; !is_converged && Refine();) {
      std::vector<Candidate> finer;
      for (const Candidate& coarse : found) Descend(coarse.minimum, finer);
      found = std::move(finer);
      is_converged = std::ranges::all_of(found, [&](const Candidate& each) {
        return each.error <= conditions_.accuracy * -each.minimum.value;
      });
    }
    std::ranges::sort(found, {}, [](const Candidate& each) { return each.minimum.value; });
    return found;
  }

  void Describe(const Candidate& candidate, pb::OrderedState& state) {
    Eigen::VectorXd phi(field_.count() + 1);
    if (conditions_.holds_filling) (*energy_)(candidate.minimum.at);
    phi << candidate.minimum.at, energy_->shift();
    const Series::Terms hamiltonian = field_.Hamiltonian(phi);
    state.set_state(candidate.pattern.name);
    state.set_order(candidate.pattern.order);
    state.set_amplitude(candidate.minimum.at.norm());
    state.set_condensation_energy(-candidate.minimum.value);
    state.set_condensation_energy_error(candidate.error);
    state.set_mu(conditions_.mu + energy_->shift());
    state.set_gap(GapOf(field_, hamiltonian, energy_->points(), 1e-3 * state.amplitude()));
    if (state.gap() == 0 || field_.dimension != 2) return;
    if (const auto chern = ChernNumberOf(field_, hamiltonian, state.gap())) state.set_chern(*chern);
  }

  int cells() const { return field_.cell.size(); }

 private:
  // Goes on to a finer sum over k, if that is affordable.
  bool Refine() {
    constexpr double kMostWork = 1.5e8;  // in points times rows squared
    const double rows = std::max(12, field_.series.size);
    const auto most = static_cast<size_t>(kMostWork / (rows * rows) / (1 << field_.dimension));
    const std::vector<Box> boxes = CutZone(field_, field_.normal, coarseness_, scale_, most);
    if (boxes.empty()) return false;
    energy_.emplace(field_, boxes, conditions_.temperature, conditions_.holds_filling);
    coarseness_ /= 2;
    return true;
  }

  // From random fields, until several in a row have led to nothing new.
  std::vector<Candidate> Explore() {
    // The phase and the direction of spin make no difference.
    const orders::SoftMultiplet& leader = modes_.multiplets[0];
    const bool has_choice =
        modes_.multiplets.size() > 1 || leader.arms.size() > 1 || leader.arms[0].parts.size() > 1;
    const int patience = has_choice ? 5 : 1;
    std::mt19937 random(1);
    std::vector<Candidate> found;
    for (int start = 0, idle = 0; idle < patience && start < 6 * patience; ++start) {
      const size_t before = found.size();
      Descend({2 * scale_ * Direction(start, random).normalized(), NAN}, found);
      idle = found.size() > before && has_choice ? 0 : idle + 1;
    }
    return found;
  }

  // The first two are near states of high symmetry, whose basins may be small: all arms take their
  // first field, or each takes another. Later ones are random, and every other favours few fields.
  Eigen::VectorXd Direction(int start, std::mt19937& random) const {
    Eigen::VectorXd phi(field_.count());
    for (double& entry : phi) entry = std::ldexp(random(), -31) - 1;
    if (start >= 2) return start % 2 == 0 ? phi : phi.array().pow(5).matrix();
    std::map<int, std::vector<int>> by_arm;
    for (int i = 0; i < field_.count() && field_.fields[i].multiplet == 0; ++i) {
      by_arm[field_.fields[i].arm].push_back(i);
    }
    phi *= 0.1;
    for (size_t turn = 0; const auto& [arm, own] : by_arm)
      phi[own[start * turn++ % own.size()]] = 1;
    return phi;
  }

  // Adds the minimum below `start`, unless it is the normal state or known. The value of `start` is
  // its free energy in the previous sum.
  void Descend(const Minimum& start, std::vector<Candidate>& found) {
    Candidate candidate{
        Minimise(std::ref(*energy_), start, 0.3 * start.at.norm(), 1e-3 * conditions_.accuracy)};
    const auto& [phi, value, curvature] = candidate.minimum;
    if (value >= 0 || phi.norm() < 1e-3 * scale_) return;
    candidate.pattern = PatternOf(model_, modes_, field_, phi);
    candidate.error = std::abs(value - start.value);
    for (Candidate& known : found) {
      if (known.pattern.name != candidate.pattern.name ||
          known.pattern.order != candidate.pattern.order)
        continue;
      if (candidate.minimum.value < known.minimum.value) known = candidate;
      return;
    }
    found.push_back(std::move(candidate));
  }

  const Model& model_;
  const orders::SoftModes& modes_;
  Conditions conditions_;
  double scale_;  // of the fields, and of the energies that a sum must resolve
  MeanField field_;
  double coarseness_ = kFirstCoarseness;
  std::optional<FreeEnergy> energy_;
};

}  // namespace

pb::OrderedState FindOrderedState(const Model& model, orders::SoftModes modes,
                                  const Conditions& conditions) {
  pb::OrderedState result;
  result.set_transition_temperature(modes.multiplets[0].transition_temperature);
  result.set_temperature(conditions.temperature);
  result.set_state(kNormalState);
  FitIntoACell(model, modes, result);
  Search search(model, modes, conditions);
  const std::vector<Candidate> found = search.Run();
  if (found.empty()) return result;
  result.set_cells(search.cells());
  search.Describe(found[0], result);
  if (!(found[0].error <= conditions.accuracy * result.condensation_energy())) {
    result.add_notes("The sum over k has not reached the accuracy that was asked for.");
  }
  for (size_t i = 1; i < found.size(); ++i) {
    search.Describe(found[i], *result.add_others());
    if (found[i].minimum.value - found[0].minimum.value > found[0].error + found[i].error) continue;
    result.add_notes(absl::StrCat("The states ", result.state(), " and ", found[i].pattern.name,
                                  " are closer than the numerical error, so either may form."));
  }
  return result;
}

}  // namespace frg::ordered
