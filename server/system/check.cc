#include "server/system/check.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/status.h"
#include "server/system/lattice.h"
#include "server/system/limits.h"
#include "server/system/slater.h"
#include "server/system/terms.h"

namespace frg {
namespace {

// Parameters share a name space with the daemon's settings, the columns of results, and functions.
// This list must never grow, since stored systems have to keep opening. A solver refuses a system
// that uses one of its own further names.
bool IsReserved(const std::string& name) {
  static const auto* const kReserved = new std::set<std::string>(absl::StrSplit(
      // In expressions.
      "cos exp inf infinity nan pi sin sqrt "
      // Settings of a flow.
      "accuracy dmu filling keep mesh mu nk range regulator scale_min system system_id vstop zoom "
      // Columns of tables.
      "cached channel competing confidence critical_scale degeneracy diverged error final_scale "
      "findings id incommensurate l leading max_coupling name note parity plateau q qx qy qz "
      "representation run_seconds scale shared solver source spread state sweep symmetry "
      // Arguments of Python's calls.
      "budget checks converge fine points refine sample scales seed snapshots steps times "
      "tolerance vertices wait",
      ' '));
  return kReserved->contains(name);
}

absl::Status CheckParameterName(const std::string& name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (name.empty() || name.size() > kMaxNameLength || !absl::ascii_isalpha(name[0]) ||
      !std::ranges::all_of(name, allowed)) {
    return Invalid("a parameter's name is a letter and then letters, digits or _, up to ",
                   kMaxNameLength, " in all, unlike ", Excerpt(name));
  }
  if (IsReserved(name)) return Invalid(Excerpt(name), " is reserved, and cannot name a parameter");
  return absl::OkStatus();
}

// Its methods throw StatusError.
class Checker {
 public:
  explicit Checker(const SystemSource& source)
      : source_(source), system_(source.system), dimension_(system_.lattice_size()) {}

  void RunOnGeometry() {
    CheckParameters();
    CheckLattice();
  }

  void Run() {
    for (const auto& [key, given] : {std::pair{"plane", system_.plane_size() > 0},
                                     {"spinors", !system_.spinors().empty()},
                                     {"tolerance", !system_.tolerance().empty()},
                                     {"cutoff", !system_.cutoff().empty()},
                                     {"wannier90_down", !system_.wannier90_down().empty()}}) {
      place_ = source_.origins.Of(key);
      Require(!given, "`", key, "` needs `wannier90`");
    }
    place_ = source_.origins.Of("mean_field");
    const std::string& mean_field = system_.mean_field();
    Require(mean_field.empty() || mean_field == "included" || mean_field == "excluded",
            "mean_field is ", Excerpt(mean_field), ", but must be included or excluded");
    RunOnGeometry();
    CheckLabels();
    place_ = source_.origins.Of("hopping");
    Require(system_.hopping_size() > 0, "a system needs a hopping");
    Require(system_.hopping_size() + system_.interaction_size() <= kMaxTerms,
            "a system may have at most ", kMaxTerms, " terms");
    for (int i = 0; i < system_.hopping_size(); ++i) {
      place_ = source_.origins.Of("hopping", i);
      CheckHopping(system_.hopping(i));
    }
    for (int i = 0; i < system_.interaction_size(); ++i) {
      place_ = source_.origins.Of("interaction", i);
      CheckInteraction(system_.interaction(i));
    }
  }

 private:
  template <typename... Parts>
  void Require(bool holds, const Parts&... cause) const {
    if (!holds) Refuse(place_, ": ", cause...);
  }

  void Require(const absl::Status& status) const { Require(status.ok(), status.message()); }

  void CheckNumber(const std::string& text) const {
    Require(EvaluateExpression(text, defaults_).status());
  }

  void CheckParameters() {
    place_ = source_.origins.Of("parameters");
    Require(system_.parameters_size() <= kMaxParameters, "a system may have at most ",
            kMaxParameters, " parameters");
    for (const auto& [name, text] : system_.parameters()) {
      place_ = source_.origins.OfParameter(name);
      Require(CheckParameterName(name));
    }
    defaults_ = OrThrow(ResolveParameters(source_, {}));
  }

