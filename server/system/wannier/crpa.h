// Interactions from RESPACK's matrices U and J, as the entries of V (see model.h):
//
//   V(a,b,a,b) = U_ab(R),   and between different sites   V(a,b,b,a) = V(a,a,b,b) = J_ab(R).
//
// The files omit all other entries. Where a symmetry mixes orbitals it takes these into those, so
// averaging over the group, or changing the orbitals, gives a general tensor.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <set>
#include <vector>

#include "server/system/model.h"
#include "server/system/symmetry.h"

namespace frg {

class SparseVertex {
 public:
  // Between orbitals without spin, up to the distance `reach`. U and J must be symmetric.
  SparseVertex(const Lattice& lattice, const ByCell& u, const ByCell& j, double reach);

  // Between the orbitals that are the columns of `basis`.
  SparseVertex InBasis(const Eigen::MatrixXcd& basis) const;
  // The operations may be those of spinors.
  SparseVertex Averaged(const std::vector<Operation>& operations) const;

  // Gives each of the `lacking` atoms the entries within an equivalent one that is not. Atoms go by
  // their first orbitals. Returns those that are still lacking.
  std::set<int> FillIn(std::set<int> lacking, const std::vector<int>& atom_of,
                       const std::vector<Operation>& operations);

  double Largest() const;
  double Distance(const SparseVertex& other) const;

  // The real parts, of one entry among each set of ImagesOf. The first site is in the home cell.
  std::vector<VertexEntry> Entries() const;

 private:
  using Key = std::array<int8_t, 16>;  // by leg: the orbital and its cell
  using Terms = std::vector<std::pair<Key, Complex>>;

  static Key KeyOf(const std::array<Site, 4>& sites);
  static std::array<Site, 4> SitesOf(const Key& key);
  static Terms Merged(Terms terms);
  Terms Image(const Operation& operation) const;

  int orbitals_;
  Terms terms_;  // ascending
};

}  // namespace frg
