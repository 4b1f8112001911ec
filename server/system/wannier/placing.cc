#include "server/system/wannier/placing.h"

#include <Eigen/LU>
#include <algorithm>
#include <map>

#include "server/system/symmetry.h"

namespace frg {
namespace {

// In Angstrom. Hybrids that point along bonds lie 0.7 and more from their atom.
constexpr double kCloseCentres = 0.3;
constexpr double kCloseToAtom = 0.5;

// `x` without its whole lattice vectors.
Eigen::Vector3d Remainder(const Eigen::Matrix3d& cell, const Eigen::Vector3d& x) {
  return x - cell * (cell.inverse() * x).array().round().matrix();
}

// The image of one of `atoms` that is close to the function's centre.
std::optional<Eigen::Vector3d> AtomNear(const WannierFunctions& functions, int a,
                                        const std::vector<Eigen::Vector3d>& atoms) {
  std::optional<Eigen::Vector3d> nearest;
  double least = kCloseToAtom;
  for (const Eigen::Vector3d& atom : atoms) {
    const Eigen::Vector3d step = Remainder(*functions.cell, atom - functions.centres[a]);
    if (!(step.norm() < least)) continue;
    least = step.norm();
    nearest = functions.centres[a] + step;
  }
  return nearest;
}

// Where the operation takes each atom, if all land close to one with as many orbitals. The result
// is the offset from that atom, by its first orbital.
std::optional<std::map<int, Eigen::Vector3d>> OffsetsUnder(const Lattice& lattice,
                                                           const std::map<int, int>& sizes,
                                                           const Eigen::Matrix3d& rotation,
                                                           int image_of_first) {
  constexpr double kScatter = 0.02;  // in units of the shortest lattice vector
  const auto at = [&](int a) { return lattice.orbitals[a].position; };
  std::map<int, Eigen::Vector3d> offsets;
  Eigen::Vector3d mean = Eigen::Vector3d::Zero();
  for (const auto& [a, size] : sizes) {
    for (const auto& [b, other] : sizes) {
      Eigen::Vector3d offset = rotation * (at(a) - at(0)) + at(image_of_first) - at(b);
      offset -= Cell::Nearest(offset).vector();
      if (size != other || lattice.Cartesian(offset).norm() > kScatter) continue;
      if (!offsets.emplace(b, offset).second) return std::nullopt;
      mean += offset / sizes.size();
    }
  }
  if (offsets.size() < sizes.size()) return std::nullopt;
  for (auto& [b, offset] : offsets) offset -= mean;
  return offsets;
}

}  // namespace

Eigen::Vector3d Plane::Coordinates(const Eigen::Vector3d& x, const Eigen::Matrix3d& cell) const {
  const Eigen::Matrix3d basis = cell * vectors;
  Eigen::Matrix3d metric = basis.transpose() * basis;
  for (int i = dimension; i < 3; ++i) metric(i, i) = 1;
  return metric.inverse() * (basis.transpose() * x);
}

Cell Plane::InFile(Cell cell) const { return Cell::Nearest(vectors * cell.vector()); }

std::optional<Cell> Plane::InPlane(Cell cell) const {
  const Cell nearest = Cell::Nearest(Coordinates(cell.vector()));
  return InFile(nearest) == cell ? std::optional(nearest) : std::nullopt;
}

ByCell Plane::Cut(const ByCell& matrices) const {
  ByCell kept;
  for (const auto& [cell, matrix] : matrices) {
    const std::optional<Cell> own = InPlane(cell);
    for (int i = 0; own && i < matrix.size(); ++i) {
      const auto [b, a] = std::div(i, static_cast<int>(matrix.rows()));
      EntryOf(kept, {a, b, *own}, matrix.rows()) += matrix(i) / 2.0;
      EntryOf(kept, {b, a, -*own}, matrix.rows()) += std::conj(matrix(i)) / 2.0;
    }
  }
  return kept;
}

std::pair<double, Cell> Plane::LargestLeaving(const ByCell& matrices) const {
  std::pair<double, Cell> largest{};
  for (const auto& [cell, matrix] : matrices) {
    const double size = std::sqrt(matrix.cwiseAbs2().maxCoeff());
    if (size > largest.first && !InPlane(cell)) largest = {size, cell};
  }
  return largest;
}

std::vector<int> GatherAtoms(WannierFunctions& functions,
                             const std::vector<Eigen::Vector3d>& atoms) {
  const Eigen::Matrix3d& cell = *functions.cell;
  std::vector<int> atom_of(functions.count());
  std::vector<Eigen::Vector3d> places;
  for (int b = 0; b < functions.count(); ++b) {
    atom_of[b] = b;
    places.push_back(AtomNear(functions, b, atoms).value_or(functions.centres[b]));
    for (int a = 0; a < b; ++a) {
      if (Remainder(cell, places[b] - places[a]).norm() >= kCloseCentres) continue;
      const auto [kept, merged] = std::pair<int, int>(std::minmax(atom_of[a], atom_of[b]));
      std::replace(atom_of.begin(), atom_of.begin() + b + 1, merged, kept);
    }
  }
  // Along a direction with one k point no hopping tells the cells apart, and only centres move.
  const Eigen::Array3d has_hoppings = DirectionsOf(functions.hoppings);
  std::vector<Cell> shifts;
  for (int a = 0; a < functions.count(); ++a) {
    const Eigen::Array3d steps =
        (cell.inverse() * (places[atom_of[a]] - places[a])).array().round();
    functions.centres[a] += cell * (steps * (1 - has_hoppings)).matrix();
    shifts.push_back(Cell::Nearest(steps * has_hoppings));
  }
  functions.Move(shifts);
  return atom_of;
}

std::vector<Eigen::Vector3d> PlacesOfAtoms(const WannierFunctions& functions,
                                           const std::vector<int>& atom_of,
                                           const std::vector<Eigen::Vector3d>& atoms) {
  std::vector<Eigen::Vector3d> places;
  for (int atom : atom_of) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    std::optional<Eigen::Vector3d> listed;
    for (int a = 0; a < functions.count(); ++a) {
      if (atom_of[a] != atom) continue;
      sum += functions.centres[a];
      if (!listed) listed = AtomNear(functions, a, atoms);
    }
    places.push_back(listed.value_or(sum / std::ranges::count(atom_of, atom)));
  }
  return places;
}