  void CheckLabels() {
    constexpr size_t kMostBytes = 60;
    for (const auto& [name, label] : system_.labels()) {
      const Origins& origins = source_.origins;
      place_ = origins.Of(origins.file.empty() ? "labels" : "label " + name);
      Require(name == "energy" || system_.parameters().contains(name), "a label is for ",
              Excerpt(name), ", which is neither a parameter nor `energy`");
      for (const std::string& text : {label.label(), label.unit()}) {
        Require(text.size() <= kMostBytes && std::ranges::none_of(text, absl::ascii_iscntrl),
                "the label and the unit of ", name, " must each be one line of at most ",
                kMostBytes, " bytes");
      }
    }
  }

  template <typename Components>
  void CheckVector(const Components& components, const std::string& what) const {
    Require(components.size() == dimension_, what, " needs as many components as the lattice has ",
            "vectors, ", dimension_, ", and has ", components.size());
  }

  void CheckLattice() {
    place_ = source_.origins.Of("lattice");
    Require(dimension_ >= 1 && dimension_ <= 3, "a system needs a lattice of 1 to 3 vectors");
    for (int i = 0; i < dimension_; ++i) {
      place_ = source_.origins.Of("lattice", i);
      CheckVector(system_.lattice(i).components(), "a lattice vector");
      for (const std::string& x : system_.lattice(i).components()) CheckNumber(x);
    }
    place_ = source_.origins.Of("orbitals");
    Require(system_.orbitals_size() >= 1 && system_.orbitals_size() <= kMaxOrbitals,
            "a system needs 1 to ", kMaxOrbitals, " orbitals");
    for (int i = 0; i < system_.orbitals_size(); ++i) {
      place_ = source_.origins.Of("orbitals", i);
      const std::string& name = system_.orbitals(i).name();
      const auto allowed = [](char c) { return absl::ascii_isgraph(c) && c != ','; };
      Require(!name.empty() && name.size() <= kMaxNameLength && std::ranges::all_of(name, allowed),
              "an orbital's name has 1 to ", kMaxNameLength,
              " ASCII characters and no space or comma, unlike ", Excerpt(name));
      Require(orbitals_.insert(name).second, "two orbitals are named ", Excerpt(name));
      CheckVector(system_.orbitals(i).position(), "the position of " + name);
      for (const std::string& x : system_.orbitals(i).position()) CheckNumber(x);
    }
  }

  void CheckOrbital(const std::string& name) const {
    if (orbitals_.contains(name)) return;
    Require(false, "unknown orbital ", Excerpt(name), "; there are ",
            absl::StrJoin(orbitals_, ", "));
  }

  template <typename Components>
  Cell CheckCell(const Components& components) const {
    CheckVector(components, "`cell`");
    Cell cell{};
    std::ranges::copy(components, cell.begin());
    Require(std::ranges::max(cell) <= kMaxCell && std::ranges::min(cell) >= -kMaxCell,
            "a cell may be at most ", kMaxCell, " away");
    return cell;
  }

  // Returns whether the term joins a site to itself. Terms of one `family` must not name a pair in
  // both directions.
  template <typename Term>
  bool CheckPairs(const Term& term, const std::string& family) {
    Require(term.between_size() == 2 || (term.between().empty() && term.has_neighbour()),
            "a term needs two orbitals in `between`, or `neighbour`");
    for (const std::string& name : term.between()) CheckOrbital(name);
    if (term.has_neighbour()) {
      Require(term.cell().empty(), "`cell` and `neighbour` exclude each other");
      Require(term.neighbour() >= 1 && term.neighbour() <= kMaxNeighbour, "neighbour is ",
              term.neighbour(), ", but must be from 1 to ", kMaxNeighbour);
      return false;
    }
    const Cell cell = term.cell().empty() ? Cell{} : CheckCell(term.cell());
    if (term.between(0) == term.between(1) && cell == Cell{}) return true;
    const auto reverse = pairs_.find({family, term.between(1), term.between(0), -cell});
    if (reverse != pairs_.end()) {
      Require(false, "this pair is listed in the other direction at ", reverse->second,
              "; a term already acts both ways, so keep one");
    }
    pairs_[{family, term.between(0), term.between(1), cell}] = place_;
    return false;
  }

