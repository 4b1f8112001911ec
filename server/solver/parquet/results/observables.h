// The numbers of a solution, per cell and by name. parquet_problem.cc describes each.
//
// The interaction energy is Galitskii and Migdal's, T sum tr(Sigma G) for one spin, in which the
// static part meets rho. The energy adds 2 tr(h rho).
#pragma once

#include <map>
#include <numbers>
#include <string>

#include "server/solver/parquet/descent.h"

namespace frg::parquet {

std::map<std::string, double> Measure(const Solved& solved);

// From Im Sigma(i pi T).
inline double QuasiparticleWeight(double im_sigma, double temperature) {
  return 1 / (1 - im_sigma / (std::numbers::pi * temperature));
}

// Electrons in each orbital.
Eigen::VectorXd OrbitalFillings(const Solved& solved);

// Sigma(k, i pi T) in orbitals, without its static part, at any k. Between the points of the mesh
// it is the Fourier series with the shortest cells.
Eigen::MatrixXcd LowestSelfEnergy(const Solved& solved, const Eigen::Vector3d& k);

}  // namespace frg::parquet