bool GatherSlab(WannierFunctions& functions, const std::vector<int>& atom_of, const Plane& plane) {
  const int size = functions.count();
  Eigen::MatrixXd strengths = Eigen::MatrixXd::Zero(size, size);
  std::map<std::pair<int, int>, Cell> cells;  // of the strongest hopping between two atoms
  for (const auto& [cell, hopping] : functions.hoppings) {
    for (int i = 0; i < hopping.size(); ++i) {
      const int a = atom_of[i % size];
      const int b = atom_of[i / size];
      if (std::norm(hopping(i)) <= strengths(a, b)) continue;
      strengths(a, b) = std::norm(hopping(i));
      cells[{a, b}] = cell;
    }
  }
  std::vector<Cell> shifts(size);
  for (const auto [from, to] : StrongestTree(strengths)) {
    if (from == to) continue;
    const Cell whole = shifts[from] + cells.at({from, to});
    shifts[to] = whole - plane.InFile(Cell::Nearest(plane.Coordinates(whole.vector())));
  }
  for (int a = 0; a < size; ++a) shifts[a] = shifts[atom_of[a]];
  const double before = plane.LargestLeaving(functions.hoppings).first;
  if (plane.LargestLeaving(Moved(functions.hoppings, shifts)).first >= before / 2) return false;
  functions.Move(shifts);
  return true;
}

std::vector<Cell> ShiftsToShortenHoppings(const ByCell& hoppings,
                                          std::vector<Eigen::Vector3d> positions) {
  // Functions that no hopping joins end up side by side.
  constexpr double kTether = 1e-8;
  const int size = static_cast<int>(positions.size());
  Eigen::MatrixXd weights = Eigen::MatrixXd::Constant(size, size, kTether);
  for (const auto& [cell, hopping] : hoppings) weights += hopping.cwiseAbs2();
  std::vector<Cell> shifts(size);
  std::vector<int> placed;
  for (const auto [from, b] : StrongestTree(weights)) {
    double weight = 0;
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    for (int a : placed) {
      weight += weights(a, b);
      sum += weights(a, b) * (positions[b] - positions[a]);
      for (const auto& [cell, hopping] : hoppings) sum += std::norm(hopping(a, b)) * cell.vector();
    }
    if (weight > 0) shifts[b] = Cell::Nearest(sum / weight);
    // Its hoppings are now as short as if it had moved the other way.
    positions[b] -= shifts[b].vector();
    placed.push_back(b);
  }
  return shifts;
}

void RegularisePositions(Lattice& lattice) {
  constexpr int kRounds = 3;
  const std::vector<int> atom_of = lattice.Atoms();
  std::map<int, int> sizes;
  for (int atom : atom_of) ++sizes[atom];
  const std::vector<Eigen::Matrix3i> rotations = LatticeRotations(lattice);
  for (int round = 0; round < kRounds; ++round) {
    std::vector<Eigen::Vector3d> sums(lattice.size(), Eigen::Vector3d::Zero());
    int operations = 0;
    for (const Eigen::Matrix3i& rotation : rotations) {
      for (const auto& [image, size] : sizes) {
        const auto offsets = OffsetsUnder(lattice, sizes, rotation.cast<double>(), image);
        if (!offsets) continue;
        ++operations;
        for (const auto& [atom, offset] : *offsets) sums[atom] += offset;
      }
    }
    for (int a = 0; a < lattice.size() && operations > 0; ++a) {
      lattice.orbitals[a].position += sums[atom_of[a]] / operations;
    }
  }
}

}  // namespace frg
