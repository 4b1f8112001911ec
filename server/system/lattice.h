// The geometry of a system. Cells and vectors always have three components, of which those beyond
// the dimension are zero. Positions are in units of the lattice vectors, and wave vectors in units
// of the reciprocal ones, so that a phase is 2 pi k.R.
#pragma once

#include <Eigen/Core>
#include <array>
#include <compare>
#include <complex>
#include <numbers>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace frg {

using Complex = std::complex<double>;

// exp(2 pi i turns)
inline Complex PhaseFactor(double turns) { return std::polar(1.0, 2 * std::numbers::pi * turns); }

// Lengths and positions that differ by less than this are equal, so 0.3333 will do for a third.
inline constexpr double kLengthTolerance = 1e-3;

// A bond may be this much longer than a range, so 1.73 will do for the square root of 3.
inline constexpr double kRangeMargin = 0.01;

struct Cell : std::array<int, 3> {
  static Cell Nearest(const Eigen::Vector3d& x);
  Eigen::Vector3d vector() const { return Eigen::Vector3i(data()).cast<double>(); }

  friend Cell operator+(Cell a, Cell b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}}; }
  friend Cell operator-(Cell a) { return {{-a[0], -a[1], -a[2]}}; }
  friend Cell operator-(Cell a, Cell b) { return a + -b; }
  friend Cell operator*(const Eigen::Matrix3i& matrix, Cell cell) {
    const Eigen::Vector3i image = matrix * Eigen::Vector3i(cell.data());
    return {{image[0], image[1], image[2]}};
  }
};

// Whether it is a lattice vector, or a reciprocal one.
inline bool IsWhole(const Eigen::Vector3d& x) {
  return (x - Cell::Nearest(x).vector()).norm() < kLengthTolerance;
}

// The points of a periodic mesh, numbered with the last direction fastest.
struct Mesh {
  // `points` along each of the first `dimension` directions.
  static Mesh Even(int dimension, int points);

  int size() const { return points[0] * points[1] * points[2]; }
  int Index(Cell point) const;  // of any periodic image
  Cell Point(int index) const;
  Eigen::Vector3d Fraction(Cell point) const;
  Cell Nearest(const Eigen::Vector3d& fraction) const;

  std::array<int, 3> points = {1, 1, 1};
};

// The cells with no component beyond `reach`, ascending.
std::vector<Cell> CellsAround(int dimension, int reach);

struct Site {
  int orbital;
  Cell cell;
  bool operator==(const Site&) const = default;
};

// An ordered pair of sites, up to translation: `from` in the home cell, and `to` in `cell`.
struct Bond {
  Bond Reversed() const { return {to, from, -cell}; }
  auto operator<=>(const Bond&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  int from, to;
  Cell cell;
};

struct Orbital {
  std::string name;
  Eigen::Vector3d position;
};

struct Lattice {
  int size() const { return static_cast<int>(orbitals.size()); }

  // The length of the shortest of the lattice vectors, which is the unit of all other lengths.
  double Unit() const;
  Eigen::Vector3d Cartesian(const Eigen::Vector3d& x) const { return vectors * x / Unit(); }
  // From the bond's first site to its second, in Cartesian components.
  Eigen::Vector3d Along(const Bond& bond) const;
  double Length(const Bond& bond) const { return Along(bond).norm(); }

  // By orbital, the first one at its position.
  std::vector<int> Atoms() const;

  // All bonds up to that length, between all orbitals or `among` some, in ascending order of (from,
  // to, cell). It fails if there are far more than any use can hold.
  absl::StatusOr<std::vector<Bond>> BondsWithin(double length,
                                                const std::vector<bool>& among = {}) const;

  // The different lengths of `bonds`, ascending.
  std::vector<double> Shells(const std::vector<Bond>& bonds) const;

  int dimension = 0;
  Eigen::Matrix3d vectors = Eigen::Matrix3d::Identity();  // as columns
  std::vector<Orbital> orbitals;
};

}  // namespace frg
