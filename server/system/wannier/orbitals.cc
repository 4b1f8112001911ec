#include "server/system/wannier/orbitals.h"

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <Eigen/LU>
#include <algorithm>
#include <numbers>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/numbers.h"
#include "server/system/check.h"
#include "server/system/symmetry.h"
#include "server/system/terms.h"
#include "server/system/wannier/phases.h"
#include "server/system/wannier/shifts.h"
#include "server/system/wannier/spinors.h"

namespace frg {
namespace {

WannierRun ReadBothSpins(const SystemSource& source, const Attachments& files) {
  const std::string place = source.origins.Of("wannier90");
  const auto read = [&](const std::string& name) {
    return ReadRun(Blaming(place + ": ", [&] { return NamedFile(name, files); }).name, files);
  };
  WannierRun run = read(source.system.wannier90());
  if (source.system.wannier90_down().empty()) return run;
  const WannierRun down = read(source.system.wannier90_down());
  return Blaming(place + ": ", [&] { return JoinSpins(std::move(run), down); });
}

double Degrees(const Eigen::Matrix3d& vectors, int i, int j) {
  return std::acos(vectors.col(i).normalized().dot(vectors.col(j).normalized())) * 180 /
         std::numbers::pi;
}

class OrbitalReader {
 public:
  OrbitalReader(SystemSource& source, const Attachments& files)
      : source_(source),
        system_(source.system),
        name_(system_.wannier90()),
        is_pair_(!system_.wannier90_down().empty()),
        run_(ReadBothSpins(source, files)),
        functions_(run_.functions),
        plane_(PlaneOf(source)) {}

  WannierOrbitals Read() && {
    source_.fermi_energy = run_.input.fermi_energy;
    Require(LargestHopping(functions_.hoppings) > 0, "wannier90", name_, " has no hopping");
    // A file that was made by hand may have zeros in the place of its centres.
    const auto is_zero = [](const Eigen::Vector3d& centre) { return centre.isZero(0); };
    if (!system_.orbitals().empty() && std::ranges::all_of(functions_.centres, is_zero))
      functions_.centres.clear();
    if (has_centres()) {
      atom_of_ = GatherAtoms(functions_, run_.input.atoms);
      if (HasMoved())
        Note("functions of one atom lay in different cells, and were brought together");
    }
    FindSpins();
    if (system_.lattice().empty()) FillLattice();
    const bool is_typed = !system_.orbitals().empty();
    if (is_typed) ReadTypedLattice();
    if (!run_.lacks_shifts.empty()) WorkOutShifts();
    JoinSlab();
    CheckPlane();
    if (!is_typed) FillOrbitals();
    CheckAngles();
    if (is_typed && has_centres()) MoveToTypedPositions();
    if (is_typed && !has_centres()) MoveForSymmetry();
    WannierOrbitals result{WannierFunctions(0, {}), plane_, spins_};
    MakeReal(result);
    if (has_centres()) result.heights = Heights();
    result.functions = std::move(functions_);
    return result;
  }

 private:
  bool has_centres() const { return functions_.cell && !functions_.centres.empty(); }
  bool HasMoved() const {
    return std::ranges::count(functions_.moved, Cell{}) < functions_.count();
  }
  bool takes_file_as_it_is() const {
    return EvaluateExpression(system_.tolerance(), {}).value_or(1) == 0;
  }

  template <typename... Parts>
  void Require(bool holds, const char* key, const Parts&... cause) const {
    if (!holds) Refuse(source_.origins.Of(key), ": ", cause...);
  }

  template <typename... Parts>
  void Note(const Parts&... text) {
    source_.notes.push_back(absl::StrCat(name_, ": ", text...));
  }

  // Of the typed orbitals, by function. Those at one position form an atom.
  std::vector<int> TypedAtoms() const {
    std::vector<int> atom_of;
    for (const auto& orbital : system_.orbitals()) {
      const auto is_here = [&](const auto& other) {
        return std::ranges::equal(other.position(), orbital.position());
      };
      atom_of.push_back(static_cast<int>(std::ranges::find_if(system_.orbitals(), is_here) -
                                         system_.orbitals().begin()));
    }
    return atom_of;
  }

