// A model on a torus, as the parquet equations see it: all that does not depend on frequency.
//
// Sites, bonds, patterns, channels and stars are those of server/solver/unity/equation. Work is
// done at one q of each star alone, weighted by the star's size. Whatever is summed over q then
// gets its mean over the symmetry group. An antiunitary operation takes X(Omega; s, s') to the
// same Omega if it transposes X in place of conjugating it.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "server/solver/parquet/algebra/fourier.h"
#include "server/solver/unity/equation/layout.h"

namespace frg::parquet {

using unity::kParticleHole;
using unity::kParticleParticle;
using unity::kPatterns;
using unity::Pair;

// In the order of unity::Channels().
enum ChannelIndex { kPairing, kSpin, kCharge, kChannels };

// A term of a linear map between the columns of two matrices.
struct Transfer {
  int to, from;
  Number factor;
  bool transposes = false;  // in (s, s'), where the columns have those
};

// Arrays of one particle have a column for each pair of orbitals (a, b) at each cell, wave vector
// or star: see Column(). Those of pairs have one for each two bonds there.
class Torus {
 public:
  Torus(Model model, const std::vector<Operation>& symmetry, Mesh mesh, std::vector<Bond> bonds);

  const Model& model() const { return model_; }
  const unity::Layout& layout() const { return layout_; }
  const Fourier& fourier() const { return fourier_; }
  int orbitals() const { return model_.lattice.size(); }
  int bonds() const { return layout_.bonds().size(); }
  int points() const { return layout_.mesh().size(); }
  int stars() const { return layout_.star_count(); }
  const Bond& bond(int index) const { return layout_.bonds()[index]; }
  // The star's share of the mesh, and the index of its point.
  double Share(int star) const { return 1.0 * layout_.stars()[star].size / points(); }
  int PointOf(int star) const { return layout_.mesh().Index(layout_.stars()[star].point); }

  int Column(int a, int b, int point) const { return (point * orbitals() + b) * orbitals() + a; }
  int Column(const Site& x, const Site& y) const {
    return Column(x.orbital, y.orbital, layout_.mesh().Index(y.cell - x.cell));
  }
  // By the cell from one bond's first site to another's: that between their second sites.
  const std::vector<int>& SecondSites(int row, int column) const {
    return shifted_.at(bond(column).cell - bond(row).cell);
  }
  int Opposite(int point) const { return opposite_[point]; }

  const Eigen::MatrixXcd& hamiltonian(int star) const { return hamiltonians_[star]; }
  // U(q): all bare entries that fit the channel.
  const Matrix& bare(int channel, int star) const { return bare_[channel][star]; }

  // For arrays of one particle: from the stars to all k, and back as the mean over the group.
  Matrix ToMesh(const Matrix& at_stars) const;
  Matrix ToStars(const Matrix& on_mesh) const;

 private:
  // Adds the terms of the image of the matrix at `from`, which arrives at `point`.
  void AddImage(const Operation& operation, Cell point, int to, int from, double weight,
                std::vector<Transfer>& terms) const;

  Model model_;
  unity::Layout layout_;
  Fourier fourier_;
  std::map<Cell, std::vector<int>> shifted_;
  std::vector<int> opposite_;
  std::vector<Eigen::MatrixXcd> hamiltonians_;
  std::array<std::vector<Matrix>, kChannels> bare_;
  std::vector<Transfer> to_mesh_, to_stars_;
};

}  // namespace frg::parquet