  void CheckHopping(const v1::System::Hopping& term) {
    const bool on_site = CheckPairs(term, term.spin());
    Require(!term.value().empty() || !term.imaginary().empty(), "a hopping needs a `value`");
    if (!term.value().empty()) CheckNumber(term.value());
    if (!term.imaginary().empty()) {
      Require(!term.has_neighbour(),
              "`imaginary` needs a direction, which `neighbour` has not; use `between` and `cell`");
      Require(!on_site, "an on-site energy cannot be imaginary");
      CheckNumber(term.imaginary());
    }
    const std::string& spin = term.spin();
    Require(spin.empty() || spin == "x" || spin == "y" || spin == "z", "spin is ", Excerpt(spin),
            ", but must be x, y or z");
  }

  void CheckKeys(const v1::System::Interaction& term) const {
    // Besides scale, each kind needs the keys of its first list, and may have those of its second.
    static const auto* const kKeys =
        new std::map<std::string, std::array<std::set<std::string>, 2>>{
            {"hubbard", {{{"value"}, {"orbitals"}}}},
            {"density", {{{"value"}, {"between", "cell", "neighbour", "reach"}}}},
            {"exchange", {{{"value"}, {"between", "cell", "neighbour", "reach"}}}},
            {"kanamori", {{std::set<std::string>{"u", "j"}, {"orbitals"}}}},
            {"slater",
             {{std::set<std::string>{"u", "j"}, {"orbitals", "harmonics", "f4_over_f2"}}}},
            {"crpa", {{std::set<std::string>{"u", "j"}, {"reach"}}}},
            {"vertex", {{std::set<std::string>{"value", "orbitals"}, {"cells"}}}}};
    const auto keys = kKeys->find(term.kind());
    Require(keys != kKeys->end(), "kind is ", Excerpt(term.kind()),
            ", but must be hubbard, density, exchange, kanamori, slater, crpa or vertex");
    const auto& [needed, allowed] = keys->second;
    for (const auto& [key, given] : {std::pair{"value", !term.value().empty()},
                                     {"u", !term.u().empty()},
                                     {"j", !term.j().empty()},
                                     {"orbitals", !term.orbitals().empty()},
                                     {"between", !term.between().empty()},
                                     {"cell", !term.cell().empty()},
                                     {"neighbour", term.has_neighbour()},
                                     {"reach", !term.reach().empty()},
                                     {"harmonics", !term.harmonics().empty()},
                                     {"f4_over_f2", !term.f4_over_f2().empty()},
                                     {"cells", !term.cells().empty()}}) {
      if (given == needed.contains(key) || allowed.contains(key)) continue;
      Require(false, "kind ", term.kind(), given ? " takes no `" : " needs `", key,
              "`; its keys are ", absl::StrJoin(needed, ", "), ", ", absl::StrJoin(allowed, ", "),
              " and scale");
    }
  }

  void CheckTail(const v1::System::Interaction& term) const {
    Require(term.cell().empty() && !term.has_neighbour(),
            "`reach` excludes `cell` and `neighbour`");
    Require(term.between().empty() || term.between_size() == 2, "`between` needs two orbitals");
    for (const std::string& name : term.between()) CheckOrbital(name);
    Require(!defaults_.contains("r"),
            "with `reach`, r is the distance, and cannot name a parameter too");
    ParameterValues values = defaults_;
    values["r"] = std::numbers::phi;  // any distance will do
    Require(EvaluateExpression(term.value(), values).status());
  }