  void FindSpins() {
    const std::string& key = system_.spinors();
    Require(key.empty() || key == "interleaved" || key == "blocks" || key == "none", "spinors",
            "spinors is ", Excerpt(key), ", but must be interleaved, blocks or none");
    Require(key.empty() || !is_pair_, "spinors",
            "a pair of files for up and down takes no spinors");
    const int count = functions_.count();
    const int typed = system_.orbitals_size();
    SpinClues clues{is_pair_ ? "interleaved" : key, is_pair_ || takes_file_as_it_is(),
                    run_.input.spinors, typed, atom_of_};
    if (!has_centres() && typed == count) clues.atom_of = TypedAtoms();
    if (is_pair_ && has_centres()) {
      for (int a = 0; a < count; a += 2) {
        Require(atom_of_[a] == atom_of_[a + 1], "wannier90", "function ", a / 2 + 1,
                " lies on different atoms in the files for up and down");
      }
    }
    const std::string place = source_.origins.Of(key.empty() ? "wannier90" : "spinors");
    const std::string order = Blaming(absl::StrCat(place, ": ", name_, " "),
                                      [&] { return FindSpinOrder(functions_, clues); });
    spins_ = order == "none" ? 1 : 2;
    Require(typed == 0 || typed * spins_ == count, "orbitals", name_, " has ", count,
            " Wannier functions, but there are ", typed,
            spins_ == 2 ? " orbitals with two spins each"
                        : " orbitals; if they include spin, set spinors");
    if (spins_ == 1) return;
    if (key.empty() && !is_pair_) Note("its functions are spinors, in the order ", order);
    functions_.Reorder(Interleaving(order, count));
    if (has_centres()) atom_of_ = GatherAtoms(functions_, run_.input.atoms);
  }

  void FillLattice() {
    Require(functions_.cell.has_value(), "wannier90", name_,
            " has no cell, and no file of its seed name gives one; add `lattice`");
    Eigen::MatrixXd vectors = (*functions_.cell * plane_.vectors).leftCols(plane_.dimension);
    // A plane is turned so that its first vector points along x.
    if (plane_.dimension < 3)
      vectors = Eigen::MatrixXd(vectors.transpose() * vectors).llt().matrixU();
    for (int i = 0; i < plane_.dimension; ++i) {
      auto& vector = *system_.add_lattice();
      for (double x : vectors.col(i)) vector.add_components(Shortest(x));
    }
  }

  void ReadTypedLattice() {
    CheckGeometry(source_);
    lattice_ = LatticeAsWritten(source_, OrThrow(ResolveParameters(source_, {})), spins_);
  }

  void WorkOutShifts() {
    const bool keeps_axes = plane_.vectors.leftCols(plane_.dimension).isIdentity();
    const bool is_typed = lattice_.size() > 0 && keeps_axes;
    const bool is_one_site = functions_.count() == spins_ && functions_.cell;
    Require(run_.input.grid && (has_centres() || is_one_site || is_typed), "wannier90",
            run_.lacks_shifts, "; to work its shifts out takes mp_grid, the cell and the centres");
    Eigen::Matrix3d cell = functions_.cell.value_or(lattice_.vectors);
    std::vector<Eigen::Vector3d> centres = functions_.centres;
    double tolerance = run_.input.shift_tolerance;
    if (!has_centres()) {
      centres.assign(functions_.count(), Eigen::Vector3d::Zero());
      for (int a = 0; is_typed && a < lattice_.size(); ++a)
        centres[a] = cell * lattice_.orbitals[a].position;
      tolerance = kLengthTolerance * cell.colwise().norm().minCoeff();
    }
    functions_.hoppings = Blaming(source_.origins.Of("wannier90") + ": ", [&] {
      return WithShortestImages(functions_.hoppings, *run_.input.grid, cell, centres, tolerance);
    });
    source_.notes.push_back(run_.lacks_shifts + "; the shifts were worked out from the positions");
  }

  void JoinSlab() {
    if (plane_.dimension == 3) return;
    // Without centres only the two spins of an orbital are known to lie together.
    std::vector<int> together = atom_of_;
    for (int a = 0; !has_centres() && a < functions_.count(); ++a)
      together.push_back(a - a % spins_);
    if (GatherSlab(functions_, together, plane_)) {
      Note("the slab lay across the border of its cell, and was brought together");
    }
  }

  void CheckPlane() {
    constexpr double kMostLeaving = 0.2;
    const auto [leaving, where] = plane_.LargestLeaving(functions_.hoppings);
    if (leaving > 0) {
      const double within = LargestHopping(plane_.Cut(functions_.hoppings));
      const std::string finding = absl::StrFormat(
          "the largest hopping that leaves the plane is %.3g, at R = %s, against %.3g within it",
          leaving, absl::StrJoin(where, " "), within);
      Require(leaving <= kMostLeaving * within, "wannier90", finding,
              "; choose another `plane`, or keep three dimensions");
      Note(finding, "; all such are dropped");
    }
  }

