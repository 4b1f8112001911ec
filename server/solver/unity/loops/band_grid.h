// The bands on a grid of small cells in k, for the loops of grid_loops.h.
//
// Within a cell each band keeps the eigenvector that it has at the centre. Its propagator
// g = 1 / (i w - e) may vary much faster, since w can be far below the cell's range of energies.
// Such a state, a band in a cell near the Fermi surface, is called sharp. Its e is a parabola
// through the cell's corners, edges and centre, and means of g are taken along a few straight
// paths, on whose segments e is linear and the integrals are logarithms.
#pragma once

#include <Eigen/Core>
#include <array>
#include <vector>

#include "server/solver/unity/equation/channels.h"
#include "server/solver/unity/resolution.h"
#include "server/system/model.h"

namespace frg::unity {

class BandGrid {
 public:
  struct State {
    int cell, band;
    double range;  // of its energy, from one cell to the next
    // The factor on what its means add to the values at the centre. It is above 1 for the outermost
    // states, which makes up for all those beyond them.
    double emphasis;
    Eigen::Array3d steepness =
        Eigen::Array3d::Zero();  // the size of each component of the unit normal
  };

  // Throws StatusError.
  BandGrid(const Model& model, double mu, Mesh cells, const Resolution& resolution);

  const Mesh& cells() const { return cells_; }
  // No centre lies on the zone's boundary or on its axes, where bands often cross.
  Eigen::Vector3d Centre(int cell) const;
  // The cell of q + k for particle-hole pairs, and of q - k for pairs of particles.
  int Partner(Pair pair, Cell q, int cell) const;

  // At a cell's centre, and relative to mu.
  double energy(int cell, int band) const { return energies_(band, cell); }
  const std::complex<float>* vector(int cell, int band) const {
    return vectors_.col(cell * energies_.rows() + band).data();
  }

  // Ordered by cell. Those of a cell start at first_sharp(cell).
  const std::vector<State>& sharp() const { return sharp_; }
  int first_sharp(int cell) const { return first_sharp_[cell]; }
  // The widest range of energies in the cell of a sharp state.
  double widest() const { return widest_; }

  size_t bytes() const;

 private:
  friend class CellMeans;

  void Diagonalise(const Model& model, double mu);
  void FindSharpStates(double margin);
  void SampleSharpStates(const Model& model, double mu);
  // From the energies at a cell's 3^d points to those at the nodes.
  Eigen::MatrixXd Interpolation() const;

  int dimension_;
  Mesh cells_;
  int segments_;  // of a path
  int paths_;     // along one direction
  Eigen::MatrixXd energies_;
  Eigen::MatrixXcf vectors_;
  std::vector<State> sharp_;
  std::vector<int> first_sharp_;
  double widest_ = 0;
  // A column for each sharp state: e at the segments' ends, as [direction][path][node].
  Eigen::MatrixXd nodes_;
};

// Means over the cells of sharp states, at one frequency.
class CellMeans {
 public:
  // `grid` must outlive it.
  CellMeans(const BandGrid& grid, double frequency);

  Complex Single(int state) const;
  // The real part of <g g'> - <g> <g'>, where g belongs to `partner` and g' to `state`. For pairs
  // of particles g' is conjugated, and the partner's cell is run through backwards.
  double Covariance(Pair pair, int partner, int state) const;

 private:
  struct Moments {
    Complex mean;
    std::array<Complex, 3> slopes;  // the parts of g along the orthonormal linear functions
    bool is_linear;                 // nearly
  };

  void TakeMoments(int state);
  double MeanOfProduct(int sign, int partner, int state) const;

  const BandGrid& grid_;
  double frequency_;
  // ln((i w - e at the end) / (i w - e at the start)), as [direction][path][segment].
  Eigen::MatrixXcd logarithms_;
  std::vector<Moments> moments_;
};

}  // namespace frg::unity
