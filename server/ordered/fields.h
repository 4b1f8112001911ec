// The mean-field Hamiltonian H = H0 - mu + sum phi_i O_i, with real fields phi_i, in a supercell.
//
// The O_i are Hermitian and orthogonal, and span the soft modes. Each has the squared norm 2 per
// cell of the system, so that a field on a site splits its two spins by 2 phi.
#pragma once

#include <vector>

#include "server/ordered/supercell.h"
#include "server/orders/soft_modes.h"
#include "server/system/model.h"

namespace frg::ordered {

// A matrix as a function of k: the sum over cells R of its term at R times exp(2 pi i k.R).
struct Series {
  // A column for each cell, which holds the matrix there.
  using Terms = Eigen::MatrixXcd;

  Eigen::VectorXcd Phases(const Eigen::Vector3d& k) const;
  Eigen::MatrixXcd At(const Terms& terms, const Eigen::VectorXcd& phases) const;

  std::vector<Cell> cells;
  int size;  // of the matrix
};

struct Field {
  int multiplet;
  int arm;            // a density wave's -q belongs to the arm of q
  double stiffness;   // its share of the free energy is this times phi^2
  orders::Wave wave;  // O_i in the supercell, with spin
};

struct MeanField {
  // The matrices have rows for all electrons, and with pairs also for all holes. For singlets
  // without spin-orbit coupling, up electrons and down holes are enough.
  static int RowsPerCell(const Model& model, const std::vector<orders::SoftMultiplet>& multiplets);

  MeanField(const Model& model, double mu, const std::vector<orders::SoftMultiplet>& multiplets);

  int count() const { return static_cast<int>(fields.size()); }
  // `phi` may have one more entry, which is a shift of mu.
  Series::Terms Hamiltonian(const Eigen::VectorXd& phi) const;

  int dimension;
  Supercell cell;
  std::vector<Field> fields;
  Series series;
  Series::Terms normal;                  // H0 - mu
  std::vector<Series::Terms> operators;  // each O_i, and then the derivative by mu
  double level_weight;                   // what one level adds to a sum per cell of the system
  Eigen::Vector3d velocities;            // bounds on d energy / d k, for k in the supercell's zone
};

// The supercell of all their arms.
Supercell CellOf(const std::vector<orders::SoftMultiplet>& multiplets);

}  // namespace frg::ordered