  void CheckAngles() const {
    constexpr double kMostDegrees = 5;
    for (int j = 0; functions_.cell && j < plane_.dimension; ++j) {
      for (int i = 0; i < j; ++i) {
        const double typed = Degrees(lattice_.vectors, i, j);
        const double own = Degrees(*functions_.cell * plane_.vectors, i, j);
        Require(
            std::abs(typed - own) <= kMostDegrees, "lattice",
            absl::StrFormat("lattice vectors %d and %d form an angle of %.0f degrees, but those "
                            "of %s form one of %.0f",
                            i + 1, j + 1, typed, name_, own));
      }
    }
  }

  // Of the functions' atoms, in units of the system's lattice vectors.
  std::vector<Eigen::Vector3d> Places() const {
    std::vector<Eigen::Vector3d> places = PlacesOfAtoms(functions_, atom_of_, run_.input.atoms);
    for (Eigen::Vector3d& place : places) place = plane_.Coordinates(place, *functions_.cell);
    return places;
  }

  std::vector<Eigen::Vector3d> Heights() const {
    const Eigen::Matrix3d& cell = *functions_.cell;
    const Eigen::Matrix3d basis = cell * plane_.vectors;
    const double unit = basis.leftCols(plane_.dimension).colwise().norm().minCoeff();
    // Where no hopping tells the cells apart, a slab may still lie across their border.
    const Eigen::Array3d is_free = 1 - DirectionsOf(functions_.hoppings).array();
    const std::vector<Eigen::Vector3d> places =
        PlacesOfAtoms(functions_, atom_of_, run_.input.atoms);
    std::vector<Eigen::Vector3d> heights;
    for (int a = 0; a < functions_.count(); a += spins_) {
      Eigen::Vector3d step = places[a] - places[0];
      step -= cell * ((cell.inverse() * step).array().round() * is_free).matrix();
      heights.emplace_back((step - basis * plane_.Coordinates(step, cell)) / unit);
    }
    const auto is_level = [](const Eigen::Vector3d& height) { return height.norm() < 0.02; };
    if (std::ranges::all_of(heights, is_level)) heights.clear();
    return heights;
  }

  void FillOrbitals() {
    Require(has_centres() || functions_.count() == spins_, "wannier90", name_,
            " has no positions, and no file of its seed name gives them; add `orbitals`");
    for (int a = 0; a < functions_.count(); a += spins_) {
      auto& orbital = *system_.add_orbitals();
      orbital.set_name(absl::StrCat("w", a / spins_ + 1));
      for (int i = 0; i < plane_.dimension; ++i) orbital.add_position("0");
    }
    ReadTypedLattice();
    if (!has_centres()) return;
    for (int a = 0; const Eigen::Vector3d& place : Places())
      lattice_.orbitals[a++].position = place;
    if (run_.input.atoms.empty()) RegularisePositions(lattice_);
    for (int a = 0; a < functions_.count(); a += spins_) {
      for (int i = 0; i < plane_.dimension; ++i) {
        const double x = std::round(lattice_.orbitals[a].position[i] * 1e9) / 1e9 + 0.0;
        system_.mutable_orbitals(a / spins_)->set_position(i, Shortest(x));
      }
    }
  }

  // A typed position may be any image of its centre, and all may have another origin.
  void MoveToTypedPositions() {
    const Eigen::Matrix3d basis = *functions_.cell * plane_.vectors;
    const double most =
        std::min(1.0, 0.3 * basis.leftCols(plane_.dimension).colwise().norm().minCoeff());
    std::vector<Eigen::Vector3d> steps = Places();
    for (int a = 0; a < lattice_.size(); ++a) steps[a] = lattice_.orbitals[a].position - steps[a];
    const auto distance = [&](const Eigen::Vector3d& step) {
      return (basis * (step - Cell::Nearest(step).vector())).norm();
    };
    const auto worst = [&](const Eigen::Vector3d& origin) {
      return std::ranges::max_element(steps, {},
                                      [&](const auto& step) { return distance(step - origin); });
    };
    Eigen::Vector3d origin = steps[0] - Cell::Nearest(steps[0]).vector();
    if (distance(*worst({0, 0, 0})) <= distance(*worst(origin) - origin)) origin.setZero();
    const auto furthest = worst(origin);
    Require(distance(*furthest - origin) <= most, "orbitals",
            absl::StrFormat(
                "the position of %s is %.2g Angstrom from the centre of its function in "
                "%s; orbitals must be in the order of the functions",
                system_.orbitals(static_cast<int>(furthest - steps.begin()) / spins_).name(),
                distance(*furthest - origin), name_));
    std::vector<Cell> shifts;
    shifts.reserve(steps.size());
    for (const Eigen::Vector3d& step : steps) {
      shifts.push_back(
          plane_.InFile(Cell::Nearest(step - origin) - Cell::Nearest(steps[0] - origin)));
    }
    functions_.Move(shifts);
  }

