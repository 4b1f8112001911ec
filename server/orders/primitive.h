// A model in its smallest cell and in the gauge with the most symmetry, and waves along with it.
// Whatever breaks a symmetry by less than the tolerance is overlooked.
#pragma once

#include <Eigen/Core>
#include <list>
#include <vector>

#include "server/orders/wave.h"
#include "server/system/model.h"

namespace frg::orders {

// The momentum about which the bands are even, if that is on a mesh, and otherwise 0. A phase from
// cell to cell moves it.
Eigen::Vector3d CentreOfBands(const Model& model, double tolerance);

class Primitive {
 public:
  // `model` has no spin. `tolerance` is the energy by which a symmetry may change its bands.
  Primitive(Model model, double tolerance);

  const Model& model() const { return model_; }

  // The main component, in this cell, of a wave in the given one.
  Wave Take(Wave wave) const;
  // All components of a sum of waves.
  std::vector<Wave> TakeAll(std::vector<Wave> waves) const;

  // Whether the bands at k and at q - k are the same for all k, as they are for Cooper pairs.
  bool PairsAtRest(const Eigen::Vector3d& q) const;

  // The symmetries about the momentum `centre`.
  struct Frame {
    Eigen::Vector3d centre;
    std::vector<Operation> group;
  };
  // Of the momenta `near` and those half a reciprocal vector from it, the most symmetric one.
  const Frame& FrameAbout(const Eigen::Vector3d& near) const;

 private:
  // A change of the orbitals' basis, and then one of the cell.
  struct Step {
    Eigen::MatrixXcd basis;
    Folding folding;
  };

  Step StepAlong(Operation translation) const;
  Model After(const Step& step) const;

  Model model_;
  double energy_tolerance_;
  double tolerance_;  // relative to the hoppings, as FindSymmetry takes it
  std::vector<Step> steps_;
  mutable std::list<std::pair<Eigen::Vector3d, Frame>> frames_;
};

}  // namespace frg::orders