  void CheckSlater(const v1::System::Interaction& term) const {
    const std::vector<std::string> names = HarmonicsOf(system_, term);
    Require(names.size() == OrbitalsOf(system_, term).size(),
            "`harmonics` needs one for each orbital");
    const absl::StatusOr<Harmonics> harmonics = Harmonics::Named(names);
    Require(harmonics.status());
    Require(harmonics->l == 2 || term.f4_over_f2().empty(), "`f4_over_f2` is for a d shell");
  }

  void CheckInteraction(const v1::System::Interaction& term) {
    CheckKeys(term);
    const std::string& kind = term.kind();
    const bool is_tail = !term.reach().empty() && kind != "crpa";
    std::vector<std::string> numbers = {term.reach(), term.scale(), term.f4_over_f2()};
    if (kind != "crpa") numbers.insert(numbers.end(), {term.u(), term.j()});
    if (!is_tail) numbers.push_back(term.value());
    for (const std::string& text : numbers) {
      if (!text.empty()) CheckNumber(text);
    }
    std::set<std::string> seen;
    for (const std::string& name : term.orbitals()) {
      CheckOrbital(name);
      Require(seen.insert(name).second || kind == "vertex", "orbital ", Excerpt(name),
              " is listed twice");
    }
    if (is_tail) {
      CheckTail(term);
    } else if (kind == "density" || kind == "exchange") {
      Require(!CheckPairs(term, kind), "kind ", kind,
              " needs two different sites; on one, use hubbard");
    } else if (kind == "slater") {
      CheckSlater(term);
    } else if (kind == "vertex") {
      Require(term.orbitals_size() == 4 && (term.cells().empty() || term.cells_size() == 3),
              "kind vertex needs four orbitals, and the cells of the last three or of none");
      for (const auto& cell : term.cells()) CheckCell(cell.components());
    } else if (kind == "crpa" && !term.reach().empty()) {
      Require(OrThrow(EvaluateExpression(term.reach(), defaults_)) >= 0,
              "reach must be at least 0");
    }
  }

  const SystemSource& source_;
  const v1::System& system_;
  int dimension_;
  std::string place_;  // of the part that is being checked
  ParameterValues defaults_;
  std::set<std::string> orbitals_;
  std::map<std::tuple<std::string, std::string, std::string, Cell>, std::string> pairs_;
};

// Adds the default of `name` to `values`, after those of the parameters that it follows.
absl::Status AddDefault(const SystemSource& source, const std::string& name, int depth,
                        ParameterValues& values) {
  const auto& defaults = source.system.parameters();
  if (values.contains(name) || !defaults.contains(name)) return absl::OkStatus();
  if (depth > kMaxParameters) {
    return Invalid(source.origins.OfParameter(name), ": the default of ", name,
                   " depends on itself");
  }
  for (const std::string& other : NamesIn(defaults.at(name))) {
    FRG_RETURN_IF_ERROR(AddDefault(source, other, depth + 1, values));
  }
  const absl::StatusOr<double> value = EvaluateExpression(defaults.at(name), values);
  if (!value.ok()) return Within(source.origins.OfParameter(name), value.status());
  values[name] = *value;
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSystem(const SystemSource& source) {
  return Guarded([&] {
    Checker(source).Run();
    return absl::OkStatus();
  });
}

void CheckGeometry(const SystemSource& source) { Checker(source).RunOnGeometry(); }

absl::StatusOr<ParameterValues> ResolveParameters(const SystemSource& source,
                                                  const ParameterValues& given) {
  std::set<std::string> names;
  for (const auto& [name, text] : source.system.parameters()) names.insert(name);
  for (const auto& [name, value] : given) {
    if (!names.contains(name)) {
      return Invalid("the system has no parameter ", Excerpt(name), "; it has ",
                     names.empty() ? "none" : absl::StrJoin(names, ", "));
    }
    if (!(std::abs(value) <= kMaxMagnitude)) {
      return Invalid(name, " is ", value, ", but must be finite and at most ", kMaxMagnitude);
    }
  }
  ParameterValues values = given;
  for (const std::string& name : names) FRG_RETURN_IF_ERROR(AddDefault(source, name, 0, values));
  return values;
}

}  // namespace frg