  // Without centres, the hoppings can show that a function lies in another cell than its position.
  void MoveForSymmetry() {
    constexpr double kRoughness = 1e-2;
    const ByCell hoppings = plane_.Cut(functions_.hoppings);
    std::vector<Eigen::Vector3d> positions;
    positions.reserve(lattice_.orbitals.size());
    for (const Orbital& orbital : lattice_.orbitals) positions.push_back(orbital.position);
    std::vector<Cell> shifts = ShiftsToShortenHoppings(hoppings, positions);
    for (int a = 0; a < lattice_.size(); ++a) shifts[a] = shifts[a - a % spins_];
    if (takes_file_as_it_is() || std::ranges::count(shifts, Cell{}) == lattice_.size()) return;
    const auto operations = [&](ByCell each) {
      return FindSymmetry({lattice_, spins_ == 2, std::move(each)}, kRoughness).size();
    };
    if (operations(Moved(hoppings, shifts)) <= operations(hoppings)) return;
    for (Cell& shift : shifts) shift = plane_.InFile(shift);
    functions_.Move(shifts);
    Note(
        "some functions lie in other cells than their positions, to judge by the symmetry of their "
        "hoppings, and were moved there");
  }

  void MakeReal(WannierOrbitals& result) {
    constexpr double kNoticed = 1e-3;
    constexpr double kLarge = 0.2;
    Eigen::VectorXcd phases = RealPhases(functions_.hoppings, spins_, /*always=*/is_pair_);
    const double largest = LargestAngle(phases);
    result.has_unknown_signs = largest > kLarge;
    // A file that needs no phases has kept those of its projections, and so their spin frames.
    if (spins_ == 2 && (is_pair_ || largest > 0)) {
      const SpinFrames frames = AlignSpins(Rephased(functions_.hoppings, phases), lattice_.Atoms(),
                                           is_pair_ || largest > kLarge ? INFINITY : 20 * largest);
      phases.array() *= frames.phases.array();
      result.has_unknown_spin_frames = largest > kLarge && !frames.are_known;
    }
    functions_.hoppings = Rephased(functions_.hoppings, phases);
    if (LargestAngle(phases) > kNoticed) {
      Note(absl::StrFormat("its functions were made real, by phases of up to %.2g",
                           LargestAngle(phases)));
    }
  }

  SystemSource& source_;
  v1::System& system_;
  std::string name_;
  bool is_pair_;
  WannierRun run_;
  WannierFunctions& functions_;
  Plane plane_;
  std::vector<int> atom_of_;  // by function, if there are centres
  int spins_ = 1;
  Lattice lattice_;  // once the system has its orbitals
};

}  // namespace

WannierOrbitals ReadOrbitals(SystemSource& source, const Attachments& files) {
  return OrbitalReader(source, files).Read();
}

Plane PlaneOf(const SystemSource& source) {
  const v1::System& system = source.system;
  const auto require = [&](bool holds, const char* key, const char* cause) {
    if (!holds) Refuse(source.origins.Of(key), ": ", cause);
  };
  Plane plane{3, Eigen::Matrix3d::Zero()};
  if (!system.orbitals().empty()) plane.dimension = system.orbitals(0).position_size();
  if (!system.plane().empty()) plane.dimension = system.plane_size();
  if (!system.lattice().empty()) plane.dimension = system.lattice_size();
  require(plane.dimension >= 1 && plane.dimension <= 3, "lattice",
          "a system has 1 to 3 dimensions");
  plane.vectors.leftCols(plane.dimension).setIdentity();
  if (system.plane().empty()) return plane;
  require(system.plane_size() == plane.dimension && plane.dimension < 3, "plane",
          "plane needs as many vectors as the lattice, and fewer than 3");
  for (int i = 0; i < plane.dimension; ++i) {
    const auto& components = system.plane(i).components();
    const auto small = [](int x) { return x >= -kMaxCell && x <= kMaxCell; };
    require(components.size() == 3 && std::ranges::all_of(components, small), "plane",
            "a vector of the plane is three small whole numbers");
    plane.vectors.col(i) = Eigen::Vector3i(components.data()).cast<double>();
  }
  const Eigen::Vector3d area = plane.vectors.col(0).cross(plane.vectors.col(1));
  require((plane.dimension == 1 ? plane.vectors.col(0).norm() : area.norm()) > 0.5, "plane",
          "the plane's vectors are linearly dependent");
  return plane;
}

TextFile NamedFile(const std::string& name, const Attachments& files) {
  const auto printable = [](char c) { return static_cast<unsigned char>(c) >= ' '; };
  if (!files.contains(name) || name.size() > 1000 || !std::ranges::all_of(name, printable)) {
    Refuse("the file ", Excerpt(name), " is missing");
  }
  return {name, files.at(name)};
}

}  // namespace frg
