// A system at given values of its parameters. With 1 and 2 incoming, and 1 and 3 of one spin,
//
//   H = sum h(x,y) c+_x c_y + 1/2 sum V(1,2,3,4) c+_3 c+_4 c_2 c_1,     V(1,2,3,4) = V(2,1,4,3).
//
// With spin-orbit coupling each orbital appears twice, up and then down, and V gives way to
//
//   Gamma(1,2,3,4) = V(1,2,3,4) [s1 = s3, s2 = s4] - V(1,2,4,3) [s1 = s4, s2 = s3].
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "server/system/lattice.h"

namespace frg {

// One entry of V, and all its translations.
struct VertexEntry {
  std::array<Site, 4> sites;
  double value;
  int term;  // the index of the interaction that it comes from
};

// The same four sites, translated until the first is in the home cell.
inline std::array<Site, 4> FromHomeCell(std::array<Site, 4> sites) {
  const Cell first = sites[0].cell;
  for (Site& site : sites) site.cell = site.cell - first;
  return sites;
}

// The different entries that must equal this one in a real V: itself, that with the particles
// exchanged, and their conjugates.
inline std::vector<std::array<Site, 4>> ImagesOf(const std::array<Site, 4>& s) {
  std::vector<std::array<Site, 4>> images;
  for (int flip = 0; flip < 4; ++flip) {
    const std::array image = FromHomeCell({s[flip], s[1 ^ flip], s[2 ^ flip], s[3 ^ flip]});
    if (std::ranges::count(images, image) == 0) images.push_back(image);
  }
  return images;
}

// Matrices between the orbitals of the home cell and those of cell R.
using ByCell = std::map<Cell, Eigen::MatrixXcd>;

// The entry of a bond. Its cell is filled with zeros if it is new.
inline Complex& EntryOf(ByCell& matrices, const Bond& bond, Eigen::Index size) {
  Eigen::MatrixXcd& matrix = matrices[bond.cell];
  if (matrix.size() == 0) matrix.setZero(size, size);
  return matrix(bond.from, bond.to);
}

// sum += factor term, for `count` entries. Eigen takes several times as long.
inline void AddMultiple(Complex factor, const Complex* term, Eigen::Index count, Complex* sum) {
  const double x = factor.real();
  const double y = factor.imag();
  for (Eigen::Index i = 0; i < count; ++i) {
    sum[i] +=
        Complex(x * term[i].real() - y * term[i].imag(), x * term[i].imag() + y * term[i].real());
  }
}

struct Model {
  // H(k) = sum over R of exp(2 pi i k.R) h(R)
  Eigen::MatrixXcd Hamiltonian(const Eigen::Vector3d& k) const {
    Eigen::MatrixXcd sum = Eigen::MatrixXcd::Zero(lattice.size(), lattice.size());
    for (const auto& [cell, hopping] : hoppings) {
      AddMultiple(PhaseFactor(k.dot(cell.vector())), hopping.data(), sum.size(), sum.data());
    }
    return sum;
  }

  bool HasRealHoppings(double noise = 1e-9) const {
    return std::ranges::all_of(hoppings,
                               [&](const auto& each) { return each.second.imag().isZero(noise); });
  }

  size_t bytes() const {
    return hoppings.size() * lattice.size() * lattice.size() * sizeof(Complex) +
           vertex.size() * sizeof(VertexEntry);
  }

  int spins() const { return spin_orbit ? 2 : 1; }  // in the list of orbitals

  // Each orbital is moved by a lattice vector into the home cell, whatever position it was given.
  Lattice lattice;
  bool spin_orbit = false;
  ByCell hoppings;                  // h(R)
  std::vector<VertexEntry> vertex;  // entries with the same sites add up
};

// sigma_0 = 1, sigma_x, sigma_y or sigma_z.
inline Eigen::Matrix2cd Pauli(int index) {
  const Complex i(0, 1);
  const std::array<std::array<Complex, 4>, 4> columns = {
      {{1, 0, 0, 1}, {0, 1, 1, 0}, {0, i, -i, 0}, {1, 0, 0, -1}}};
  return Eigen::Matrix2cd(columns.at(index).data());
}

}  // namespace frg
