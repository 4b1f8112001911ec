// A Hermitian matrix as a function of k: the sum of terms at cells R, each times exp(2 pi i k.R).
#pragma once

#include <Eigen/Core>
#include <vector>

#include "server/ordered/kernels/lanes.h"
#include "server/system/lattice.h"

namespace frg::ordered {

using Points = absl::Span<const Eigen::Vector3d>;

// Which terms there are.
struct Series {
  int size = 0;  // of the matrix
  std::vector<Cell> cells;
  Cell reach{};  // of the cells, by direction
  std::vector<Term> terms;
  int varying = 0;  // the first terms; only those depend on the fields
};

struct Spectrum {
  Eigen::VectorXd levels;  // ascending
  Eigen::MatrixXcd states;
};

// A series with a value for each term. Thread-safe, and each call runs on one thread.
struct Hamiltonian {
  // A column for each point, ascending.
  Eigen::MatrixXd Levels(Points points) const;
  std::vector<Spectrum> Spectra(Points points) const;

  // Omega = -T sum over levels of ln 2 cosh(E / 2T), summed over the points with their weights.
  // A change of the varying terms' values adds the real part of its product with `slopes`.
  struct Potential {
    double omega;
    Eigen::VectorXcd slopes;
  };
  Potential PotentialOver(Points points, absl::Span<const double> weights,
                          double temperature) const;

  const Series& series;
  Eigen::VectorXcd values;
};

// One level's share of Omega.
double OmegaOf(double level, double temperature);

}  // namespace frg::ordered
